"""The Berlin Database of Emotional Speech (Burkhardt et al., Interspeech 2005)."""

import re
from pathlib import Path

from ser_zoo.data.clip import Corpus
from ser_zoo.data.corpora.published import Name, find_by_name
from ser_zoo.data.download import Archive
from ser_zoo.data.inspection import Totals
from ser_zoo.data.reader import CorpusReader

# The codes are German initials: F is Freude and A is Angst.
LABELS = {
    "W": "anger",
    "L": "boredom",
    "E": "disgust",
    "A": "fear",
    "F": "happiness",
    "N": "neutral",
    "T": "sadness",
}
MEN = {"03", "10", "11", "12", "15"}
STEM = r"(\d\d)([ab]\d\d)([WLEAFNT])[a-z]"
AMBIGUOUS_TABLE = "db.emotion.categories.ambiguous.csv"


class EmoDBReader(CorpusReader):
    """EMO-DB: 535 German clips by ten actors, in seven emotions. It is downloaded on first use."""

    name = "emodb"
    title = "EMO-DB"
    licence = "CC BY 4.0 (EMO-DB)"
    own_speakers = True
    known = Totals(clips=535, speakers=10, seconds=1487)
    source = Archive(
        "https://zenodo.org/records/7447302/files/emodb.zip?download=1",
        "md5",
        "9d21362dbc5676ef3ab4745d83ced0db",
    )

    def find(self, root: Path) -> Corpus:
        tables = [*root.rglob(AMBIGUOUS_TABLE), *root.resolve().parent.glob(AMBIGUOUS_TABLE)]
        ambiguous = {
            match[0].lower() for table in tables for match in re.finditer(STEM, table.read_text("utf-8"))
        }

        def parse(path: Path) -> Name | str:
            match = re.fullmatch(STEM, path.stem, re.IGNORECASE)
            if not match:
                return "not an EMO-DB name, such as 03a01Fa"
            if "laryng" in path.parent.name.lower():
                return "a laryngogram, not speech"
            if path.stem.lower() in ambiguous:
                return "an ambiguous clip added in release 2.0"
            speaker, text, emotion = match.groups()
            sex = "male" if speaker in MEN else "female"
            fields = dict(label=LABELS[emotion.upper()], speaker=speaker, sex=sex, sentence=text.lower())
            return Name(path.stem.lower(), fields)

        return find_by_name(root, parse)
