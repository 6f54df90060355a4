"""Whether a model was trained on the speakers that it is about to be scored on."""

from collections.abc import Sequence

from ser_zoo.audio.fingerprint import close_pairs
from ser_zoo.data.clip import Clip
from ser_zoo.data.names import person
from ser_zoo.data.reader import CorpusReader
from ser_zoo.errors import require
from ser_zoo.inference.provenance import Provenance
from ser_zoo.progress import notice
from ser_zoo.protocols import speakers_overlap


def trained_on(origin: Provenance, clips: Sequence[Clip]) -> list[bool]:
    """For each clip, whether a model was trained on it or on a copy of it."""
    identical, count = set(origin.audio), len(origin.fingerprints)
    earlier, later = close_pairs([*origin.fingerprints, *(clip.fingerprint for clip in clips)]).T
    copies = set((later[earlier < count] - count).tolist())
    return [clip.short_digest in identical or place in copies for place, clip in enumerate(clips)]


def trained_speakers(origin: Provenance, clips: Sequence[Clip], protocol: str = "speaker-kfold") -> list[str]:
    """Whom among these a model was trained on: known by a clip or, unless speakers may overlap, by name."""
    separate = {*origin.separate_corpora, *(clip.corpus for clip in clips if clip.own_speaker)}
    people = {person(voice, separate) for voice in origin.speakers if not speakers_overlap(protocol)}
    by_name = {voice for voice in {clip.voice for clip in clips} if person(voice, separate) in people}
    found = zip(clips, trained_on(origin, clips), strict=True)
    return sorted({clip.speaker or clip.id for clip, by_audio in found if by_audio or clip.voice in by_name})


def check_scoring(origin: Provenance, data: CorpusReader, part: str) -> None:
    """A model may be scored on its own validation clips, and otherwise only on new speakers."""
    if not origin.speakers and not speakers_overlap(data.protocol_used):
        notice("This model's training speakers were not named, so they may overlap with these.")
    if part == "val" and origin.split == data.provenance().split:
        return
    leaked = trained_speakers(origin, data.split.parts()[part], data.protocol_used)
    require(
        not leaked,
        f"the model was trained on {', '.join(leaked[:8])}, so this score would leak.\n"
        "Use the split that it was trained on, or `evaluate`, which leaves such speakers out.",
    )


def warn_of_validation(origin: Provenance, data: CorpusReader, name: str) -> None:
    """For a trained model that is about to be trained further."""
    if trained_speakers(origin, data.split.val, data.protocol_used):
        notice(
            f"Warning: {name} was trained on the validation speakers, so the validation scores are too high "
            "and the probabilities too sure."
        )
