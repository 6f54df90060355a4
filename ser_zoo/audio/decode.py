"""The one reader for files and arrays."""

import os
from collections.abc import Generator, Iterator
from functools import partial
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
from numpy.typing import NDArray

from ser_zoo.audio.chunks import Waveform
from ser_zoo.audio.recording import AnyRecording, Recording, checked, checked_stream
from ser_zoo.errors import AudioError
from ser_zoo.files import visible_files

AUDIO_SUFFIXES = frozenset(
    ".wav .wave .flac .aif .aiff .aifc .au .caf .sph .w64 .mp3 .mp2 .m4a .m4b .aac .ogg .oga .opus .weba "
    ".amr .3gp .wma .webm .mp4 .mov .mkv .mka .avi .flv".split()
)
MAX_SECONDS = 3 * 3600  # of a recording that is held in memory
MAX_CHANNELS = 64
BLOCK_VALUES = 2**21  # a file with more samples than this, over all channels, is streamed


def audio_files(folder: Path) -> list[Path]:
    return [path for path in visible_files(folder) if path.suffix.lower() in AUDIO_SUFFIXES]


def read(path: str | os.PathLike[str], max_seconds: float = MAX_SECONDS) -> Recording:
    """Decode the first audio track of a file, whatever its name says that it is."""
    blocks, seconds = [], 0.0
    for block, rate in _blocks(path):
        seconds += block.shape[1] / rate
        if seconds > max_seconds:
            raise AudioError(path, f"longer than {max_seconds / 60:g} minutes; cut it into parts")
        blocks.append(block)
    channels = np.concatenate(blocks, axis=1)
    blocks.clear()
    return checked(channels, rate, path)


def stream(path: str | os.PathLike[str]) -> AnyRecording:
    """As `read`, but for any length: a long file is decoded again for each pass over it."""
    if not os.path.isfile(path):  # a pipe can be read only once
        return read(path)
    blocks = _blocks(path)
    first, rate = next(blocks)
    if next(blocks, None) is None:
        return checked(first, rate, path)
    blocks.close()
    return checked_stream(partial(_samples, path), rate, path)


def _samples(path: str | os.PathLike[str]) -> Iterator[Waveform]:
    return (block for block, _ in _blocks(path))


def _blocks(path: str | os.PathLike[str]) -> Generator[tuple[Waveform, int], None, None]:
    """One or more blocks of [channels, samples], with their sample rate."""
    import av

    frames: list[Waveform] = []
    layout, values = None, 0
    try:
        with open(path, "rb") as file:
            opening = file.peek(64)
            if not opening:
                raise AudioError(path, "the file is empty")
            if opening.startswith(b"version https://git-lfs"):
                raise AudioError(path, "a Git LFS pointer, not audio; run `git lfs pull` in its repository")
            for frame, rate in _decode(file, path):
                if (layout := layout or (rate, len(frame))) != (rate, len(frame)):
                    raise AudioError(
                        path, "its sample rate or channels change midway; save it again as one WAV file"
                    )
                if values >= BLOCK_VALUES:
                    yield np.concatenate(frames, axis=1), rate
                    frames, values = [], 0
                frames.append(frame)
                values += frame.size
    except av.FFmpegError as error:
        raise AudioError(path, f"not audio, or damaged ({error.strerror})") from error
    except OSError as error:
        raise AudioError(path, f"cannot be opened ({error.strerror})") from error
    if not frames:
        raise AudioError(path, "empty: it holds no audio samples")
    yield np.concatenate(frames, axis=1), rate


def _decode(file: BinaryIO, path: object) -> Iterator[tuple[Waveform, int]]:
    import av

    options = {
        "protocol_whitelist": "none",  # no such protocol, so a playlist cannot lead to other files or hosts
        "max_probe_packets": "1",  # searching WAV samples for a hidden codec takes longer than decoding them
        "max_size": "16384",  # of WAV packets: each costs a round through Python, and the first is searched
    }
    # Before PyAV 19, which Python 3.11 cannot install, a tag that is not UTF-8 is an error by default.
    tags: dict[str, Any] = {"metadata_errors": "ignore"} if int(av.__version__.split(".")[0]) < 19 else {}
    with av.open(file, "r", container_options=options, **tags) as container:
        if not container.streams.audio:
            raise AudioError(path, "not audio: it has no audio track")
        if (decoder := container.streams.audio[0].codec_context) and decoder.name == "flac":
            decoder.options = {"err_detect": "crccheck+explode"}  # otherwise damage decodes to loud noise
        packets = damaged = 0
        for packet in container.demux(audio=0):
            packets += 1
            try:
                frames: Any = packet.decode()
            except av.InvalidDataError:  # padding, a tag midway, or a recording that was cut off
                damaged += 1
                continue
            for frame in frames:
                samples = _unit_floats(frame.to_ndarray())
                planar = samples if frame.format.is_planar else samples.reshape(frame.samples, -1).T
                yield planar, frame.sample_rate
        if damaged > 1 + packets // 10 or damaged >= packets - 1 > 0:
            raise AudioError(path, f"not audio, or damaged ({damaged} of its {packets} packets are invalid)")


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
    return checked(_unit_floats(channels), round(sample_rate), "array")


def _unit_floats(samples: NDArray[Any]) -> Waveform:
    if samples.dtype.kind == "f":
        return samples.astype(np.float32, copy=False)
    half = 2.0 ** (8 * samples.itemsize - 1)
    return samples.astype(np.float32) / np.float32(half) - np.float32(samples.dtype.kind == "u")
