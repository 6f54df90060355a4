import json
import os
import shutil
import signal

import pytest
import torch
import yaml
from helpers import contents, metrics, new_process, stop_when, table
from lightning import Callback

import ser_zoo
from ser_zoo.cli.train import read_command
from ser_zoo.data import Folders
from ser_zoo.experiments.assembling import experiment_from
from ser_zoo.experiments.trainer import new_trainer
from ser_zoo.models import Cnn
from ser_zoo.recognizer import model_file
from ser_zoo.run_folder.run import Run

CHANCES = ["p_anger", "p_happiness", "p_neutral", "p_sadness"]


def weights(run):
    return torch.cat([tensor.flatten().float() for tensor in model_file.read(run).state_dict().values()])


def test_the_quickstart_learns_and_says_what_it_is(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    result = cli("fit", "--config", "configs/quickstart.yaml")
    assert "synthetic" in result.out and "ser-zoo fit --config cnn --data EmoDB" in result.out
    assert [path.name for path in tmp_path.iterdir()] == ["runs"]
    (run,) = (tmp_path / "runs").iterdir()
    assert metrics(run)["uar"] > 0.7


def test_a_run_holds_the_files_of_the_contract(fitted):
    splits, predictions = table(fitted / "splits.csv"), table(fitted / "predictions.csv")
    assert list(splits) == ["id", "speaker", "seed", "fold", "split"]
    assert list(predictions) == ["id", "speaker", "seed", "fold", "label", "predicted", *CHANCES]
    assert set(splits.split) == {"train", "val", "test"}
    assert splits.groupby("speaker").split.nunique().max() == 1
    assert predictions.id.tolist() == splits[splits.split == "test"].id.tolist()
    assert metrics(fitted)["protocol"] == "speaker-kfold"
    assert metrics(fitted)["accuracy"] == pytest.approx((predictions.label == predictions.predicted).mean())


def test_the_saved_model_is_the_best_epochs(cli, tiny, tmp_path):
    # From the ninth epoch the learning rate is ruinous, so the last epoch is not the best.
    ruin = "--lr_scheduler MultiStepLR --lr_scheduler.milestones [8] --lr_scheduler.gamma 1000".split()
    cli(
        "fit",
        *tiny,
        "--trainer.max_epochs",
        9,
        "--optimizer",
        "Adam",
        "--optimizer.lr",
        0.01,
        *ruin,
        "--out",
        tmp_path,
    )
    history = table(tmp_path / "history.csv")
    assert history.val_uar.iloc[-1] < history.val_uar.max()
    assert metrics(tmp_path)["validation"]["uar"] == pytest.approx(history.val_uar.max())


def test_under_the_cosine_schedule_only_late_epochs_compete(cli, tiny, tmp_path, monkeypatch):
    scores = iter([0.9, 0.1, 0.1, 0.5, 0.6, 0.4, 0.0])
    monkeypatch.setattr("ser_zoo.recognizer.targets.headline", lambda _: {"uar": next(scores)})
    cli("fit", *tiny, "--trainer.max_epochs", 6, "--out", tmp_path)
    assert torch.load(tmp_path / "last.ckpt")["best"]["epoch"] == 5


def test_a_runs_config_repeats_it_and_another_seed_does_not(cli, fitted, tmp_path):
    cli("fit", "--config", fitted / "config.yaml", "--out", tmp_path / "same")
    assert (tmp_path / "same/model.safetensors").read_bytes() == (fitted / "model.safetensors").read_bytes()
    cli(
        "fit",
        "--config",
        fitted / "config.yaml",
        "--seed_everything",
        1,
        "--data.seed",
        0,
        "--out",
        tmp_path / "other",
    )
    assert table(tmp_path / "other/splits.csv").split.equals(table(fitted / "splits.csv").split)
    assert not torch.equal(weights(tmp_path / "other"), weights(fitted))


@pytest.mark.parametrize(
    "options",
    [
        ["--model.spec_augment", "false"],
        ["--model.warp", "0"],
        ["--model.mixup", "false"],
        ["--model.focal_loss", "false"],
        ["--optimizer", "SGD", "--optimizer.lr", "0.1"],
        ["--trainer.gradient_clip_val", "1e-9"],
        [
            "--trainer.callbacks+=EarlyStopping",
            "--trainer.callbacks.monitor=val_uar",
            "--trainer.callbacks.patience=0",
        ],
        ["--trainer.fast_dev_run", "true"],
    ],
)
def test_options_change_the_training(cli, tiny, fitted, tmp_path, options):
    cli("fit", *tiny, *options, "--out", tmp_path)
    assert not torch.equal(weights(tmp_path), weights(fitted))


@pytest.mark.filterwarnings("error:You have overridden", "error:You requested to overfit")
def test_overfitting_trains_on_the_same_batches_in_each_epoch(voices, tmp_path):
    seen = []

    class Note(Callback):
        def on_train_batch_start(self, trainer, model, batch, number):
            seen.append(batch.inputs[0].sum().item())

    trainer = {"max_epochs": 2, "overfit_batches": 2, "callbacks": [Note()]}
    run = ser_zoo.fit(Cnn(), Folders(voices, batch_size=4), trainer=trainer, out=tmp_path)
    assert run.is_finished and len(set(seen)) == 2 and seen[:2] == seen[2:]


@pytest.mark.parametrize(("precision", "expected"), [("32", torch.float32), ("bf16-mixed", torch.bfloat16)])
def test_training_computes_in_the_precision_that_is_asked_for(cli, tiny, tmp_path, precision, expected):
    seen = set()

    def note(module, _, output):
        if isinstance(module, torch.nn.Conv1d) and module.training:
            seen.add(output.dtype)

    options = ["--trainer.precision", precision, "--trainer.gradient_clip_val", 1, "--trainer.max_steps", 2]
    with torch.nn.modules.module.register_module_forward_hook(note):
        cli("fit", *tiny, *options, "--out", tmp_path)
    assert seen == {expected} and model_file.read(tmp_path).network.temporal[0].weight.dtype == torch.float32


@pytest.mark.parametrize("stop", [signal.SIGKILL, signal.SIGTERM])
@pytest.mark.slow
def test_a_killed_run_resumes_to_the_same_model(cli, tiny, tmp_path, stop):
    fit, killed = ["fit", *tiny, "--trainer.max_epochs", 40], tmp_path / "killed"
    status, _ = stop_when((killed / "last.ckpt").exists, stop, *fit, "--out", killed)
    assert status != 0 and not (killed / "metrics.json").exists()
    assert "Resuming" in cli(*fit, "--ckpt_path", killed / "last.ckpt").err
    cli(*fit, "--out", tmp_path / "whole")
    for name in ("model.safetensors", "history.csv"):
        assert (killed / name).read_bytes() == (tmp_path / "whole" / name).read_bytes()


def test_a_finished_run_trains_on_in_a_new_folder(cli, tiny, fitted, tmp_path):
    cli("fit", *tiny, "--ckpt_path", fitted / "last.ckpt", "--trainer.max_epochs", 5, "--out", tmp_path)
    assert table(tmp_path / "history.csv").epoch.tolist() == [1, 2, 3, 4, 5]


def test_nothing_is_overwritten(refused, tiny, fitted, tmp_path):
    before = contents(fitted)
    assert "finished run" in refused("fit", *tiny, "--out", fitted)
    assert "belongs to `fit`" in refused("crossval", *tiny, "--out", fitted)
    assert contents(fitted) == before

    stopped = shutil.copytree(fitted, tmp_path / "stopped")
    (stopped / "metrics.json").unlink()
    assert "model.dropout" in refused("fit", *tiny, "--model.dropout", 0.4, "--out", stopped)
    resume = ["fit", *tiny, "--ckpt_path", stopped / "last.ckpt"]
    assert "3 epochs" in refused(*resume, "--trainer.max_epochs", 2)
    assert "learning_rate" in refused(*resume, "--model.learning_rate", 1e-6, "--out", tmp_path / "new")
    assert (stopped / "config.yaml").read_bytes() == before[fitted / "config.yaml"]
    (stopped / "last.ckpt").unlink()
    assert "belongs to `fit`" in refused("crossval", *tiny, "--out", stopped)
    with Run(stopped).locked():
        assert "another process" in refused("fit", *tiny, "--out", stopped)

    for name in ("config.yaml", "clips.csv"):
        (theirs := tmp_path / f"with-{name}").mkdir()
        (theirs / name).write_text("mine")
        assert "another --out" in refused("fit", *tiny, "--out", theirs)
        assert contents(theirs) == {theirs / name: b"mine"}


@pytest.mark.parametrize("name", ["last.ckpt", "model.safetensors"])
def test_validate_and_test_repeat_the_runs_scores(cli, fitted, name):
    options = ["--config", fitted / "config.yaml", "--ckpt_path", fitted / name]
    for command, prefix, scores in (
        ("test", "test", metrics(fitted)),
        ("validate", "val", metrics(fitted)["validation"]),
    ):
        printed = [line.split() for line in cli(command, *options).out.splitlines()]
        assert all(
            [f"{prefix}_{key}", f"{scores[key]:.4f}"] in printed for key in ("accuracy", "uar", "macro_f1")
        )


def test_a_checkpoint_is_not_scored_or_resumed_on_speakers_it_has_heard(refused, fitted, tmp_path):
    options = ["--config", fitted / "config.yaml", "--ckpt_path", fitted / "last.ckpt", "--data.fold", 1]
    assert "would leak" in refused("test", *options)
    assert "another split" in refused("fit", *options, "--out", tmp_path)


def test_a_checkpoint_names_nothing_that_is_run(cli, refused, fitted, tmp_path, monkeypatch):
    (tmp_path / "planted.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')\nclass Model: pass")
    monkeypatch.syspath_prepend(tmp_path)
    checkpoint = torch.load(fitted / "last.ckpt") | {"hyper_parameters": {"_class_path": "planted.Model"}}
    torch.save(checkpoint, tmp_path / "named.ckpt")
    torch.save(checkpoint | {"object": tmp_path}, tmp_path / "pickled.ckpt")
    options = ["--config", fitted / "config.yaml", "--ckpt_path"]
    cli("test", *options, tmp_path / "named.ckpt")
    cli("fit", *options, tmp_path / "named.ckpt", "--out", tmp_path / "run")
    assert "not a ser-zoo checkpoint" in refused("test", *options, tmp_path / "pickled.ckpt")
    assert not (tmp_path / "ran").exists()


def test_data_swaps_the_corpus_and_clears_the_recipes_filters(cli, tmp_path):
    own = {"root": "somewhere", "speakers": [1], "merge": {"calm": "neutral"}, "protocol": "loso"}
    recipe = {"model": "Cnn", "data": {"class_path": "Ravdess", "init_args": own}}
    (tmp_path / "recipe.yaml").write_text(yaml.safe_dump(recipe))
    printed = cli(
        "fit", "--data.sex", "male", "--data", "EmoDB", "--config", tmp_path / "recipe.yaml", "--print_config"
    )
    data = yaml.safe_load(printed.out)["data"]
    assert data["class_path"] == "ser_zoo.data.EmoDB"
    assert [data["init_args"][key] for key in (*own, "sex")] == [None, None, None, "loso", "male"]


def test_names_stay_as_they_are_written(cli, voices, tmp_path):
    for number, name in enumerate(["008", "010", "no", os.fsdecode(b"caf\xe9")]):
        shutil.copytree(voices / f"voice{number}", tmp_path / "corpus" / name)
    (tmp_path / "my.yaml").write_text(
        "base: mfcc-svm\ndata: {class_path: Folders, init_args: {protocol: given, test_speakers: [[010]]}}"
    )
    fit = [
        "fit",
        "--config",
        tmp_path / "my.yaml",
        "--data.root",
        tmp_path / "corpus",
        "--data.labels",
        "anger,neutral",
    ]
    for expected, options in ((["010"], []), (["010", "no"], ["--data.test_speakers", "[[010, no]]"])):
        cli(*fit, *options, "--out", run := tmp_path / str(len(options)))
        assert table(run / "predictions.csv").speaker.unique().tolist() == expected


@pytest.mark.parametrize(
    "text",
    [
        "trainer:\n  # max_epochs: 3",
        "model:\ndata:\n  init_args:",
        "model: {init_args: {framing: {trim: }, front_end: , svm: }}",
        "data: {init_args: {protocol: , fold: , batch_size: }}\ntrainer: {devices: , max_steps: }",
    ],
)
def test_what_a_config_leaves_empty_gets_its_default(tmp_path, text):
    (tmp_path / "mine.yaml").write_text(f"base: mfcc-svm\n{text}\n")
    ours, plain = (experiment_from(name, None, {}) for name in (f"{tmp_path}/mine.yaml", "mfcc-svm"))
    assert ours.settings == plain.settings and ours.model.framing == plain.model.framing
    assert ours.data.protocol == "speaker-kfold"


def test_steps_alone_can_limit_a_run(cli, tiny, tmp_path):
    cli("fit", *tiny, "--trainer.max_epochs", "null", "--trainer.max_steps", 3, "--out", tmp_path)
    assert "max_epochs: null" in (tmp_path / "config.yaml").read_text()
    assert torch.load(tmp_path / "last.ckpt")["global_step"] == 3


def test_a_printed_config_serves_every_command(cli, tiny, fitted, tmp_path):
    (tmp_path / "my.yaml").write_text(cli("fit", *tiny, "--print_config").out)
    assert (
        "test_uar" in cli("test", "--config", tmp_path / "my.yaml", "--ckpt_path", fitted / "last.ckpt").out
    )


def test_a_pool_trains_from_a_config(cli, voices, real_data, tmp_path):
    emodb = {
        "class_path": "EmoDB",
        "init_args": {"root": str(real_data / "emodb"), "labels": ["anger", "fear"]},
    }
    corpora = json.dumps([emodb, {"class_path": "Folders", "init_args": {"root": str(voices)}}])
    cli("fit", "--config", "mfcc-svm", "--data", "Pooled", "--data.corpora", corpora, "--out", tmp_path)
    assert {"emodb/03", "own/voice0"} < set(table(tmp_path / "splits.csv").speaker)
    assert ser_zoo.load(tmp_path).provenance.trained_on == ["emodb", "own"]


def test_without_speakers_a_random_protocol_must_be_asked_for(cli, refused, cases, tmp_path):
    fit = ["fit", "--config", "mfcc-svm", "--data", "Manifest", "--out", tmp_path]
    fit += ["--data.root", cases / "manifests/refused-no-speaker-column.csv"]
    assert "random-holdout" in refused(*fit)
    assert "speakers overlap" in cli(*fit, "--data.protocol", "random-holdout").out


def test_a_final_model_can_use_every_speaker(cli, svm, tmp_path):
    assert "No clips were held out" in cli("fit", *svm, "--data.protocol", "no-test", "--out", tmp_path).out
    assert len(ser_zoo.load(tmp_path).provenance.speakers) == 6
    assert metrics(tmp_path)["uar"] is None


@pytest.mark.parametrize(
    ("options", "named"),
    [
        (["--config", "nothing"], "quickstart"),
        (["--data", "Emo"], "EmoDB"),
        (["--data.root", "nowhere"], "nowhere"),
        (["--data.fold", "9"], "--data.fold"),
        (["--data.protocol", "kfold"], "speaker-kfold"),
        (["--data.labels", "[anger]"], "2 labels"),
        (["--data.speakers", "[voice0]"], "3 speakers"),
        (["--data.batch_size", "0"], "batch_size"),
        (["--model.widht", "3"], "widht"),
        (["--model.width", "wide"], "width"),
        (["--model.framing.seconds", "0"], "seconds"),
        (["--trainer.max_epochs", "many"], "max_epochs"),
        (["--trainer.accelerator", "abacus"], "abacus"),
        (["--ckpt_path", "nothing.ckpt"], "nothing.ckpt"),
        (["--bogus"], "--bogus"),
        (["--device", "abacus"], "--device"),
        (["--device", "cuda:99"], "cuda:99"),
        (["--data.test_speakers", "[voice0, voice1]"], "a list per fold"),
        (["--lr_scheduler", "StepLR", "--lr_scheduler.step_size", "1"], "needs --optimizer"),
        (["--optimizer", "SGD", "--optimizer.lr", "-1"], "learning rate"),
        (["--trainer.precision", "64-true"], "--trainer.precision"),
    ],
)
def test_a_mistake_gets_a_short_message_and_leaves_nothing(
    refused, tiny, tmp_path, monkeypatch, options, named
):
    monkeypatch.chdir(tmp_path)
    assert named in refused("fit", *tiny, *options)
    assert not list(tmp_path.iterdir())


def test_the_cnn_learns_real_speech_and_predict_repeats_it(cli, real_data, tmp_path):
    cli("fit", "--config", "cnn", "--data", "EmoDB", "--data.root", real_data / "emodb", "--out", tmp_path)
    assert metrics(tmp_path)["uar"] >= 0.6
    tested = table(tmp_path / "predictions.csv")
    paths = [real_data / "emodb" / name for name in tested.id]
    options = ["--model", tmp_path / "model.safetensors", "--format", "json"]
    from_speech = [result["label"] for result in json.loads(cli("predict", *paths, *options).out)]
    assert (tested.predicted == from_speech).mean() > 0.8
    result = new_process("predict", *paths, *options, "--any-sound")
    for again, row in zip(json.loads(result.stdout), tested.to_dict("records"), strict=True):
        assert again["probabilities"] == pytest.approx(
            {k[2:]: row[k] for k in row if k.startswith("p_")}, abs=1e-4
        )


def test_an_svm_is_refitted_with_the_solver_that_was_calibrated(cli, svm, tmp_path, monkeypatch):
    monkeypatch.setattr("ser_zoo.networks.estimators.svm.MAX_EXACT_ROWS", 40)  # of 36 and then 48 windows
    monkeypatch.delattr("ser_zoo.networks.estimators.svm_solvers.Problem.dual")
    cli("fit", *svm, "--out", tmp_path)
    assert metrics(tmp_path)["uar"] > 0.4


def test_null_stays_null_where_a_setting_takes_it(tmp_path):
    options = ["--config", "cnn", "--trainer.check_val_every_n_epoch=null", "--trainer.max_epochs=null"]
    first, _ = read_command("fit", options)
    (tmp_path / "config.yaml").write_text(yaml.safe_dump(first.settings))
    for experiment in (first, again := experiment_from(tmp_path / "config.yaml", None, {})):
        trainer = new_trainer(experiment.trainer)
        assert trainer.check_val_every_n_epoch is trainer.max_epochs is None
    assert again.settings == first.settings
