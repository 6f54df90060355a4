"""How well prediction keeps to the speech: what it refuses, what other sounds change, and what that costs.

    python benchmarks/speech_finding.py [refusals] [surroundings] [clean]

$SER_ZOO_DATA must hold the corpora, and the folders noise (NOISEX-92), music (excerpts of hold music) and
digits (the Free Spoken Digit Dataset). The speakers here had no part in setting the detector's thresholds.
"""

import sys
from collections.abc import Callable

import librosa
import numpy as np
from common import command, hardware, replace_rows, save
from robustness import scores
from scipy.signal import lfilter
from studies import STUDIES

import ser_zoo
from ser_zoo import audio
from ser_zoo.audio.silence import trim_silence
from ser_zoo.audio.speech import find_speech
from ser_zoo.data import Casia, CremaD, EmoDB, Ravdess
from ser_zoo.data.clip import Clip
from ser_zoo.files import corpora_folder
from ser_zoo.inference import registry
from ser_zoo.run_folder.run import Run

RATE, CLIPS = 16_000, 24
SPEAKERS = {
    "RAVDESS": lambda: Ravdess(speakers=[*range(13, 25)]),
    "EMO-DB": lambda: EmoDB(speakers=[*range(12, 17)]),
    "CREMA-D": lambda: CremaD(speakers=[*range(1046, 1092)]),
    "CASIA": lambda: Casia(speakers=["zhaoquanyin", "zhaozuoxiang"]),
}
DIGIT_SPEAKERS = ("lucas", "theo", "yweweler")
QUICK_MODELS = (registry.DEFAULT_MODEL, "cnn.emodb", "cnn.cremad", "hybrid.emodb")
CLEAN_STUDIES = {
    "emodb-whisper-small": STUDIES["emodb-whisper-small"],
    **{
        f"{c.lower()}-mfcc-svm": f"--config mfcc-svm --data {c}"
        for c in ("EmoDB", "Ravdess", "CremaD", "Casia")
    },
    "ravdess6-acoustic-logistic-whole": STUDIES["ravdess6-acoustic-logistic-whole"],
}


def samples(path: object) -> np.ndarray:
    return audio.read(path).at(RATE)


def some(clips: list[Clip], count: int) -> list[np.ndarray]:
    return [samples(clip.path) for clip in sorted(clips, key=lambda clip: clip.audio_digest)[:count]]


