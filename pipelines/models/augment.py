"""Random changes of view and appearance, so that a model relies on shape and not on a render's colours."""

from dataclasses import replace

import cv2
import numpy as np

from pipelines.enhance.optics import motion_blur
from pipelines.models.settings import Training
from pybridge.images import Size, resize, size_of
from pybridge.labels import PARTS, TYPES
from pybridge.masks import Mask
from pybridge.noise import smooth_noise
from pybridge.sample import IGNORE, Sample

MAX_ZOOM = 0.35
MAX_COVER = 0.4  # Of a view, by a close-up.


def random_view(
    rng: np.random.Generator,
    sample: Sample,
    pixels: np.ndarray,
    classes: list[str],
    size: Size,
    settings: Training,
    numbered: bool,
) -> list[np.ndarray]:
    """Return a crop of `size`, its label map, and, if `numbered`, a map of its instances."""
    strength, scales = settings.augment, np.divide(size, sample.size)
    zoom = (scales if settings.square else scales.max()) * (1 + MAX_ZOOM * strength * rng.random() ** 2)
    width, height = np.maximum((zoom * np.array(sample.size)).round().astype(int), size).tolist()
    left, top = rng.integers(width - size[0] + 1), rng.integers(height - size[1] + 1)
    small = _shrunk(sample.as_instances() if numbered else sample, (width, height))
    arrays = [resize(pixels, (width, height)), labels := small.label_map(classes), np.zeros_like(labels)]
    for number, (_, mask) in enumerate(
        sorted(small.masks, key=lambda pair: -pair[1].area)[:IGNORE] if numbered else [], 1
    ):
        mask.paint(arrays[2], number)
        arrays[2] *= labels != IGNORE
    arrays = [own[top : top + size[1], left : left + size[0]] for own in arrays]
    if strength and settings.close_ups and rng.random() < settings.close_ups:
        arrays = _with_close_up(rng, arrays, [n for n, name in enumerate(classes, 1) if name in (*PARTS, *TYPES)])
    if strength and rng.random() < 0.5:
        arrays = [cv2.flip(own, 1) for own in arrays]
    return [_restyled(rng, arrays[0], strength) if strength else arrays[0], *arrays[1:]]


def _shrunk(sample: Sample, size: Size) -> Sample:
    """Sampling would break a thread under a pixel thick into dots, so such a mask keeps the pixels it crosses."""
    small, scale = sample.resized(size), size[0] / sample.size[0]
    instances = list(small.instances)
    for index, one in enumerate(sample.instances):
        if one.mask and one.mask.area and scale < 0.5 and one.mask.thickness * scale < 1:
            touched = resize(one.mask.to_array() * np.uint8(255), size) > 255 * one.mask.thickness * scale / 3
            instances[index] = replace(instances[index], mask=Mask.from_array(touched))
    return replace(small, instances=instances)


def _with_close_up(rng: np.random.Generator, arrays: list[np.ndarray], tools: list[int]) -> list[np.ndarray]:
    """Lay a magnified copy of a tool over the view. So near the lens it is blurred, glares, and dims all else."""
    image, labels, numbers = arrays
    if not (present := np.intersect1d(labels, tools)).size:
        return arrays
    size, whole = size_of(image), np.array(labels.shape)
    spot, window = rng.choice(np.argwhere(labels == rng.choice(present))), (whole / rng.uniform(1.6, 4)).astype(int)
    corner = (spot - window * rng.uniform(0.1, 0.9, 2)).clip(0, whole - window).astype(int)
    box = tuple(map(slice, corner, corner + window))
    both = labels[box].astype(np.uint16) * 256 + numbers[box]  # So that smoothing keeps each instance to its class.
    both = cv2.medianBlur(cv2.resize(both, size, interpolation=cv2.INTER_NEAREST_EXACT), 5)
    near, near_numbers = (own.astype(np.uint8) for own in np.divmod(both, 256))
    inside, blur = np.isin(near, tools), rng.uniform(0.6, 2.5)
    if inside.mean() > MAX_COVER:
        return arrays
    glare = np.exp(rng.uniform(0, 1.3))
    tool = cv2.GaussianBlur(cv2.convertScaleAbs(resize(image[box], size), alpha=glare), (0, 0), blur)
    cover = cv2.GaussianBlur(inside.astype(np.float32), (0, 0), blur)
    rest = cv2.convertScaleAbs(image, alpha=glare ** -rng.uniform(0, 0.7))
    return [
        cv2.blendLinear(tool, rest, cover, 1 - cover),
        np.where(inside, near, labels),
        np.where(inside, cv2.add(near_numbers, int(numbers.max())), numbers),
    ]


def _restyled(rng: np.random.Generator, image: np.ndarray, strength: float) -> np.ndarray:
    grey = np.full((3, 3), 1 / 3)
    hue = cv2.Rodrigues(np.full(3, rng.normal(0, 0.07 * strength)))[0]
    gains = np.exp(strength * (rng.normal(0, 0.2) + rng.normal(0, 0.05, (3, 1))))
    image = cv2.transform(image, gains * (grey + np.exp(rng.normal(-0.05, 0.22) * strength) * (hue - grey)))
    curve = 255 * np.linspace(0, 1, 256) ** np.exp(rng.normal(0, 0.18 * strength))
    image = cv2.LUT(image, curve.astype(np.uint8))
    if rng.random() < 0.5:  # Uneven light, and blotches at any scale.
        field = smooth_noise(rng, size_of(image), rng.choice([2, 4, 10]), int(rng.integers(1, 4)))
        image = cv2.multiply(image, cv2.merge([np.exp(0.15 * strength * field)] * 3), dtype=cv2.CV_8U)
    if rng.random() < 0.25 * strength:  # Some endoscopes leave the edges all but black.
        x, y = np.meshgrid(*(np.linspace(-1, 1, side, dtype=np.float32) for side in size_of(image)))
        image = cv2.multiply(image, cv2.merge([np.exp(-rng.uniform(0.3, 1.3) * (x * x + y * y))] * 3), dtype=cv2.CV_8U)
    if (choice := rng.random()) < 0.35 * strength:
        image = cv2.GaussianBlur(image, (0, 0), rng.uniform(0.4, 1.2))
    elif choice < 0.5 * strength:
        image = motion_blur(image, rng.uniform(2, 7), rng.uniform(0, np.pi))
    if rng.random() < 0.3:
        grain = rng.standard_normal(image.shape, np.float32) * rng.uniform(1, 5) * strength
        image = cv2.add(image, grain, dtype=cv2.CV_8U)
    return image
