"""How far renders and their enhanced copies are from real frames, by the kernel distance (KID) of pooled features.

Usage: python benchmarks/realism.py REAL_FRAMES RENDERS [FOLDER_OF_IMAGES ...]
Give real frames that no enhancer was fitted on. Neither network here is the one under the discriminator.
"""

import sys
from pathlib import Path

import numpy as np
import timm
import torch

from pipelines.hardware import device, fast_numbers, to_tensor
from pipelines.models.network import standardised
from pipelines.pretrained import load_transformer, weights_folder
from pybridge.footage import content_box, every_frame
from pybridge.formats import read_dataset
from pybridge.images import resize
from pybridge.parallel import batched

FRAMES = 200


def kid(first: np.ndarray, second: np.ndarray) -> float:
    """The unbiased squared MMD under the cubic kernel."""

    def mean(a: np.ndarray, b: np.ndarray) -> float:
        kernel = (a @ b.T / a.shape[1] + 1) ** 3
        return kernel[~np.eye(len(a), dtype=bool)].mean() if a is b else kernel.mean()

    return mean(first, first) + mean(second, second) - 2 * mean(first, second)


def main(real: str, renders: str, folders: list[str]) -> None:
    def small(frames: object) -> list[np.ndarray]:
        return [
            resize(pixels[content_box(pixels)], (280, 224)) for pixels, _ in zip(frames, range(FRAMES), strict=False)
        ]

    sets = {"real": small(pixels for _, pixels in every_frame(real, []))}
    sets["renders"] = small(frame.load().read() for frame in read_dataset(renders).frames)
    sets |= {folder: small(pixels for _, pixels in every_frame(Path(folder), [])) for folder in folders}
    resnet = timm.create_model(f"local-dir:{weights_folder('timm/resnet50.a1_in1k')}", pretrained=True, num_classes=0)
    dino = load_transformer("Dinov2Model", weights_folder("facebook/dinov2-small")).to(device())
    networks = {"ResNet-50": resnet.eval().to(device()), "DINOv2": lambda images: dino(images).pooler_output}
    for title, network in networks.items():
        with torch.inference_mode(), fast_numbers():
            found = {
                name: torch.cat([network(standardised(to_tensor(np.stack(batch)))) for batch in batched(own, 8)])
                .double()
                .cpu()
                .numpy()
                for name, own in sets.items()
            }
        distances = {name: kid(found["real"], own) for name, own in found.items() if name != "real"}
        for name, distance in distances.items():
            print(f"{title}, {name}: {distance:.4f}, {distance / distances['renders']:.0%} of the renders'", flush=True)


if __name__ == "__main__":
    main(sys.argv[1], sys.argv[2], sys.argv[3:])
