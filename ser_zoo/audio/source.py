"""Encoded audio that can be read from its start again and again: a path, bytes, an open file or a pipe."""

import io
import os
import tempfile
import weakref
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO, Any

from ser_zoo.errors import AudioError

Bytes = bytes | bytearray | memoryview
HELD_BYTES = 2**23  # of a pipe or an open file; what is larger goes to a temporary file
MAX_STREAM_BYTES = 2**32


def is_encoded(source: Any) -> bool:
    return isinstance(source, str | os.PathLike | Bytes | Source) or hasattr(source, "read")


def name_of(source: Any) -> object:
    if isinstance(source, str | os.PathLike):
        return source
    if not is_encoded(source):
        return "array"
    name = getattr(source, "name", None)
    return name if isinstance(name, str | os.PathLike) else "bytes" if isinstance(source, Bytes) else "file"


class Source:
    """An open file is copied at once, so its owner may close it."""

    def __init__(self, source: Any, name: object = None) -> None:
        self.name = name or name_of(source)
        self._origin = source
        try:
            if hasattr(source, "read"):
                self._origin = self._copy(source)
            elif not isinstance(source, Bytes) and not os.path.isfile(source):
                with open(source, "rb") as pipe:
                    self._origin = self._copy(pipe)
        except OSError as error:
            raise AudioError(self.name, f"cannot be opened ({error.strerror or error})") from error

    @classmethod
    def of(cls, source: Any) -> "Source":
        return source if isinstance(source, Source) else cls(source)

    @contextmanager
    def opened(self) -> Iterator[IO[bytes]]:
        if isinstance(self._origin, str | os.PathLike):
            with open(self._origin, "rb") as file:
                yield file
        elif isinstance(self._origin, Bytes):
            yield io.BytesIO(self._origin)
        else:
            self._origin.seek(0)
            yield self._origin

    def _copy(self, file: Any) -> IO[bytes]:
        """Many formats keep their index at the end, and a long recording is decoded more than once."""
        if isinstance(file, io.TextIOBase) or getattr(file, "closed", False):
            raise AudioError(self.name, "closed, or opened as text; open it with 'rb'")
        if hasattr(file, "seekable") and file.seekable():
            file.seek(0)
        copy = tempfile.SpooledTemporaryFile(HELD_BYTES)  # noqa: SIM115
        weakref.finalize(self, copy.close)
        while chunk := file.read(2**20):
            if copy.write(chunk) and copy.tell() > MAX_STREAM_BYTES:
                raise AudioError(
                    self.name, f"over {MAX_STREAM_BYTES // 2**30} GB; save it, and give its path"
                )
        return copy
