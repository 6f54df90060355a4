import av
import numpy as np
import pytest
import soundfile
import torch
from helpers import serving
from hypothesis import given
from hypothesis import strategies as st
from scipy.signal import welch

from ser_zoo import AudioError
from ser_zoo.audio import Framing, Recording, degradation, from_array, read
from ser_zoo.audio.silence import trim_silence
from ser_zoo.data.corpora.synthetic import synthetic_voice

VOICE = synthetic_voice(0, "anger", 0)


@pytest.mark.parametrize("subtype", ["PCM_U8", "PCM_16", "PCM_24", "PCM_32", "FLOAT", "DOUBLE", "ULAW"])
@pytest.mark.parametrize("channels", [1, 2, 6, 8, 10])
def test_samples_equal_soundfiles(tmp_path, subtype, channels):
    path = tmp_path / "clip.wav"
    soundfile.write(path, np.outer(VOICE, np.linspace(1, 0.5, channels)), 22_050, subtype)
    recording = read(path)
    assert recording.sample_rate == 22_050
    np.testing.assert_allclose(recording.samples, soundfile.read(path, always_2d=True)[0].mean(1), atol=1e-6)


@pytest.mark.parametrize("suffix", ["wav", "mp3", "flac", "ogg"])
def test_a_recording_that_was_cut_off_gives_what_it_has(tmp_path, suffix):
    path = tmp_path / f"clip.{suffix}"
    soundfile.write(path, np.tile(VOICE, 20), 16_000)
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2 | 1])
    assert len(read(path).samples) == pytest.approx(10 * len(VOICE), rel=0.15)


def test_a_little_damage_is_skipped_and_much_is_refused(tmp_path):
    path = tmp_path / "clip.mp3"
    soundfile.write(path, VOICE, 16_000)
    whole = path.read_bytes()
    path.write_bytes(whole + bytes(4_000))
    assert len(read(path).samples) == pytest.approx(len(VOICE), rel=0.1)
    soundfile.write(path := tmp_path / "clip.flac", np.tile(VOICE, 5), 16_000)
    whole = path.read_bytes()
    path.write_bytes(whole[:200] + np.random.default_rng(0).bytes(len(whole)))
    with pytest.raises(AudioError):
        read(path)


@pytest.mark.parametrize("floor", [0, 1e-4])
def test_clicks_are_dropped_and_pauses_shortened(floor):
    random = np.random.default_rng(0)
    speech = (0.01 * np.sin(np.arange(16_000))).astype(np.float32)
    click, pause = random.normal(0, 1, 320), random.normal(0, floor, 32_000)
    heard = trim_silence(
        np.concatenate([click, pause, speech, pause, speech, pause, click], dtype="f4"), 16_000
    )
    np.testing.assert_array_equal(
        heard, np.concatenate([speech, pause[:1600], pause[-1600:], speech], dtype="f4")
    )


def test_the_sound_of_a_video_is_read(tmp_path):
    with av.open(tmp_path / "clip.mov", "w") as video:
        pictures, sound = video.add_stream("mpeg4", 5), video.add_stream("pcm_s16le", 16_000, layout="mono")
        frame = av.AudioFrame.from_ndarray((VOICE[None] * 32768).astype("int16"), "s16", "mono")
        frame.sample_rate = 16_000
        for stream, content in ((pictures, av.VideoFrame(64, 64, "yuv420p")), (sound, frame)):
            content.pts = 0
            video.mux(stream.encode(content) + stream.encode(None))
    np.testing.assert_allclose(read(tmp_path / "clip.mov").samples, VOICE, atol=1e-4)


def test_a_tag_that_is_not_utf8_does_not_matter(tmp_path):
    path = tmp_path / "clip.wav"
    with soundfile.SoundFile(path, "w", 16_000, 1) as file:
        file.title = "Zoe's take"
        file.write(VOICE)
    path.write_bytes(path.read_bytes().replace(b"Zoe's take", b"Zo\xeb's take"))
    assert len(read(path).samples) == len(VOICE)


def test_channels_in_opposite_phase_do_not_cancel():
    np.testing.assert_array_equal(from_array(np.stack([VOICE, -VOICE]), 16_000).samples, VOICE)


def test_playlists_and_urls_open_nothing_else(tmp_path):
    soundfile.write(tmp_path / "other.mp3", VOICE, 16_000)
    with serving(tmp_path) as server:
        playlist = "#EXTM3U\n#EXT-X-TARGETDURATION:2\n#EXTINF:2,\n{}\n#EXT-X-ENDLIST\n"
        (tmp_path / "remote.m3u8").write_text(playlist.format(f"{server.url}/other.mp3"))
        (tmp_path / "local.m3u8").write_text(playlist.format(tmp_path / "other.mp3"))
        (tmp_path / "joined.wav").write_text("ffconcat version 1.0\nfile other.mp3\n")
        for path in (*tmp_path.glob("*.m3u8"), tmp_path / "joined.wav", f"{server.url}/other.mp3"):
            with pytest.raises(AudioError):
                read(path)
        assert server.requests == []


