"""The matrix products of frozen encoders, each computed in the way that its device does fastest."""

import torch
from torch import Tensor, nn


def fastest_dtype(device: torch.device) -> torch.dtype:
    """Without instructions of its own, bfloat16 is slower than float32."""
    capabilities = torch.cpu.get_capabilities() if device.type == "cpu" else {}
    native = capabilities.get("avx512_bf16") or capabilities.get("amx_bf16")
    return torch.bfloat16 if native else torch.float32


class FrozenLinear(nn.Linear):
    """It computes in the type of its weights."""

    def forward(self, frames: Tensor) -> Tensor:
        if self.weight.dtype != torch.float32:
            return super().forward(frames.to(self.weight.dtype))
        if frames.is_cpu and not torch.compiler.is_exporting() and torch.get_num_threads() == 1:
            # On AMD cores NumPy's BLAS is 40% faster than torch's. With more threads the two pools fight.
            product = torch.from_numpy(frames.numpy() @ self.weight.numpy().T)
            return product if self.bias is None else product.add_(self.bias)
        return super().forward(frames)


def set_product_dtype(network: nn.Module, dtype: torch.dtype) -> None:
    """Normalisation, and the sum that runs through all the layers, stay in float32."""
    for module in network.modules():
        if isinstance(module, FrozenLinear):
            module.to(dtype)
