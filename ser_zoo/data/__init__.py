"""Corpora as LightningDataModules, their splits and the feature cache."""

from ser_zoo.data.corpora.casia import Casia
from ser_zoo.data.corpora.cremad import CremaD
from ser_zoo.data.corpora.emodb import EmoDB
from ser_zoo.data.corpora.folders import Folders
from ser_zoo.data.corpora.iemocap import Iemocap
from ser_zoo.data.corpora.manifest import Manifest
from ser_zoo.data.corpora.pooled import Pooled
from ser_zoo.data.corpora.ravdess import Ravdess
from ser_zoo.data.corpora.synthetic import Synthetic
from ser_zoo.data.datamodule import CorpusData
from ser_zoo.errors import require

CORPORA = (EmoDB, Ravdess, CremaD, Casia, Iemocap, Manifest, Folders, Pooled, Synthetic)

__all__ = [
    "Casia",
    "CorpusData",
    "CremaD",
    "EmoDB",
    "Folders",
    "Iemocap",
    "Manifest",
    "Pooled",
    "Ravdess",
    "Synthetic",
    "corpus_class",
]


def corpus_class(name: str) -> type[CorpusData]:
    """The class of that name, however it is capitalised or hyphenated."""
    classes = {corpus.__name__.lower(): corpus for corpus in CORPORA}
    key = name.lower().replace("-", "")
    require(key in classes, f"{name} is not a corpus; choose from {', '.join(c.__name__ for c in CORPORA)}")
    return classes[key]
