"""What a file's header says of its length, where FFmpeg believes it blindly or does not pass it on."""

import os
import re
import struct
from typing import IO, NamedTuple

# A writer that cannot go back to its header leaves one of these sizes there, or the largest of all.
STREAMED_SIZES = range(0x7FFF0000, 0x80000001)
MOST_CHUNKS = 100
LONGEST_OGG_PAGE = 65_307


class WavLength(NamedTuple):
    stated_seconds: float = 0  # only where the file holds less
    understated: bool = False


def wav_length(file: IO[bytes]) -> WavLength:
    size, place, bytes_a_second = file.seek(0, os.SEEK_END), 12, 0
    for _ in range(MOST_CHUNKS):
        file.seek(place)
        name, length, per_second = struct.unpack("<4sI8xI", file.read(20).ljust(20, b"\0"))
        end = place + 8 + length
        if name == b"fmt ":
            bytes_a_second = per_second
        elif name == b"data":
            if length == 0xFFFFFFFF or length in STREAMED_SIZES or not bytes_a_second:
                break
            if end > size:
                return WavLength(stated_seconds=length / bytes_a_second)
            return WavLength(understated=not any(_is_tag(file, at, size) for at in (end, end + length % 2)))
        place = end + length % 2
    return WavLength()


def _is_tag(file: IO[bytes], place: int, size: int) -> bool:
    """Whether what follows the samples is a description of them, and not more samples."""
    file.seek(place)
    name, length = struct.unpack("<4sI", file.read(8).ljust(8, b"\0"))
    is_chunk = re.fullmatch(rb"[\w ]{4}", name) and name != b"RIFF" and place + 8 + length <= size
    return bool(is_chunk or name.startswith((b"ID3", b"TAG", b"APET")) or size - place < 512)


def ogg_is_cut_off(file: IO[bytes]) -> bool:
    """A whole stream's last page says that it is the last."""
    file.seek(max(0, file.seek(0, os.SEEK_END) - LONGEST_OGG_PAGE))
    return not re.search(rb"OggS\0[\x04-\x07]", file.read())


def next_ogg_stream(file: IO[bytes], after: int) -> int:
    """Where it starts, or 0. It follows within a few pages of the last packet of the stream before it."""
    file.seek(after)
    found = file.read(4 * LONGEST_OGG_PAGE).find(b"OggS\0\x02")
    return after + found if found >= 0 else 0


def mp3_is_cut_off(file: IO[bytes]) -> bool:
    """By the count of bytes in its first frame. Without that, FFmpeg only guesses an MP3's length."""
    file.seek(0)
    opening = file.read(10)
    tag = 10 + sum(byte << 7 * (3 - place) for place, byte in enumerate(opening[6:]))
    start = file.seek(tag if opening.startswith(b"ID3") else 0)
    stated = re.search(rb"(?:Xing|Info)\0\0\0[\x03\x07\x0b\x0f].{4}(.{4})", file.read(64), re.DOTALL)
    return bool(stated and int.from_bytes(stated[1]) > file.seek(0, os.SEEK_END) - start + 1024)
