"""Lightning's contract, with its own Trainer and no help from the command line."""

import copy
import pickle
from pathlib import Path

import numpy as np
import pytest
import soundfile
import torch
from families import CNN, FAMILIES
from helpers import chances
from lightning import Callback, LightningModule, Trainer, seed_everything
from lightning.pytorch.callbacks import EarlyStopping, EMAWeightAveraging, ModelCheckpoint
from lightning.pytorch.cli import LightningCLI
from sklearn.metrics import balanced_accuracy_score, log_loss

import ser_zoo
from ser_zoo.data import Folders
from ser_zoo.models import Cnn, MfccSvm

pytestmark = pytest.mark.filterwarnings("ignore::lightning.fabric.utilities.warnings.PossibleUserWarning")
QUIET = dict(enable_progress_bar=False, enable_model_summary=False)
BARE = QUIET | dict(logger=False, enable_checkpointing=False)


def predicted(model, data, **options):
    return torch.cat(Trainer(**BARE).predict(model, data, **options))


@pytest.fixture(scope="module", params=FAMILIES)
def trained(request, stand_ins, few_voices, tmp_path_factory):
    seed_everything(0)
    model, data = FAMILIES[request.param](), Folders(few_voices, batch_size=4)
    trainer = Trainer(max_epochs=2, default_root_dir=tmp_path_factory.mktemp("logs"))
    trainer.fit(model, data)
    return model, data, trainer


def test_validate_test_and_predict_agree_with_scikit_learn(trained):
    model, data, trainer = trained
    probabilities = torch.cat(trainer.predict(model, data)).double().numpy()
    true = [model.labels.index(clip.label) for clip in data.split.test]
    (scores,) = trainer.test(model, data, verbose=False)
    assert scores["test_uar"] == pytest.approx(balanced_accuracy_score(true, probabilities.argmax(1)))
    clipped = probabilities.clip(1e-9) / probabilities.sum(1, keepdims=True)
    assert scores["test_loss"] == pytest.approx(log_loss(true, clipped), abs=1e-4)
    (scores,) = trainer.validate(model, data, verbose=False)
    stored = model.recognizer.provenance.validation
    assert scores == pytest.approx({f"val_{name}": value for name, value in stored.items()}, abs=1e-4)


def test_forward_the_saved_file_and_the_checkpoint_give_the_same(trained, tmp_path):
    model, data, trainer = trained
    expected = predicted(model, data)
    tolerance = 0.02 if model.family == "student" else 1e-4  # its file predicts in int8
    batch = next(iter(data.test_dataloader()))
    torch.testing.assert_close(model(batch.waveforms, batch.lengths), expected[:4], atol=tolerance, rtol=0)

    restored = type(model).load_from_checkpoint(trainer.checkpoint_callback.best_model_path)
    assert restored.hparams == model.hparams and restored.labels == model.labels
    for name, each in (("trained", model), ("restored", restored)):
        each.save(tmp_path / name)
    assert (tmp_path / "trained").read_bytes() == (tmp_path / "restored").read_bytes()
    result = ser_zoo.load(tmp_path / "restored").predict(data.split.test[0].path, needs_speech=False)
    assert chances(result) == pytest.approx(expected[0].tolist(), abs=tolerance)


def test_hparams_make_the_model_again_and_a_checkpoint_fills_it(trained):
    model, data, trainer = trained
    fresh = type(model)(**model.hparams)
    assert fresh.hparams == model.hparams and fresh.front_ends == model.front_ends
    restored = predicted(fresh, data, ckpt_path=trainer.checkpoint_callback.best_model_path)
    torch.testing.assert_close(restored, predicted(pickle.loads(pickle.dumps(model)), data))


def test_embed_gives_one_vector_whatever_the_length(trained):
    model, data, _ = trained
    predictor, (first, *_, last) = model.predictor(), data.split.test
    samples, rate = soundfile.read(first.path)
    one, other = predictor.embed_many([first.path, last.path])
    assert one.ndim == 1 and predictor.embed(np.tile(samples, 4), rate).shape == one.shape == other.shape
    np.testing.assert_allclose(predictor.embed(samples, rate), one, atol=1e-4, rtol=1e-4)
    assert not np.allclose(one, other)


@pytest.fixture
def scripted(monkeypatch):
    """Make the epochs' validation UARs these. Calibration still gets the true one."""

    def script(*uars):
        validated, remaining = Cnn.validated, iter(uars)

        def replaced(model, scores):
            is_epoch = model.trainer.state.fn == "fit" and not model.trainer.sanity_checking
            validated(model, scores | ({"uar": next(remaining)} if is_epoch else {}))

        monkeypatch.setattr(Cnn, "validated", replaced)

    return script


