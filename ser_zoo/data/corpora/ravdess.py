"""The speech clips of RAVDESS (Livingstone and Russo, PLoS ONE 2018)."""

import re
from pathlib import Path

from ser_zoo.data.clip import Corpus
from ser_zoo.data.corpora.published import Name, find_by_name
from ser_zoo.data.download import Archive
from ser_zoo.data.inspection import Totals
from ser_zoo.data.reader import CorpusReader

LABELS = ("neutral", "calm", "happiness", "sadness", "anger", "fear", "disgust", "surprise")
STATEMENTS = {"01": "kids are talking by the door", "02": "dogs are sitting by the door"}


def _parse(path: Path) -> Name | str:
    match = re.fullmatch(r"0([123])-0([12])-0([1-8])-0([12])-(0[12])-0[12]-(\d\d)", path.stem)
    if not match:
        return "not a RAVDESS name, such as 03-01-06-01-02-01-12"
    modality, channel, emotion, intensity, statement, actor = match.groups()
    if channel == "2":
        return "song, not speech"
    if modality != "3":
        return "from a video, not one of the audio-only clips"
    fields = dict(
        label=LABELS[int(emotion) - 1],
        speaker=actor,
        sex="male" if int(actor) % 2 else "female",
        intensity="normal" if intensity == "1" else "strong",
        sentence=statement,
        text=STATEMENTS[statement],
    )
    return Name(path.stem, fields)


class RavdessReader(CorpusReader):
    """RAVDESS: 1,440 English clips by 24 actors, in eight emotions. It is downloaded on first use."""

    name = "ravdess"
    title = "RAVDESS"
    licence = "CC BY-NC-SA 4.0 (RAVDESS)"
    own_speakers = True
    known = Totals(clips=1440, speakers=24, seconds=5329)
    source = Archive(
        "https://zenodo.org/records/1188976/files/Audio_Speech_Actors_01-24.zip?download=1",
        "sha256",
        "5d208e01632cc3e5242106fa2af3273e6dc5239fb8143131979ac74c4aa40657",
    )

    def find(self, root: Path) -> Corpus:
        return find_by_name(root, _parse)