def test_a_recording_past_the_limit_is_refused(tmp_path):
    soundfile.write(tmp_path / "long.wav", np.resize(VOICE, 16_000 * 61), 16_000)
    with pytest.raises(AudioError, match="longer than 1 minutes"):
        read(tmp_path / "long.wav", max_seconds=60)


@pytest.mark.parametrize(
    "convert",
    [
        lambda x: x,
        lambda x: x.tolist(),
        lambda x: x.astype(np.int32) << 16,
        lambda x: x.astype(np.int32),
        lambda x: x.astype(np.float32),
        lambda x: x / 32768,
        lambda x: np.stack([x, x]),
        lambda x: np.stack([x, x], axis=1),
        lambda x: torch.tensor(x),
        lambda x: torch.tensor(x / 32768, requires_grad=True)[None],
    ],
)
def test_every_kind_of_array_gives_the_same_window(convert):
    samples = (VOICE * 32768).astype(np.int16)
    expected = Framing().windows(Recording(samples / np.float32(32768), 16_000))
    np.testing.assert_allclose(Framing().windows(from_array(convert(samples), 16_000)), expected, atol=1e-5)


@pytest.mark.parametrize(
    ("array", "rate", "cause"),
    [
        (np.zeros(0), 16_000, "empty"),
        (np.full(16_000, 0.3), 16_000, "silent"),
        (np.resize(np.int16([1, 0, -1]), 16_000), 16_000, "silent"),
        (VOICE[:100], 16_000, "too short"),
        (np.pad(VOICE[2_000:2_320], 16_000), 16_000, "too short"),
        (np.append(VOICE, np.inf), 16_000, "not finite"),
        (VOICE, 16, "sample rate"),
        (np.ones((2, 2, 16_000)), 16_000, "dimensions"),
    ],
)
def test_unusable_arrays_name_the_cause(array, rate, cause):
    with pytest.raises(AudioError, match=cause):
        from_array(array, rate)


@given(st.floats(1e-3, 30), st.integers(0, 50_000), st.integers(0, 50_000))
def test_level_and_surrounding_silence_change_nothing(gain, before, after):
    changed = Recording(np.pad(VOICE * np.float32(gain), (before, after)), 16_000)
    np.testing.assert_allclose(
        Framing().windows(changed), Framing().windows(Recording(VOICE, 16_000)), atol=1e-5
    )


@given(st.integers(1_600, 400_000), st.sampled_from([8_000, 16_000]))
def test_windows_are_bounded_and_cover_most_of_a_recording(length, rate):
    recording = Recording(np.random.default_rng(length).normal(size=length).astype(np.float32), rate)
    lengths = [len(window) for window in Framing().windows(recording)]
    assert min(lengths) > 0
    assert max(lengths) <= 48_000
    assert sum(lengths) >= 0.66 * recording.seconds * 16_000


def test_a_long_pause_gets_no_vote():
    speech, pause = np.resize(VOICE, 48_000), np.random.default_rng(0).normal(0, 1e-4, 96_000)
    recording = Recording(np.concatenate([speech, pause, speech], dtype=np.float32), 16_000)
    assert len(Framing(trim=False).windows(recording)) == 2


@pytest.mark.parametrize("snr", [-5, 0, 10])
def test_noise_is_mixed_at_the_snr_of_the_speech_alone(snr):
    speech = Recording(np.pad(VOICE, 40_000), 16_000)
    noise = np.random.default_rng(0).normal(size=9_000).astype(np.float32)
    added = degradation.add_noise(speech, noise, snr).samples - speech.samples
    assert 20 * np.log10(VOICE.std() / added.std()) == pytest.approx(snr, abs=0.2)


def test_the_telephone_passes_only_its_band():
    line = degradation.telephone(Recording(np.random.default_rng(0).normal(size=64_000).astype("f4"), 16_000))
    hertz, power = welch(line.samples, line.sample_rate)
    assert line.sample_rate == 8_000
    assert power[(hertz < 120) | (hertz > 3_850)].max() < 0.01 * power[(hertz > 500) & (hertz < 3_000)].min()


def test_a_change_of_level_clips_and_rounds_like_a_recorder():
    speech = Recording(VOICE, 16_000)
    np.testing.assert_allclose(degradation.change_level(speech, -20).samples, VOICE / 10, atol=2**-16)
    np.testing.assert_allclose(
        degradation.change_level(speech, 20).samples, (VOICE * 10).clip(-1, 1), atol=1e-4
    )
