"""Training and prediction against a plain float32 loop that decodes the PNGs every epoch.

Usage: python benchmarks/training.py [MODEL [STEPS]]
Both sides have the same network, 1920x1080 renders, batch, schedule and loss, and no augmentation. Loading is timed.
"""

import sys
import tempfile
import time
from pathlib import Path

import cv2
import numpy as np
import torch

from pipelines.evaluation import evaluate
from pipelines.hardware import device
from pipelines.models.model import History, Model
from pipelines.models.network import segmentation_loss
from pipelines.models.prediction import predict
from pipelines.models.settings import Training
from pipelines.models.training import train
from pybridge.convert import convert
from pybridge.generate import generate


def load(path: Path, size: tuple[int, int]) -> torch.Tensor:
    pixels = cv2.resize(cv2.imread(str(path), cv2.IMREAD_COLOR_RGB), size, interpolation=cv2.INTER_AREA)
    return (torch.from_numpy(pixels).permute(2, 0, 1) / 255).contiguous().to(device())


def plain_train(data: Path, classes: list[str], settings: Training) -> Model:
    torch.manual_seed(0)
    model = Model(classes, settings, History())
    network, size, steps = (
        model.network.train().to(memory_format=torch.contiguous_format),
        model.input_size((16, 9)),
        settings.steps,
    )
    optimizer = torch.optim.AdamW(network.parameter_groups(), weight_decay=0.02)
    schedule = torch.optim.lr_scheduler.LambdaLR(
        optimizer, lambda step: min((step + 1) / 0.05 / steps, 1, 1.6 * (1 - step / steps))
    )
    paths, rng = sorted(data.glob("images/*")), np.random.default_rng(0)
    order = np.concatenate([rng.permutation(len(paths)) for _ in range(steps * settings.batch // len(paths) + 1)])
    for picks in order[: steps * settings.batch].reshape(steps, -1):
        images = torch.stack([load(paths[pick], size) for pick in picks])
        masks = [cv2.imread(str(data / "masks" / paths[pick].name), cv2.IMREAD_GRAYSCALE) for pick in picks]
        labels = torch.from_numpy(
            np.stack([cv2.resize(mask, size, interpolation=cv2.INTER_NEAREST_EXACT) for mask in masks])
        )
        optimizer.zero_grad()
        segmentation_loss(network(images, network.fixed(images)), labels.to(device())).backward()
        optimizer.step()
        schedule.step()
    network.eval()
    return model


def plain_predict(model: Model, images: Path, out: Path) -> None:
    out.mkdir()
    for path in images.iterdir():
        with torch.no_grad():
            batch = load(path, model.input_size((16, 9)))[None]
            logits = torch.nn.functional.interpolate(
                model.network(batch, model.network.fixed(batch)), (1080, 1920), mode="bilinear"
            )
        cv2.imwrite(str(out / path.name), logits[0].argmax(0).byte().cpu().numpy())


def main(name: str, steps: int) -> None:
    settings = Training(model=name, steps=steps, augment=0)
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder)
        generate(scratch / "solo", 90, seed=11)
        classes = convert(scratch / "solo", data := scratch / "data", "masks", split={"train": 2, "val": 1}).classes
        Model(classes, settings, History())  # So that neither side pays for the imports.
        times = [time.perf_counter()]
        ours = train(data, scratch / "model", settings)
        times.append(time.perf_counter())
        theirs = plain_train(data / "train", classes, settings)
        times.append(time.perf_counter())
        frames = predict(ours, data / "train/images", scratch / "ours").frames
        times.append(time.perf_counter())
        plain_predict(theirs, data / "train/images", scratch / "theirs")
        times.append(time.perf_counter())
        for what, count, (fast, slow) in zip(
            ("Training", "Prediction"), (steps * settings.batch, frames), np.diff(times).reshape(2, 2), strict=True
        ):
            print(f"{name}, {what}: {count / fast:.1f} images/s against {count / slow:.1f}, {slow / fast:.1f} times")
        print(
            "Dice on held-out renders, ours first:", *(f"{evaluate(own, data).mean_dice:.3f}" for own in (ours, theirs))
        )


if __name__ == "__main__":
    main(sys.argv[1] if len(sys.argv) > 1 else "dinov2", int(sys.argv[2]) if len(sys.argv) > 2 else 90)
