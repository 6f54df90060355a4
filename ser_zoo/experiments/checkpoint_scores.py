"""Lightning's validation or test loop, on a checkpoint or a model file."""

import copy
import sys
from contextlib import redirect_stdout
from pathlib import Path
from typing import Literal

from ser_zoo.experiments.experiment import Experiment
from ser_zoo.experiments.lightning_messages import plain_lightning_messages
from ser_zoo.experiments.trainer import ON_ONE_DEVICE, announce_device, new_trainer
from ser_zoo.models import checkpoints
from ser_zoo.recognizer import model_file


@plain_lightning_messages()
def score_checkpoint(
    experiment: Experiment, path: Path, loop: Literal["validate", "test"]
) -> dict[str, float]:
    model = copy.deepcopy(experiment.model)
    is_model_file = path.suffix == ".safetensors"
    model.adopt(model_file.read(path) if is_model_file else checkpoints.recognizer_in(checkpoints.read(path)))
    trainer = new_trainer(experiment.trainer | ON_ONE_DEVICE)  # its config may be of a fit on several
    announce_device(trainer, experiment.trainer["accelerator"])
    with redirect_stdout(sys.stderr):
        return dict(getattr(trainer, loop)(model, datamodule=experiment.data, verbose=False)[0])
