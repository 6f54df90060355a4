"""The one path from audio to probabilities, for training, evaluation and prediction alike."""

import copy
from collections.abc import Collection, Iterable, Iterator, Sequence
from itertools import chain, compress, islice
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn

from ser_zoo.audio import AnyRecording, Framing, Waveform
from ser_zoo.audio.source import name_of
from ser_zoo.errors import AlignmentError, AudioError, require
from ser_zoo.frontends import FrontEnd
from ser_zoo.inference.results import NO_SPEECH, Prediction, Segment, prediction_from
from ser_zoo.inference.sources import opened, several
from ser_zoo.inference.windows import Place, windows_of
from ser_zoo.networks.base import Network
from ser_zoo.networks.scaler import Scaler
from ser_zoo.parallel import on_all_cores
from ser_zoo.recognizer.provenance import Provenance

SECONDS_AT_ONCE = 16  # of audio in one pass through the model, which bounds its memory
FILES_AT_ONCE = 8
ENROLMENT_DOUBT = 4  # with this many clips, a voice's measured offset is trusted by half
LEAST_ENROLMENT = 4


class Batch(NamedTuple):
    inputs: tuple[Tensor, ...]  # per front end, [windows, ...]
    owners: Tensor  # for each window, its clip's place in `targets`
    targets: Tensor

    def to(self, device: torch.device, **_: Any) -> "Batch":
        return Batch(
            tuple(x.to(device) for x in self.inputs), self.owners.to(device), self.targets.to(device)
        )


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
        self.needs_speech = needs_speech  # whether it hears only the speech in a recording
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

    def features(self, windows: list[Waveform]) -> tuple[Tensor, ...]:
        return tuple(torch.from_numpy(front_end(windows, self.framing)) for front_end in self.front_ends)

    def predict(self, source: Any, sample_rate: float | None = None, text: str = "") -> Prediction:
        """Label a path, bytes, an open file, or an array of samples at `sample_rate`.

        Unusable audio raises `AudioError`. Only a model that cuts clips into words needs their `text`.
        """
        (result,) = self.predict_recordings([opened(source, sample_rate)], self.needs_speech, text)
        if result is None:
            raise AudioError(name_of(source), NO_SPEECH)
        return result

    def predict_many(
        self, sources: Iterable[Any], sample_rate: float | None = None, text: str = ""
    ) -> list[Prediction | AudioError]:
        """In batches, on every core. A recording that cannot be labelled gets its error in its place."""

        def label(group: Sequence[Any]) -> list[Prediction | AudioError]:
            recordings: dict[int, AnyRecording] = {}
            errors = {place: AudioError(name_of(source), NO_SPEECH) for place, source in enumerate(group)}
            for place, source in enumerate(group):
                try:
                    recordings[place] = opened(source, sample_rate)
                except AudioError as error:
                    errors[place] = AudioError(error.source, error.reason)  # a traceback would hold the audio
            try:
                results = self.predict_recordings(recordings.values(), self.needs_speech, text)
            except AlignmentError as error:
                return [AudioError(name_of(group[0]), str(error))]
            found = dict(zip(recordings, results, strict=True))
            return [found.get(place) or error for place, error in errors.items()]

        sources, size = several(sources, "predict_many"), FILES_AT_ONCE
        if isinstance(sources, list):
            size = min(size, max(1, len(sources) // (4 * torch.get_num_threads())))
        if self.framing.cut == "words":  # each clip can fail to fit the text
            size = 1
        remaining = iter(sources)
        groups: Iterable[list[Any]] = iter(lambda: list(islice(remaining, size)), [])
        groups = list(groups) if isinstance(sources, list) else groups
        return [result for group in on_all_cores(label, groups, "Predicting", len) for result in group]

    def timeline(self, source: Any, sample_rate: float | None = None) -> list[Segment]:
        """Each stretch of speech with its own label. Silence and noise belong to no segment."""
        self.check_timeline()
        (result,) = self.predict_recordings([opened(source, sample_rate)], only_speech=True)
        return list(result.segments) if result else []

    def check_timeline(self) -> None:
        require(self.framing.cut != "words", "a model that cuts clips into words cannot make a timeline")

    def enrol(self, sources: Iterable[Any], sample_rate: float | None = None) -> "Recognizer":
        """A copy of this model for one speaker, from a few of their recordings in varied moods."""
        require(self.framing.cut != "words", "a model that cuts clips into words cannot enrol a speaker")
        sources = list(several(sources, "enrol"))
        check_enrolment(len(sources))

        def features_of(source: Any) -> list[tuple[Tensor, ...]]:
            windows = windows_of(opened(source, sample_rate), self.framing, self.needs_speech)
            if not (found := [(self.features([window]), place.power) for window, place in windows]):
                raise AudioError(name_of(source), NO_SPEECH)
            features, powers = zip(*found, strict=True)
            return list(compress(features, self.framing.counted(powers)))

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

    @torch.no_grad()
    def window_probabilities(self, inputs: Sequence[Tensor]) -> list[list[float]]:
        return self.calibrated(self(*(x.to(self.temperature.device) for x in inputs))).tolist()

    def scored_windows(
        self, recordings: Iterable[AnyRecording], only_speech: bool, text: str = ""
    ) -> list[tuple[list[Place], list[list[float]]]]:
        """Per recording, each window's place and probabilities. Recordings share their batches."""
        self.eval()
        places: list[list[Place]] = []

        def windows() -> Iterator[Waveform]:
            for recording in recordings:
                places.append([])
                for window, place in windows_of(recording, self.framing, only_speech, text):
                    places[-1].append(place)
                    yield window

        def score(group: list[Waveform]) -> list[list[float]]:
            return self.window_probabilities(self.features(group))

        groups = _grouped(windows(), SECONDS_AT_ONCE * self.framing.sample_rate)
        scored = chain.from_iterable(on_all_cores(score, groups, "Listening", len, "window"))
        return [(own, list(islice(scored, len(own)))) for own in places]

    def predict_recordings(
        self, recordings: Collection[AnyRecording], only_speech: bool, text: str = ""
    ) -> list[Prediction | None]:
        """None stands for a recording without speech."""
        scored = self.scored_windows(recordings, only_speech, text)
        return [
            prediction_from(places, rows, self.labels, self.framing, recording.warnings) if places else None
            for recording, (places, rows) in zip(recordings, scored, strict=True)
        ]


def check_enrolment(clips: int) -> None:
    require(
        clips >= LEAST_ENROLMENT,
        f"enrolment needs at least {LEAST_ENROLMENT} clips of the speaker in varied moods; got {clips}",
    )


def _grouped(windows: Iterable[Waveform], samples: int) -> Iterator[list[Waveform]]:
    group: list[Waveform] = []
    for window in windows:
        if group and sum(map(len, group)) + len(window) > samples:
            yield group
            group = []
        group.append(window)
    if group:
        yield group
