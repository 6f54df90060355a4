"""The four-speaker CASIA Chinese emotion corpus."""

import re
from pathlib import Path

from ser_zoo.data.clip import Corpus
from ser_zoo.data.corpora.published import Name, find_by_name
from ser_zoo.data.inspection import Totals
from ser_zoo.data.reader import CorpusReader

LABELS = {
    "angry": "anger",
    "fear": "fear",
    "happy": "happiness",
    "neutral": "neutral",
    "sad": "sadness",
    "surprise": "surprise",
}


def _parse(path: Path) -> Name | str:
    stem = path.stem.lower()
    emotions = "|".join(LABELS)
    match = (
        re.fullmatch(rf"(?P<text>\d+)-(?P<emotion>{emotions})-(?P<speaker>.+)", stem)
        or re.fullmatch(rf"(.*_)?(?P<speaker>[^_]+)_(?P<emotion>{emotions})_(?P<text>\d+)", stem)
        or re.fullmatch(
            rf"(?P<speaker>.+)/(?P<emotion>{emotions})/(?P<text>\d+)",
            f"{path.parent.parent.name}/{path.parent.name}/{stem}".lower(),
        )
    )
    if not match:
        return "not a CASIA name, such as <speaker>/angry/201.wav or 201-angry-<speaker>.wav"
    fields = dict(label=LABELS[match["emotion"]], speaker=match["speaker"], sentence=match["text"])
    return Name("/".join(fields.values()), fields)


class CasiaReader(CorpusReader):
    """CASIA: 1,200 Mandarin clips by four actors, in six emotions. Bring your own copy."""

    name = "casia"
    title = "CASIA"
    licence = "no known licence (CASIA)"
    own_speakers = True
    known = Totals(clips=1200, speakers=4)

    def find(self, root: Path) -> Corpus:
        return find_by_name(root, _parse)
