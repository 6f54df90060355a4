"""Files that change format, misstate their length or have gaps; and audio that has no path."""

import io
import json
import os
import struct
import subprocess
import tracemalloc
from fractions import Fraction

import numpy as np
import pandas as pd
import pytest
import soundfile
from helpers import COMMAND, chances, encoded
from hypothesis import given
from hypothesis import strategies as st

import ser_zoo
from ser_zoo import audio
from ser_zoo.audio.chunks import excerpts
from ser_zoo.audio.encode import wav_bytes
from ser_zoo.data.corpora.synthetic import synthetic_voice

VOICE = np.tile(synthetic_voice(0, "anger", 0)[:16_000], 4)
WAV = wav_bytes(VOICE, 16_000)
FORMATS = {"mp3": "libmp3lame", "flac": "flac", "ogg": "libopus", "matroska": "libopus", "aiff": "pcm_s16be"}


def tone(hertz, rate):
    return (0.3 * np.sin(2 * np.pi * hertz * np.arange(2 * rate) / rate)).astype("f4")


def pitch(recording, second):
    part = recording.at(48_000)[round(second * 48_000) :][:24_000]
    return 2 * np.abs(np.fft.rfft(part)).argmax()


@pytest.mark.parametrize("reader", [audio.read, audio.stream])
@pytest.mark.parametrize(
    "forms", [[(44_100, 1), (16_000, 1)], [(8_000, 1), (48_000, 2)], [(16_000, 2), (16_000, 1)]]
)
def test_a_file_whose_rate_or_channels_change(reader, forms):
    parts = [encoded(tone(rate // 4, rate), "mp3", "libmp3lame", rate, channels) for rate, channels in forms]
    recording = reader(b"".join(parts))
    assert recording.seconds == pytest.approx(4, abs=0.3) and not recording.warnings
    assert [pitch(recording, 0.5), pitch(recording, 3)] == pytest.approx(
        [rate / 4 for rate, _ in forms], abs=2
    )


@pytest.mark.parametrize("stated", [0, 3_200, 32_001, 0x7FFFF000, 0xFFFFFFFF])
def test_a_wav_is_read_whole_whatever_length_its_header_states(stated):
    recording = audio.read(WAV[:40] + struct.pack("<I", stated) + WAV[44:])
    np.testing.assert_array_equal(recording.samples, audio.read(WAV).samples)
    assert not recording.warnings


@pytest.mark.parametrize(
    "tag", [b"LIST" + struct.pack("<I", 4_000), b"id3 " + struct.pack("<I", 4_000), b"ID3\3"]
)
def test_a_tag_after_the_samples_is_not_sound(tag):
    assert len(audio.read(WAV + tag + b"\x7f" * 4_000).samples) == len(VOICE)


@pytest.mark.parametrize("container", ["wav", *FORMATS])
def test_only_a_file_that_is_cut_off_says_how_much_was_read(container):
    whole = encoded(np.tile(VOICE, 3), container, FORMATS.get(container, "pcm_s16le"))
    assert not audio.read(whole).warnings
    half = audio.stream(whole[: len(whole) // 2])
    (warning,) = half.warnings
    assert f"only {half.seconds:.1f}" in warning and half.seconds == pytest.approx(6, abs=1.1)


def test_a_corpus_says_that_a_clip_is_cut_off(cli, tmp_path):
    (tmp_path / "ann/joy").mkdir(parents=True)
    (tmp_path / "ann/joy/1.wav").write_bytes(WAV[:32_044])
    for _ in ("read", "cached"):
        assert "only 1.0 of its 4.0 s" in cli("data", "Folders", tmp_path).err


@pytest.mark.parametrize("starts", [[3], [0, 5], [1, 3.6, 7_200]])
def test_a_timeline_follows_the_containers_clock(cases, tmp_path, starts):
    import av

    speech, model = audio.read(cases / "reference.wav").samples, ser_zoo.load("cnn.emodb")
    with av.open(path := tmp_path / "call.mka", "w", format="matroska") as container:
        stream = container.add_stream("pcm_f32le", 16_000, layout="mono")
        for start in starts:
            for offset in range(0, len(speech), 1_600):
                frame = av.AudioFrame.from_ndarray(speech[None, offset : offset + 1_600], "flt", "mono")
                frame.sample_rate, frame.time_base = 16_000, Fraction(1, 16_000)
                frame.pts = round(start * 16_000) + offset
                container.mux(stream.encode(frame))
    (alone,) = model.timeline(speech, 16_000)
    times = [(segment.start, segment.end) for segment in model.timeline(path)]
    np.testing.assert_allclose(
        times, [(start + alone.start, start + alone.end) for start in starts], atol=0.1
    )
    rows = f"path,label,speaker,start,end\ncall.mka,joy,ann,{starts[-1] + 0.5},{starts[-1] + 1}\n"
    (tmp_path / "m.csv").write_text(rows)
    from ser_zoo.data import Manifest
    from ser_zoo.data.inspection import recording_of

    (clip,) = Manifest(tmp_path / "m.csv").corpus.clips
    np.testing.assert_array_equal(recording_of(clip).samples, speech[8_000:16_000])


@given(
    st.lists(st.integers(0, 500), max_size=6), st.lists(st.tuples(st.integers(0, 520), st.integers(0, 200)))
)
def test_excerpts_may_overlap(ends, spans):
    signal, spans = np.arange(500, dtype="f4"), sorted((start, start + length) for start, length in spans)
    for (start, stop), excerpt in zip(spans, excerpts(np.split(signal, sorted(ends)), spans), strict=True):
        np.testing.assert_array_equal(excerpt, signal[start:stop])


def test_bytes_open_files_and_pipes_give_what_the_path_gives(cases):
    model, path = ser_zoo.load("cnn.emodb"), cases / "same/voice-memo.m4a"
    content, expected = path.read_bytes(), model.predict(path)
    reading, writing = os.pipe()
    os.write(writing, content)
    os.close(writing)
    with path.open("rb") as file, open(reading, "rb") as pipe:
        for source in (content, bytearray(content), io.BytesIO(content), file, file, pipe):
            assert model.predict(source) == expected
    with path.open() as text, pytest.raises(ser_zoo.AudioError, match="'rb'"):
        model.predict(text)
    command = [*COMMAND, "predict", "-", "--model", "cnn.emodb", "--timeline", "--format", "json"]
    (result,) = json.loads(subprocess.run(command, input=content, capture_output=True, check=True).stdout)
    assert result["path"] == "-" and result["probabilities"] == pytest.approx(
        expected.probabilities, abs=1e-5
    )
    assert len(result["segments"]) == 1


@pytest.mark.slow
def test_an_open_file_takes_no_memory_for_its_length(fitted, tmp_path):
    model, peaks = ser_zoo.load(fitted), []
    for minutes in (8, 48):
        soundfile.write(path := tmp_path / "long.wav", np.resize(VOICE, minutes * 60 * 16_000), 16_000)
        with path.open("rb") as file:
            tracemalloc.start()
            model.predict(file)
            peaks.append(tracemalloc.get_traced_memory()[1])
            tracemalloc.stop()
    assert peaks[1] - peaks[0] < 30 * 2**20  # forty minutes of the file are 73 MB


def test_predict_many_takes_any_iterable(fitted, voices):
    model, paths = ser_zoo.load(fitted), sorted(voices.rglob("*.wav"))[:20]
    expected = [chances(model.predict(path)) for path in paths]

    def opened_in_turn():
        for path in paths:
            with path.open("rb") as file:
                yield file

    names = list(map(str, paths))
    for sources in (
        iter(paths),
        dict.fromkeys(paths),
        pd.Series(names, range(5, 25)),
        np.array(names),
        opened_in_turn(),
    ):
        np.testing.assert_allclose([*map(chances, model.predict_many(sources))], expected, atol=1e-5)
    assert model.predict_many(iter([])) == []
    for lone in (names[0], paths[0], WAV, io.BytesIO(WAV), VOICE):
        with pytest.raises(ser_zoo.UserError, match="in a list"):
            model.predict_many(lone, 16_000)


def test_chained_ogg_streams_of_different_formats(tmp_path):
    forms, parts = [(16_000, 1), (44_100, 2), (8_000, 1)], []
    for rate, channels in forms:
        soundfile.write(tmp_path / "part.ogg", np.outer(tone(rate // 4, rate), [1] * channels), rate)
        parts.append((tmp_path / "part.ogg").read_bytes())
    recording = audio.read(b"".join(parts))
    assert recording.seconds == pytest.approx(6, abs=0.1) and not recording.warnings
    assert [pitch(recording, second) for second in (1, 3, 5)] == pytest.approx([4_000, 11_025, 2_000], abs=2)
