"""Where files live, and how they are written."""

import json
import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from platformdirs import user_cache_path


def bundled(name: str) -> Path:
    """A folder that the wheel ships: inside an installed package, or beside it in a checkout."""
    package = Path(__file__).parent
    return package / name if (package / name).is_dir() else package.parent / name


def optional_path(path: str | os.PathLike[str] | None) -> Path | None:
    return Path(path).expanduser() if path else None


def _from_environment(variable: str, default: str) -> Path:
    return Path(os.environ.get(variable) or user_cache_path("ser-zoo") / default).expanduser()


def corpora_folder() -> Path:
    return _from_environment("SER_ZOO_DATA", "data")


def cache_folder() -> Path:
    return _from_environment("SER_ZOO_CACHE", "features")


@contextmanager
def atomic(path: Path) -> Iterator[Path]:
    """Yield a temporary path that becomes `path` only if the block succeeds."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{path.name}.{uuid.uuid4().hex[:12]}.partial")
    try:
        yield partial
        os.replace(partial, path)
    except OSError as error:  # a failed write names no file, or the temporary one
        raise OSError(error.errno, error.strerror or str(error), str(path)) from error
    finally:
        partial.unlink(missing_ok=True)


def write_bytes(path: Path, content: bytes) -> None:
    with atomic(path) as partial:
        partial.write_bytes(content)


def write_text(path: Path, text: str) -> None:
    write_bytes(path, text.encode(errors="backslashreplace"))


def write_json(path: Path, value: Any) -> None:
    write_text(path, json.dumps(value, indent=2, allow_nan=False) + "\n")


def visible_files(folder: Path) -> list[Path]:
    """Every file below `folder`, sorted, without hidden files and archive litter. Links are followed once."""
    found, seen = [], set()
    for parent, folders, names in os.walk(folder, followlinks=True):
        if (real := os.path.realpath(parent)) in seen:
            folders.clear()
            continue
        seen.add(real)
        folders[:] = sorted(name for name in folders if not name.startswith(".") and name != "__MACOSX")
        found += [Path(parent, name) for name in names if not name.startswith(".")]
    return sorted(found)
