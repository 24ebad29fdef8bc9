"""bridge gate against a plain loop, at 1920x1080 with the same selector, as whole processes.

Usage: python benchmarks/gate.py SELECTOR [FRAMES]
The plain loop predicts frame by frame in float32 and compares full-size masks pair by pair. It is timed on the
twin rule's two predictions a frame, and on the paper's one, over ten times FRAMES.
"""

import sys
import tempfile
from pathlib import Path

import cv2
import numpy as np
from timing import BRIDGE, tenfold, timed

from pybridge.formats import read_dataset


def plain(selector: str, solo: str, images: str, predictions: str) -> None:
    import torch

    from pipelines.hardware import to_tensor
    from pipelines.models.model import load_model

    model = load_model(selector)
    for frame in read_dataset(solo).frames:
        sample = frame.load()
        truths = [(label, mask.to_array() > 0) for label, mask in sample.masks]
        for path in [f"{images}/{frame.name}.png", str(sample.image.path)][: int(predictions)]:
            with torch.no_grad():
                batch = to_tensor(model.fit(cv2.imread(path, cv2.IMREAD_COLOR_RGB))[None])
                logits = model.network(batch, model.network.fixed(batch))
                labels = (
                    torch.nn.functional.interpolate(logits, sample.size[::-1], mode="bilinear")[0]
                    .argmax(0)
                    .cpu()
                    .numpy()
                )
            for index, name in enumerate(model.classes, 1):
                count, pieces = cv2.connectedComponents((labels == index).astype(np.uint8))
                found = [pieces == number for number in range(1, count)]
                for truth in (mask for label, mask in truths if label == name):
                    max((2 * (truth & piece).sum() / (truth.sum() + piece.sum()) for piece in found), default=0)


def main(selector: str, frames: int) -> None:
    with tempfile.TemporaryDirectory() as folder:
        solo, images, many = (Path(folder, name) for name in ("solo", "images", "many"))
        timed(BRIDGE, "generate", solo, "--frames", frames, "--seed", 4242)
        timed(BRIDGE, "enhance", "apply", "optics", solo, images)
        for image in list(images.glob("*.png")):
            for copy in range(2, 11):  # The stems that repeated frames get.
                image.with_stem(f"{image.stem}_{copy}").hardlink_to(image)
        for count, data in ((frames, solo), (10 * frames, tenfold(solo, many))):
            ours = timed(BRIDGE, "gate", data, Path(folder, str(count)), "--images", images, "--selector", selector)
            print(f"{count} frames: {count / ours.seconds:.2f} frames/s, {ours.megabytes:.0f} MB", flush=True)
        for predictions in (2, 1):
            theirs = timed(sys.executable, __file__, "--plain", selector, many, images, predictions)
            rate, ratio = count / theirs.seconds, theirs.seconds / ours.seconds
            print(f"plain loop, {predictions} predictions: {rate:.2f} frames/s; ours is {ratio:.2f} times", flush=True)


if __name__ == "__main__":
    if sys.argv[1] == "--plain":
        plain(*sys.argv[2:])
    else:
        main(sys.argv[1], int(sys.argv[2]) if len(sys.argv) > 2 else 40)
