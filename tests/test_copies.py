"""A re-encoded copy of a clip is that clip, and another take is not."""

import base64
import json
import shutil

import numpy as np
import pytest
import soundfile
from helpers import encoded
from hypothesis import given
from hypothesis import strategies as st
from scipy.signal import fftconvolve

from ser_zoo import audio
from ser_zoo.audio import Recording, degradation
from ser_zoo.audio.fingerprint import close_pairs, fingerprint, same_throughout
from ser_zoo.data import CremaD, EmoDB, Folders, Ravdess
from ser_zoo.data.corpora.synthetic import write_wav
from ser_zoo.inference.registry import pretrained, read_description

CHANGES = {
    "mp3": lambda clip: audio.read(encoded(clip.samples, "mp3", "libmp3lame")),
    "opus": lambda clip: audio.read(encoded(clip.samples, "ogg", "libopus")),
    "44.1 kHz": lambda clip: Recording(clip.at(44_100), 44_100),
    "telephone": degradation.telephone,
    "quiet": lambda clip: degradation.change_level(clip, -25),
    "trimmed": lambda clip: Recording(clip.samples[1_234:-1_600], 16_000),
}


@pytest.fixture(scope="module")
def emodb(real_data):
    return EmoDB(real_data / "emodb").corpus.clips


def as_mp3(source, target):
    target.parent.mkdir(parents=True, exist_ok=True)
    target.with_suffix(".mp3").write_bytes(
        encoded(0.5 * audio.read(source).samples[300:], "mp3", "libmp3lame")
    )


@pytest.mark.parametrize("change", CHANGES)
def test_each_copy_finds_its_own_original(emodb, change):
    originals = [audio.read(clip.path) for clip in emodb[::20]]
    copies = list(map(CHANGES[change], originals))
    pairs = close_pairs([*(clip.fingerprint for clip in emodb), *map(fingerprint, copies)])
    assert sorted(pairs.tolist()) == [[20 * number, 535 + number] for number in range(27)]
    assert all(map(same_throughout, originals, copies))


def test_no_two_takes_match(emodb, real_data):
    clips = [
        *emodb,
        *Ravdess(real_data / "ravdess").corpus.clips,
        *CremaD(real_data / "cremad-sample").corpus.clips,
    ]
    repeated = [clips[place].path.stem for place in close_pairs([clip.fingerprint for clip in clips]).ravel()]
    assert repeated == ["03-01-03-01-02-01-07", "03-01-03-01-02-02-07", "1017_IWL_ANG_XX", "1017_IWL_FEA_XX"]
    sounds = {clip.path.stem: audio.read(clip.path).samples for clip in clips if clip.path.stem in repeated}
    for first, second in np.reshape(repeated, (2, 2)):  # each pair is one take, published twice
        a, b = (sounds[name] / np.linalg.norm(sounds[name]) for name in (first, second))
        assert fftconvolve(a, b[::-1]).max() > 0.95


def test_takes_in_one_echoing_room_do_not_match(emodb):
    room = np.random.default_rng(0).normal(size=9_600) * np.logspace(0, -3, 9_600)
    echoing = (fftconvolve(audio.read(clip.path).samples, room).astype("f4") for clip in emodb[:120])
    assert not close_pairs([fingerprint(Recording(sound, 16_000)) for sound in echoing]).size


def test_different_tones_do_not_match():
    tones = (np.sin(np.arange(16_000, dtype="f4") * step) for step in np.linspace(0.05, 0.5, 30, dtype="f4"))
    assert not close_pairs([fingerprint(Recording(tone, 16_000)) for tone in tones]).size


@given(st.integers(0, 2**32), st.floats(0, 0.12))
def test_the_search_finds_what_comparing_all_pairs_would(seed, share):
    random = np.random.default_rng(seed)
    bits = random.random((200, 640)) < 0.5
    bits[150:] = bits[:50] ^ (random.random((50, 640)) < share)
    pairs = close_pairs([base64.b64encode(np.packbits(row).tobytes()).decode() for row in bits])
    assert sorted(pairs.tolist()) == [[number, 150 + number] for number in range(50)]


