"""What every network has in common."""

from typing import Any

import torch
from torch import Tensor, nn


class Network(nn.Module):
    """Takes one tensor per front end and returns a score per class.

    Pass the arguments of your own `__init__` on to this one. They must be plain values, since they build the
    same network again from a model file.
    """

    def __init__(self, **arguments: Any) -> None:
        super().__init__()
        self.arguments = arguments

    def representation(self, *inputs: Tensor) -> Tensor:
        """A vector for each window, which `embed` gives. By default it is the standardised features."""
        return torch.cat([values.flatten(1) for values in inputs], 1)


class Fitted(nn.Module):
    """Buffers whose size is known only after fitting, and that therefore load at any size."""

    def __init__(self, *names: str) -> None:
        super().__init__()
        self.reserve(*names)

    def reserve(self, *names: str) -> None:
        for name in names:
            self.register_buffer(name, torch.empty(0))

    def store(self, **arrays: Any) -> None:
        for name, array in arrays.items():
            device = self.get_buffer(name).device
            setattr(self, name, torch.as_tensor(array, dtype=torch.float32).to(device).contiguous())

    def _load_from_state_dict(
        self, state_dict: dict[str, Tensor], prefix: str, *rest: Any, **more: Any
    ) -> None:
        self.store(
            **{
                name: state_dict[prefix + name].clone()
                for name in self._buffers
                if prefix + name in state_dict
            }
        )
        super()._load_from_state_dict(state_dict, prefix, *rest, **more)
