"""A manifest's split and times, validation speakers, encodings, synonyms and path patterns."""

import csv
import json
import shutil

import numpy as np
import pandas as pd
import pytest
import soundfile
import yaml
from helpers import metrics, table
from hypothesis import given
from hypothesis import strategies as st

from ser_zoo.audio.decoding import Decoding
from ser_zoo.data import Folders, Manifest, Pooled, cells
from ser_zoo.data.corpora.synthetic import synthetic_voice, write_wav
from ser_zoo.data.inspection import recording_of

STATED = {"voice0": "Train", "voice1": "training", "voice2": "train", "voice3": "dev", "voice4": "TEST"}


def manifest(path, rows, **options):
    with path.open("w", newline="", encoding=options.pop("encoding", "utf-8")) as file:
        writer = csv.DictWriter(file, list(rows[0]), **options)
        writer.writeheader()
        writer.writerows(rows)
    return path


def listed(voices, split_of, column="split"):
    rows = [
        {"path": path, "label": path.parent.name, "speaker": path.parts[-3], column: split_of(path)}
        for path in sorted(voices.rglob("*.wav"))
    ]
    return [row for row in rows if row[column]]


def fit(cli, source, out, *more, recipe="mfcc-svm", command="fit"):
    return cli(command, "--config", recipe, "--data", "Manifest", "--data.root", source, "--out", out, *more)


def parts(run):
    return {part: sorted(set(rows.speaker)) for part, rows in table(run / "splits.csv").groupby("split")}


@pytest.mark.parametrize(
    ("command", "recipe", "column"),
    [("fit", "mfcc-svm", "split"), ("crossval", "mfcc-svm", "Subset"), ("fit", "acoustic-logistic", "Split")],
)
def test_a_stated_split_is_followed(cli, voices, tmp_path, command, recipe, column):
    source = manifest(tmp_path / "m.csv", listed(voices, lambda path: STATED.get(path.parts[-3]), column))
    quick = ["--model.front_end", "MfccStatistics"] if recipe.startswith("acoustic") else []
    fit(cli, source, run := tmp_path / "run", *quick, recipe=recipe, command=command)
    assert parts(run) == {"train": ["voice0", "voice1", "voice2"], "val": ["voice3"], "test": ["voice4"]}
    assert (metrics(run)["protocol"], metrics(run)["speakers_overlap"]) == ("stated", False)


def test_a_stated_split_gives_way_only_to_an_option(cli, voices, tmp_path):
    source = manifest(tmp_path / "m.csv", listed(voices, lambda path: STATED.get(path.parts[-3])))
    run = tmp_path / "run"
    assert "not used: split" in fit(cli, source, run, "--data.protocol", "loso").err
    assert parts(run)["test"] == ["voice0"]
    cli("fit", "--config", run / "config.yaml", "--out", tmp_path / "again")
    assert parts(tmp_path / "again") == parts(run)


def test_a_split_without_validation_clips_takes_whole_training_speakers(cli, voices, tmp_path):
    source = manifest(
        tmp_path / "m.csv", listed(voices, lambda p: "test" if "voice5" in p.parts else "train")
    )
    fit(cli, source, tmp_path / "drawn")
    assert [len(speakers) for speakers in parts(tmp_path / "drawn").values()] == [1, 4, 1]
    fit(cli, source, tmp_path / "named", "--data.val_speakers", "voice1,voice2")
    assert parts(tmp_path / "named")["val"] == ["voice1", "voice2"]


@pytest.mark.parametrize("named", [True, False])
def test_a_split_that_may_share_speakers_says_so(cli, voices, tmp_path, named):
    rows = listed(voices, lambda path: ["train", "valid", "test"][int(path.stem)])
    rows = rows if named else [{key: row[key] for key in ("path", "label", "split")} for row in rows]
    printed = fit(cli, manifest(tmp_path / "m.csv", rows), run := tmp_path / "run").out
    assert metrics(run)["speakers_overlap"] and "speakers overlap" in printed and "unseen" not in printed
    assert set(table(run / "predictions.csv").id) == {
        str(row["path"]) for row in rows if row["split"] == "test"
    }


