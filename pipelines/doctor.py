"""The learning code's part of `bridge doctor`."""

import torch

from pipelines.hardware import device, has_bfloat16
from pipelines.models.dinov2 import ENCODER
from pipelines.pretrained import cached_folder
from pybridge.doctor import Finding


def findings() -> list[Finding]:
    name = torch.cuda.get_device_name() if device().type == "cuda" else device().type.upper()
    numbers = "bfloat16" if has_bfloat16() else "float32"
    folder = cached_folder(ENCODER)
    remedy = f"The first run downloads them (88 MB). To do it now: hf download {ENCODER} config.json model.safetensors"
    return [
        Finding("Training", True, f"torch {torch.__version__} on {name}, in {numbers}"),
        Finding("DINOv2 weights", bool(folder), str(folder or remedy)),
    ]
