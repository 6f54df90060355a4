"""The one path from audio to probabilities, for training, evaluation and prediction alike."""

import copy
import os
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, compress, islice
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn

from ser_zoo import audio
from ser_zoo.audio import AnyRecording, Framing, Recording, Waveform, speech
from ser_zoo.audio.chunks import excerpts
from ser_zoo.errors import AlignmentError, AudioError, require
from ser_zoo.frontends import FrontEnd
from ser_zoo.networks.base import Network
from ser_zoo.networks.scaler import Scaler
from ser_zoo.parallel import on_all_cores
from ser_zoo.recognizer.provenance import Provenance

SECONDS_AT_ONCE = 16  # of audio in one pass through the model, which bounds its memory
FILES_AT_ONCE = 8
SEGMENT_SECONDS = 8  # the longest stretch of a timeline
ENROLMENT_DOUBT = 4  # with this many clips, a voice's measured offset is trusted by half
LEAST_ENROLMENT = 4
NO_SPEECH = "no speech was found in it"


class Batch(NamedTuple):
    inputs: tuple[Tensor, ...]  # per front end, [windows, ...]
    owners: Tensor  # for each window, its clip's place in `targets`
    targets: Tensor

    def to(self, device: torch.device, **_: Any) -> "Batch":
        return Batch(
            tuple(x.to(device) for x in self.inputs), self.owners.to(device), self.targets.to(device)
        )


@dataclass(frozen=True)
class Prediction:
    label: str
    probabilities: dict[str, float]


@dataclass(frozen=True)
class Segment:
    start: float  # in seconds
    end: float
    label: str
    probabilities: dict[str, float]


