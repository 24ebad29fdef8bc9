"""Real backgrounds, cut from footage where the selector sees nothing, behind rendered objects."""

from pathlib import Path

import cv2
import numpy as np

from pipelines.models.model import Model
from pybridge.errors import BridgeError
from pybridge.files import natural_order
from pybridge.images import Size, read_image, read_indexes, size_of, write_png
from pybridge.masks import Mask
from pybridge.noise import blur, mix
from pybridge.progress import track
from pybridge.sample import Sample

DOUBT = 0.2  # Any pixel this likely to be an object is cut out, since a missed one would be taught as background.
MARGIN = 0.03  # Cut out as well, as a share of the width.
MIN_FREE = 0.25
LAYERS = 5


def cut_backgrounds(selector: Model, frames: list[np.ndarray], out: Path) -> None:
    """Write each frame with a mask of its free pixels. The files are numbered, so they carry no name."""
    count = 0
    seen = selector.look_through((pixels, [pixels]) for pixels in frames)
    for pixels, (sight,) in track(seen, "Cutting backgrounds", len(frames)):
        clear = (cv2.resize(sight.chances[0], size_of(pixels)) > 255 * (1 - DOUBT)).astype(np.uint8)
        margin = MARGIN * pixels.shape[1]
        free = ((cv2.distanceTransform(clear, cv2.DIST_L2, 3) - margin / 2) / margin).clip(0, 1)
        if free.mean() >= MIN_FREE:
            write_png(out / f"{count}.png", pixels)
            write_png(out / f"{count}.free.png", (255 * free).astype(np.uint8))
            count += 1
    if not count:
        raise BridgeError(
            "The selector sees objects all over the footage, so no background is left. Train it for longer."
        )


class Backgrounds:
    def __init__(self, folder: Path) -> None:
        self.masks = sorted(folder.glob("*.free.png"), key=natural_order)

    def _layer(self, rng: np.random.Generator, index: int, size: Size) -> tuple[np.ndarray, np.ndarray]:
        path = self.masks[index % len(self.masks)]
        pixels, free = read_image(path.with_name(path.name.replace(".free", ""))), read_indexes(path)
        zoom = max(np.divide(size, size_of(pixels))) * rng.uniform(1, 1.35)
        flips = np.where(rng.random(2) < (0.5, 0.25), -1, 1)
        centre = np.array(size) / 2 + rng.uniform(-0.5, 0.5, 2) * (zoom * np.array(size_of(pixels)) - size)
        matrix = np.column_stack([np.diag(zoom * flips), centre - zoom * flips * size_of(pixels) / 2])
        pixels, free = (cv2.warpAffine(own, matrix, size, borderMode=cv2.BORDER_REFLECT) for own in (pixels, free))
        return pixels.astype(np.float32), free.astype(np.float32) / 255

    def __call__(self, rng: np.random.Generator, pixels: np.ndarray, sample: Sample) -> np.ndarray:
        # Holes in one frame are filled from frames near it in time, and at last from the render.
        render, first = pixels.astype(np.float32), int(rng.integers(len(self.masks)))
        backdrop = render
        for offset in [*rng.integers(-8, 9, LAYERS - 1), 0]:
            backdrop = mix(backdrop, *self._layer(rng, first + offset, sample.size))
        # Objects take on some of the light around them.
        gain = (blur(backdrop.mean(2), sample.size[0] / 6) + 10) / (blur(render.mean(2), sample.size[0] / 6) + 10)
        return cv2.convertScaleAbs(mix(backdrop, render * (gain**0.6)[..., None], _matte(sample)))


def _matte(sample: Sample) -> np.ndarray:
    """How much of each pixel stays as rendered. An engine's matte has soft edges, and keeps the distractors."""
    if "matte" in sample.layers:
        return read_indexes(sample.layers["matte"]).astype(np.float32) / 255
    masks = [mask for _, mask in sample.masks]
    covered = Mask.union(masks).to_array() if masks else np.zeros(sample.size[::-1])
    return blur(covered.astype(np.float32), 0.6)
