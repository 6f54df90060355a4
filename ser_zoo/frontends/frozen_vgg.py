"""A frozen VGG16 as a front end, so that its outputs are cached and its weights stay out of model files."""

from dataclasses import dataclass

import torch

from ser_zoo.audio import Framing, Waveform
from ser_zoo.devices import CPU, exact_inference
from ser_zoo.frontends.base import FrontEnd, FrozenNetwork
from ser_zoo.networks.vgg import IMAGENET_REVISION, IMAGENET_WEIGHTS, VggTrunk
from ser_zoo.parallel import once


@once
def _trunk(pool: int, repository: str, revision: str, device: torch.device) -> VggTrunk:
    # Its random initial weights are thrown away, and must not use up the run's random numbers.
    with torch.random.fork_rng(devices=[]):
        trunk = VggTrunk(pool)
    trunk.load_pretrained(repository, revision)
    return trunk.requires_grad_(False).eval().to(device)


@dataclass(frozen=True)
class FrozenVgg(FrozenNetwork):
    """VGG16's pooled output for the image that another front end makes."""

    image: FrontEnd
    pool: int = 2
    repository: str = IMAGENET_WEIGHTS
    revision: str = IMAGENET_REVISION

    def trunk(self, device: torch.device = CPU) -> VggTrunk:
        return _trunk(self.pool, self.repository, self.revision, device)

    def release(self) -> None:
        _trunk.forget()

    def versions(self) -> list[object]:
        return [*super().versions(), *self.image.versions()]

    def extract_batch(self, windows: list[Waveform], framing: Framing, device: torch.device) -> torch.Tensor:
        images = torch.from_numpy(self.image(windows, framing)).to(device)
        with exact_inference(device):
            # A CPU gains nothing from a batch, and its result would depend on the other images.
            return torch.cat([*map(self.trunk(device), images.split(1 if images.is_cpu else len(images)))])
