"""A frozen VGG16 as a front end, so that its outputs are cached and its weights stay out of model files."""

from dataclasses import dataclass

import torch

from ser_zoo.audio import Framing, Waveform
from ser_zoo.frontends.base import Features, FrontEnd
from ser_zoo.networks.vgg import IMAGENET_REVISION, IMAGENET_WEIGHTS, VggTrunk
from ser_zoo.parallel import once


@once
def _trunk(pool: int, repository: str, revision: str) -> VggTrunk:
    # Its random initial weights are thrown away, and must not use up the run's random numbers.
    with torch.random.fork_rng(devices=[]):
        trunk = VggTrunk(pool)
    trunk.load_pretrained(repository, revision)
    return trunk.requires_grad_(False).eval()


@dataclass(frozen=True)
class FrozenVgg(FrontEnd):
    """VGG16's pooled output for the image that another front end makes."""

    image: FrontEnd
    pool: int = 2
    repository: str = IMAGENET_WEIGHTS
    revision: str = IMAGENET_REVISION

    @property
    def trunk(self) -> VggTrunk:
        return _trunk(self.pool, self.repository, self.revision)

    def release(self) -> None:
        _trunk.forget()

    def versions(self) -> list[object]:
        return [*super().versions(), *self.image.versions()]

    def extract(self, window: Waveform, framing: Framing) -> Features:
        return self.trunk(torch.from_numpy(self.image([window], framing)))[0].numpy()
