"""MANIQA, a perceptual quality score that knows nothing of the labels. The paper compares its gate with it."""

from pathlib import Path
from unittest.mock import patch

import numpy as np
import torch

from pipelines.hardware import device, fast_numbers, to_tensor
from pipelines.pretrained import weights_folder
from pybridge.errors import BridgeError

REPOSITORY, CHECKPOINT = "chaofengc/IQA-PyTorch-Weights", "ckpt_koniq10k.pt"
CROPS = 20


class Maniqa:
    def __init__(self, weights: Path | None) -> None:
        import timm
        from pyiqa.archs.maniqa_arch import MANIQA

        path = weights or weights_folder(REPOSITORY, (CHECKPOINT,))
        path = path / CHECKPOINT if path.is_dir() else path
        # pyiqa would download an encoder that the checkpoint replaces, and run any code that the checkpoint holds.
        create = timm.create_model
        with patch("timm.create_model", lambda name, pretrained: create(name)):
            self.network = MANIQA(pretrained=False, test_sample=CROPS).to(device()).eval()
        try:
            stored = torch.load(path, "cpu", weights_only=True)
            self.network.load_state_dict({key.removeprefix("module."): value for key, value in stored.items()})
        except Exception:  # What a foreign file raises depends on its first bytes.
            raise BridgeError(f"{path} does not hold MANIQA's weights. Give {CHECKPOINT} of {REPOSITORY}.") from None

    def __call__(self, pixels: np.ndarray) -> float:
        with torch.inference_mode(), fast_numbers():
            return round(float(self.network(to_tensor(pixels[None]))), 5)
