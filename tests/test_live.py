import json
import subprocess
import tracemalloc

import numpy as np
import pytest
import soxr
from helpers import COMMAND, chances, clear_voices, encoded
from hypothesis import given, settings
from hypothesis import strategies as st

import ser_zoo
from ser_zoo import audio

VOICES = clear_voices()
TALK = (20_000 * np.concatenate([np.pad(voice, 14_001) for voice in VOICES])).astype("<i2")


@pytest.fixture(scope="module")
def model():
    return ser_zoo.load()


def followed(model, samples, rate=16_000):
    """Each update, and the time at which it came."""
    stream, size = model.stream(rate), rate // 50
    starts = range(0, len(samples), size)
    updates = [(each, (at + size) / rate) for at in starts for each in stream.feed(samples[at : at + size])]
    return updates + [(each, len(samples) / rate) for each in stream.close()]


@pytest.mark.parametrize(("name", "rate"), [(None, 16_000), (None, 8_000), ("soft-tree.emodb", 48_000)])
def test_final_segments_are_the_files_and_come_within_a_second(name, rate):
    model, samples = ser_zoo.load(name), soxr.resample(TALK, 16_000, rate, "QQ")
    updates, timeline = followed(model, samples, rate), model.timeline(samples, rate)
    finals = [(segment, time) for segment, time in updates if segment.final]
    assert len(timeline) == 3
    for (segment, time), expected in zip(finals, timeline, strict=True):
        assert time - segment.end < 1
        assert [segment.start, segment.end] == pytest.approx([expected.start, expected.end], abs=0.02)
        assert chances(segment) == pytest.approx(chances(expected), abs=1e-6 if rate == 16_000 else 0.1)
        assert any(not each.final and expected.start < when < expected.end + 0.1 for each, when in updates)


@settings(max_examples=6)
@given(st.lists(st.integers(0, 2 * len(TALK)), max_size=30).map(sorted))
def test_the_sizes_of_the_chunks_change_nothing(model, cuts):
    stream, content = model.stream(), TALK.tobytes()
    chunks = (content[start:stop] for start, stop in zip([0, *cuts], [*cuts, None], strict=True))
    found = [segment for chunk in chunks for segment in stream.feed(chunk)] + stream.close()
    assert found == [segment for segment, _ in followed(model, TALK)]


@pytest.mark.parametrize(
    "sound", [np.concatenate(VOICES), TALK, np.zeros(9)], ids=["unbroken", "pauses", "silent"]
)
@pytest.mark.slow
@pytest.mark.filterwarnings("error::RuntimeWarning")
def test_memory_stays_flat(model, sound):
    stream, held, minute = model.stream(), [], np.resize(sound, 60 * 16_000)
    tracemalloc.start()
    for _ in range(3):
        stream.feed(minute)
        held.append(tracemalloc.get_traced_memory()[0])
    tracemalloc.stop()
    assert held[-1] - held[0] < 1e6  # a minute of samples is 4 MB


def test_unbroken_real_speech_is_cut_where_the_file_is(model, real_data):
    paths = sorted((real_data / "emodb").rglob("03a0*.wav"))[:12]
    talk = np.concatenate([audio.read(path).samples for path in paths])
    finals, timeline = [each for each, _ in followed(model, talk) if each.final], model.timeline(talk, 16_000)
    assert len(timeline) > 2 and [each.label for each in finals] == [each.label for each in timeline]
    assert [each.end for each in finals] == pytest.approx([each.end for each in timeline], abs=0.05)


@pytest.mark.parametrize("kind", ["calls", "meetings"])
def test_real_recordings_give_segments_in_order_and_calls_give_the_files(model, real_data, kind):
    for path in audio.audio_files(real_data / "everyday" / kind):
        recording = audio.read(path)
        stream = model.stream(recording.sample_rate)
        finals = stream.feed(recording.samples, estimates=False) + stream.close()
        times = [time for segment in finals for time in (segment.start, segment.end)]
        assert times and times == sorted(times)
        if kind == "calls":
            expected = [time for each in model.timeline(recording) for time in (each.start, each.end)]
            assert times == pytest.approx(expected, abs=0.1)


def test_leaving_out_the_estimates_changes_no_final_segment(model):
    stream = model.stream()
    found = stream.feed(TALK, estimates=False) + stream.close()
    assert found == [segment for segment, _ in followed(model, TALK) if segment.final]


def test_mistakes_are_named(model):
    for chunk, cause in [
        (np.zeros((2, 99)), "mono"),
        (np.full(9, np.nan), "not finite"),
        (encoded(TALK.astype("f4") / 2**15, "wav", "pcm_s16le"), "an audio file"),
    ]:
        with pytest.raises(ser_zoo.UserError, match=cause):
            model.stream().feed(chunk)
    with pytest.raises(ser_zoo.UserError, match="16 Hz"):
        model.stream(16)
    stream = model.stream()
    assert stream.feed([]) == stream.feed(b"\1") == stream.close() == stream.close() == []
    with pytest.raises(ser_zoo.UserError, match="closed"):
        stream.feed(TALK)


def test_the_command_answers_while_its_input_is_open(model):
    with subprocess.Popen([*COMMAND, "stream"], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        process.stdin.write(TALK[:40_000].tobytes())
        process.stdin.flush()
        lines = [process.stdout.readline()]
        process.stdin.write(TALK[40_000:].tobytes())
        process.stdin.close()
        lines += process.stdout
    expected = [(each.end, each.probabilities, each.final) for each, _ in followed(model, TALK)]
    assert [
        (line["end"], line["probabilities"], line["final"]) for line in map(json.loads, lines)
    ] == expected
    assert process.returncode == 0
