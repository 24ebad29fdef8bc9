"""DINOv2 with a light decoder. Its features hardly differ between renders and real frames."""

from pathlib import Path
from typing import Any

import torch
from safetensors.torch import load_file
from torch import Tensor, nn
from torch.nn import functional

from pipelines.hardware import device, has_bfloat16
from pipelines.models.integers import use_integers
from pipelines.models.network import Network, save_weights, standardised
from pipelines.models.settings import Training
from pipelines.pretrained import load_transformer, weights_folder

ENCODER = "facebook/dinov2-small"


def _convolution(inputs: int, outputs: int, size: int = 3, stride: int = 1) -> nn.Sequential:
    convolution = nn.Conv2d(inputs, outputs, size, stride, (size - 1) // 2, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(outputs), nn.ReLU(inplace=True))


class Decoder(nn.Module):
    """Patch features say what is where; a shallow branch on the pixels says where its edges are."""

    def __init__(self, features: int, classes: int) -> None:
        super().__init__()
        self.coarse = nn.Sequential(_convolution(features, 192, 1), _convolution(192, 128))
        self.spread = nn.Sequential(_convolution(128, 4 * 48, 1), nn.PixelShuffle(2))
        self.halved, self.quartered = _convolution(3, 16, 4, 2), _convolution(16, 32, 4, 2)
        self.middle = nn.Sequential(_convolution(48 + 32, 48), _convolution(48, 16, 1))
        self.fine = nn.Sequential(_convolution(32, 32), nn.Conv2d(32, classes, 1))

    def forward(self, images: Tensor, features: Tensor) -> Tensor:
        halved = self.halved(images)
        merged = _beside(self.spread(self.coarse(features)), self.quartered(halved))
        logits = self.fine(_beside(self.middle(merged), halved))
        return functional.interpolate(logits, images.shape[2:], mode="bilinear")


def _beside(coarse: Tensor, fine: Tensor) -> Tensor:
    return torch.cat([functional.interpolate(coarse, fine.shape[2:], mode="bilinear").to(fine.dtype), fine], 1)


def _attention_by_image(
    _module: nn.Module, queries: Tensor, keys: Tensor, values: Tensor, _mask: None, scaling: float, **_: Any
) -> tuple[Tensor, None]:
    """On a CPU this beats the fused kernel, since one image's attention stays in the cache."""
    triples = zip(queries * scaling, keys, values, strict=True)
    return torch.stack([((query @ key.mT).softmax(-1) @ value).transpose(0, 1) for query, key, value in triples]), None


class Dinov2(Network):
    has_fixed_layers = True

    def __init__(self, classes: int, settings: Training, stored: Path | None) -> None:
        super().__init__(classes, settings, stored)
        self.encoder = load_transformer(
            "Dinov2Model", stored / "encoder" if stored else weights_folder(settings.weights or ENCODER)
        )
        if device().type == "cpu":
            from transformers import AttentionInterface

            AttentionInterface.register("by_image", _attention_by_image)
            self.encoder.set_attn_implementation("by_image")
        self.blocks = list(self.encoder.encoder.layer)
        self.multiple, depth = self.encoder.config.patch_size, len(self.blocks)
        self.taps = sorted({max(depth * share // 4, 1) for share in (2, 3, 4)})
        self.first_tuned = max(depth - settings.tuned_blocks, 0)
        self.encoder.requires_grad_(False)
        for block in self.blocks[self.first_tuned :]:
            block.requires_grad_(True)
        self.decoder = Decoder(len(self.taps) * self.encoder.config.hidden_size, classes)
        if stored:
            self.decoder.load_state_dict(load_file(stored / "decoder.safetensors"))

    def _run(self, tokens: Tensor, start: int, end: int) -> list[Tensor]:
        """Return the tokens at each tap on the way, and at the end."""
        found = []
        for depth in range(start + 1, end + 1):
            tokens = self.blocks[depth - 1](tokens)
            if depth in self.taps and depth < end:
                found.append(tokens)
        return [*found, tokens]

    def fixed(self, images: Tensor) -> list[Tensor]:
        return self._run(self.encoder.embeddings(standardised(images)), 0, self.first_tuned)

    def forward(self, images: Tensor, fixed: list[Tensor]) -> Tensor:
        tapped = fixed if self.first_tuned in self.taps else fixed[:-1]
        if self.first_tuned < len(self.blocks):
            tapped = [*tapped, *self._run(fixed[-1], self.first_tuned, len(self.blocks))]
        tokens = torch.cat([self.encoder.layernorm(own[:, 1:]) for own in tapped], 2)
        grid = tokens.unflatten(1, [side // self.multiple for side in images.shape[2:]]).permute(0, 3, 1, 2)
        return self.decoder(standardised(images), grid)

    def quicken(self) -> None:
        if device().type == "cpu" and has_bfloat16():  # Every such CPU has the integer instructions too.
            use_integers(self.encoder)
            self.encoder.bfloat16()

    def parameter_groups(self) -> list[dict[str, Any]]:
        rate = self.settings.learning_rate
        tuned = [weights for weights in self.encoder.parameters() if weights.requires_grad]
        return [
            {"params": list(self.decoder.parameters()), "lr": rate},
            {"params": tuned, "lr": rate * self.settings.encoder_rate},
        ]

    def save(self, folder: Path) -> None:
        self.encoder.save_pretrained(folder / "encoder")
        save_weights(self.decoder, folder / "decoder.safetensors")
