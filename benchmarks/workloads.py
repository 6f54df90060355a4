"""The clips and models on which commands are timed."""

import random
from functools import cache
from pathlib import Path

from common import TIMINGS

from ser_zoo.data import CremaD
from ser_zoo.data.clip import Clip
from ser_zoo.files import write_text
from ser_zoo.tables import as_csv

SIZES = (1, 500, 5_000)
RECIPES = {
    "mfcc-svm": "mfcc-svm",
    "cnn": "cnn",
    "hybrid": "hybrid",
    "soft-tree": "soft-tree",
    "acoustic": "acoustic-forest",
    "encoder": "whisper-small",
    "vgg-optivmd": "vgg-optivmd --grid null",
    "dde": "dde-frozen --model.augment false",
}
# No mfcc-svm is bundled, so that one is the model that `fit` is timed on.
MODELS = {family: f"{family}.emodb" for family in RECIPES} | {
    "mfcc-svm": str(TIMINGS / "fit mfcc-svm 500"),
    "encoder": "whisper-small.general",
}


@cache
def clips(count: int) -> list[Clip]:
    return random.Random(0).sample(CremaD().corpus.clips, max(SIZES))[:count]


def folder(count: int) -> Path:
    """Links to that many clips, and their manifest, clips.csv."""
    path = TIMINGS / f"clips-{count}"
    if not (path / "clips.csv").exists():
        path.mkdir(parents=True, exist_ok=True)
        for clip in clips(count):
            (path / clip.path.name).unlink(missing_ok=True)
            (path / clip.path.name).symlink_to(clip.path.resolve())
        rows = [dict(path=clip.path.name, label=clip.label, speaker=clip.speaker) for clip in clips(count)]
        write_text(path / "clips.csv", as_csv(rows))
    return path
