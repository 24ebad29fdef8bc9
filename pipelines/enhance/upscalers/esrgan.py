"""Real-ESRGAN's networks, loaded through spandrel and saved in upstream's key layout."""

import itertools
import re
import threading
from pathlib import Path
from typing import Any

import numpy as np
import spandrel
import torch
from safetensors.torch import load_file
from torch import Tensor

from pipelines.enhance.upscalers import bicubic
from pipelines.hardware import device, fast_numbers, to_pixels, to_tensor
from pybridge.errors import BridgeError

TILE, OVERLAP = 384, 32
MAX_SCALE = 4


def read_weights(path: Path) -> dict[str, Tensor]:
    try:
        stored: Any = (
            load_file(path) if path.suffix.lower() == ".safetensors" else torch.load(path, "cpu", weights_only=True)
        )
        return stored.get("params_ema") or stored.get("params") or stored
    except Exception as error:  # What a foreign file raises depends on its first bytes.
        raise BridgeError(
            f"{path} is not a file of weights, or holds more than tensors ({type(error).__name__})."
        ) from None


def load_upscaler(path: Path) -> Any:
    """Return spandrel's description of an RRDB or compact network."""
    try:
        found = spandrel.ModelLoader(device()).load_from_state_dict(read_weights(path))
    except (spandrel.UnsupportedModelError, RuntimeError, KeyError):
        found = None
    if (
        not found
        or found.architecture.id not in ("ESRGAN", "Compact")
        or found.scale not in (2, 4)
        or found.input_channels != 3
    ):
        raise BridgeError(f"{path} is not a Real-ESRGAN generator for RGB at twice or four times the size.")
    return found


def upstream_keys(weights: dict[str, Tensor]) -> dict[str, Tensor]:
    """Undo spandrel's renaming of an RRDB network. A compact network keeps its names."""
    layers = {"0": "conv_first", "3": "conv_up1", "6": "conv_up2", "8": "conv_hr", "10": "conv_last"}

    def renamed(key: str) -> str:
        key = re.sub(r"^model\.1\.sub\.(\d+)\.RDB(\d)\.conv(\d)\.0\.", r"body.\1.rdb\2.conv\3.", key)
        key = re.sub(r"^model\.1\.sub\.\d+\.", "conv_body.", key)
        return re.sub(r"^model\.(\d+)", lambda found: layers[found[1]], key)

    return {renamed(key): value for key, value in weights.items()}


def tiled(network: Any, images: Tensor, scale: int) -> Tensor:
    """Run a network on overlapping tiles, and fade each into the next so that there is no seam."""

    def spans(length: int) -> list[tuple[slice, Tensor]]:
        count = max(-(-(length - 2 * OVERLAP) // (TILE - 2 * OVERLAP)), 1)
        cuts = [length * index // count // 2 * 2 for index in range(count)] + [length]  # Even, for the x2 network.
        found = []
        for first, last in itertools.pairwise(cuts):
            start, end = max(first - OVERLAP, 0), min(last + OVERLAP, length)
            at = (torch.arange(start * scale, end * scale, device=images.device) + 0.5) / scale
            rising, falling = (
                (at - first) / OVERLAP + 0.5 + (first == 0),
                (last - at) / OVERLAP + 0.5 + (last == length),
            )
            found.append((slice(start, end), rising.clamp(0, 1) * falling.clamp(0, 1)))
        return found

    result = images.new_zeros(len(images), 3, images.shape[2] * scale, images.shape[3] * scale)
    for rows, down in spans(images.shape[2]):
        for columns, across in spans(images.shape[3]):
            with fast_numbers():
                tile = network(images[..., rows, columns])
            result[..., rows.start * scale : rows.stop * scale, columns.start * scale : columns.stop * scale] += (
                tile * (down[:, None] * across)
            )
    return result


class RealEsrgan:
    """Doubles twice, or quadruples once, and goes the rest of the way by bicubic."""

    def __init__(self, weights: Path) -> None:
        found = load_upscaler(weights)
        self.network, self.scale = found.model.eval().to(memory_format=torch.channels_last), found.scale
        self.lock = threading.Lock()  # One frame already fills the device.

    def __call__(self, render: np.ndarray, small: np.ndarray, translated: np.ndarray) -> np.ndarray:
        with self.lock, torch.inference_mode():
            images = to_tensor(translated[None])
            while images.shape[3] < min(render.shape[1], MAX_SCALE * small.shape[1]):
                images = tiled(self.network, images, self.scale).clamp(0, 1)
        return bicubic(render, small, to_pixels(images)[0])
