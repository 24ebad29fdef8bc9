"""A discriminator that learns only small heads on frozen features, so that a few real frames are enough."""

import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.nn.utils.parametrizations import spectral_norm


class Critic(nn.Module):
    def __init__(self, widths: list[int], hidden: int, kernel: int) -> None:
        super().__init__()
        self.heads = nn.ModuleList(
            nn.Sequential(
                spectral_norm(nn.Conv2d(width, hidden, kernel, padding="same")),
                nn.LeakyReLU(0.2),
                spectral_norm(nn.Conv2d(hidden, 1, 1)),
            )
            for width in widths
        )

    def forward(self, features: list[Tensor], real: bool) -> Tensor:
        """The loss for calling these features real, or false, summed over the heads."""
        return torch.stack([logistic(head(own), real) for head, own in zip(self.heads, features, strict=True)]).sum()


def logistic(logits: Tensor, real: bool) -> Tensor:
    return functional.softplus(-logits.float() if real else logits.float()).mean()


def jittered(images: Tensor) -> Tensor:
    """Change colour, shift and cut out, differentiably, so that a discriminator cannot learn the frames by heart."""
    brightness, saturation, contrast = torch.rand(3, len(images), 1, 1, 1, device=images.device)
    images = images + (brightness - 0.5) / 2
    images = torch.lerp(images.mean(1, keepdim=True), images, 2 * saturation)
    images = torch.lerp(images.mean((1, 2, 3), keepdim=True), images, contrast + 0.5)
    height, width = images.shape[2:]
    (down, across), (top, left) = (
        (torch.rand(2) * torch.tensor([height, width]) * share).int().tolist() for share in (0.25, 0.5)
    )
    padded = functional.pad(images, (width // 8, width // 8 + 1, height // 8, height // 8 + 1), value=0.5)
    hole = torch.zeros(height, width, dtype=torch.bool, device=images.device)
    hole[top : top + height // 2, left : left + width // 2] = True
    return padded[..., down : down + height, across : across + width].masked_fill(hole, 0.5)
