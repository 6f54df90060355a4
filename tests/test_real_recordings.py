"""A label comes from the speech, all of it, and nothing else."""

import json
import subprocess
from functools import cache
from importlib.metadata import distribution
from unittest import mock

import numpy as np
import pytest
import safetensors.torch
import soundfile
from helpers import COMMAND, chances, table
from hypothesis import given
from hypothesis import strategies as st

import ser_zoo
from ser_zoo import audio
from ser_zoo.audio import Framing, Recording, silero
from ser_zoo.audio.runtime import session_of
from ser_zoo.audio.speech import find_speech
from ser_zoo.data import Ravdess
from ser_zoo.data.corpora.synthetic import synthetic_voice, write_wav
from ser_zoo.inference.stored import Stored
from ser_zoo.recognizer import model_file
from ser_zoo.recognizer.recognizer import Recognizer

RATE = 16_000
TIMES = np.arange(3 * RATE) / RATE
RANDOM = np.random.default_rng(0)
TONES = {
    "tone": np.sin(2 * np.pi * 440 * TIMES),
    "buzz": sum(np.sin(2 * np.pi * 150 * k * TIMES) / k for k in range(1, 20)),
    "busy": (np.sin(2 * np.pi * 480 * TIMES) + np.sin(2 * np.pi * 620 * TIMES)) * (TIMES % 1 < 0.5),
    "siren": np.sin(2 * np.pi * 700 * TIMES + 200 * np.sin(2 * np.pi * TIMES)),
    "tune": np.sin(2 * np.pi * np.cumsum(262 * 2 ** (np.floor(TIMES * 3) % 5 / 6)) / RATE),
}


def samples(path):
    return audio.read(path).at(RATE)


def labels(model, sounds):
    return np.array([getattr(result, "label", "") for result in model.predict_many(sounds, RATE)])


@pytest.fixture(scope="module")
def own_run(cli, real_data, tmp_path_factory):
    folder = tmp_path_factory.mktemp("own") / "run"
    data = ["--data", "EmoDB", "--data.root", real_data / "emodb", "--data.speakers", "3,8,9,10"]
    cli("fit", "--config", "mfcc-svm", *data, "--out", folder)
    return folder


@pytest.fixture(scope="module")
def sentences(real_data):
    clips = Ravdess(real_data / "ravdess").corpus.clips
    return [samples(clips[60 * actor + 7 * actor % 60].path) for actor in range(24)]


def test_the_cases_in_a_new_process(cases):
    command = [*COMMAND, "predict", cases / "recordings", "--timeline", "--format", "json"]
    done = subprocess.run(command, capture_output=True, text=True)
    results = {
        result["path"].rpartition("/")[2].partition(".")[0]: result for result in json.loads(done.stdout)
    }
    for name, result in results.items():
        if name.startswith("no-speech"):
            assert "no speech" in result["error"]
        elif not name.startswith("two-speakers"):
            assert result["label"] == ("neutral" if name.startswith("neutral") else "anger"), name
        assert ("warnings" in result) == (name == "cut-off"), name
    assert results["cut-off"]["warnings"] == ["the file is cut off: only 5.0 of its 12.6 s could be read"]
    assert results["anger-starts-at-3s"]["segments"][0]["start"] == pytest.approx(3, abs=0.1)
    assert results["header-too-short"]["segments"][-1]["end"] == pytest.approx(12.6, abs=0.2)
    assert results["anger-rate-changes"]["segments"][-1]["end"] == pytest.approx(3.1, abs=0.15)
    said = [
        line.split(":")[0] for line in done.stderr.splitlines() if line.strip() and "Predicting" not in line
    ]
    assert (done.returncode, said) == (1, ["Warning", "ser-zoo", "ser-zoo"])


@pytest.mark.parametrize("name", ["default", "cnn.emodb", "own"])
def test_other_sounds_around_a_sentence_change_few_labels(name, sentences, real_data, own_run):
    model = ser_zoo.load({"default": None, "own": own_run}.get(name, name))
    around = {
        "beep": (np.pad(0.3 * TONES["tone"][:8_000], (0, 4_800)), []),
        "hiss": RANDOM.normal(0, 0.005, (2, 10 * RATE)),
        "music": 0.3 * samples(real_data / "music/cold-day.flac")[: 12 * RATE].reshape(2, -1),
        "babble": 0.1 * samples(real_data / "noise/babble.flac")[: 6 * RATE].reshape(2, -1),
    }
    alone = labels(model, sentences)
    assert len(set(alone)) > 2 and all(alone)
    for kind, (before, after) in around.items():
        found = labels(model, [np.concatenate([before, speech, after]) for speech in sentences])
        assert (found != alone).sum() <= 2, kind


