"""The one reader for files and arrays."""

import os
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
import soxr
from numpy.typing import NDArray

from ser_zoo.audio.silence import trim_silence
from ser_zoo.errors import AudioError
from ser_zoo.files import visible_files

Waveform = NDArray[np.float32]

AUDIO_SUFFIXES = frozenset(
    ".wav .wave .flac .aif .aiff .aifc .au .caf .sph .w64 .mp3 .mp2 .m4a .m4b .aac .ogg .oga .opus .weba "
    ".amr .3gp .wma .webm .mp4 .mov .mkv .mka .avi .flv".split()
)
MIN_SECONDS = 0.1
MAX_SECONDS = 3 * 3600
SAMPLE_RATES = range(4_000, 768_001)
MAX_CHANNELS = 64
SILENCE = 1e-4  # peak to peak: three steps of 16-bit audio, which is dither at most


@dataclass(frozen=True)
class Recording:
    """Mono samples at the rate they were recorded at: finite, not silent and long enough to label."""

    samples: Waveform
    sample_rate: int

    @property
    def seconds(self) -> float:
        return len(self.samples) / self.sample_rate

    def at(self, sample_rate: int) -> Waveform:
        if sample_rate == self.sample_rate:
            return self.samples
        # An offset would otherwise ring at both ends.
        return soxr.resample(self.samples - self.samples.mean(), self.sample_rate, sample_rate)


def audio_files(folder: Path) -> list[Path]:
    return [path for path in visible_files(folder) if path.suffix.lower() in AUDIO_SUFFIXES]


def read(path: str | os.PathLike[str], max_seconds: float = MAX_SECONDS) -> Recording:
    """Decode the first audio track of a file, whatever its name says that it is."""
    import av

    try:
        with open(path, "rb") as file:
            opening = file.peek(64)
            if not opening:
                raise AudioError(path, "the file is empty")
            if opening.startswith(b"version https://git-lfs"):
                raise AudioError(path, "a Git LFS pointer, not audio; run `git lfs pull` in its repository")
            blocks, rates, seconds = [], set(), 0.0
            for block, rate in _decode(file, path):
                seconds += block.shape[1] / rate
                if seconds > max_seconds:
                    raise AudioError(path, f"longer than {max_seconds / 60:g} minutes; cut it into parts")
                blocks.append(block)
                rates.add(rate)
    except av.FFmpegError as error:
        raise AudioError(path, f"not audio, or damaged ({error.strerror})") from error
    except OSError as error:
        raise AudioError(path, f"cannot be opened ({error.strerror})") from error
    if not blocks:
        raise AudioError(path, "empty: it holds no audio samples")
    if len(rates) > 1 or len({len(block) for block in blocks}) > 1:
        raise AudioError(path, "its sample rate or channels change midway; save it again as one WAV file")
    channels = np.concatenate(blocks, axis=1)
    blocks.clear()
    return _checked(channels, rates.pop(), path)


def _decode(file: BinaryIO, path: object) -> Iterator[tuple[Waveform, int]]:
    import av

    options = {
        "protocol_whitelist": "none",  # no such protocol, so a playlist cannot lead to other files or hosts
        "max_probe_packets": "1",  # searching WAV samples for a hidden codec takes longer than decoding them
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
    return _checked(_unit_floats(channels), round(sample_rate), "array")


def _unit_floats(samples: NDArray[Any]) -> Waveform:
    if samples.dtype.kind == "f":
        return samples.astype(np.float32, copy=False)
    half = 2.0 ** (8 * samples.itemsize - 1)
    return samples.astype(np.float32) / np.float32(half) - np.float32(samples.dtype.kind == "u")


def _checked(channels: Waveform, sample_rate: int, source: object) -> Recording:
    if sample_rate not in SAMPLE_RATES:
        raise AudioError(source, f"a sample rate of {sample_rate} Hz is outside 4,000 to 768,000 Hz")
    if not np.isfinite(channels).all():
        raise AudioError(source, "its samples are not finite (NaN or infinity)")
    samples = _mix_down(channels)
    if len(samples) >= MIN_SECONDS * sample_rate and np.ptp(samples) < SILENCE:
        raise AudioError(source, "silent: it holds no sound")
    if (seconds := len(trim_silence(samples, sample_rate)) / sample_rate) < MIN_SECONDS:
        raise AudioError(source, f"too short: {seconds:.3f} s of sound, where {MIN_SECONDS} s is the least")
    return Recording(samples, sample_rate)


def _mix_down(channels: Waveform) -> Waveform:
    if len(channels) == 1:
        return np.ascontiguousarray(channels[0])
    mix = channels.mean(axis=0)
    levels = [channel.std() for channel in channels]
    # Channels wired in opposite phase cancel; the loudest one alone is then the recording.
    return mix if mix.std() * 2 * len(channels) > max(levels) else channels[np.argmax(levels)].copy()