def test_evaluate_scores_the_stated_test_clips(cli, voices, tmp_path):
    source = manifest(tmp_path / "m.csv", listed(voices, lambda path: STATED.get(path.parts[-3])))
    options = ["evaluate", "cnn.emodb", "--data", "Manifest", "--data.root", source, "--format", "json"]
    counts = [
        json.loads(cli(*options, *more).out)["scores"][0]["clips"]
        for more in ([], ["--data.use_split=false"])
    ]
    assert counts == [12, 60]


def test_validation_speakers(cli, refused, svm, tmp_path):
    cli(
        "crossval",
        *svm,
        "--data.protocol",
        "loso",
        "--data.val_speakers",
        "[voice2]",
        "--out",
        tmp_path / "a",
    )
    assert parts(tmp_path / "a")["val"] == ["voice2"] and len(parts(tmp_path / "a")["test"]) == 5
    given = [*svm, "--data.protocol", "given", "--data.test_speakers", "[[voice0], [voice1]]"]
    cli("crossval", *given, "--data.val_speakers", "[[voice1], [voice0]]", "--out", tmp_path / "b")
    validating = table(tmp_path / "b/splits.csv").query("split == 'val'").groupby("fold").speaker.unique()
    assert list(map(list, validating)) == [["voice1"], ["voice0"]]
    assert "also tested" in refused("fit", *given, "--data.val_speakers", "voice0")
    assert "no speaker zed" in refused("fit", *svm, "--data.val_speakers", "zed")


@given(st.integers(0, 36_000_000))
def test_times_in_their_usual_spellings(milliseconds):
    seconds = milliseconds / 1000
    minutes, rest = divmod(milliseconds, 60_000)
    clock = f"{minutes // 60}:{minutes % 60:02}:{rest / 1000:06.3f}"
    spellings = [
        f"{seconds}",
        f" {seconds} s",
        clock,
        f"0{clock}".replace(".", ","),
        f"{minutes}:{rest / 1000}",
    ]
    assert list(map(cells.seconds, spellings)) == pytest.approx([seconds] * 5)


@pytest.fixture
def talk(tmp_path):
    soundfile.write(
        tmp_path / "talk.flac", np.concatenate([synthetic_voice(0, "anger", n) for n in range(6)]), 16_000
    )
    return soundfile.read(tmp_path / "talk.flac", dtype="float32")[0]


@pytest.mark.parametrize(
    ("columns", "times"),
    [
        (("start", "end"), [("", "1.5"), ("1", "2,25"), ("0:00:04", "")]),
        (("Start Time", "End (s)"), [("0", "0:01.5"), ("1.0", "2.25s"), ("4", "")]),
        (("begin", "duration"), [("0", "1.5"), ("1", "1.25"), ("4", "")]),
    ],
)
def test_segments_are_cut_from_their_file_which_is_decoded_once(talk, tmp_path, monkeypatch, columns, times):
    monkeypatch.setenv("SER_ZOO_CACHE", str(tmp_path / "cache"))
    passes, blocks = [], Decoding.blocks
    monkeypatch.setattr(Decoding, "blocks", lambda self: passes.append(1) or blocks(self))
    rows = [
        {"path": "talk.flac", "label": "joy", "speaker": "ann"} | dict(zip(columns, own, strict=True))
        for own in times
    ]
    clips = Manifest(manifest(tmp_path / "m.csv", rows, delimiter=";")).corpus.clips
    assert [clip.id for clip in clips] == ["talk.flac#t=0,1.5", "talk.flac#t=1,2.25", "talk.flac#t=4"]
    for cache in ("kept", "deleted"):
        for clip, part in zip(clips, (talk[:24_000], talk[16_000:36_000], talk[64_000:]), strict=True):
            np.testing.assert_array_equal(recording_of(clip).samples, part)
        assert len(passes) == (1 if cache == "kept" else 4)
        shutil.rmtree(tmp_path / "cache", ignore_errors=True)


def test_a_workbooks_times(talk, tmp_path):
    import datetime

    row = {
        "path": "talk.flac",
        "label": "joy",
        "speaker": "ann",
        "start": datetime.time(0, 0, 1, 500_000),
        "end": 3,
    }
    pd.DataFrame([row]).to_excel(tmp_path / "m.xlsx")
    assert [clip.seconds for clip in Manifest(tmp_path / "m.xlsx").corpus.clips] == [1.5]