@pytest.mark.parametrize("name", TONES)
@pytest.mark.parametrize("silence", [0, RATE])
def test_tones_alone_are_refused(name, silence):
    with pytest.raises(ser_zoo.AudioError, match="no speech"):
        ser_zoo.load("cnn.emodb").predict(np.pad(0.1 * TONES[name], silence), RATE)


def test_music_alone_is_refused(real_data, own_run):
    for model in (ser_zoo.load("cnn.emodb"), ser_zoo.load(own_run)):
        assert not any(labels(model, (real_data / "music").glob("*.flac")))


def test_a_single_word_is_speech(sentences):
    words = [speech[find_speech([speech], 0)[0].speech[0] :][: round(0.4 * RATE)] for speech in sentences]
    assert all(labels(ser_zoo.load("cnn.emodb"), words))


def test_a_whisper_is_speech(sentences):
    import librosa
    from scipy.ndimage import uniform_filter1d

    def whispered(speech):
        formants = uniform_filter1d(
            np.abs(librosa.stft(librosa.effects.preemphasis(speech), n_fft=256)), 5, 0
        )
        return librosa.istft(formants * librosa.stft(RANDOM.normal(size=len(speech)), n_fft=256))

    assert all(labels(ser_zoo.load("cnn.emodb"), map(whispered, sentences)))


def test_a_files_result_is_that_of_its_segments(cli, real_data):
    calls = sorted((real_data / "everyday/calls").glob("caller*"))
    options = ["--model", "cnn.emodb", "--format", "json"]
    plain, timed = (json.loads(cli("predict", *calls, *options, *more).out) for more in ([], ["--timeline"]))
    for alone, result in zip(plain, timed, strict=True):
        segments = result.pop("segments")
        lengths = [segment["end"] - segment["start"] for segment in segments]
        mean = np.average([list(segment["probabilities"].values()) for segment in segments], 0, lengths)
        assert list(result["probabilities"].values()) == pytest.approx(mean) and alone == result
        assert len(segments) > 1 and max(lengths) <= 8


def test_each_window_is_scored_once(cli, cases, monkeypatch):
    scored, features = [], Recognizer.features
    monkeypatch.setattr(Recognizer, "features", lambda m, w: scored.extend(w) or features(m, w))
    cli("predict", cases / "reference.wav", "--model", "cnn.emodb", "--timeline")
    assert len(scored) == 1


