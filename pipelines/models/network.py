"""What the trainer and the predictor need from a network."""

from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np
import torch
from safetensors.torch import load_file, save_file
from torch import Tensor, nn
from torch.nn import functional

from pipelines.models.settings import MODELS, Training
from pybridge.sample import IGNORE

WEIGHTS = "network.safetensors"
SCRATCH = "To train from random weights instead, which needs far more data, set scratch."


@dataclass(frozen=True, eq=False)
class Detection:
    index: int  # Of its class, counted from 1.
    score: float
    chances: np.ndarray  # That each pixel is part of it, from 0 to 255.


@dataclass(frozen=True, eq=False)
class Sight:
    """What a network makes of one image, at its input size."""

    chances: np.ndarray  # A plane for each class, background first, from 0 to 255.
    detections: list[Detection] | None = None  # Only from networks that tell instances apart.


class Network(nn.Module):
    multiple = 32  # Of each side of the input.
    has_fixed_layers = False
    finds_instances = False
    reentrant = True  # Several threads may predict with it at once.

    def __init__(self, classes: int, settings: Training, stored: Path | None) -> None:
        """`classes` includes background. The weights are read from the folder `stored`, if it is given."""
        super().__init__()
        self.settings = settings

    def fixed(self, images: Tensor) -> list[Tensor]:
        """Run the layers that never learn, so that their result can be used more than once."""
        return []

    def forward(self, images: Tensor, fixed: list[Tensor]) -> Any:
        """Return what `loss` and `sights` take: by default, logits of the input's size."""
        raise NotImplementedError

    def loss(self, output: Any, labels: Tensor, instances: Tensor) -> Tensor:
        """`labels` has each pixel's class. `instances` numbers its object from 1, if the network finds instances."""
        return segmentation_loss(output, labels)

    def sights(self, output: Any, size: torch.Size) -> list[Sight]:
        return [Sight(own) for own in as_levels(output.contiguous().float().softmax(1))]

    def quicken(self) -> None:
        """Give up a little precision for speed, where that pays. It can then only predict."""

    def parameter_groups(self) -> list[dict[str, Any]]:
        return [{"params": list(self.parameters()), "lr": self.settings.learning_rate}]

    def save(self, folder: Path) -> None:
        save_weights(self, folder / WEIGHTS)

    def restore(self, folder: Path) -> None:
        self.load_state_dict(load_file(folder / WEIGHTS))


def new_network(classes: int, settings: Training, stored: Path | None) -> Network:
    module, name = MODELS[settings.model]
    return getattr(import_module(f"{__package__}.{module}"), name)(classes, settings, stored)


def save_weights(module: nn.Module, path: Path) -> None:
    save_file({key: value.contiguous().clone() for key, value in module.state_dict().items()}, path)


def as_levels(chances: Tensor) -> np.ndarray:
    return chances.mul(255).round_().byte().cpu().numpy()


def standardised(images: Tensor) -> Tensor:
    """Scale colours as ImageNet's networks expect."""
    mean, spread = torch.tensor([[0.485, 0.456, 0.406], [0.229, 0.224, 0.225]], device=images.device)[..., None, None]
    return (images - mean) / spread


def segmentation_loss(logits: Tensor, labels: Tensor) -> Tensor:
    """Cross-entropy plus soft Dice over the classes that the batch holds."""
    counted = labels != IGNORE
    targets = (labels * counted).long()
    log_chances = functional.log_softmax(logits.contiguous(), 1, dtype=torch.float32)
    right = log_chances.gather(1, targets[:, None])[:, 0]
    blank = logits.new_zeros(logits.shape[1], dtype=torch.float32)
    overlap = blank.index_add(0, targets.flatten(), (right.exp() * counted).flatten())
    true = blank.index_add(0, targets.flatten(), counted.flatten().float())
    predicted = (log_chances.exp() * counted[:, None]).sum((0, 2, 3))
    misses = (1 - (2 * overlap + 1) / (true + predicted + 1)) * (true > 0)
    # Rare classes weigh a little more, or needle and thread are not learnt until late.
    weights = (true.max() / true.clamp(min=1)).pow(0.3).clamp(max=8)
    entropy = (
        -blank.index_add(0, targets.flatten(), (right * counted).flatten()) @ weights / (true @ weights).clamp(min=1)
    )
    return entropy + misses[1:].sum() / (true[1:] > 0).sum().clamp(min=1)
