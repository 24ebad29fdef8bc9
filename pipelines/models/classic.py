"""UNet, UNet++, Attention UNet, DeepLabV3+ and SegFormer, from segmentation-models-pytorch."""

from pathlib import Path
from typing import Any

import segmentation_models_pytorch as smp
import timm
import torch
from safetensors.torch import load_file
from torch import Tensor

from pipelines.models.network import SCRATCH, Network, standardised
from pipelines.models.settings import Training
from pipelines.pretrained import weights_folder
from pybridge.errors import BridgeError, MissingWeightsError, suggest

RESNET = "tu-resnet34.a1_in1k"

# By name: the architecture, its usual encoder, and its options.
ARCHITECTURES: dict[str, tuple[str, str, dict[str, Any]]] = {
    "unet": ("Unet", RESNET, {}),
    "unet++": ("UnetPlusPlus", RESNET, {}),
    "attention-unet": ("Unet", RESNET, {"decoder_attention_type": "scse"}),  # On channels and on places.
    "deeplabv3+": ("DeepLabV3Plus", RESNET, {}),
    "segformer": ("Segformer", "mit_b0", {}),
}


class Classic(Network):
    def __init__(self, classes: int, settings: Training, stored: Path | None) -> None:
        super().__init__(classes, settings, stored)
        architecture, usual, options = ARCHITECTURES[settings.model]
        encoder = settings.encoder or usual
        if not encoder.startswith("tu-") and encoder not in smp.encoders.encoders:
            raise BridgeError(f"There is no encoder '{encoder}'. {suggest(encoder, smp.encoders.encoders)}")
        try:
            self.net = smp.create_model(architecture, encoder, None, classes=classes, **options)
        except (RuntimeError, ValueError, TypeError) as error:
            raise BridgeError(f"{settings.model} cannot have the encoder '{encoder}' ({error}).") from None
        # Such an encoder gathers its features in one place, where threads would take one another's.
        self.reentrant = not any(isinstance(own, timm.models.FeatureHookNet) for own in self.modules())
        if stored:
            self.restore(stored)
        elif not settings.scratch:
            self._pretrain(encoder)
        self.to(memory_format=torch.channels_last)

    def _pretrain(self, encoder: str) -> None:
        """We fetch the weights ourselves, so that cached ones need no network."""
        if encoder.startswith("tu-"):
            source, target = timm.get_pretrained_cfg(encoder.removeprefix("tu-")).hf_hub_id, self.net.encoder.model  # type: ignore[union-attr]
        else:
            source, target = (
                next(iter(smp.encoders.encoders[encoder]["pretrained_settings"].values()))["repo_id"],
                self.net.encoder,
            )
        try:
            weights = load_file(weights_folder(name := self.settings.weights or str(source)) / "model.safetensors")
        except MissingWeightsError as error:
            raise MissingWeightsError(f"{error} {SCRATCH}") from None
        # timm's feature extractors flatten a list of stages, so that stages.0 becomes stages_0.
        weights |= {key.replace(".", "_", 1): value for key, value in weights.items()}
        try:
            target.load_state_dict({key: weights[key] for key in target.state_dict() if "num_batches" not in key})
        except (KeyError, RuntimeError):
            raise BridgeError(f"{name} does not hold the weights of the encoder {encoder}. {SCRATCH}") from None

    def forward(self, images: Tensor, fixed: list[Tensor]) -> Tensor:
        return self.net(standardised(images))

    def parameter_groups(self) -> list[dict[str, Any]]:
        rate, own = self.settings.learning_rate, set(self.net.encoder.parameters())
        return [
            {"params": [weights for weights in self.parameters() if weights not in own], "lr": rate},
            {
                "params": list(self.net.encoder.parameters()),
                "lr": rate * (1 if self.settings.scratch else self.settings.encoder_rate),
            },
        ]
