"""Your own recordings, listed in a table with the columns path, label and speaker."""

import math
import os
import re
from pathlib import Path

from ser_zoo.data import cells
from ser_zoo.data.clip import Clip, Corpus
from ser_zoo.data.names import OWN_CORPUS, clean_name
from ser_zoo.data.reader import CorpusReader
from ser_zoo.data.sheet import Rows, read_table
from ser_zoo.errors import UserError, require
from ser_zoo.protocols import speakers_overlap

NAMES = ("path", "label", "speaker")
ATTRIBUTES = ("sex", "intensity", "sentence", "text")
IN_SECONDS = r"([ _.-]?time)?([ _-]?[(\[]?(s|secs?|seconds)[)\]]?)?"
TIMES = {
    "start": "(start|begin)" + IN_SECONDS,
    "end": "(end|stop)" + IN_SECONDS,
    "duration": "duration" + IN_SECONDS,
}
OTHER_NAMES_FOR_SPLIT = ("set", "subset", "partition")


class ManifestReader(CorpusReader):
    """Your own recordings. `root` is a table with the columns path, label and speaker."""

    name = OWN_CORPUS
    title = "a manifest"

    def locate(self) -> Path:
        require(self.root, "Manifest needs `data.root`, a CSV file with the columns path, label and speaker")
        return super().locate()

    def find(self, root: Path) -> Corpus:
        header, rows = read_table(root)
        columns = _columns(root, header, rows, self.use_split, self.targets)
        require("label" in columns, f"{root} has no 'label' column (it has: {', '.join(header)})")
        require(
            "speaker" in columns or "split" in columns or speakers_overlap(self.protocol),
            f"{root} has no 'speaker' column, so test speakers cannot be kept out of training.\n"
            "Add one, or accept speaker overlap with `data.protocol=random-holdout`.",
        )
        corpus = Corpus()
        if unused := [name for place, name in enumerate(header) if name and place not in columns.values()]:
            corpus.notes.append(f"Columns of {root.name} that are not used: {', '.join(unused)}")
        listed: dict[object, tuple[int, Clip]] = {}
        for number, row in rows:
            clip = _clip({name: row[place] for name, place in columns.items()}, self.targets, root, number)
            first, earlier = listed.setdefault(
                (os.path.normpath(clip.path), clip.start, clip.end), (number, clip)
            )
            if first == number:
                corpus.clips.append(clip)
                continue
            require(
                (earlier.label, earlier.speaker, earlier.split) == (clip.label, clip.speaker, clip.split),
                f"{root}, rows {first} and {number}: {clip.id} has two labels, speakers or splits",
            )
            corpus.skip(clip.path, f"row {number} repeats row {first}")
        return corpus


def _columns(
    path: Path, header: list[str], rows: Rows, use_split: bool, targets: list[str]
) -> dict[str, int]:
    """The place of each column that is used."""
    columns: dict[str, int] = {}
    for place, title in enumerate(header):
        filled = (row[place] for _, row in rows if clean_name(row[place]) not in cells.MISSING)
        name = next((name for name, spelling in TIMES.items() if re.fullmatch(spelling, title)), title)
        if title in OTHER_NAMES_FOR_SPLIT and "split" not in header and any(map(cells.split, filled)):
            name = "split"
        elif name == "split" and not any(filled):
            continue
        if name in (*NAMES, *ATTRIBUTES, *TIMES, *targets) or (name == "split" and use_split):
            require(name not in columns, f"{path} has two '{name}' columns; remove one")
            columns[name] = place
    if "start" not in columns or "end" in columns:  # it is then only a description
        columns.pop("duration", None)
    return columns


def _clip(row: dict[str, str], targets: list[str], manifest: Path, number: int) -> Clip:
    where = f"{manifest}, row {number}"
    for column in (*NAMES, "split"):
        if column in row and clean_name(row[column]) in cells.MISSING:
            found = f"only {row[column]!r}" if row[column].strip() else "empty"
            raise UserError(f"{where}: the {column} is {found}; fill it in or remove the row")
    written = row["path"].strip().replace("\\", "/")
    path = manifest.parent / os.path.expanduser(written)
    require(os.path.isfile(path), f"{where}: {written} does not exist (paths are relative to the manifest)")
    if (split := cells.split(row["split"]) if "split" in row else "") is None:
        raise UserError(
            f"{where}: the split is {row['split']!r}, not train, val or test; "
            "correct it, or ignore the column with `data.use_split=false`"
        )
    start, end = _times(row, where)
    times = f"#t={start:.10g}" + ("" if end is None else f",{end:.10g}") if start or end else ""
    label, speaker, sentence, text = (
        clean_name(row.get(name, "")) for name in (*NAMES[1:], "sentence", "text")
    )
    sex, intensity = cells.sex(row.get("sex", "")), cells.word(row.get("intensity", ""))
    return Clip(
        written + times,
        path,
        label,
        speaker,
        sex=sex,
        intensity=intensity,
        sentence=sentence,
        text=text,
        start=start,
        end=end,
        split=split,
        values={name: _number(row, name, where) for name in targets if name in row},
    )


def _number(row: dict[str, str], name: str, where: str) -> float:
    if (cell := clean_name(row[name])) in cells.MISSING:
        return math.nan
    try:
        return float(cell.replace(",", "."))
    except ValueError:
        raise UserError(f"{where}: the {name} is {row[name]!r}, which is not a number") from None


def _times(row: dict[str, str], where: str) -> tuple[float, float | None]:
    """An empty start is the file's own, and so is an empty end."""
    times = {}
    for name in TIMES:
        if clean_name(cell := row.get(name, "")) not in cells.MISSING:
            if (seconds := cells.seconds(cell)) is None:
                raise UserError(
                    f"{where}: the {name} is {cell!r}; write it in seconds or as h:mm:ss, "
                    "or rename the column if it is no place in the file"
                )
            times[name] = seconds
    start = times.get("start", 0.0)
    end = start + times["duration"] if "duration" in times else times.get("end")
    require(end is None or end > start, f"{where}: the end ({end} s) is not after the start ({start} s)")
    return start, end