def whispered(speech: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """Each frame's vocal tract, by linear prediction, with noise in place of the voice."""
    speech, window, whisper = lfilter([1, -0.95], 1, speech), np.hanning(512), np.zeros(len(speech))
    for start in range(0, len(speech) - 512, 128):
        frame = speech[start : start + 512] * window + random.normal(0, 1e-7, 512)
        tract = librosa.lpc(frame, order=18)
        breath = random.normal(0, lfilter(tract, 1, frame).std(), 512)
        whisper[start : start + 512] += lfilter([1], tract, breath) * window
    return whisper.astype(np.float32)


def notes(random: np.random.Generator, seconds: float = 3) -> np.ndarray:
    """A steady tone, a row of beeps or a tune, with or without harmonics."""
    times = np.arange(round(seconds * RATE)) / RATE
    beats, kind = times / random.uniform(0.15, 0.6), random.integers(3)
    steps = random.integers(12, size=len(times))[beats.astype(int)] * (kind == 2)
    phase = 2 * np.pi * np.cumsum(random.uniform(150, 600) * 2 ** (steps / 12)) / RATE
    tone = sum(np.sin(harmonic * phase) / harmonic for harmonic in range(1, random.choice([2, 4, 7])))
    return (0.2 * tone * [1, beats % 1 < 0.5, np.exp(-3 * (beats % 1))][kind]).astype(np.float32)


def excerpts_of(pattern: str, random: np.random.Generator) -> Callable[[], np.ndarray]:
    sounds = [samples(path) for path in sorted(corpora_folder().glob(pattern))]

    def excerpt() -> np.ndarray:
        sound = sounds[random.integers(len(sounds))]
        return sound[random.integers(len(sound) - 3 * RATE) :][: 3 * RATE]

    return excerpt


def refusals() -> None:
    random, rows = np.random.default_rng(0), []
    corpora = {name: corpus().corpus.clips for name, corpus in SPEAKERS.items()}
    acted = [*corpora["RAVDESS"], *corpora["CREMA-D"]]
    loud = [c for c in acted if c.intensity in ("strong", "high") and c.label in ("anger", "fear")]
    digits = [
        p for p in audio.audio_files(corpora_folder() / "digits") if p.stem.split("_")[1] in DIGIT_SPEAKERS
    ]
    music, noise = excerpts_of("music/*", random), excerpts_of("noise/[!b]*", random)
    sets = {
        "Sentences of the four corpora": [x for clips in corpora.values() for x in some(clips, 250)],
        "Strong anger and fear, shouts among them": some(loud, len(loud)),
        "Single spoken digits, at 8 kHz": list(map(samples, digits[::3])),
        "Whispers, made from sentences": [whispered(x, random) for x in some(acted, 100)],
        "Hold music, 3 s": [music() for _ in range(200)],
        "Generated tones, beeps and tunes": [notes(random) for _ in range(200)],
        "Recorded noise without voices, 3 s": [noise() for _ in range(200)],
    }
    for name, sounds in sets.items():
        refused = sum(not find_speech([sound], 0) for sound in sounds)
        rows.append({"sound": name, "clips": len(sounds), "refused": refused} | method("refusals"))
    save("speech-refusals", rows)


def surrounded(clips: list[np.ndarray]) -> dict[str, list[np.ndarray]]:
    """Each sound joins the clip directly on both sides, at a level relative to its speech."""
    random = np.random.default_rng(0)
    beep = np.pad(np.sin(2 * np.pi * 1000 * np.arange(RATE // 2) / RATE), (0, round(0.3 * RATE)))
    sounds = {
        "beep": (lambda: beep, 6),
        "tones": (lambda: notes(random), 0),
        "hiss": (lambda: random.normal(size=5 * RATE), -15),
        "noise": (excerpts_of("noise/*", random), -5),
        "music": (excerpts_of("music/*", random), 0),
    }

    def around(speech: np.ndarray, draw: Callable[[], np.ndarray], decibels: float) -> np.ndarray:
        level = trim_silence(speech, RATE).std() * 10 ** (decibels / 20)
        before, after = (sound * level / sound.std() for sound in (draw(), draw()))
        return np.concatenate([before, speech, after], dtype=np.float32)

    return {name: [around(clip, *sound) for clip in clips] for name, sound in sounds.items()}


def surroundings() -> None:
    clips = {
        corpus: some(SPEAKERS[corpus]().corpus.clips, CLIPS) for corpus in ("RAVDESS", "EMO-DB", "CREMA-D")
    }
    for name in (*QUICK_MODELS, "soft-tree.emodb", "acoustic.emodb", "dde.emodb", "vgg-optivmd.emodb"):
        model, rows = ser_zoo.load(name), []
        for corpus in clips if name in QUICK_MODELS else ["RAVDESS"]:
            labels = {
                sound: np.array([getattr(result, "label", "") for result in model.predict_many(sounds, RATE)])
                for sound, sounds in ({"": clips[corpus]} | surrounded(clips[corpus])).items()
            }
            alone = labels.pop("")
            changed = {sound: int((found != alone).sum()) for sound, found in labels.items()}
            rows.append({"corpus": corpus, **changed} | method("surroundings"))
        replace_rows("speech-surroundings", "model", name, rows)


def clean() -> None:
    for name, options in CLEAN_STUDIES.items():
        command(f"crossval {options} --out runs/{name}")
        (evaluated,) = scores(f"runs/{name}")
        row = {"options": options, "crossval_uar": Run.open(f"runs/{name}").metrics["uar"]} | evaluated
        replace_rows("speech-clean", "study", name, [row | method("clean")])


def method(name: str) -> dict[str, str]:
    return {"command": f"python benchmarks/speech_finding.py {name}", "hardware": hardware()}


if __name__ == "__main__":
    measurements = {"refusals": refusals, "surroundings": surroundings, "clean": clean}
    for measurement in sys.argv[1:] or measurements:
        measurements[measurement]()
