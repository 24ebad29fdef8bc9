"""Paired fine-tuning of Real-ESRGAN, with the losses of its published recipe."""

import copy
import itertools
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.nn.utils import spectral_norm
from torchvision.transforms.functional import gaussian_blur

from pipelines.enhance.adversarial import Batch, Contest
from pipelines.enhance.critic import logistic
from pipelines.enhance.features import Vgg
from pipelines.enhance.settings import EsrganSettings
from pipelines.enhance.upscalers.esrgan import read_weights
from pipelines.hardware import device
from pybridge.errors import BridgeError

AVERAGE = 0.999
PERCEPTUAL = (0.1, 0.1, 1, 1, 1)
ADVERSARIAL = 0.1


class UNetCritic(nn.Module):
    """A verdict on every pixel. The layers have upstream's names, so that the released weights fit."""

    def __init__(self, width: int = 64) -> None:
        super().__init__()
        widths = [width * share for share in (1, 2, 4, 8, 4, 2, 1, 1, 1)]
        self.add_module("conv0", nn.Conv2d(3, width, 3, padding=1))
        for number, (inputs, outputs) in enumerate(itertools.pairwise(widths), 1):
            size, stride = (4, 2) if number <= 3 else (3, 1)
            self.add_module(f"conv{number}", spectral_norm(nn.Conv2d(inputs, outputs, size, stride, 1, bias=False)))
        self.add_module("conv9", nn.Conv2d(width, 1, 3, padding=1))

    def forward(self, images: Tensor) -> Tensor:
        *layers, last = self.children()
        hidden, skips = images, list[Tensor]()
        for number, layer in enumerate(layers):
            if rising := 4 <= number <= 6:
                hidden = functional.interpolate(hidden, scale_factor=2, mode="bilinear")
            hidden = functional.leaky_relu(layer(hidden), 0.2)
            if rising:
                hidden = hidden + skips.pop()
            elif number < 3:
                skips.append(hidden)
        return last(hidden)


def _sharpened(images: Tensor) -> Tensor:
    """An unsharp mask, on edges alone."""
    size = [min(51, min(images.shape[2:]) - 1)] * 2
    edges = images - gaussian_blur(images, size)
    return torch.lerp(images, (images + 0.5 * edges).clamp(0, 1), gaussian_blur((edges.abs() > 10 / 255).float(), size))


class EsrganContest(Contest):
    def __init__(self, network: nn.Module, settings: EsrganSettings) -> None:
        super().__init__()
        self.generator, self.average = network.requires_grad_(True), copy.deepcopy(network)
        self.critic, self.vgg = UNetCritic(), Vgg(settings.perceptual).eval()
        try:
            if settings.critic:
                self.critic.load_state_dict(read_weights(settings.critic))
        except RuntimeError:
            raise BridgeError(
                f"{settings.critic} is not Real-ESRGAN's discriminator, whose name ends in _netD.pth."
            ) from None
        self.to(device())
        parts: dict[str, Any] = {"generator": network, "critic": self.critic}
        self.optimizers = {
            name: torch.optim.Adam(part.parameters(), settings.learning_rate, (0.9, 0.99))
            for name, part in parts.items()
        }
        self.phases = [("generator", self._generate), ("critic", self._criticise)]

    def _generate(self, batch: Batch) -> Tensor:
        made, sharp = self.generator(batch.renders), _sharpened(batch.targets)
        batch.made["false"] = [made.detach()]
        layers = zip(PERCEPTUAL, self.vgg(made), self.vgg(sharp), strict=True)
        perceptual = sum(weight * functional.l1_loss(ours, theirs) for weight, ours, theirs in layers)
        return functional.l1_loss(made, sharp) + perceptual + ADVERSARIAL * logistic(self.critic(made), real=True)

    def _criticise(self, batch: Batch) -> Tensor:
        return logistic(self.critic(batch.targets), real=True) + logistic(
            self.critic(batch.made["false"][0]), real=False
        )

    @torch.no_grad()
    def after_step(self, step: int, steps: int) -> None:
        # A short run would otherwise leave the average where it began.
        for average, weights in zip(self.average.parameters(), self.generator.parameters(), strict=True):
            average.lerp_(weights, 1 - min(AVERAGE, step / (step + 9)))