@pytest.mark.parametrize(
    ("more", "message"),
    [
        ({"start": "2", "end": "1"}, "row 2: the end (1.0 s) is not after"),
        ({"start": "soon"}, "row 2: the start is 'soon'"),
        ({"start": "-1"}, "row 2: the start is '-1'"),
        ({"start": "1000", "end": "2500"}, "past the end of its file"),
        ({"split": "3"}, "row 2: the split is '3'"),
    ],
)
def test_a_time_or_split_that_makes_no_sense(refused, talk, tmp_path, more, message):
    source = manifest(tmp_path / "m.csv", [{"path": "talk.flac", "label": "joy", "speaker": "ann"} | more])
    assert message in refused("data", "Manifest", source)


def test_unused_columns_are_named(cli, talk, tmp_path):
    row = {
        "path": "talk.flac",
        "label": "joy",
        "speaker": "ann",
        "Notes": "",
        "start_ms": 5,
        "set": "b",
        "sex": "f",
    }
    assert (
        "not used: notes, start_ms, set\n" in cli("data", "Manifest", manifest(tmp_path / "m.csv", [row])).err
    )


def test_the_shared_tables(cli, cases, real_data, tmp_path):
    counts = Manifest(cases / "tables/two-scripts.csv").corpus.label_counts
    assert (counts["愤怒"], counts["悲伤"]) == (127, 62)
    segments = Manifest(cases / "tables/segments.csv").corpus
    assert (len(segments.clips), len(segments.speakers), segments.skipped) == (24, 4, [])
    np.testing.assert_array_equal(
        recording_of(segments.clips[0]).samples, soundfile.read(real_data / "emodb/wav/03a01Wa.wav")[0]
    )
    fit(cli, cases / "tables/split.csv", tmp_path)
    assert parts(tmp_path) == {"train": ["03", "08"], "val": ["09"], "test": ["11"]}


@pytest.mark.parametrize(
    ("label", "encoding"),
    [
        *((label, "utf-8") for label in ("愤怒", "гнев", "ärger", "怒り", "😠")),
        ("ärger", "cp1252"),
        ("愤怒", "utf-16"),
        ("愤怒", "utf-8-sig"),
    ],
)
def test_a_rare_label_keeps_its_letters(voices, tmp_path, label, encoding):
    rows = listed(voices, lambda _: "x", "notes")
    rows[40]["label"] = label
    assert Manifest(manifest(tmp_path / "m.csv", rows, encoding=encoding)).corpus.label_counts[label] == 1


def test_words_for_one_emotion_are_one_class(tmp_path):
    for take, name in enumerate(["a/ann/angry", "a/ann/sad", "a/ann/joy", "b/bob/anger", "b/bob/sad"]):
        write_wav(tmp_path / name / "1.wav", synthetic_voice(0, "anger", take))
    members = [Folders(tmp_path / "a"), Folders(tmp_path / "b")]
    for data in (Pooled(members), Folders(tmp_path, pattern="*/{speaker}/{label}/*")):
        assert data.corpus.label_counts == {"anger": 2, "joy": 1, "sad": 2}
    assert Pooled(members, labels=["angry"]).corpus.label_counts == {"anger": 2}


@pytest.mark.parametrize(
    ("pattern", "name"),
    [
        ("{label}/{speaker}_*.wav", "Joy/ANN_take_1.WAV"),
        ("{speaker}/*/{label}/*", "ann/monday/joy/1.flac"),
        ("**/{speaker}-{label}", "a/b (2)/ann-joy.wav"),
        ("{speaker:3}??{label:3}*", "ann01joyful.wav"),
        ("{speaker}\\{speaker}.{label}.*", "ann/ann.joy.1.wav"),
    ],
)
def test_a_pattern_describes_a_tree(cli, tmp_path, pattern, name):
    write_wav(tmp_path / name, synthetic_voice(0, "anger", 0))
    write_wav(tmp_path / "x.wav", synthetic_voice(0, "anger", 1))
    corpus = Folders(tmp_path, pattern=pattern).corpus
    assert [(clip.id, clip.speaker, clip.label) for clip in corpus.clips] == [(name, "ann", "joy")]
    summary = json.loads(cli("data", "Folders", tmp_path, "--data.pattern", pattern, "--format", "json").out)
    assert summary["labels"] == {"joy": 1} and "does not fit" in summary["skipped"][0]["reason"]


