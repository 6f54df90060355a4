"""What every network has in common."""

from typing import Any

import torch
from torch import Tensor, nn


class Network(nn.Module):
    """Takes one tensor per front end and returns a score per class.

    `arguments` are plain values that build the same network again from a model file.
    """

    def __init__(self, **arguments: Any) -> None:
        super().__init__()
        self.arguments = arguments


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
            setattr(self, name, torch.as_tensor(array, dtype=torch.float32, device=device).contiguous())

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
