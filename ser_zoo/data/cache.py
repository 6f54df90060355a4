"""Features on disk, keyed on the audio's content and the settings that made them."""

import hashlib
from collections.abc import Callable, Sequence
from functools import cache, partial
from importlib.metadata import version
from pathlib import Path

import numpy as np

from ser_zoo.audio import Framing, Waveform
from ser_zoo.audio.augmentation import Augmentation
from ser_zoo.data.clip import Clip
from ser_zoo.data.inspection import recording_of
from ser_zoo.data.storage import Arrays, remembered
from ser_zoo.errors import AlignmentError, UserError, require
from ser_zoo.files import cache_folder
from ser_zoo.frontends.base import Features, FrontEnd
from ser_zoo.inference import windows as predicting
from ser_zoo.inference.windows import Place

Windows = tuple[Sequence[Waveform], Sequence[Place]]


class FeatureCache:
    """One file per clip and front end."""

    def __init__(
        self,
        framing: Framing,
        front_ends: Sequence[FrontEnd],
        augmentation: Augmentation | None = None,
        only_speech: bool = False,
    ) -> None:
        """With `only_speech`, the windows are those that a model hears when it predicts."""
        for front_end in front_ends:
            front_end.check(framing)
        self.framing = framing
        self.front_ends = front_ends
        self.augmentation = augmentation
        self.only_speech = only_speech
        self.folders = [self._folder(front_end) for front_end in front_ends]
        self.key = repr(self.folders)

    def _folder(self, front_end: FrontEnd) -> Path:
        versions = [self.framing.version, *front_end.versions(), version("soxr")]
        if self.augmentation:
            versions += [self.augmentation.version, *map(version, self.augmentation.libraries)]
        if self.only_speech:
            versions += ["speech", predicting.VERSION, version("silero-vad")]
        settings = [self.framing, self.augmentation, front_end, versions]
        key = hashlib.sha256(repr(settings).encode()).hexdigest()[:16]
        return cache_folder() / f"{type(front_end).__name__}-{key}"

    def __getitem__(self, clip: Clip) -> tuple[Features, ...]:
        """For each front end, the features of the clip's windows."""
        return tuple(entry["features"] for entry in self._entries(clip))

    def with_places(self, clip: Clip) -> tuple[tuple[Features, ...], list[Place]]:
        """A clip without speech has no places. Those of training windows say only that they count alike."""
        entries = self._entries(clip)
        features = tuple(entry["features"] for entry in entries)
        if not self.only_speech:
            return features, [Place(0, clip.seconds, 1)] * len(features[0])
        return features, [Place(*place) for place in entries[0]["places"].tolist()]

    def _entries(self, clip: Clip) -> list[Arrays]:
        words = (
            f"-{hashlib.sha256(clip.text.encode()).hexdigest()[:8]}" if self.framing.cut == "words" else ""
        )
        name, windows = (
            f"{clip.audio_digest[:2]}/{clip.audio_digest}{words}.npz",
            cache(partial(self._cut, clip)),
        )
        return [
            remembered(folder / name, partial(self._extract, front_end, windows, clip))
            for front_end, folder in zip(self.front_ends, self.folders, strict=True)
        ]

    def _extract(self, front_end: FrontEnd, cut: Callable[[], Windows], clip: Clip) -> Arrays:
        windows, places = cut()
        features = front_end(list(windows), self.framing) if windows else np.zeros(0, np.float32)
        require(np.isfinite(features).all(), f"{clip.path}: its features are not finite")
        return {"features": features} | ({"places": np.array(places)} if self.only_speech else {})

    def _cut(self, clip: Clip) -> Windows:
        recording = recording_of(clip)
        try:
            if self.only_speech:
                found = list(predicting.windows_of(recording, self.framing, True, clip.text))
                return [window for window, _ in found], [place for _, place in found]
            windows = self.framing.windows(recording, clip.text)
        except UserError as error:
            if self.only_speech and isinstance(error, AlignmentError):
                return [], []
            raise UserError(f"{clip.path}: {error}") from error
        if self.augmentation:
            windows = [self.augmentation(window, self.framing.sample_rate) for window in windows]
        return windows, []
