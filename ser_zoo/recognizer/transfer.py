"""Start a new recognizer from a trained one, whose labels may differ."""

from typing import Any

from ser_zoo.errors import require
from ser_zoo.networks.base import Network
from ser_zoo.recognizer.model_file import ARCHITECTURE, describe
from ser_zoo.recognizer.recognizer import Recognizer


def _for_any_labels(part: Any) -> Any:
    if not isinstance(part, dict):
        return part
    return {name: _for_any_labels(value) for name, value in part.items() if name != "classes"}


def transfer(source: Recognizer, target: Recognizer, one_output_more: Network) -> None:
    """Copy the scalers and the trained weights. Only the shared labels and numbers keep their own weights.

    `one_output_more` is the target's network with another number of outputs, and shows which those are.
    """
    theirs, ours = describe(source), describe(target)
    for part in ARCHITECTURE:
        require(
            _for_any_labels(theirs[part]) == _for_any_labels(ours[part]),
            f"the trained model to start from differs from these settings in its {part.replace('_', ' ')}.\n"
            "Use the settings that it was trained with. With `init` and no recipe, you get those.",
        )
    target.scalers.load_state_dict(source.scalers.state_dict())
    trained, wider = source.network.state_dict(), one_output_more.state_dict()
    for name, tensor in target.network.state_dict().items():
        axes = [axis for axis, size in enumerate(tensor.shape) if size != wider[name].shape[axis]]
        if axes:
            for own, same in target.targets.shared_outputs(source.targets).items():
                tensor.select(axes[0], own).copy_(trained[name].select(axes[0], same))
        elif tensor.numel():  # what is fitted in one go is still empty, and will be fitted anew
            tensor.copy_(trained[name])
    target.provenance.inherit(source.provenance)