def test_a_pattern_trains_and_its_config_repeats_the_run(cli, svm, fitted, tmp_path):
    cli("fit", *svm, "--data.pattern", "{speaker}/{label}/*.wav", "--out", tmp_path / "a")
    cli("fit", "--config", tmp_path / "a/config.yaml", "--out", tmp_path / "b")
    assert metrics(tmp_path / "a") == metrics(tmp_path / "b") and metrics(tmp_path / "a")["speakers"] == 2


@pytest.mark.parametrize(
    ("pattern", "message"),
    [
        ("{speaker}/*/*", "needs a {label}"),
        ("*/{label}/*", "no {speaker}"),
        ("{actor}/{label}/*", "{actor} is not one of"),
        ("{speaker}/*{label:2}*/*", "in two ways"),
        ("{speaker}{label}/*", "put a separator"),
        ("{label}/{speaker}/*", "the speakers would be anger"),
        ("{speaker}_{label}", "does not fit"),
    ],
)
def test_a_pattern_that_cannot_be_right(refused, voices, pattern, message):
    assert message in refused("data", "Folders", voices, "--data.pattern", pattern)


@pytest.mark.parametrize("model", [{"init_args": {"penalty": 7}}, {"penalty": 7}])
def test_a_value_in_a_config_wins_over_the_grid_of_its_base(cli, tmp_path, model):
    (tmp_path / "mine.yaml").write_text(yaml.safe_dump({"base": "whisper-small", "model": model}))
    config = yaml.safe_load(cli("fit", "--config", tmp_path / "mine.yaml", "--print_config").out)
    assert config["model"]["init_args"]["penalty"] == 7 and not config["grid"]


def test_a_value_inside_an_option_leaves_the_grid(cli):
    printed = cli("fit", "--config", "vgg-search-vmd", "--model.image", "{modes: 3}", "--print_config").out
    assert list(yaml.safe_load(printed)["grid"]) == ["model.image.alpha"]


def test_a_protocol_in_a_users_config_wins_and_is_not_passed_on_by_init(cli, voices, tmp_path):
    source = manifest(tmp_path / "m.csv", listed(voices, lambda path: STATED.get(path.parts[-3])))
    options = {"root": str(source), "protocol": "no-test"}
    config = {"base": "mfcc-svm", "data": {"class_path": "ser_zoo.data.Manifest", "init_args": options}}
    (tmp_path / "mine.yaml").write_text(yaml.safe_dump(config))
    cli("fit", "--config", tmp_path / "mine.yaml", "--out", tmp_path / "run")
    assert "test" not in parts(tmp_path / "run")
    printed = cli("fit", "--init", tmp_path / "run", "--print_config").out
    assert yaml.safe_load(printed)["data"]["init_args"]["use_split"] is True


def test_a_run_from_before_stated_splits_can_be_continued(cli, svm, tmp_path):
    options = ["crossval", *svm, "--data.protocol", "speaker-holdout", "--out", tmp_path]
    cli(*options)
    for config in tmp_path.rglob("config.yaml"):
        config.write_text(config.read_text().replace("    use_split: false\n", ""))
    cli(*options, "--seeds", 2)
    assert len(metrics(tmp_path)["folds"]) == 2


@pytest.mark.parametrize(("other", "meant"), [("dev", "test"), ("test", "val")])
def test_eval_is_the_test_set_unless_there_is_another(voices, tmp_path, other, meant):
    rows = listed(
        voices, lambda path: {"voice0": "train", "voice1": other, "voice2": "eval"}.get(path.parts[-3])
    )
    assert Manifest(manifest(tmp_path / "m.csv", rows)).corpus.clips[-1].split == meant


def test_segments_that_a_cut_off_file_lacks_are_skipped(talk, tmp_path):
    whole = (tmp_path / "talk.flac").read_bytes()
    (tmp_path / "talk.flac").write_bytes(whole[: len(whole) // 2])
    rows = [{"path": "talk.flac", "label": "joy", "speaker": "ann", "start": n, "end": n + 1} for n in (0, 6)]
    corpus = Manifest(manifest(tmp_path / "m.csv", rows)).corpus
    assert len(corpus.clips) == 1 and "cut off" in corpus.skipped[0].reason
