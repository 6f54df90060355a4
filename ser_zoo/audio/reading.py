"""The one reader for files and arrays."""

from dataclasses import replace
from itertools import chain, islice
from pathlib import Path
from typing import Any

import numpy as np

from ser_zoo.audio.decoding import Decoding, unit_floats
from ser_zoo.audio.recording import AnyRecording, Recording, checked, checked_stream
from ser_zoo.audio.source import Source
from ser_zoo.errors import AudioError
from ser_zoo.files import visible_files

AUDIO_SUFFIXES = frozenset(
    ".wav .wave .flac .aif .aiff .aifc .au .caf .sph .w64 .mp3 .mp2 .m4a .m4b .aac .ogg .oga .opus .weba "
    ".amr .3gp .wma .webm .mp4 .mov .mkv .mka .avi .flv".split()
)
MAX_SECONDS = 3 * 3600  # of a recording that is held in memory
MAX_CHANNELS = 64


def audio_files(folder: Path) -> list[Path]:
    return [path for path in visible_files(folder) if path.suffix.lower() in AUDIO_SUFFIXES]


def read(file: Any, max_seconds: float = MAX_SECONDS, sample_rate: int = 0) -> Recording:
    """Decode the first audio track of a path, bytes or an open file, whatever its name says that it is."""
    source = Source.of(file)
    decoding, blocks = Decoding(source, sample_rate), []
    for block in decoding.blocks():
        if decoding.seconds > max_seconds:
            raise AudioError(source.name, f"longer than {max_seconds / 60:g} minutes; cut it into parts")
        blocks.append(block)
    if decoding.highest_rate > decoding.sample_rate:
        return read(source, max_seconds, decoding.highest_rate)
    channels = np.concatenate(blocks, axis=1)
    blocks.clear()
    recording = checked(channels, decoding.sample_rate, source.name)
    return replace(recording, clock=decoding.clock, warnings=decoding.warnings)


def stream(file: Any, sample_rate: int = 0) -> AnyRecording:
    """As `read`, but for any length: a long file is decoded again for each pass over it."""
    source = Source.of(file)
    decoding = Decoding(source, sample_rate)
    blocks = decoding.blocks()
    opening, rate = list(islice(blocks, 2)), decoding.sample_rate
    if len(opening) == 1:
        recording: AnyRecording = checked(opening[0], rate, source.name)
    else:
        recording = checked_stream(
            chain(opening, blocks), lambda: Decoding(source, rate).blocks(), rate, source.name
        )
    if decoding.highest_rate > rate:
        return stream(source, decoding.highest_rate)
    return replace(recording, clock=decoding.clock, warnings=decoding.warnings)


def from_array(array: Any, sample_rate: float) -> Recording:
    """Accept NumPy or torch, integer or float, as [samples], [channels, samples] or [samples, channels]."""
    if hasattr(array, "detach"):
        array = array.detach().cpu()
        array = array.float() if array.is_floating_point() else array
    samples = np.atleast_2d(array)
    if samples.ndim != 2 or samples.dtype.kind not in "iuf":
        raise AudioError("array", f"expected numbers in one or two dimensions, got shape {samples.shape}")
    if not samples.size:
        raise AudioError("array", "empty: it holds no audio samples")
    channels = samples if len(samples) <= samples.shape[1] else samples.T
    if len(channels) > MAX_CHANNELS:
        raise AudioError("array", f"shape {samples.shape} has more than {MAX_CHANNELS} channels")
    if channels.dtype.kind == "i" and channels.itemsize > 2:
        # A list of 16-bit values arrives in a wider type, at whose full scale it would be silent.
        channels = channels.astype(
            np.int16 if -(2**15) <= channels.min() <= channels.max() < 2**15 else np.int32
        )
    return checked(unit_floats(channels), round(sample_rate), "array")
