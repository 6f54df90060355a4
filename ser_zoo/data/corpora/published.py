"""Finding a published corpus's clips by their names, however the copy is laid out."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

from ser_zoo.audio import audio_files
from ser_zoo.data.clip import Clip, Corpus
from ser_zoo.errors import require

LOSSLESS = (".wav", ".flac")


class Name(NamedTuple):
    """What a file's path says. Files with the same key are copies of one clip."""

    key: str
    fields: dict[str, Any]


def find_by_name(root: Path, parse: Callable[[Path], Name | str]) -> Corpus:
    """`parse` gets each audio file's full path, and returns its name's meaning or a reason to skip it."""
    require(root.is_dir(), f"{root} is not a folder; pass the folder that holds the corpus")
    corpus = Corpus()
    kept: dict[str, str] = {}
    # Of several copies, the lossless one nearest to the root is kept.
    for path in sorted(
        audio_files(root), key=lambda path: (path.suffix.lower() not in LOSSLESS, len(path.parts))
    ):
        name = parse(path.absolute())
        if isinstance(name, str):
            corpus.skip(path, name)
        elif name.key in kept:
            corpus.skip(path, f"a second copy of {kept[name.key]}")
        else:
            kept[name.key] = path.relative_to(root).as_posix()
            corpus.clips.append(Clip(kept[name.key], path, **name.fields))
    return corpus
