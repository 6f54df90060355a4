"""The one spelling of each emotion, and the other words that people use for it."""

from collections import Counter

SYNONYMS = {
    "anger": ("angry",),
    "boredom": ("bored",),
    "calm": (),
    "disgust": ("disgusted",),
    "fear": ("fearful", "afraid", "scared"),
    "happiness": ("happy", "joy"),
    "neutral": (),
    "sadness": ("sad",),
    "surprise": ("surprised",),
}
EMOTIONS = {word: emotion for emotion, others in SYNONYMS.items() for word in (emotion, *others)}


def counterparts(labels: list[str], others: list[str]) -> dict[str, str]:
    """For each of `labels` that has one, the label among `others` that means the same."""
    spelled = {other.lower(): other for other in others}
    by_meaning = {EMOTIONS.get(name, name): other for name, other in spelled.items()} | spelled
    found = {label: by_meaning.get(label) or by_meaning.get(EMOTIONS.get(label, "")) for label in labels}
    return {label: other for label, other in found.items() if other}


def synonyms_among(labels: set[str]) -> dict[str, str]:
    """The one spelling for each word that shares its meaning with another of these labels."""
    meanings = Counter(EMOTIONS[label] for label in labels if label in EMOTIONS)
    found = {label: EMOTIONS.get(label, label) for label in sorted(labels)}
    return {label: emotion for label, emotion in found.items() if label != emotion and meanings[emotion] > 1}