class Recognizer(nn.Module):
    """Framing, front ends, scalers, network and labels."""

    temperature: Tensor

    def __init__(
        self,
        family: str,
        framing: Framing,
        front_ends: Sequence[FrontEnd],
        network: Network,
        labels: Sequence[str],
        provenance: Provenance,
        needs_speech: bool = False,
    ) -> None:
        super().__init__()
        for front_end in front_ends:
            front_end.check(framing)
        self.family = family
        self.framing = framing
        self.front_ends = tuple(front_ends)
        self.scalers = nn.ModuleList(Scaler() for _ in front_ends)
        self.network = network
        self.labels = list(labels)
        self.provenance = provenance
        self.needs_speech = needs_speech  # whether only windows with speech in them are labelled
        self.register_buffer("temperature", torch.ones(()))

    def scale(self, inputs: Sequence[Tensor]) -> list[Tensor]:
        return [scaler(x) for scaler, x in zip(self.scalers, inputs, strict=True)]

    def forward(self, *inputs: Tensor) -> Tensor:
        """Each window's class scores, before calibration."""
        return self.network(*self.scale(inputs)).float()

    def calibrated(self, scores: Tensor) -> Tensor:
        return (scores / self.temperature).softmax(1)

    def pool(self, scores: Tensor, owners: Tensor) -> Tensor:
        """Each clip's probabilities: the mean over its windows."""
        windows, counts = self.calibrated(scores), owners.bincount()
        return (
            windows.new_zeros(len(counts), windows.shape[1]).index_add(0, owners, windows) / counts[:, None]
        )

    @torch.no_grad()
    def window_scores(self, batches: Iterable[Batch]) -> tuple[Tensor, Tensor]:
        """The scores of all windows, and the clip that each belongs to."""
        self.eval()
        # As lists: small tensors kept between large batches would pin the memory that those free.
        device, scores, owners, clips = self.temperature.device, [], [], 0
        for batch in batches:
            scores += self(*batch.to(device).inputs).tolist()
            owners += (batch.owners + clips).tolist()
            clips += len(batch.targets)
        return torch.tensor(scores, device=device), torch.tensor(owners, device=device)

    def probabilities(self, batches: Iterable[Batch]) -> Tensor:
        return self.pool(*self.window_scores(batches)).cpu()

    def features(self, windows: list[Waveform]) -> tuple[Tensor, ...]:
        return tuple(torch.from_numpy(front_end(windows, self.framing)) for front_end in self.front_ends)

    def predict(self, source: Any, sample_rate: float | None = None, text: str = "") -> Prediction:
        """Label a file, or an array of samples at `sample_rate`. Unusable audio raises `AudioError`.

        Only a model that cuts clips into words needs their `text`.
        """
        (result,) = self.predict_recordings([_open(source, sample_rate)], self.needs_speech, text)
        if result is None:
            raise AudioError(_name(source), NO_SPEECH)
        return result

    def predict_many(
        self, sources: Sequence[Any], sample_rate: float | None = None, text: str = ""
    ) -> list[Prediction | AudioError]:
        """In batches, on every core. A recording that cannot be labelled gets its error in its place."""

        def label(group: Sequence[Any]) -> list[Prediction | AudioError]:
            opened: dict[int, AnyRecording] = {}
            errors = {place: AudioError(_name(source), NO_SPEECH) for place, source in enumerate(group)}
            for place, source in enumerate(group):
                try:
                    opened[place] = _open(source, sample_rate)
                except AudioError as error:
                    errors[place] = error
            found = dict(
                zip(opened, self.predict_recordings(opened.values(), self.needs_speech, text), strict=True)
            )
            return [found.get(place) or error for place, error in errors.items()]

        def label_singly(group: Sequence[Any]) -> list[Prediction | AudioError]:
            try:
                return label(group)
            except AlignmentError as error:
                return [AudioError(_name(group[0]), str(error))]

        if self.framing.cut == "words":  # each clip can fail to fit the text
            return [
                found for (found,) in on_all_cores(label_singly, [[one] for one in sources], "Predicting")
            ]
        size = min(FILES_AT_ONCE, max(1, len(sources) // (4 * torch.get_num_threads())))
        groups = [sources[start : start + size] for start in range(0, len(sources), size)]
        return [result for group in on_all_cores(label, groups, "Predicting", len) for result in group]

    def timeline(self, source: Any, sample_rate: float | None = None) -> list[Segment]:
        """Each stretch of speech with its own label. Silence and noise belong to no segment."""
        require(self.framing.cut != "words", "a model that cuts clips into words cannot make a timeline")
        recording = _open(source, sample_rate)
        found = speech.speech_spans(recording.passes(speech.SAMPLE_RATE)(), SEGMENT_SECONDS)
        rate, ratio = recording.sample_rate, recording.sample_rate / speech.SAMPLE_RATE
        spans = [(round(start * ratio), round(stop * ratio)) for start, stop in found]
        stretches = (Recording(samples, rate) for samples in excerpts(recording.passes(rate)(), spans))
        return [
            Segment(round(start / rate, 3), round(stop / rate, 3), result.label, result.probabilities)
            for (start, stop), result in zip(spans, self.predict_recordings(stretches), strict=True)
            if result
        ]

    def enrol(self, sources: Sequence[Any], sample_rate: float | None = None) -> "Recognizer":
        """A copy of this model for one speaker, from a few of their recordings in varied moods."""
        require(not isinstance(sources, str | os.PathLike), "enrol takes a list of files or arrays")
        require(self.framing.cut != "words", "a model that cuts clips into words cannot enrol a speaker")
        check_enrolment(len(sources))

        def features_of(source: Any) -> list[tuple[Tensor, ...]]:
            found = [
                (self.features([window]), power)
                for window, power in self.framing.candidates(_open(source, sample_rate))
                if not self.needs_speech or self._spoken(window)
            ]
            if not found:
                raise AudioError(_name(source), NO_SPEECH)
            features, powers = zip(*found, strict=True)
            return list(compress(features, self.framing.heard(powers)))

        windows = [window for clip in on_all_cores(features_of, sources, "Enrolling") for window in clip]
        return self.normalised_to([torch.cat(column) for column in zip(*windows, strict=True)])

    def normalised_to(self, voice: Sequence[Tensor]) -> "Recognizer":
        """A copy whose scalers' means have moved towards those of these features, all of one speaker."""
        require(
            all(front_end.needs_scaling for front_end in self.front_ends),
            "this model does not standardise its features, and so cannot enrol a speaker",
        )
        count = len(voice[0])
        enrolled = copy.deepcopy(self)
        for scaler, features in zip(enrolled.scalers, voice, strict=True):
            scaler.move_towards(features, count / (count + ENROLMENT_DOUBT))  # type: ignore[operator]
        return enrolled

    def _spoken(self, window: Waveform) -> bool:
        return speech.has_speech(Recording(window, self.framing.sample_rate).at(speech.SAMPLE_RATE))

    def window_probabilities(
        self, recordings: Iterable[AnyRecording], needs_speech: bool = False, text: str = ""
    ) -> list[dict[int, list[float]]]:
        """Per recording, the windows that count, by their places among the framing's candidates."""
        self.eval()
        powers: list[list[float]] = []

        def windows() -> Iterator[Waveform]:
            for recording in recordings:
                powers.append([])
                for window, power in self.framing.candidates(recording, text):
                    powers[-1].append(power)
                    yield window

        @torch.no_grad()
        def score(group: list[Waveform]) -> list[list[float] | None]:
            wanted = [not needs_speech or self._spoken(window) for window in group]
            if not any(wanted):
                return [None] * len(group)
            inputs = self.features(list(compress(group, wanted)))
            rows = iter(self.calibrated(self(*(x.to(self.temperature.device) for x in inputs))).tolist())
            return [next(rows) if kept else None for kept in wanted]

        groups = _grouped(windows(), SECONDS_AT_ONCE * self.framing.sample_rate)
        scored = chain.from_iterable(on_all_cores(score, groups, "Listening", len, "window"))
        results = []
        for own in powers:
            found = {place: row for place, row in enumerate(islice(scored, len(own))) if row}
            heard = self.framing.heard([own[place] for place in found]).tolist() if found else []
            results.append(dict(compress(found.items(), heard)))
        return results

    def predict_recordings(
        self, recordings: Iterable[AnyRecording], needs_speech: bool = False, text: str = ""
    ) -> list[Prediction | None]:
        """None stands for a recording without speech."""
        found = self.window_probabilities(recordings, needs_speech, text)
        return [self.prediction(windows.values()) if windows else None for windows in found]

    def prediction(self, windows: Iterable[list[float]]) -> Prediction:
        probabilities = torch.tensor(list(windows)).mean(0)
        label = self.labels[int(probabilities.argmax())]
        return Prediction(label, dict(zip(self.labels, probabilities.tolist(), strict=True)))


def check_enrolment(clips: int) -> None:
    require(
        clips >= LEAST_ENROLMENT,
        f"enrolment needs at least {LEAST_ENROLMENT} clips of the speaker in varied moods; got {clips}",
    )


def _open(source: Any, sample_rate: float | None) -> AnyRecording:
    if isinstance(source, str | os.PathLike):
        return audio.stream(source)
    if isinstance(source, AnyRecording):
        return source
    require(sample_rate, "an array needs its sample rate: predict(array, sample_rate=16000)")
    return audio.from_array(source, sample_rate or 0)


def _name(source: Any) -> object:
    return source if isinstance(source, str | os.PathLike) else "array"


def _grouped(windows: Iterable[Waveform], samples: int) -> Iterator[list[Waveform]]:
    group: list[Waveform] = []
    for window in windows:
        if group and sum(map(len, group)) + len(window) > samples:
            yield group
            group = []
        group.append(window)
    if group:
        yield group