def fitted_cnn(voices, *callbacks, epochs=4, ckpt_path=None, **options):
    seed_everything(0)
    model = Cnn(**CNN, cosine_schedule=False, **options)
    trainer = Trainer(max_epochs=epochs, callbacks=[*callbacks], logger=False, **QUIET)
    trainer.fit(model, Folders(voices, batch_size=4), ckpt_path=ckpt_path)
    return model, trainer


def same_weights(first, second):
    return all(torch.equal(tensor, second.state_dict()[name]) for name, tensor in first.state_dict().items())


def test_the_last_checkpoint_gives_the_best_epoch_and_resumes_from_the_last(few_voices, scripted, tmp_path):
    scripted(0.1, 0.9, 0.2, 0.3, *(0.1, 0.9), *(0.95,), *(0.1, 0.9, 0.2, 0.3, 0.95))
    model, trainer = fitted_cnn(few_voices, ModelCheckpoint(tmp_path, save_last=True))
    last = trainer.checkpoint_callback.last_model_path
    second_epoch, _ = fitted_cnn(few_voices, epochs=2)
    assert same_weights(model, second_epoch) and same_weights(Cnn.load_from_checkpoint(last), second_epoch)
    assert model.recognizer.temperature != 1
    assert same_weights(
        fitted_cnn(few_voices, epochs=5, ckpt_path=last)[0], fitted_cnn(few_voices, epochs=5)[0]
    )


def test_a_checkpoint_callback_that_monitors_a_score_gets_its_own_epoch(few_voices, scripted, tmp_path):
    scripted(0.5, 0.9, 0.1, *(0.1, 0.2, 0.3))
    _, trainer = fitted_cnn(few_voices, ModelCheckpoint(tmp_path, monitor="val_uar", mode="min"), epochs=3)
    worst = Cnn.load_from_checkpoint(trainer.checkpoint_callback.best_model_path)
    assert same_weights(worst, fitted_cnn(few_voices, epochs=3)[0])


def test_patience_stops_beside_the_users_own_early_stopping(few_voices, scripted):
    scripted(0.1, 0.9, 0.2, 0.3, *(0.1, 0.9))
    never = EarlyStopping("val_uar", patience=99, mode="max")
    assert len(fitted_cnn(few_voices, never, epochs=9, patience=2)[0].history) == 4
    at_once = EarlyStopping("val_uar", patience=1, mode="min")
    assert len(fitted_cnn(few_voices, at_once, epochs=9, patience=2)[0].history) == 2


def test_a_model_is_never_scored_or_resumed_on_speakers_it_was_trained_on(voices, tmp_path):
    model, trainer = MfccSvm(), Trainer(**BARE)
    trainer.fit(model, Folders(voices))
    trainer.save_checkpoint(path := tmp_path / "svm.ckpt")
    trained_on = sorted({clip.speaker for clip in trainer.datamodule.split.train})
    other = dict(protocol="given", test_speakers=[trained_on[:1]], val_speakers=trained_on[1:2])
    for loop in ("test", "validate"):
        for each, ckpt_path in ((model, None), (MfccSvm(), path)):
            with pytest.raises(ser_zoo.UserError, match="would leak"):
                getattr(Trainer(**BARE), loop)(each, Folders(voices, **other), ckpt_path=ckpt_path)
    with pytest.raises(ser_zoo.UserError, match="another split"):
        Trainer(**BARE).fit(MfccSvm(), Folders(voices, **other), ckpt_path=path)
    Trainer(**BARE).fit(model, Folders(voices, **other))
    with pytest.raises(ser_zoo.UserError, match="would leak"):  # the first fit is not forgotten
        Trainer(**BARE).test(model, Folders(voices, **other))


def test_patience_counts_epochs_when_validation_is_rarer(few_voices, scripted):
    scripted(0.1, 0.2, 0.15)
    model = Cnn(**CNN, cosine_schedule=False, patience=2)
    Trainer(max_epochs=15, check_val_every_n_epoch=3, **BARE).fit(model, Folders(few_voices))
    assert len(model.history) == 9 and model.best["epoch"] == 6


def test_each_fit_follows_torchs_seed(few_voices):
    def two_fits(seed):
        seed_everything(seed)
        models = [Cnn(**CNN), Cnn(**CNN)]
        for model in models:
            Trainer(max_epochs=1, **BARE).fit(model, Folders(few_voices))
        return models

    first, again, other = map(two_fits, (1, 1, 2))
    assert all(map(same_weights, first, again)) and not any(map(same_weights, first, other))


