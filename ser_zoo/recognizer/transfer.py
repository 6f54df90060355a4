"""Start a new recognizer from a trained one, whose labels may differ."""

import re

from ser_zoo.errors import require
from ser_zoo.labels import counterparts
from ser_zoo.networks.base import Network
from ser_zoo.recognizer.model_file import describe
from ser_zoo.recognizer.recognizer import Recognizer


def transfer(source: Recognizer, target: Recognizer, one_class_more: Network) -> None:
    """Copy the scalers and the trained weights. Only the shared labels keep their own weights.

    `one_class_more` is the target's network for another number of classes, and shows which weights those are.
    """
    theirs, ours = describe(source), describe(target)
    for part in ("family", "framing", "front_ends", "network"):
        without_classes = [re.sub(r"'classes': \d+", "", repr(side[part])) for side in (theirs, ours)]
        require(
            without_classes[0] == without_classes[1],
            f"--init: that model differs from this config in its {part.replace('_', ' ')}.\n"
            "Leave --config out to take the model's own, or give the config that it was trained with.",
        )
    target.scalers.load_state_dict(source.scalers.state_dict())
    trained, wider = source.network.state_dict(), one_class_more.state_dict()
    for name, tensor in target.network.state_dict().items():
        axes = [axis for axis, size in enumerate(tensor.shape) if size != wider[name].shape[axis]]
        if axes:
            for label, theirs_for_it in counterparts(target.labels, source.labels).items():
                row = trained[name].select(axes[0], source.labels.index(theirs_for_it))
                tensor.select(axes[0], target.labels.index(label)).copy_(row)
        elif tensor.numel():  # what is fitted in one go is still empty, and will be fitted anew
            tensor.copy_(trained[name])
    target.provenance.inherit(source.provenance)
