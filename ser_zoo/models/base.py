"""What every model does: build a recognizer, score it, calibrate it and store it in checkpoints."""

import json
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any, ClassVar

import torch
from lightning import LightningModule
from torch import Tensor
from torch.nn.functional import one_hot
from torchmetrics import MeanMetric
from torchmetrics.classification import MulticlassConfusionMatrix

from ser_zoo.audio import Framing
from ser_zoo.audio.augmentation import Augmentation
from ser_zoo.errors import require
from ser_zoo.frontends import FrontEnd
from ser_zoo.networks.base import Network
from ser_zoo.recognizer.model_file import check_storable, describe
from ser_zoo.recognizer.recognizer import Batch, Recognizer
from ser_zoo.recognizer.transfer import transfer
from ser_zoo.scores import headline

View = Callable[..., Tensor]


def _joined(*inputs: Tensor) -> Tensor:
    return torch.cat(inputs, 1)


class EmotionModel(LightningModule):
    """A model that is fitted once, in `fit_head`. `GradientModel` adds the epochs before that."""

    family: ClassVar[str]
    refits = False  # whether `fit_head` runs again, on training and validation clips together
    recognizer: Recognizer

    def __init__(self, framing: Framing, front_ends: Sequence[FrontEnd]) -> None:
        super().__init__()
        self.framing = framing
        self.front_ends = tuple(front_ends)
        self.augmentations: Sequence[Augmentation] = ()  # each adds a copy of every training clip
        self.smote = False  # whether training adds blends of the rarer classes
        self.epoch_windows = 0  # an epoch repeats a training set that is smaller than this
        self.needs_epochs = False
        self.keeps_scalers = False
        self.history: list[dict[str, float]] = []

    def build_network(self, classes: int) -> Network:
        raise NotImplementedError

    def fit_head(self, parts: Sequence[str]) -> None:
        """Fit whatever is not learned by gradient descent, on these parts of the split."""

    @property
    def labels(self) -> list[str]:
        return self.recognizer.labels if hasattr(self, "recognizer") else []

    @property
    def data(self) -> Any:
        return self.trainer.datamodule  # type: ignore[attr-defined]

    def build(self, data: Any) -> None:
        """Create the recognizer, whose labels are known only once the corpus is split."""
        self.feature_shapes = partial(data.feature_shapes, self)
        network, provenance = self.build_network(len(data.classes)), data.provenance()
        for front_end in self.front_ends:
            provenance.add_licence(front_end.licence)
        parts = self.family, self.framing, self.front_ends, network, data.classes, provenance
        self.adopt(Recognizer(*parts, needs_speech=data.is_speech()))
        check_storable(self.recognizer)

    def vector_size(self) -> int:
        """For `build_network`: how many values the front ends give."""
        shapes = self.feature_shapes()
        require(
            max(map(len, shapes)) == 1, f"{self.family} needs a front end that gives a vector, not an image"
        )
        return sum(size for (size,) in shapes)

    def start_from(self, source: Recognizer) -> None:
        """Take a trained model's scalers and weights."""
        transfer(source, self.recognizer, self.build_network(len(self.labels) + 1))
        self.keeps_scalers = True

    def adopt(self, recognizer: Recognizer) -> None:
        self.recognizer = recognizer
        self.framing, self.front_ends = recognizer.framing, recognizer.front_ends
        self._new_metrics(across_ranks=True)

    def _new_metrics(self, across_ranks: bool) -> None:
        classes = len(self.labels) + 1  # one more for unknown labels
        self.confusion = MulticlassConfusionMatrix(classes, sync_on_compute=across_ranks)
        self.clip_loss = MeanMetric(sync_on_compute=across_ranks)

    def setup(self, stage: str) -> None:
        if not self.labels:
            self.build(self.data)

    def configure_optimizers(self) -> Any:
        return None

    def training_step(self, batch: Batch) -> Tensor | None:
        return None

    def on_fit_start(self) -> None:
        self.recognizer.temperature.fill_(1)
        for index, (front_end, scaler) in enumerate(
            zip(self.front_ends, self.recognizer.scalers, strict=True)
        ):
            if front_end.needs_scaling and not self.keeps_scalers:
                scaler.fit(batch.inputs[index] for batch in self.data.features("train").batches())  # type: ignore[operator]
        if not self.needs_epochs:
            self.trainer.should_stop = True

    def validation_step(self, batch: Batch) -> None:
        if len(batch.targets):
            self._record(self.recognizer.pool(self.recognizer(*batch.inputs), batch.owners), batch.targets)

    def test_step(self, batch: Batch) -> None:
        self.validation_step(batch)

    def _record(self, probabilities: Tensor, targets: Tensor) -> None:
        require(probabilities.isfinite().all(), "training diverged; lower --model.learning_rate")
        self.confusion.update(probabilities.argmax(1), targets)
        of_target = torch.nn.functional.pad(probabilities, (0, 1)).gather(1, targets[:, None])
        self.clip_loss.update(-of_target.clamp(min=1e-9).log())

    def _collect(self, prefix: str) -> dict[str, float]:
        scores = headline(self.confusion.compute().cpu().numpy()) | {"loss": float(self.clip_loss.compute())}
        self.confusion.reset()
        self.clip_loss.reset()
        return {f"{prefix}{name}": value for name, value in scores.items()}

    def on_validation_epoch_end(self) -> None:
        self.latest = self._collect("val_")
        self.log_dict(self.latest)

    def on_test_epoch_end(self) -> None:
        self.log_dict(self._collect("test_"))

    def on_fit_end(self) -> None:
        if not self.trainer.is_global_zero:
            return
        self._new_metrics(across_ranks=False)
        self.to(self.trainer.strategy.root_device).eval()
        self.fit_head(["train"])
        validation = self.data.features("val")
        targets = validation.targets.to(self.device)
        scores, owners = self.recognizer.window_scores(validation.batches())
        self._calibrate(scores, owners, targets)
        self._record(self.recognizer.pool(scores, owners), targets)
        self.recognizer.provenance.validation = self._collect("")
        if self.refits:
            self.fit_head(["train", "val"])
            self.recognizer.provenance.refitted = True

    def _calibrate(self, scores: Tensor, owners: Tensor, targets: Tensor) -> None:
        """Choose the temperature that gives the validation clips the least cross-entropy."""
        classes = len(self.labels)
        # Platt's smoothing: a few clips, all of them right, must not drive the temperature to zero.
        doubt = 1 / (len(targets) + 2)
        smoothed = one_hot(targets, classes) * (1 - doubt) + doubt / classes
        temperatures, losses = torch.logspace(-1.5, 1, 101), []
        for temperature in temperatures:
            self.recognizer.temperature.fill_(temperature)
            losses.append(-(smoothed * self.recognizer.pool(scores, owners).clamp(min=1e-30).log()).sum())
        self.recognizer.temperature.fill_(temperatures[int(torch.stack(losses).argmin())])

    def windows(
        self, parts: Sequence[str], view: View = _joined, augmented: bool = False, size: int = 64
    ) -> Iterator[Tensor]:
        """`view(*scaled inputs)`, in batches of about `size` windows."""
        for part in parts:
            for batch in self.data.features(part, augmented).batches(size):
                with torch.no_grad():
                    values = view(*self.recognizer.scale(batch.to(self.device).inputs))
                yield values

    def window_targets(self, parts: Sequence[str], augmented: bool = False) -> Tensor:
        return torch.cat([self.data.features(part, augmented).window_targets for part in parts])

    @property
    def refit_windows(self) -> int:
        return len(self.window_targets(["train", "val"]))

    def table(self, parts: Sequence[str], view: View = _joined) -> tuple[Tensor, Tensor]:
        """The windows and their targets. The matrix is filled in place: it can be the largest thing held."""
        targets, vectors, filled = self.window_targets(parts), torch.empty(0), 0
        for values in self.windows(parts, view):
            vectors = vectors if filled else values.new_empty(len(targets), *values.shape[1:])
            vectors[filled : filled + len(values)] = values
            filled += len(values)
        return vectors, targets.to(self.device)

    def on_save_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        checkpoint["recognizer"] = json.dumps(describe(self.recognizer))
        checkpoint["history"] = self.history

    def on_load_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        self.history = checkpoint["history"]
