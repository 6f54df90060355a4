"""The CNN's embedding and MFCC statistics, joined for an SVM."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from torch import nn

from ser_zoo.errors import UserError, require
from ser_zoo.frontends import MfccStatistics
from ser_zoo.handover import Part, Supply
from ser_zoo.inference import registry
from ser_zoo.models.cnn import Cnn
from ser_zoo.models.svm import SvmSettings
from ser_zoo.networks.base import Network
from ser_zoo.networks.cnn import CnnSvm
from ser_zoo.recognizer.model_file import describe, read
from ser_zoo.recognizer.recognizer import Recognizer


class Hybrid(Cnn):
    """Trains the CNN, then an SVM on its penultimate layer joined to MFCC statistics.

    Args:
        mfcc: The MFCCs' settings.
        svm: The SVM's settings.
        statistics_weight: Scales the standardised MFCC statistics against the standardised embedding.
        cnn: Reuse a trained CNN: a model file, or a run folder. It must come from the very same split.
    """

    family = "hybrid"
    refits = True
    learns_numbers_and_masks = False

    def __init__(
        self,
        mfcc: MfccStatistics = MfccStatistics(),
        svm: SvmSettings = SvmSettings(c=0.3, gamma=0.25),
        statistics_weight: float = 2.0,
        cnn: str | Path | None = None,
        **cnn_settings: Any,
    ) -> None:
        super().__init__(**cnn_settings)
        self.front_ends = (*self.front_ends, mfcc)
        self.svm = svm
        self.statistics_weight = statistics_weight
        self.reused = (
            os.path.abspath(cnn) if cnn and os.path.exists(cnn) else cnn
        )  # a worker may be elsewhere
        self.needs_epochs = cnn is None

    def build_network(self, classes: int) -> Network:
        return CnnSvm({"classes": classes, **self.shape}, self.statistics_weight)

    @property
    def network(self) -> CnnSvm:
        assert isinstance(self.recognizer.network, CnnSvm)
        return self.recognizer.network

    @property
    def convolutions(self) -> nn.Module:
        return self.network.cnn

    def build(self, supply: Supply, source: Recognizer | None = None) -> None:
        super().build(supply, source)
        if self.reused:
            cnn = read(self._cnn_of_this_split(self.reused))
            self.network.cnn.load_state_dict(cnn.network.state_dict())

    def _cnn_of_this_split(self, source: str | Path) -> Path:
        folder = Path(source).expanduser()
        paths = sorted(folder.rglob("model.safetensors")) if folder.is_dir() else [registry.locate(source)]
        cnns = {
            path: found for path in paths if (found := registry.read_description(path))["family"] == "cnn"
        }
        require(cnns, f"`model.cnn`: {source} holds no model of the family cnn")
        ours = describe(self.recognizer)
        split, seed = ours["provenance"]["split"], ours["provenance"]["seed"]
        matching = [path for path in cnns if cnns[path]["provenance"]["split"] == split]
        if not matching:
            raise UserError(
                f"`model.cnn`: {source} comes from another split, and may know the test speakers.\n"
                "Use the corpus, protocol, fold and seed that it was trained with, or leave `model.cnn` out."
            )
        path = min(matching, key=lambda path: cnns[path]["provenance"]["seed"] != seed)
        require(
            cnns[path]["provenance"]["audio"] == ours["provenance"]["audio"],
            f"`model.cnn`: {path} started from another model (`init`), and so knows more clips",
        )
        theirs = cnns[path]["framing"], cnns[path]["front_ends"], cnns[path]["network"]["arguments"]
        require(
            theirs == (ours["framing"], ours["front_ends"][:1], ours["network"]["arguments"]["cnn"]),
            f"`model.cnn`: {path} has other layers, framing or log-Mel settings; the hybrid needs the same",
        )
        return path

    def on_fit_start(self) -> None:
        self.network.head.forget()  # a finished checkpoint's SVM has seen the validation clips
        super().on_fit_start()

    def fit_head(self, parts: Sequence[Part]) -> None:
        network = self.network
        if "val" not in parts:
            embeddings = self.windows(parts, lambda spectrograms, _: network.cnn.representation(spectrograms))
            network.embedding_scaler.fit(embeddings)
        self.svm.fit(network.head, *self.table(parts, network.representation), self.refit_windows)
