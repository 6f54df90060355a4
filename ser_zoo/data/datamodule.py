"""The base of every corpus: find, filter, split and batch."""

import os
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any, ClassVar

import numpy as np
from lightning import LightningDataModule
from torch.utils.data import DataLoader

from ser_zoo.data.batching import Resident, ShuffledBatches, loader
from ser_zoo.data.cache import FeatureCache
from ser_zoo.data.clip import Corpus, digest_of
from ser_zoo.data.copies import with_copies_settled
from ser_zoo.data.download import Archive, LooseFiles, download, is_present
from ser_zoo.data.feature_set import FeatureSet
from ser_zoo.data.inspection import Totals, differences, inspect
from ser_zoo.data.names import clean_name
from ser_zoo.data.oversampling import Oversampled
from ser_zoo.data.selection import keep, refuse_look_alikes, tidied
from ser_zoo.data.speech_check import are_speech
from ser_zoo.data.splits import Split, make_splits, stated_protocol
from ser_zoo.errors import UserError, require
from ser_zoo.files import corpora_folder
from ser_zoo.labels import synonyms_among
from ser_zoo.protocols import Protocol
from ser_zoo.recognizer.provenance import Provenance

MAX_LABELS = 200
MAX_PASSES = 4  # over a small training set, in one epoch
RESIDENT_BYTES = 2**31  # a training set up to this size stays on the GPU