def test_every_bundled_model_has_its_fingerprints():
    for path in pretrained().values():
        origin = read_description(path)["provenance"]
        assert len(origin["fingerprints"]) > 0.99 * len(origin["audio"]) > 400  # a very short clip has none


def test_a_model_is_not_scored_on_copies_of_its_training_clips(refused, emodb, tmp_path):
    for clip in emodb[::15]:
        as_mp3(clip.path, tmp_path / f"stranger{clip.speaker}" / clip.label / clip.path.name)
    data = ["--data", "Folders", "--data.root", tmp_path]
    assert "every speaker" in refused("evaluate", "cnn.emodb", *data)
    assert "would leak" in refused("fit", "--init", "cnn.emodb", *data)


def test_a_users_model_knows_copies_too(cli, emodb, real_data, tmp_path):
    data = ["--data", "EmoDB", "--data.root", real_data / "emodb", "--data.speakers", "3,8"]
    cli("fit", "--config", "mfcc-svm", *data, "--data.protocol", "no-test", "--out", tmp_path / "run")
    for name, speaker in (("alias", "03"), ("stranger", "16")):
        for clip in [clip for clip in emodb if clip.speaker == speaker][:3]:
            as_mp3(clip.path, tmp_path / "corpus" / name / clip.label / clip.path.name)
    data = ["--data", "Folders", "--data.root", tmp_path / "corpus", "--format", "json"]
    assert json.loads(cli("evaluate", tmp_path / "run", *data).out)["left_out"]["speakers"] == ["alias"]


def test_copies_under_another_name_are_skipped(emodb, tmp_path):
    for number, clip in enumerate(emodb[:20]):
        (folder := tmp_path / "ann" / clip.label).mkdir(parents=True, exist_ok=True)
        shutil.copy(clip.path, folder)
        if number < 3:
            as_mp3(clip.path, tmp_path / "alias" / clip.label / clip.path.name)
    corpus = Folders(tmp_path).corpus
    assert (len(corpus.clips), len(corpus.skipped), corpus.speakers) == (17, 6, ["ann"])
    assert all("another speaker" in skipped.reason for skipped in corpus.skipped)


def test_a_copy_stays_on_its_originals_side_of_a_random_split(voices, tmp_path):
    root = shutil.copytree(voices, tmp_path / "corpus")
    for path in list(root.rglob("*.wav")):
        soundfile.write(path.with_suffix(".flac"), audio.read(path).at(22_050), 22_050)
    data = Folders(root, protocol="random-kfold")
    assert len(data.corpus.clips) == 144
    for split in data.splits(0):
        takes = [{clip.path.with_suffix("") for clip in part} for part in split.parts().values()]
        assert sum(map(len, takes)) == 72


@pytest.mark.parametrize("shared", ["greeting", "music", "noise"])
def test_recordings_that_share_a_sound_are_not_copies(emodb, real_data, tmp_path, shared):
    greeting = 2 * audio.read(emodb[-1].path).samples
    music = audio.read(real_data / "music/cold-day.flac").at(16_000)[:320_000]
    for number, clip in enumerate(emodb[:480:20]):
        speech = audio.read(clip.path).samples
        noise = np.random.default_rng(0).normal(0, speech.std(), len(speech))
        sound = {"greeting": [greeting, speech], "music": [5 * music, speech], "noise": [speech + noise]}
        write_wav(tmp_path / f"s{number}/{clip.label}/1.wav", np.concatenate(sound[shared]) / 10)
    as_mp3(next(tmp_path.glob("s3/*/*")), tmp_path / "alias/anger/1.wav")
    corpus = Folders(tmp_path).corpus
    dropped = {f"s{number}" for number in range(24)} - set(corpus.speakers)
    assert dropped <= {"s3"} and (dropped or shared == "music")  # 20 s of music can hide a copy
