"""Pictures for people: label overlays and contact sheets."""

import colorsys
import zlib
from collections.abc import Sequence

import cv2
import numpy as np

from pybridge.images import shrink_to, size_of
from pybridge.labels import CLASPER, CUT, NEEDLE, SHAFT, THREAD, TISSUE, TYPES, WRIST, standard_name
from pybridge.sample import IGNORE, Sample

Colour = tuple[int, int, int]

# No reds, which would vanish on tissue.
_TYPE_COLOURS = [
    (0, 114, 255), (0, 220, 130), (150, 90, 255), (0, 215, 255),
    (255, 225, 0), (255, 150, 0), (170, 255, 60), (255, 130, 255),
]  # fmt: skip
COLOURS: dict[str, Colour] = {
    SHAFT: (0, 114, 255),
    WRIST: (0, 220, 130),
    CLASPER: (255, 225, 0),
    NEEDLE: (255, 255, 255),
    THREAD: (0, 255, 255),
    TISSUE: (190, 170, 255),
    CUT: (255, 120, 0),
    **dict(zip(TYPES, _TYPE_COLOURS, strict=True)),
}


def class_colour(name: str) -> Colour:
    red, green, blue = colorsys.hsv_to_rgb(0.1 + 0.75 * zlib.crc32(name.encode(errors="replace")) / 2**32, 0.8, 255)
    return COLOURS.get(standard_name(name), (int(red), int(green), int(blue)))


def overlay(image: np.ndarray, labels: np.ndarray, classes: Sequence[str], width: int = 480) -> np.ndarray:
    """Tint and outline a label map, in which `classes` count from 1, on a copy of the image at most `width` wide."""
    image = shrink_to(image, width)
    labels = cv2.resize(labels, size_of(image), interpolation=cv2.INTER_NEAREST_EXACT).astype(np.uint8)
    palette = np.zeros((IGNORE + 1, 3), np.uint8)
    palette[1 : len(classes) + 1] = np.reshape([class_colour(name) for name in classes], (-1, 3))
    outline = cv2.morphologyEx(labels, cv2.MORPH_GRADIENT, cv2.getStructuringElement(cv2.MORPH_CROSS, (3, 3))) > 0
    strength = np.where(outline, np.float32(0.9), np.float32(0.4)) * (labels > 0)
    return cv2.blendLinear(np.take(palette, labels, 0), image, strength, 1 - strength)


def draw_sample(sample: Sample, width: int = 480) -> np.ndarray:
    """Show a sample's masks, and the boxes of objects that have none."""
    classes = sorted({label for label, _ in sample.masks})[: IGNORE - 1]
    image = sample.read()
    picture = overlay(image, sample.label_map(classes), classes, width) if classes else shrink_to(image, width).copy()
    scale = picture.shape[1] / sample.size[0]
    for instance in sample.instances:
        if instance.mask is None:
            cv2.rectangle(picture, [round(value * scale) for value in instance.box], class_colour(instance.label), 1)
    return picture


def sheet(tiles: Sequence[np.ndarray], columns: int, gap: int = 4) -> np.ndarray:
    """Lay out pictures of one size in rows."""
    height, width = (side + gap for side in tiles[0].shape[:2])
    canvas = np.full((-(-len(tiles) // columns) * height - gap, columns * width - gap, 3), 255, np.uint8)
    for index, tile in enumerate(tiles):
        row, column = divmod(index, columns)
        canvas[row * height : (row + 1) * height - gap, column * width : (column + 1) * width - gap] = tile
    return canvas