def test_callbacks_find_a_network_that_is_ready_to_train(few_voices, tmp_path):
    seen = []

    class Look(Callback):
        def setup(self, trainer, model, stage):
            seen.append((model.recognizer.scalers[0].is_fitted, model.class_weights.tolist()))

    averaging, saving = EMAWeightAveraging(decay=0.9), ModelCheckpoint(tmp_path)
    averaged, _ = fitted_cnn(few_voices, Look(), averaging, saving, epochs=1)
    assert seen == [(True, [1, 1, 1, 1])] and not same_weights(averaged, fitted_cnn(few_voices, epochs=1)[0])
    assert same_weights(averaged, Cnn.load_from_checkpoint(saving.best_model_path, strict=False))


def test_lightnings_own_command_line_reads_a_checkpoint(few_voices, tmp_path):
    common = [f"--data.root={few_voices}", "--trainer.logger=false", f"--trainer.default_root_dir={tmp_path}"]
    fit = LightningCLI(
        Cnn,
        Folders,
        args=["fit", *common, "--model.front_end.mels=16", "--trainer.max_epochs=1"],
        save_config_callback=None,
    )
    stored = f"--ckpt_path={fit.trainer.checkpoint_callback.best_model_path}"
    test = LightningCLI(Cnn, Folders, args=["test", *common, stored], save_config_callback=None)
    assert test.model.hparams == fit.model.hparams and same_weights(test.model, fit.model)


def test_a_test_corpus_may_spell_the_labels_in_other_words(voices):
    (trainer := Trainer(**BARE)).fit(model := MfccSvm(), Folders(voices))
    respelled = Folders(voices, merge={"anger": "angry", "sadness": "sad"})
    assert trainer.test(model, respelled, verbose=False) == trainer.test(
        model, Folders(voices), verbose=False
    )


def test_a_refused_fit_leaves_a_trained_model_as_it_was(few_voices):
    stored = Path(__file__).parent / "fixtures/format-3/last.ckpt"  # it has no hparams, so they do not fit
    model = Cnn.load_from_checkpoint(stored)
    with pytest.raises(ser_zoo.UserError, match="differs"):
        Trainer(max_epochs=1, **BARE).fit(model, Folders(few_voices))
    assert same_weights(model, Cnn.load_from_checkpoint(stored))


def test_mistakes(few_voices, fitted, tmp_path):
    data = Folders(few_voices)
    for mistake, cause in (
        (lambda: Cnn().save(tmp_path / "model.safetensors"), "not trained"),
        (lambda: Cnn()(torch.ones(1, 16_000)), "not trained"),
        (lambda: Trainer(**BARE).test(Cnn(), data), "not trained"),
        (lambda: Trainer(**BARE).fit(Cnn(), data.train_dataloader()), "DataModule"),
        (lambda: Trainer(**BARE).predict(Cnn.load_from_checkpoint(fitted / "last.ckpt"), [1]), "DataModule"),
        (lambda: Cnn.load_from_checkpoint(fitted / "last.ckpt", dropout=0.5), "cannot be changed"),
        (lambda: MfccSvm.load_from_checkpoint(fitted / "last.ckpt"), "holds a cnn"),
        (lambda: Cnn.load_from_checkpoint(fitted / "model.safetensors"), "not a ser-zoo checkpoint"),
        (lambda: Folders(few_voices, labels="anger"), "takes a list"),
    ):
        with pytest.raises(ser_zoo.UserError, match=cause):
            mistake()
    assert not list(tmp_path.iterdir())


class Loudness(LightningModule):
    def __init__(self, classes):
        super().__init__()
        self.layer, self.seen = torch.nn.Linear(1, classes), 0

    def training_step(self, batch):
        waveforms, labels, lengths = batch
        self.seen += len(labels)
        power = waveforms.square().sum(1) / lengths
        return torch.nn.functional.cross_entropy(self.layer(power[:, None]), labels)

    def configure_optimizers(self):
        return torch.optim.SGD(self.parameters())


def test_a_datamodule_alone_yields_waveforms(voices):
    data = Folders(voices, batch_size=5)
    data.prepare_data()
    data.setup("fit")
    waveforms, labels, lengths = next(iter(data.val_dataloader()))
    for clip, waveform, label, length in zip(data.split.val, waveforms, labels, lengths, strict=False):
        np.testing.assert_array_equal(waveform[:length], soundfile.read(clip.path, dtype="f4")[0])
        assert data.classes[label] == clip.label and not waveform[length:].any()
    halved = next(iter(Folders(voices, batch_size=5, sample_rate=8_000).val_dataloader()))
    assert halved.lengths.tolist() == pytest.approx((lengths / 2).tolist(), abs=1)

    Trainer(max_epochs=1, **BARE).fit(own := Loudness(len(data.classes)), copy.deepcopy(data))
    assert own.seen == len(data.split.train)


def test_the_split_does_not_depend_on_the_environment(voices):
    def tested(**options):
        return {clip.speaker for clip in Folders(voices, **options).split.test}

    seed_everything(3)
    assert tested() == tested(seed=0) != tested(seed=3)
