"""A corpus as a LightningDataModule."""

from functools import cached_property
from typing import Any, Self

import torch
from lightning import LightningDataModule
from torch.utils.data import DataLoader

from ser_zoo.data import leaks
from ser_zoo.data.batching import SameBatches, loader
from ser_zoo.data.corpora import CORPORA, reader_class
from ser_zoo.data.feature_store import FeatureStore
from ser_zoo.data.reader import CorpusReader
from ser_zoo.data.supplier import Supplier
from ser_zoo.data.waveforms import waveform_loader
from ser_zoo.errors import UserError, require
from ser_zoo.handover import Part, Request, Requests, Supply
from ser_zoo.labels import counterparts
from ser_zoo.progress import notice
from ser_zoo.tables import printable


class CorpusData(CorpusReader, LightningDataModule):  # type: ignore[misc]
    """A corpus as a LightningDataModule, split so that the test speakers are never trained on.

    A ser-zoo model gets the features that it asks for, from the cache. Any other LightningModule gets
    waveforms, and so do you if you call `setup()` yourself.
    """

    supply: Supply | None = None
    _supplier: Supplier | None = None

    @cached_property
    def store(self) -> FeatureStore:
        return FeatureStore()

    def with_settings(self, **changes: Any) -> Self:
        unattached = {"trainer": None, "supply": None, "_supplier": None}
        return super().with_settings(store=self.store, **unattached, **changes)

    def supplier(self, request: Request, device: torch.device) -> Supplier:
        return Supplier(self, request, device, self.store)

    def setup(self, stage: str | None = None) -> None:
        """Read and split the corpus. A Trainer calls this for you."""
        for name in ("split", "classes"):  # `fold` may have been changed since the last time
            vars(self).pop(name, None)
        _ = self.split  # a mistake in the corpus shows now
        self.supply = self._supplier = None
        if stage == "fit" and (request := self._request):
            if request.provenance and request.provenance.split != self.provenance().split:
                leaks.warn_of_validation(request.provenance, self, "this model")
            self._answer(request.for_training())

    @property
    def _request(self) -> Request | None:
        """That of the ser-zoo model which a Trainer is running, if there is one."""
        if not self.trainer or self.trainer.state.status != "running":
            return None
        model = self.trainer.lightning_module
        return model.request if isinstance(model, Requests) else None

    def _answer(self, request: Request) -> Supplier:
        assert self.trainer is not None
        self._supplier = self.supplier(request, self.trainer.strategy.root_device)
        self.supply = self._supplier.supply
        return self._supplier

    @property
    def _ranks(self) -> tuple[int, int]:
        """This process's rank, and the number of processes."""
        return (self.trainer.global_rank, self.trainer.world_size) if self.trainer else (0, 1)

    def train_dataloader(self) -> DataLoader[Any]:
        if (request := self._request) and self._supplier:
            assert self.trainer is not None
            epoch = self.trainer.fit_loop.epoch_progress.current.processed  # type: ignore[attr-defined]
            if self.trainer.overfit_batches:  # type: ignore[attr-defined]
                first = self._supplier.training_loader(request.seed, 0, *self._ranks)
                return loader(first.dataset, SameBatches(first.sampler))
            return self._supplier.training_loader(request.seed, epoch, *self._ranks)
        return waveform_loader(self, "train")

    def val_dataloader(self) -> DataLoader[Any]:
        return self._scoring_loader("val")

    def test_dataloader(self) -> DataLoader[Any]:
        return self._scoring_loader("test")

    def predict_dataloader(self) -> DataLoader[Any]:
        """The test clips, in the order of `split.test`."""
        return self._scoring_loader("test", is_scored=False)

    def _scoring_loader(self, part: Part, is_scored: bool = True) -> DataLoader[Any]:
        if not (request := self._request):
            return waveform_loader(self, part)
        if self._supplier:  # of a fit
            return self._supplier.scoring_loader(part, *self._ranks)
        # Not in `setup`, which runs before a checkpoint has told the model what it was trained on.
        require(self.split.parts()[part], f"the protocol {self.protocol_used} has no {part} clips")
        if request.provenance is None:
            raise UserError("this model is not trained; fit it, or load it from a checkpoint")
        if is_scored:
            leaks.check_scoring(request.provenance, self, part)
        supplier = self._answer(request)
        labels = sorted({clip.label for clip in self.split.parts()[part]})
        if is_scored and (
            unknown := set(labels) - counterparts(labels, list(supplier.targets.labels)).keys()
        ):
            notice(
                printable(
                    f"The model has no label for {', '.join(sorted(unknown))}; those clips count as errors."
                )
            )
        return supplier.scoring_loader(part, *self._ranks)

    def teardown(self, stage: str) -> None:
        self.supply = self._supplier = None


def _data_module(name: str) -> type[CorpusData]:
    reader = reader_class(name)
    return type(name, (reader, CorpusData), {"__module__": "ser_zoo.data", "__doc__": reader.__doc__})


DATA_MODULES = {"CorpusData": CorpusData} | {name: _data_module(name) for name in CORPORA}
