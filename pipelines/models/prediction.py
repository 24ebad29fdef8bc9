"""Segment images and video."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

import numpy as np

from pipelines.models.model import Model, label_map, load_model
from pybridge.errors import BridgeError
from pybridge.files import PathLike, new_folder, require_empty, write_json
from pybridge.footage import content_box, every_frame
from pybridge.images import write_png
from pybridge.parallel import batched, imap
from pybridge.progress import track
from pybridge.sample import BACKGROUND

T = TypeVar("T")
R = TypeVar("R")

BATCH = 8


def segment(
    model: Model, frames: Iterable[tuple[T, np.ndarray]], use: Callable[[T, np.ndarray, np.ndarray], R]
) -> Iterator[R]:
    """Call `use` with each frame's tag, pixels and label map, on threads. Black borders are background."""

    def prepare(frame: tuple[T, np.ndarray]) -> tuple[T, np.ndarray, tuple[slice, slice], np.ndarray]:
        box = content_box(frame[1])
        return *frame, box, model.fit(frame[1][box])

    def finish(job: tuple[tuple[T, np.ndarray, tuple[slice, slice], np.ndarray], np.ndarray]) -> R:
        (tag, pixels, box, _), probabilities = job
        labels = np.zeros(pixels.shape[:2], np.uint8)
        height, width = labels[box].shape
        labels[box] = label_map(probabilities, (width, height))
        return use(tag, pixels, labels)

    batches = batched(imap(prepare, frames), BATCH)
    jobs = (job for batch in batches for job in zip(batch, model.probabilities([one[3] for one in batch]), strict=True))
    return imap(finish, jobs)


@dataclass(frozen=True)
class Prediction:
    frames: int
    skipped: list[str]


def predict(model: PathLike | Model, source: PathLike, out: PathLike) -> Prediction:
    """Write `out/masks/STEM.png` for each image or video frame at `source`, and the classes to `out/classes.json`."""
    require_empty(Path(out))
    model, skipped = load_model(model), list[str]()
    with new_folder(Path(out)) as folder:
        (masks := folder / "masks").mkdir()
        written = segment(
            model, every_frame(source, skipped), lambda stem, _, labels: write_png(masks / f"{stem}.png", labels)
        )
        if not (count := sum(1 for _ in track(written, "Predicting"))):
            raise BridgeError(" ".join([f"{source} holds no readable frame.", *skipped[:1]]))
        write_json(folder / "classes.json", [BACKGROUND, *model.classes])
    return Prediction(count, skipped)
