import numpy as np
import pytest
import torch
from sklearn.kernel_approximation import Nystroem
from sklearn.linear_model import RidgeClassifier
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC, LinearSVC
from sklearn.utils.class_weight import compute_sample_weight
from torch.nn.functional import cross_entropy, one_hot

from ser_zoo.networks.estimators import svm, svm_solvers
from ser_zoo.networks.fusion import GatedFusion
from ser_zoo.networks.regularisation import mixup, spec_augment, warp_frequencies
from ser_zoo.networks.scaler import Scaler
from ser_zoo.recognizer.targets import TargetSpec


@pytest.fixture(autouse=True)
def seed():
    torch.manual_seed(0)


def focal_loss(logits, targets, gamma, weights=None):
    return TargetSpec(tuple("abc"[: logits.shape[1]])).loss(logits, targets, weights, gamma)


def test_focal_loss():
    logits, soft, weights = torch.randn(8, 3), torch.rand(8, 3).softmax(1), torch.tensor([1.0, 2.0, 0.5])
    assert focal_loss(logits, soft, 0, weights) == pytest.approx(float(cross_entropy(logits, soft, weights)))
    # 0.75 x 0.2^2 x -ln 0.8 + 0.25 x 0.8^2 x -ln 0.2
    by_hand = focal_loss(torch.tensor([[0.8, 0.2]]).log(), torch.tensor([[0.75, 0.25]]), 2)
    assert by_hand == pytest.approx(0.264204, abs=1e-6)
    certain = torch.tensor([[100.0, 0.0]], requires_grad=True)
    focal_loss(certain, torch.tensor([[1.0, 0.0]]), 0.5).backward()
    assert certain.grad.isfinite().all()


def test_mixup_blends_inputs_and_targets_alike():
    targets = one_hot(torch.arange(16)).float()
    inputs, share = mixup(targets[:, :, None].expand(-1, -1, 5), 1.0)
    blended = TargetSpec(tuple(map(str, range(16)))).blended(targets.roll(1, 0), targets, share)
    torch.testing.assert_close(inputs[:, :, 0], blended)
    torch.testing.assert_close(blended.sum(1), torch.ones(16))
    assert (blended > 0).sum(1).eq(2).all()


def test_warping_scales_each_examples_mel_axis():
    ramp = torch.arange(64.0)[None, :, None].expand(200, 64, 5).contiguous()
    warped = warp_frequencies(ramp, 0.2)
    factors = warped[:, 1:2, :1]
    torch.testing.assert_close(warped, (ramp * factors).clamp(max=63))
    assert 0.8 <= factors.min() < 0.82 and 1.18 < factors.max() <= 1.2


def test_each_example_gets_its_own_masks():
    blank = spec_augment(torch.ones(32, 64, 100), 8, 15) == 0
    assert len(blank.unique(dim=0)) > 28
    assert blank.all(2).sum(1).max() <= 8 and blank.all(1).sum(1).max() <= 15


def test_the_scaler_equals_scikit_learns():
    values = torch.randn(50, 4) * torch.tensor([1, 100, 1e-3, 0]) + torch.tensor([0, 500, 0, 3.3])
    scaler = Scaler()
    scaler.fit(values.split(7))
    expected = StandardScaler().fit_transform(values.double())
    assert scaler(values).numpy() == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize(("kernel", "features"), [("rbf", 5), ("linear", 5), ("linear", 400)])
@pytest.mark.filterwarnings("error::sklearn.exceptions.ConvergenceWarning")
def test_the_stored_svm_equals_scikit_learns(monkeypatch, two_threads, kernel, features):
    monkeypatch.setattr(svm_solvers, "ROWS_WORTH_THREADS", 0)
    y = torch.tensor([0] * 50 + [1] * 20 + [3] * 30)
    x, new = torch.randn(100, features) + y[:, None] / 2, torch.randn(10, features)
    fitted, restored = svm.SvmHead(4), svm.SvmHead(4)
    fitted.fit(x, y, kernel, c=2, gamma=0.5)
    restored.load_state_dict(fitted.state_dict())
    for label in (0, 1, 3):
        reference = (
            LinearSVC(C=2) if (kernel, features) == ("linear", 5) else SVC(C=2, kernel=kernel, gamma=0.1)
        )
        reference.fit(x.numpy(), y.numpy() == label, compute_sample_weight("balanced", y))
        assert restored(new)[:, label].numpy() == pytest.approx(
            reference.decision_function(new.numpy()), abs=5e-3
        )
    assert restored(new)[:, 2].eq(-1).all()


@pytest.mark.parametrize("kernel", ["rbf", "linear"])
def test_a_large_svm_equals_scikit_learns_least_squares_machine(monkeypatch, kernel):
    monkeypatch.setattr(svm, "MAX_EXACT_ROWS", 0)
    monkeypatch.setattr(svm, "MAX_PRIMAL_VALUES", 0)
    monkeypatch.setattr(svm_solvers, "LANDMARKS", 40)
    monkeypatch.setattr(svm_solvers, "BLOCK", 70)
    y = torch.tensor([0] * 150 + [1] * 50 + [3] * 100)
    x, new, head = torch.randn(300, 5) + y[:, None] / 2, torch.randn(10, 5), svm.SvmHead(4)
    head.fit(x, y, kernel, c=2, gamma=1.5)
    assert len(head.support) == (40 if kernel == "rbf" else 0)
    view = Nystroem(gamma=0.3, n_components=40).fit(head.support).transform if kernel == "rbf" else np.asarray
    reference = RidgeClassifier(0.25, class_weight="balanced").fit(view(x), y)
    assert head(new)[:, [0, 1, 3]].numpy() == pytest.approx(reference.decision_function(view(new)), abs=5e-3)


def test_gated_fusion_follows_equations_3_and_4():
    network = GatedFusion(7, branches=2, fusion="gated", pool=2, trunks=False).eval()
    vectors = torch.rand(2, 3, 2048)
    fused = sum(
        torch.sigmoid(v @ gate[0].weight.T + gate[0].bias) * v
        for gate, v in zip(network.gates, vectors, strict=True)
    )
    torch.testing.assert_close(network(*vectors), network.head(fused))
