import json
import subprocess
import sys
from pathlib import Path

import pytest
from families import FAMILIES

import ser_zoo


@pytest.fixture(scope="module")
def outcomes(few_voices, tmp_path_factory):
    folder = tmp_path_factory.mktemp("placement")
    script = [sys.executable, Path(__file__).with_name("placement.py"), few_voices, folder]
    done = subprocess.run(script, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return json.loads((folder / "outcomes.json").read_text())


@pytest.mark.parametrize("family", FAMILIES)
@pytest.mark.slow
def test_fit_evaluate_and_predict_keep_to_the_device(outcomes, family):
    assert not outcomes[family], outcomes[family]


@pytest.mark.parametrize(("name", "cause"), [("abacus", "takes cpu"), ("cuda:99", "cannot use")])
def test_a_device_that_is_not_there(name, cause):
    with pytest.raises(ser_zoo.UserError, match=cause):
        ser_zoo.load("cnn.emodb", device=name)
