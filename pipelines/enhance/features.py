"""Frozen pretrained networks, whose features the losses are measured on. Each takes colours from 0 to 1."""

from importlib.metadata import distribution

import torch
from safetensors import safe_open
from safetensors.torch import load_file
from torch import Tensor, nn
from torch.nn import functional

from pipelines.models.network import standardised
from pipelines.pretrained import load_transformer, weights_folder
from pybridge.files import read_json


class Frozen(nn.Module):
    def train(self, mode: bool = True) -> "Frozen":
        return super().train(False).requires_grad_(False)


class Pyramid(Frozen):
    """The middle stages of a convolutional network from timm."""

    def __init__(self, name: str) -> None:
        super().__init__()
        import timm

        folder = weights_folder(name)
        self.stages = timm.create_model(
            read_json(folder / "config.json")["architecture"], features_only=True, out_indices=(0, 1, 2, 3)
        )
        weights = load_file(folder / "model.safetensors")
        self.stages.load_state_dict({key: weights[key] for key in self.stages.state_dict()})
        self.widths: list[int] = self.stages.feature_info.channels()  # type: ignore[union-attr, operator]

    def forward(self, images: Tensor) -> list[Tensor]:
        return self.stages(standardised(images))


class Clip(Frozen):
    """CLIP's patches after a third and two thirds of its blocks, and its final embedding."""

    def __init__(self, name: str) -> None:
        super().__init__()
        self.vision = load_transformer(
            "CLIPVisionModelWithProjection", weights_folder(name, ("config.json", "pytorch_model.bin"))
        )
        self.widths = [self.vision.config.hidden_size] * 2 + [self.vision.config.projection_dim]

    def forward(self, images: Tensor) -> list[Tensor]:
        config = self.vision.config
        mean, spread = images.new_tensor([[0.4815, 0.4578, 0.4082], [0.2686, 0.2613, 0.2758]])[..., None, None]
        found = self.vision(
            (functional.interpolate(images, config.image_size, mode="area") - mean) / spread, output_hidden_states=True
        )
        taps = (found.hidden_states[config.num_hidden_layers * third // 3][:, 1:] for third in (1, 2))
        grid = [config.image_size // config.patch_size] * 2
        return [*(tokens.mT.unflatten(2, grid) for tokens in taps), found.image_embeds[..., None, None]]


class Vgg(Frozen):
    """The last convolution of each of a VGG's five blocks, before its activation."""

    def __init__(self, name: str) -> None:
        super().__init__()
        self.blocks = nn.ModuleList([block := nn.Sequential()])
        with safe_open(weights_folder(name) / "model.safetensors", "pt") as file:
            places = sorted({int(key.split(".")[1]) for key in list(file.keys()) if key.startswith("features.")})
            for before, place in zip([None, *places], places, strict=False):
                if before is not None and place - before == 3:  # A pooling layer lies between.
                    self.blocks.append(block := nn.Sequential(nn.MaxPool2d(2)))
                weights = {kind: file.get_tensor(f"features.{place}.{kind}") for kind in ("weight", "bias")}
                convolution = nn.Conv2d(weights["weight"].shape[1], len(weights["bias"]), 3, padding=1)
                convolution.load_state_dict(weights)
                block.extend(nn.Sequential(*[nn.ReLU()] * (before is not None), convolution))

    def forward(self, images: Tensor) -> list[Tensor]:
        found = [standardised(images)]
        for block in self.blocks:
            found.append(block(found[-1]))
        return found[1:]


class Lpips(Frozen):
    """The perceptual distance of Zhang et al., with the channel weights that their package ships."""

    def __init__(self, name: str) -> None:
        super().__init__()
        self.vgg = Vgg(name)
        stored = torch.load(
            str(distribution("lpips").locate_file("lpips/weights/v0.1/vgg.pth")), "cpu", weights_only=True
        )
        self.weights = nn.ParameterList(stored[f"lin{block}.model.1.weight"] for block in range(5))

    def forward(self, first: Tensor, second: Tensor) -> Tensor:
        ours, theirs = (
            [functional.normalize(own.relu(), dim=1) for own in self.vgg(images)] for images in (first, second)
        )
        gaps = (
            ((a - b).square() * weights).sum(1).mean() for a, b, weights in zip(ours, theirs, self.weights, strict=True)
        )
        return torch.stack(list(gaps)).sum()