class CorpusData(LightningDataModule):
    """A corpus, split by speaker unless a random protocol is asked for.

    Args:
        root: Where the corpus is. By default, its folder under $SER_ZOO_DATA.
        protocol: How clips are split. The two random protocols put the same speakers on both sides.
        folds: Folds of a k-fold protocol. By default 5, or one per speaker where there are fewer.
        fold: The fold that `fit` runs, counted from 0.
        test_speakers: For the protocol `given`, a list of speakers per fold.
        val_share: The share of the speakers outside the test set that validate.
        seed: Seeds the split. By default, the run's seed.
        speakers: Keep only these speakers.
        sex: Keep only speakers of this sex.
        intensity: Keep only clips of this intensity.
        labels: Keep only these labels, named as they are before or after merging.
        merge: Labels to rename, such as {calm: neutral}.
        batch_size: Windows in a batch.
        val_speakers: Who validates, in place of `val_share`: a list of speakers, or a list per fold.
        use_split: Follow a split that the corpus states, such as a manifest's column, in place of `protocol`.
    """

    name: str  # its folder under $SER_ZOO_DATA, and the scope of its speakers' names
    title: ClassVar[str]
    licence: ClassVar[str] = "that of the training recordings"
    known: ClassVar[Totals | None] = None
    source: ClassVar[Archive | LooseFiles | None] = None

    def __init__(
        self,
        root: str | Path | None = None,
        protocol: Protocol = "speaker-kfold",
        folds: int | None = None,
        fold: int = 0,
        test_speakers: list[list[str | int]] | None = None,
        val_share: float = 0.15,
        seed: int | None = None,
        speakers: list[str | int] | None = None,
        sex: str | None = None,
        intensity: str | None = None,
        labels: list[str | int] | None = None,
        merge: dict[Any, str | int] | None = None,
        batch_size: int = 32,
        val_speakers: list[str | int] | list[list[str | int]] | None = None,
        use_split: bool = True,
    ) -> None:
        super().__init__()
        require(batch_size > 0, "--data.batch_size must be above 0")
        self.root = Path(root).expanduser() if root else None
        self.protocol = protocol
        self.use_split = use_split
        self.val_speakers = val_speakers
        self.folds = folds
        self.fold = fold
        self.test_speakers = test_speakers
        self.val_share = val_share
        self.seed = seed
        self.speakers = speakers
        self.sex = sex
        self.intensity = intensity
        self.labels = labels
        self.merge = {clean_name(old): clean_name(new) for old, new in (merge or {}).items()}
        self.batch_size = batch_size
        self._features: dict[tuple[str, int], FeatureSet] = {}

    def find(self, root: Path) -> Corpus:
        """The clips that the files' names or tables describe. This is all that a corpus must define."""
        raise NotImplementedError

    def locate(self) -> Path:
        root = self.root or corpora_folder() / self.name
        if self.root is None and not is_present(root):
            if self.source is None:
                raise UserError(f"{self.title} cannot be downloaded; say where it is with --data.root")
            download(self.source, root, self.title)
        require(root.exists(), f"{root} does not exist; check the path of the corpus (--data.root)")
        return root

    def read(self) -> Corpus:
        """Every usable clip, before any filter."""
        root = self.locate()
        corpus = self.find(root)
        corpus.clips = tidied(corpus.clips, self.name)
        if not self.use_split:
            corpus.clips = [replace(clip, split="") for clip in corpus.clips]
        corpus = with_copies_settled(inspect(corpus), published=bool(self.known))
        first = "".join(f" ({skip.path}: {skip.reason})" for skip in corpus.skipped[:1])
        require(corpus.clips, f"{root} holds no usable clips of {self.title}{first}; check --data.root")
        corpus.licences = [self.licence]
        if self.known:
            corpus.warnings += differences(corpus, self.known, self.title)
        elif copies := sum(bool(clip.copy_of) for clip in corpus.clips):
            corpus.warnings.append(f"{copies} clips repeat the audio of another clip, and count again")
        return corpus

    @cached_property
    def corpus(self) -> Corpus:
        whole = self.read()
        refuse_look_alikes(whole.clips, "speaker", "correct it")
        clips = keep(whole.clips, "speakers", "speaker", self.speakers)
        clips = keep(clips, "sex", "sex", [self.sex] if self.sex else None)
        clips = keep(clips, "intensity", "intensity", [self.intensity] if self.intensity else None)
        keep(whole.clips, "merge", "label", list(self.merge))
        clips = [replace(clip, label=self.merge.get(clip.label, clip.label)) for clip in clips]
        refuse_look_alikes(clips, "label", "correct it, or use --data.merge")
        same = synonyms_among({clip.label for clip in clips})
        clips = [replace(clip, label=same.get(clip.label, clip.label)) for clip in clips] if same else clips
        whole.notes += [f"The label {word} is counted as {emotion}" for word, emotion in same.items()]
        wanted = [self.merge.get(label, label) for label in map(clean_name, self.labels or [])]
        clips = keep(clips, "labels", "label", [same.get(label, label) for label in wanted])
        trained, validated = (
            {c.speaker for c in clips if c.split == part} - {""} for part in ("train", "val")
        )
        if trained & validated:
            whole.warnings.append(
                "training and validation speakers overlap, so the probabilities will be too sure"
            )
        return replace(whole, clips=clips)

    @property
    def protocol_used(self) -> str:
        return stated_protocol(self.corpus.clips) or self.protocol

    @cached_property
    def run_seed(self) -> int:
        return int(os.environ.get("PL_GLOBAL_SEED", 0))  # where seed_everything leaves it

    def splits(self, run_seed: int) -> list[Split]:
        seed = run_seed if self.seed is None else self.seed
        return make_splits(
            self.corpus.clips,
            self.protocol_used,
            seed,
            self.folds,
            self.test_speakers,
            self.val_share,
            self.val_speakers,
        )

    @cached_property
    def split(self) -> Split:
        splits = self.splits(self.run_seed)
        require(0 <= self.fold < len(splits), f"--data.fold must be from 0 to {len(splits) - 1} here")
        return splits[self.fold]

    @cached_property
    def classes(self) -> list[str]:
        """The labels to learn. The test clips have no say in them."""
        trained = sorted({clip.label for clip in self.split.train})
        require(
            len(trained) > 1, f"training needs at least 2 labels, but every training clip is {trained[0]!r}"
        )
        require(len(trained) <= MAX_LABELS, f"{len(trained)} labels, where {MAX_LABELS} is the most")
        return sorted({*trained, *(clip.label for clip in self.split.val)})

    def is_speech(self, expected: bool = False) -> bool:
        return are_speech(self.split.train, expected)

    def provenance(self) -> Provenance:
        heard = self.split.train + self.split.val
        return Provenance(
            trained_on=sorted({clip.corpus for clip in heard}),
            speakers=sorted({clip.voice for clip in heard if clip.speaker}),
            audio=sorted({clip.short_digest for clip in heard}),
            fingerprints=sorted({clip.fingerprint for clip in heard} - {""}),
            licence="; ".join(self.corpus.licences),
            split=digest_of(self.split.train, self.split.val),
            seed=self.run_seed,
        )

    def setup(self, stage: str) -> None:
        assert self.trainer is not None
        model: Any = self.trainer.lightning_module
        self.caches = _caches(model)
        self.classes = model.labels or self.classes
        self.smote, self.epoch_windows = model.smote, model.epoch_windows
        self._features.clear()
        self.__dict__.pop("training_set", None)  # it may be another model's

    def feature_shapes(self, model: Any) -> list[tuple[int, ...]]:
        """Of one window, from each of the model's front ends."""
        first = FeatureSet(self.split.train[:1], _caches(model)[:1], [])
        return [tuple(features.shape[1:]) for features in first.whole_clips(range(1)).inputs]

    def features(self, part: str, augmented: bool = False) -> FeatureSet:
        """The clips of "train", "val" or "test": as they were recorded, or with their copies for training."""
        caches = self.caches if augmented else self.caches[:1]
        if (key := (part, len(caches))) not in self._features:
            self._features[key] = FeatureSet(self.split.parts()[part], caches, self.classes)
        return self._features[key]

    @cached_property
    def training_set(self) -> FeatureSet | Oversampled:
        """The training clips with their augmented copies and blends, which are never scored."""
        features = self.features("train", augmented=True)
        return Oversampled(features, self.run_seed) if self.smote else features

    def train_dataloader(self) -> DataLoader[Any]:
        features = self.training_set
        passes = min(MAX_PASSES, max(1, round(self.epoch_windows / len(features))))
        batches = ShuffledBatches(len(features), self.batch_size, self.run_seed, passes, *self._place)
        assert self.trainer is not None
        device = self.trainer.strategy.root_device
        window_bytes = sum(values.nbytes for values in features[np.arange(1)].inputs)
        if device.type != "cpu" and len(features) * window_bytes <= RESIDENT_BYTES:
            return loader(Resident(features[np.arange(len(features))], device), batches)
        return loader(features, batches)

    @property
    def _place(self) -> tuple[int, int]:
        """This process's rank, and the number of processes in the fit."""
        assert self.trainer is not None
        return self.trainer.global_rank, self.trainer.world_size

    def val_dataloader(self) -> DataLoader[Any]:
        return self._scoring_loader("val")

    def test_dataloader(self) -> DataLoader[Any]:
        return self._scoring_loader("test")

    def _scoring_loader(self, part: str) -> DataLoader[Any]:
        features, (rank, ranks) = self.features(part), self._place
        # Every rank takes as many steps, so a share may be empty; no clip is repeated to fill it.
        shares = [
            clips[len(clips) * rank // ranks : len(clips) * (rank + 1) // ranks]
            for clips in features.clip_ranges(self.batch_size)
        ]
        return loader(shares, collate_fn=features.whole_clips)


def _caches(model: Any) -> list[FeatureCache]:
    return [FeatureCache(model.framing, model.front_ends, copy) for copy in (None, *model.augmentations)]
