"""Entries in the cache folder. Each is renamed into place whole, so runs can share it and be killed."""

import errno
import zipfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from filelock import FileLock
from numpy.typing import NDArray

from ser_zoo.errors import UserError
from ser_zoo.files import atomic, cache_folder

Arrays = dict[str, NDArray[Any]]
UNWRITABLE = (errno.EACCES, errno.EPERM, errno.EROFS, errno.ENOTDIR, errno.EEXIST, errno.ENOENT)


@contextmanager
def writing_to_cache() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        if error.errno not in UNWRITABLE:
            raise
        raise UserError(
            f"the cache {cache_folder()} cannot be written to ({error.strerror}); "
            "set SER_ZOO_CACHE to a folder that can"
        ) from error


def load(entry: Path) -> Arrays | None:
    try:
        with zipfile.ZipFile(entry) as archive:  # reading a member to its end verifies its CRC
            return {
                Path(name).stem: np.lib.format.read_array(archive.open(name)) for name in archive.namelist()
            }
    except Exception:  # absent, or damaged in any of many ways: compute it again
        return None


def save(entry: Path, arrays: Arrays) -> None:
    with writing_to_cache(), atomic(entry) as partial, partial.open("wb") as file:
        np.savez(file, **arrays)  # type: ignore[arg-type]


def remembered(entry: Path, compute: Callable[[], Arrays]) -> Arrays:
    """Of several processes that want the same entry, one computes it."""
    if arrays := load(entry):
        return arrays
    with writing_to_cache():
        entry.parent.mkdir(parents=True, exist_ok=True)
        lock = FileLock(entry.parent / ".lock").acquire(poll_interval=0.01)
    with lock:
        if not (entry.exists() and (arrays := load(entry))):
            save(entry, arrays := compute())
    return arrays