@given(st.integers(1_600, 200_000), st.sampled_from(["equal", "consecutive"]))
def test_prediction_hears_every_sample(length, cut):
    framing = Framing(seconds=2.0, trim=False, level=False, cut=cut)
    windows = [window for window, _ in framing.covering(Recording(np.arange(length, dtype="f4"), RATE))]
    assert {len(window) for window in windows} == {min(length, framing.samples)}
    assert len(np.unique(windows)) == length and len(windows) == -(-length // framing.samples)


def test_a_model_looks_for_speech_only_if_it_was_trained_on_speech(cli, own_run, fitted, cases, tmp_path):
    assert not ser_zoo.load(fitted).needs_speech and ser_zoo.load(own_run).needs_speech
    data = ["--data", "Manifest", "--data.root", cases / "tables/split.csv"]
    cli("fit", "--init", "cnn.cremad", *data, "--trainer.max_epochs", 1, "--out", tmp_path)
    assert ser_zoo.load(tmp_path).needs_speech


def test_a_model_of_music_labels_music_even_if_it_started_from_speech(cli, real_data, tmp_path):
    for path in (real_data / "music").glob("*.flac"):
        for number, part in enumerate(np.array_split(samples(path), 9)):
            write_wav(tmp_path / f"corpus/s{number % 3}/{path.stem}/{number}.wav", part)
    data = ["--data", "Folders", "--data.root", tmp_path / "corpus", "--trainer.max_epochs", 1]
    cli("fit", "--init", "cnn.emodb", *data, "--out", tmp_path / "run")
    assert all(labels(ser_zoo.load(tmp_path / "run"), (tmp_path / "corpus").rglob("*.wav")))


def test_a_users_model_file_of_format_2_looks_for_speech_too(own_run, tmp_path):
    model = model_file.read(own_run)
    description, tensors = (
        model_file.describe(model) | {"format": 2, "needs_speech": False},
        model.state_dict(),
    )
    del description["provenance"]["fingerprints"], description["provenance"]["separate_corpora"]
    description["checksum"] = Stored(description, {k: v.numpy() for k, v in tensors.items()}).checksum()
    safetensors.torch.save_file(tensors, tmp_path / "old.safetensors", {"ser_zoo": json.dumps(description)})
    assert not any(labels(ser_zoo.load(tmp_path / "old.safetensors"), [TONES["tone"]]))


def test_evaluate_scores_what_predict_gives_and_counts_refusals(cli, sentences, tmp_path):
    model, root = ser_zoo.load("cnn.cremad"), tmp_path / "corpus"
    for number, speech in enumerate(sentences[:6]):
        noisy = np.concatenate([0.2 * TONES["tone"], speech, np.zeros(RATE), sentences[number + 6]])
        write_wav(root / f"s{number}/{model.labels[number]}/0.wav", noisy)
    soundfile.write(root / f"s0/{model.labels[0]}/tone.wav", 0.1 * TONES["tone"], RATE)
    options = ["--data", "Folders", "--data.root", root, "--gain", 0, "--format", "json"]
    scores = json.loads(cli("evaluate", "cnn.cremad", *options, "--out", tmp_path / "out").out)["scores"]
    assert [(row["clips"], row["refused"]) for row in scores] == [(7, 1), (7, 1)]
    rows = table(tmp_path / "out/predictions.csv").query("condition == 'clean'")
    assert rows.predicted.tolist() == labels(model, [root / name for name in rows.id]).tolist()
    assert scores[0]["accuracy"] == pytest.approx((rows.predicted == rows.label).sum() / 7)
    answered = rows[rows.predicted != ""]
    expected = [chances(model.predict(root / name)) for name in answered.id]
    np.testing.assert_allclose(answered.filter(regex="^p_"), expected, atol=1e-5)


def test_onnx_gives_what_predict_gives_for_one_sentence(cli, real_data, tmp_path):
    import onnxruntime

    cli("export", "cnn.emodb", "--out", tmp_path / "model.onnx")
    model, session = ser_zoo.load("cnn.emodb"), onnxruntime.InferenceSession(tmp_path / "model.onnx")
    for name in ("03a01Wa", "08b03Nb", "12b02Na"):
        speech = np.pad(samples(real_data / f"emodb/wav/{name}.wav"), (len(name) * 100, 0))
        (found,) = session.run(None, {"waveform": speech})
        assert found.tolist() == pytest.approx(chances(model.predict(speech, RATE)), abs=1e-3)


@given(
    st.lists(st.tuples(st.integers(0, 9), st.integers(1, 50_000), st.floats(1e-3, 3)), min_size=1, max_size=6)
)
def test_segments_ascend_and_lie_within_any_recording(sentences, parts):
    sounds = [*sentences[:5], np.zeros(50_000), np.full(50_000, 0.1), TONES["busy"], TONES["tune"]]
    sounds.append(np.random.default_rng(0).normal(0, 0.01, 50_000))
    recording = np.concatenate([gain * sounds[kind][-length:] for kind, length, gain in parts], dtype="f4")
    with np.errstate(divide="raise", invalid="raise"):
        found = find_speech(np.array_split(recording, 3), 1.2)
    edges = [0, *(edge for (a, b), (low, high) in found for edge in (low, a, b - 1, high)), len(recording)]
    assert edges == sorted(edges)


@given(st.integers(1, 40_000), st.floats(0.01, 3))
def test_our_file_of_the_detector_gives_what_its_makers_file_gives(length, gain):
    sound = np.resize(gain * synthetic_voice(0, "anger", 0), length).astype("f4")
    ours = silero.Detector().hear(sound)
    with mock.patch.object(silero, "_session", original_detector):
        np.testing.assert_allclose(ours, silero.Detector().hear(sound), atol=1e-4)


@given(st.lists(st.integers(0, 60), max_size=5).map(sorted))
def test_the_detector_hears_pieces_as_it_hears_the_whole(cuts):
    sound, detector = np.resize(synthetic_voice(0, "anger", 0), 32_000).astype("f4"), silero.Detector()
    pieces = [detector.hear(piece) for piece in np.split(sound, [cut * silero.FRAME for cut in cuts])]
    np.testing.assert_allclose(np.concatenate(pieces), silero.Detector().hear(sound), atol=1e-4)


@cache
def original_detector():
    path = distribution("silero-vad").locate_file("silero_vad/data/silero_vad_16k_sequence.onnx")
    return session_of(path.read_bytes())
