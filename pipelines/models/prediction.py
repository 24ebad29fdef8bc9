"""Segment images and video."""

import shutil
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

import cv2
import numpy as np

from pipelines.models.model import Model, label_map, load_model
from pipelines.models.network import Sight
from pybridge import video
from pybridge.convert import convert
from pybridge.errors import BridgeError, suggest
from pybridge.files import PathLike, new_folder, require_empty, write_json
from pybridge.footage import Origin, content_box, every_frame
from pybridge.formats import WRITERS
from pybridge.formats.manifest import write_notice
from pybridge.images import encode_jpeg, write_png
from pybridge.masks import Mask
from pybridge.parallel import imap
from pybridge.pictures import overlay
from pybridge.progress import track
from pybridge.sample import BACKGROUND

T = TypeVar("T")
R = TypeVar("R")

OVERLAY_WIDTH = 960


@dataclass(frozen=True, eq=False)
class Segmented:
    pixels: np.ndarray
    labels: np.ndarray
    sight: Sight
    box: tuple[slice, slice]  # The part of the frame that the sight covers.

    def instances(self) -> list[tuple[int, float, Mask]]:
        """Return each detection's class, score and mask at the frame's size."""
        (rows, columns), (height, width) = self.box, self.labels.shape
        inner = columns.stop - columns.start, rows.stop - rows.start
        return [
            (
                one.index,
                one.score,
                Mask.from_array(cv2.resize(one.chances, inner) > 127, (width, height), columns.start, rows.start),
            )
            for one in self.sight.detections or []
        ]


def segment(model: Model, frames: Iterable[tuple[T, np.ndarray]], use: Callable[[T, Segmented], R]) -> Iterator[R]:
    """Call `use`, on threads, with each frame's tag and its segmentation. Black borders are background."""

    def prepare(frame: tuple[T, np.ndarray]) -> tuple[tuple[Any, ...], list[np.ndarray]]:
        box = content_box(frame[1])
        return (*frame, box), [model.fit(frame[1][box])]

    def finish(job: tuple[tuple[Any, ...], list[Sight]]) -> R:
        (tag, pixels, box), (sight,) = job
        labels = np.zeros(pixels.shape[:2], np.uint8)
        height, width = labels[box].shape
        labels[box] = label_map(sight.chances, (width, height))
        return use(tag, Segmented(pixels, labels, sight, box))

    return imap(finish, model.look_through(imap(prepare, frames)))


@dataclass(frozen=True)
class Prediction:
    frames: int
    skipped: list[str]


def predict(model: PathLike | Model, source: PathLike, out: PathLike, *, prelabels: str | None = None) -> Prediction:
    """Write `out/masks/STEM.png` for each image or video frame at `source`, and the classes to `out/classes.json`.

    Each video gets a copy with the labels drawn on, in `out/overlays`. `prelabels` is a format, such as coco or
    yolo-seg, in which the frames and their model-made labels go to `out/prelabels` for correction.
    """
    require_empty(Path(out))
    if prelabels and prelabels not in WRITERS:
        raise BridgeError(f"There is no format '{prelabels}'. {suggest(prelabels, WRITERS)}")
    model, skipped, count = load_model(model), list[str](), 0
    names = [BACKGROUND, *model.classes]
    with new_folder(Path(out)) as folder:
        for name in ["masks", *["images"] * bool(prelabels)]:
            (folder / name).mkdir()

        def write(origin: Origin, found: Segmented) -> tuple[Origin, np.ndarray | None]:
            write_png(folder / "masks" / f"{origin.stem}.png", found.labels)
            if prelabels:
                (folder / "images" / f"{origin.stem}.jpg").write_bytes(encode_jpeg(found.pixels, 95))
            return origin, overlay(found.pixels, found.labels, names[1:], OVERLAY_WIDTH) if origin.film else None

        with ExitStack() as filming:
            film = None
            for origin, picture in track(segment(model, every_frame(source, skipped), write), "Predicting"):
                count += 1
                if picture is not None:
                    if origin.film != film:
                        filming.close()
                        (folder / "overlays").mkdir(exist_ok=True)
                        film = origin.film
                        add = filming.enter_context(
                            video.writing(folder / "overlays" / f"{film}.mp4", video.frame_rate(origin.file))
                        )
                    add(picture)
        if not count:
            raise BridgeError(" ".join([f"{source} holds no readable frame.", *skipped[:1]]))
        if prelabels:  # The masks and the images beside them are a mask folder for as long as this takes.
            write_json(legend := folder / "masks/values.json", dict(enumerate(names)))
            convert(folder / "masks", folder / "prelabels", prelabels, split={"train": 1}, strict=True)
            legend.unlink()
            shutil.rmtree(folder / "images")
        if prelabels or film:
            write_notice(folder)
        write_json(folder / "classes.json", names)
    return Prediction(count, skipped)
