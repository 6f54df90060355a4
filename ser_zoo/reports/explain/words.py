"""The pitch of each word of a clip whose text is known."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from matplotlib.figure import SubFigure
from numpy.typing import NDArray

from ser_zoo.audio import Recording, voice
from ser_zoo.frontends.words import align


@dataclass
class WordsView:
    words: list[dict[str, Any]]  # each word, its start and end in seconds, and its median F0, if it is voiced
    times: NDArray[np.float64]
    hertz: NDArray[np.float64]


def view(recording: Recording, text: str) -> WordsView:
    rate, words = recording.sample_rate, []
    aligned = align([recording.samples], rate, text)
    times, hertz = voice.pitch_track(recording.samples, rate)
    for word in aligned:
        start, end = (round(sample / rate, 3) for sample in word.span)
        voiced = hertz[(times >= start) & (times <= end) & (hertz > 0)]
        pitch = round(float(np.median(voiced)), 1) if len(voiced) else None
        words.append({"word": word.text, "start": start, "end": end, "pitch": pitch})
    return WordsView(words, times, np.where(hertz > 0, hertz, np.nan))


def draw(row: SubFigure, spoken: WordsView) -> None:
    axes = row.subplots()
    axes.plot(spoken.times, spoken.hertz, ".", markersize=4)
    for word in spoken.words:
        axes.axvspan(word["start"], word["end"], color="0.92", zorder=0)
        if word["pitch"]:
            axes.hlines(word["pitch"], word["start"], word["end"], "C1", lw=2)
    names = axes.secondary_xaxis("top")
    names.set_xticks([(w["start"] + w["end"]) / 2 for w in spoken.words], [w["word"] for w in spoken.words])
    axes.set(
        title="Pitch per word, with each word's median", xlabel="Seconds into the file", ylabel="F0 (Hz)"
    )
