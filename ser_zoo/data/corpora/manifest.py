"""Your own recordings, listed in a table with the columns path, label and speaker."""

import csv
import io
import os
from pathlib import Path

from charset_normalizer import from_bytes

from ser_zoo.data.clip import Clip, Corpus
from ser_zoo.data.datamodule import CorpusData
from ser_zoo.data.names import OWN_CORPUS, STRAY, clean_name
from ser_zoo.errors import UserError, require
from ser_zoo.protocols import speakers_overlap

COLUMNS = ("path", "label", "speaker", "sex", "intensity", "sentence", "text")
SEPARATORS = ",;\t|"
MAX_BYTES = 200 * 2**20
MISSING = {"", "na", "n/a", "#n/a", "nan", "null", "-", "?"}  # how people and programs write an empty cell
SEXES = {"f": "female", "m": "male"}


class Manifest(CorpusData):
    name = OWN_CORPUS
    title = "a manifest"

    def locate(self) -> Path:
        require(self.root, "Manifest needs --data.root, a CSV file with the columns path, label and speaker")
        return super().locate()

    def find(self, root: Path) -> Corpus:
        header, rows = _read_table(root)
        require("label" in header, f"{root} has no 'label' column (it has: {', '.join(header)})")
        require(
            "speaker" in header or speakers_overlap(self.protocol),
            f"{root} has no 'speaker' column, so test speakers cannot be kept out of training.\n"
            "Add one, or accept speaker overlap with --data.protocol random-holdout.",
        )
        corpus = Corpus()
        listed: dict[str, tuple[int, Clip]] = {}
        for number, row in rows:
            clip = _clip(dict(zip(header, row + [""] * len(header), strict=False)), root, number)
            first, earlier = listed.setdefault(os.path.normpath(clip.path), (number, clip))
            if first == number:
                corpus.clips.append(clip)
            else:
                agree = (earlier.label, earlier.speaker) == (clip.label, clip.speaker)
                require(agree, f"{root}, rows {first} and {number}: {clip.id} has two labels or speakers")
                corpus.skip(clip.path, f"row {number} repeats row {first}")
        return corpus


def _clip(cells: dict[str, str], manifest: Path, number: int) -> Clip:
    where = f"{manifest}, row {number}"
    for column in COLUMNS[:3]:
        if column in cells and clean_name(cells[column]) in MISSING:
            found = f"only {cells[column]!r}" if cells[column].strip() else "empty"
            raise UserError(f"{where}: the {column} is {found}; fill it in or remove the row")
    written = cells["path"].strip().replace("\\", "/")
    path = manifest.parent / os.path.expanduser(written)
    require(os.path.isfile(path), f"{where}: {written} does not exist (paths are relative to the manifest)")
    label, speaker, sex, intensity, sentence, text = (
        clean_name(cells.get(column, "")) for column in COLUMNS[1:]
    )
    sex, intensity = sex.rstrip(STRAY), intensity.rstrip(STRAY)
    attributes = dict(sex=SEXES.get(sex, sex), intensity=intensity, sentence=sentence, text=text)
    return Clip(written, path, label, speaker, **attributes)  # type: ignore[arg-type]


def _read_table(path: Path) -> tuple[list[str], list[tuple[int, list[str]]]]:
    """The header, and the numbered rows below it. Titles, empty rows and repeated headers are dropped."""
    require(path.is_file(), f"{path} is not a file; for <speaker>/<label>/ folders, use Folders")
    require(path.stat().st_size <= MAX_BYTES, f"{path} is larger than {MAX_BYTES // 2**20} MB")
    try:
        readings = _sheets(path) if path.suffix.lower() == ".xlsx" else _text_tables(path)
    except Exception as error:  # the parsers have no common error class
        raise UserError(f"{path} is not a table that can be read ({error}); save it as UTF-8 CSV") from error
    tables = [(rows, start) for rows in readings if (start := _header_row(rows)) is not None]
    require(tables, f"{path} has no header row with the columns path, label and speaker")
    require(len(tables) == 1, f"{path} lists recordings on {len(tables)} sheets; put them on one")
    ((rows, start),) = tables
    header = list(map(clean_name, rows[start]))
    for column in COLUMNS:
        require(header.count(column) < 2, f"{path} has two '{column}' columns; remove one")
    return header, _body(path, header, rows, start + 1)


def _header_row(rows: list[list[str]]) -> int | None:
    for number, row in enumerate(rows[:100]):
        if "path" in (cells := set(map(clean_name, row))) and cells & {"label", "speaker"}:
            return number
    return None


def _body(path: Path, header: list[str], rows: list[list[str]], start: int) -> list[tuple[int, list[str]]]:
    body = []
    for number, row in enumerate(rows[start:], start + 1):
        cells = [clean_name(cell) for cell in row]
        if any(cells) and cells != header:
            require(not any(cells[len(header) :]), f"{path}, row {number}: more cells than the header has")
            body.append((number, row))
    return body


def _text_tables(path: Path) -> list[list[list[str]]]:
    """The file's rows under each separator that its opening lines use."""
    text = from_bytes(path.read_bytes(), cp_isolation=["utf_8", "utf_16", "cp1252"], threshold=1).best()
    if text is None:
        raise ValueError("it is not text")
    content = str(text)
    return [
        list(csv.reader(io.StringIO(content, newline=None), delimiter=separator, skipinitialspace=True))
        for separator in SEPARATORS
        if separator in content[:10_000]
    ]


def _sheets(path: Path) -> list[list[list[str]]]:
    import pandas as pd

    sheets = pd.read_excel(path, sheet_name=None, header=None, dtype=str, keep_default_na=False)
    return [sheet.to_numpy().tolist() for sheet in sheets.values()]
