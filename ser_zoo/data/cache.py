"""Features on disk, keyed on the audio's content and the settings that made them."""

import hashlib
import zipfile
from collections.abc import Sequence
from importlib.metadata import version
from pathlib import Path

import numpy as np

from ser_zoo import audio
from ser_zoo.audio import Framing
from ser_zoo.audio.augmentation import Augmentation
from ser_zoo.data.clip import Clip
from ser_zoo.data.inspection import audio_digest
from ser_zoo.errors import UserError, require
from ser_zoo.files import atomic, cache_folder
from ser_zoo.frontends.base import Features, FrontEnd


class FeatureCache:
    """One file per clip and front end, renamed into place whole: runs can share it, and be killed."""

    def __init__(
        self, framing: Framing, front_ends: Sequence[FrontEnd], augmentation: Augmentation | None = None
    ) -> None:
        for front_end in front_ends:
            front_end.check(framing)
        self.framing = framing
        self.front_ends = front_ends
        self.augmentation = augmentation
        self.folders = [self._folder(front_end) for front_end in front_ends]
        self.key = repr(self.folders)

    def _folder(self, front_end: FrontEnd) -> Path:
        libraries = ["soxr", *(self.augmentation.libraries if self.augmentation else ())]
        versions = [self.framing.version, *front_end.versions(), *map(version, libraries)]
        settings = [self.framing, self.augmentation, front_end, versions]
        key = hashlib.sha256(repr(settings).encode()).hexdigest()[:16]
        return cache_folder() / f"{type(front_end).__name__}-{key}"

    def __getitem__(self, clip: Clip) -> tuple[Features, ...]:
        """For each front end, the features of the clip's windows."""
        results, windows = [], None
        for front_end, folder in zip(self.front_ends, self.folders, strict=True):
            entry = self._entry(folder, clip)
            features = _load(entry)
            if features is None:
                windows = windows or self._windows(clip)
                features = front_end(windows, self.framing)
                require(np.isfinite(features).all(), f"{clip.path}: its features are not finite")
                with atomic(entry) as partial, partial.open("wb") as file:
                    np.savez(file, features=features)
            results.append(features)
        return tuple(results)

    def _entry(self, folder: Path, clip: Clip) -> Path:
        words = (
            f"-{hashlib.sha256(clip.text.encode()).hexdigest()[:8]}" if self.framing.cut == "words" else ""
        )
        return folder / clip.audio_digest[:2] / f"{clip.audio_digest}{words}.npz"

    def _windows(self, clip: Clip) -> list[audio.Waveform]:
        recording = audio.read(clip.path)
        require(audio_digest(recording) == clip.audio_digest, f"{clip.path} changed during the run")
        try:
            windows = self.framing.windows(recording, clip.text)
        except UserError as error:
            raise UserError(f"{clip.path}: {error}") from error
        if self.augmentation:
            return [self.augmentation(window, self.framing.sample_rate) for window in windows]
        return windows


def _load(entry: Path) -> Features | None:
    try:
        with zipfile.ZipFile(entry) as archive, archive.open("features.npy") as member:
            return np.lib.format.read_array(member)  # reading to the end verifies the zip's CRC
    except Exception:  # absent, or damaged in any of many ways: compute it again
        return None
