"""Several corpora as one."""

from dataclasses import replace
from typing import Any

from ser_zoo.data.clip import Corpus
from ser_zoo.data.copies import with_copies_settled
from ser_zoo.data.corpora.casia import Casia
from ser_zoo.data.corpora.cremad import CremaD
from ser_zoo.data.corpora.emodb import EmoDB
from ser_zoo.data.corpora.iemocap import Iemocap
from ser_zoo.data.corpora.ravdess import Ravdess
from ser_zoo.data.datamodule import CorpusData
from ser_zoo.data.names import OWN_CORPUS, person
from ser_zoo.data.selection import one_spelling_per_speaker
from ser_zoo.errors import require
from ser_zoo.files import corpora_folder

PUBLISHED = (EmoDB, Ravdess, CremaD, Casia, Iemocap)


class Pooled(CorpusData):
    """Ids and speakers are prefixed with their corpus, as in emodb/03.

    Args:
        corpora: The corpora, each with its own root, filters and merges. By default, those that have
            a folder under `root`: emodb, ravdess, cremad, casia or iemocap.
    """

    name = "pooled"
    title = "a pool of corpora"

    def __init__(self, corpora: list[CorpusData] | None = None, **options: Any) -> None:
        super().__init__(**options)
        self.corpora = corpora

    def read(self) -> Corpus:
        root = self.root or corpora_folder()
        members = self.corpora or [kind() for kind in PUBLISHED if (root / kind.name).is_dir()]
        require(members, f"{root} has no folder named after a corpus; list the corpora with --data.corpora")
        pool = Corpus()
        for number, member in enumerate(members, 1):
            if self.root and member.name != OWN_CORPUS:
                member.root = member.root or self.root / member.name
            member.protocol = self.protocol
            member.use_split &= self.use_split
            # A speaker's name means one person across all of a user's own tables; a path does not.
            prefix = member.name + (f"-{number}" if [m.name for m in members].count(member.name) > 1 else "")
            pool.clips += [
                replace(
                    clip,
                    id=f"{prefix}/{clip.id}",
                    speaker=clip.speaker and f"{member.name}/{clip.speaker}",
                    pooled=True,
                )
                for clip in member.corpus.clips
            ]
            pool.skipped += member.corpus.skipped
            pool.notes += member.corpus.notes
            pool.warnings += member.corpus.warnings
            pool.licences += [text for text in member.corpus.licences if text not in pool.licences]
        pool.clips = one_spelling_per_speaker(pool.clips, person)
        pool = with_copies_settled(pool, published=all(member.known for member in members))
        require(pool.clips, "these corpora hold the same recordings under other names; list each only once")
        return pool
