"""Your own recordings, as <speaker>/<label>/<any name> or in any tree that a pattern describes."""

from pathlib import Path
from typing import Any

from ser_zoo.audio import audio_files
from ser_zoo.data import cells
from ser_zoo.data.clip import Clip, Corpus
from ser_zoo.data.names import OWN_CORPUS, clean_name
from ser_zoo.data.patterns import PathPattern
from ser_zoo.data.reader import CorpusReader
from ser_zoo.errors import require
from ser_zoo.labels import EMOTIONS
from ser_zoo.protocols import speakers_overlap

EMOTION_WORDS = {*EMOTIONS, "positive", "negative"} - {"joy"}  # which is also a name


class FoldersReader(CorpusReader):
    """Your own recordings. `root` is a tree of <speaker>/<label>/<file>, or any that `pattern` describes.

    Args:
        pattern: What the parts of each path mean, such as {label}/{speaker}_*.wav.
    """

    name = OWN_CORPUS
    title = "a folder tree"

    def __init__(
        self, root: str | Path | None = None, *more: Any, pattern: str | None = None, **options: Any
    ) -> None:
        super().__init__(root, *more, **options)
        self.pattern = pattern

    def locate(self) -> Path:
        require(self.root, "Folders needs `data.root`, the folder that holds <speaker>/<label>/ folders")
        return super().locate()

    def find(self, root: Path) -> Corpus:
        require(root.is_dir(), f"{root} is not a folder; for a CSV file, use Manifest")
        corpus = self._by_pattern(root, self.pattern) if self.pattern else self._by_folders(root)
        # Read the wrong way round, emotions would be held out in place of speakers.
        require(
            len(EMOTION_WORDS.intersection(corpus.speakers)) < 2,
            f"{root}: the speakers would be {', '.join(corpus.speakers[:8])}, when read as "
            f"{self.pattern or '<speaker>/<label>/<file>'}. Describe the paths with `data.pattern`",
        )
        return corpus

    def _by_pattern(self, root: Path, written: str) -> Corpus:
        corpus, pattern = Corpus(), PathPattern(written)
        require(
            pattern.fields & {"speaker", "split"} or speakers_overlap(self.protocol),
            f"`data.pattern` {written} has no {{speaker}}, so test speakers cannot be kept out of training.\n"
            "Add one, or accept speaker overlap with `data.protocol=random-holdout`.",
        )
        for path in audio_files(root):
            within = path.relative_to(root)
            if (found := pattern.read(within)) is None:
                corpus.skip(path, f"does not fit {written}")
                continue
            fields: dict[str, Any] = {"speaker": ""} | {
                name: clean_name(text) for name, text in found.items()
            }
            fields["sex"] = cells.sex(fields.get("sex", ""))
            corpus.clips.append(Clip(within.as_posix(), path, **fields))
        return corpus

    def _by_folders(self, root: Path) -> Corpus:
        corpus = Corpus()
        for path in audio_files(root):
            within = path.relative_to(root)
            if len(within.parts) < 3:
                corpus.skip(path, "not inside <speaker>/<label>/; for another layout, give `data.pattern`")
            else:
                speaker, label = map(clean_name, within.parts[-3:-1])
                corpus.clips.append(Clip(within.as_posix(), path, label, speaker))
        # With another level of folders, one person's sessions could be taken for different speakers.
        first, *others = {Path(clip.id).parts[:-3]: clip.id for clip in corpus.clips}.values() or [""]
        require(
            not others,
            f"{root}: {first} and {''.join(others[:1])} do not fit one <speaker>/<label>/<file> layout. "
            "Describe the paths with `data.pattern`, such as '{speaker}/*/{label}/*'",
        )
        return corpus
