"""A second device that computes on the CPU, and refuses what a GPU refuses.

Importing this registers it with torch for good, so only a process of its own may do that.
"""

from collections import Counter
from functools import partial

import torch
from lightning.pytorch.accelerators import Accelerator
from lightning.pytorch.strategies import SingleDeviceStrategy
from torch.utils._pytree import tree_leaves, tree_map
from torch.utils.backend_registration import _setup_privateuseone_for_python_backend

_setup_privateuseone_for_python_backend("simulated")
DEVICE = torch.device("simulated", 0)
aten = torch.ops.aten
COPIES = (aten.copy_, aten._to_copy, aten.to)
TAKE_CPU_INDICES = (aten.index, aten.index_put, aten.index_put_, aten._index_put_impl_)
calls = Counter()  # of each operation on the device


class OnDevice(torch.Tensor):
    __torch_function__ = torch._C._disabled_torch_function_impl

    @staticmethod
    def __new__(cls, held):
        if held.dtype == torch.float64:
            raise TypeError("the simulated device has no float64")
        layout = dict(strides=held.stride(), storage_offset=held.storage_offset(), dtype=held.dtype)
        with torch.inference_mode(False):
            tensor = cls._make_wrapper_subclass(cls, held.shape, device=DEVICE, **layout)
        tensor.held = held
        return tensor

    @classmethod
    def __torch_dispatch__(cls, operation, types, arguments=(), options=None):
        return _compute(operation, *arguments, **options or {})

    def numpy(self, *, force=False):
        raise TypeError("can't convert a tensor on the simulated device to NumPy; call .cpu() first")

    def tolist(self):
        return self.held.tolist()

    def __deepcopy__(self, memo):
        copied = OnDevice(self.held.detach().clone())
        return (
            torch.nn.Parameter(copied, self.requires_grad) if isinstance(self, torch.nn.Parameter) else copied
        )

    def __reduce_ex__(self, protocol):
        return self.held.detach().__reduce_ex__(protocol)

    def __repr__(self):
        return f"OnDevice({self.held})"


def _compute(operation, *arguments, **options):
    kind, leaves = operation.overloadpacket, tree_leaves((arguments, options))
    calls[kind.__name__] += 1
    on_cpu = [x for x in leaves if isinstance(x, torch.Tensor) and not isinstance(x, OnDevice) and x.dim()]
    if kind in TAKE_CPU_INDICES and isinstance(arguments[0], OnDevice):
        on_cpu = [x for x in on_cpu if x.is_floating_point()]
    if on_cpu and kind not in COPIES:
        raise RuntimeError(f"{operation} got tensors on the CPU and on the simulated device")

    def to_cpu(x):
        return (
            x.held if isinstance(x, OnDevice) else torch.device("cpu") if isinstance(x, torch.device) else x
        )

    result = operation(*tree_map(to_cpu, arguments), **tree_map(to_cpu, options))
    given = {id(to_cpu(x)): x for x in leaves if isinstance(x, torch.Tensor)}
    if any(isinstance(x, torch.device) and x.type == "cpu" for x in leaves):
        return result.clone()

    def to_device(x):
        if not isinstance(x, torch.Tensor):
            return x
        if not (operation._schema.is_mutable and id(x) in given):
            return OnDevice(x)
        return given[id(x)] if given[id(x)].shape == x.shape else OnDevice(x)

    return tree_map(to_device, result)


def _made_on_the_cpu(make):
    def moved(*arguments, device=None, **options):
        made = make(*arguments, **options)
        return made if device is None else made.to(device)

    return moved


def _lstm_cell(from_input, from_hidden, cell, input_bias, hidden_bias):
    """torch expects a GPU to bring a kernel for this."""
    gates = from_input + from_hidden + input_bias + hidden_bias
    admit, keep, candidate, emit = gates.chunk(4, 1)
    cell = keep.sigmoid() * cell + admit.sigmoid() * candidate.tanh()
    return emit.sigmoid() * cell.tanh(), cell, gates


# The other functions that make a tensor start from these.
_kernels = torch.library.Library("aten", "IMPL")
for _maker in (aten.empty.memory_format, aten.empty_strided.default):
    _kernels.impl(_maker, partial(_compute, _maker), "PrivateUse1")
_kernels.impl("_thnn_fused_lstm_cell", _lstm_cell, "AutogradPrivateUse1")
torch.simulated.get_amp_supported_dtype = lambda: [torch.float16]
torch.tensor, torch.as_tensor, torch.arange = map(
    _made_on_the_cpu, (torch.tensor, torch.as_tensor, torch.arange)
)


class Simulated(Accelerator):
    def setup_device(self, device):
        pass

    def teardown(self):
        pass

    parse_devices = staticmethod(lambda devices: 1)
    get_parallel_devices = staticmethod(lambda devices: [DEVICE])
    auto_device_count = staticmethod(lambda: 1)
    is_available = staticmethod(lambda: True)
    name = staticmethod(lambda: "simulated")


def trainer_arguments():
    return {"accelerator": Simulated(), "strategy": SingleDeviceStrategy(DEVICE)}
