"""Your own recordings, as <speaker>/<label>/<any name>."""

from pathlib import Path

from ser_zoo.audio import audio_files
from ser_zoo.data.clip import Clip, Corpus
from ser_zoo.data.datamodule import CorpusData
from ser_zoo.data.names import OWN_CORPUS, clean_name
from ser_zoo.errors import require
from ser_zoo.labels import EMOTIONS

EMOTION_WORDS = {*EMOTIONS, "positive", "negative"} - {"joy"}  # which is also a name


class Folders(CorpusData):
    name = OWN_CORPUS
    title = "a <speaker>/<label>/ tree"

    def locate(self) -> Path:
        require(self.root, "Folders needs --data.root, the folder that holds <speaker>/<label>/ folders")
        return super().locate()

    def find(self, root: Path) -> Corpus:
        require(root.is_dir(), f"{root} is not a folder; for a CSV file, use Manifest")
        corpus = Corpus()
        for path in audio_files(root):
            within = path.relative_to(root)
            if len(within.parts) < 3:
                corpus.skip(path, "not inside <speaker>/<label>/")
            else:
                speaker, label = map(clean_name, within.parts[-3:-1])
                corpus.clips.append(Clip(within.as_posix(), path, label, speaker))
        # With another level of folders, one person's sessions could be taken for different speakers.
        first, *others = {Path(clip.id).parts[:-3]: clip.id for clip in corpus.clips}.values() or [""]
        require(
            not others,
            f"{root}: {first} and {''.join(others[:1])} do not fit one <speaker>/<label>/<file> layout. "
            "Rearrange the folders, or list the files in a Manifest",
        )
        # Read the wrong way round, emotions would be held out in place of speakers.
        require(
            len(EMOTION_WORDS.intersection(corpus.speakers)) < 2,
            f"{root}: the speakers would be {', '.join(corpus.speakers[:8])}. Folders reads "
            "<speaker>/<label>/<file>; rearrange the folders, or list the files in a Manifest",
        )
        return corpus
