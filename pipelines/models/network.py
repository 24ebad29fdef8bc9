"""What the trainer and the predictor need from a network."""

from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn

from pipelines.models.settings import Training


class Network(nn.Module):
    multiple = 32  # Of each side of the input.

    def __init__(self, classes: int, settings: Training, stored: Path | None) -> None:
        """`classes` includes background. The weights are read from `stored`, if it is given."""
        super().__init__()
        self.settings = settings

    def fixed(self, images: Tensor) -> list[Tensor]:
        """Run the layers that never learn, so that their result can be used more than once."""
        return []

    def forward(self, images: Tensor, fixed: list[Tensor]) -> Tensor:
        """Return logits of the input's size."""
        raise NotImplementedError

    def parameter_groups(self) -> list[dict[str, Any]]:
        return [{"params": list(self.parameters()), "lr": self.settings.learning_rate}]

    def save(self, folder: Path) -> None:
        raise NotImplementedError


def standardised(images: Tensor) -> Tensor:
    """Scale colours as ImageNet's networks expect."""
    mean, spread = torch.tensor([[0.485, 0.456, 0.406], [0.229, 0.224, 0.225]], device=images.device)[..., None, None]
    return (images - mean) / spread
