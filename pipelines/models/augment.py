"""Random changes of view and appearance, so that a model relies on shape and not on a render's colours."""

import cv2
import numpy as np

from pipelines.enhance.optics import motion_blur
from pybridge.images import Size, resize, size_of
from pybridge.noise import smooth_noise
from pybridge.sample import Sample


def random_view(
    rng: np.random.Generator, sample: Sample, pixels: np.ndarray, classes: list[str], size: Size, strength: float
) -> tuple[np.ndarray, np.ndarray]:
    """Return a crop of `size` and its label map."""
    zoom = max(np.divide(size, sample.size)) * (1 + 0.35 * strength * rng.random() ** 2)
    width, height = (max(round(own * zoom), least) for own, least in zip(sample.size, size, strict=True))
    left, top = rng.integers(width - size[0] + 1), rng.integers(height - size[1] + 1)
    window = np.s_[top : top + size[1], left : left + size[0]]
    image, labels = resize(pixels, (width, height))[window], sample.resized((width, height)).label_map(classes)[window]
    if strength and rng.random() < 0.5:
        image, labels = cv2.flip(image, 1), cv2.flip(labels, 1)
    return (_restyled(rng, image, strength) if strength else image), labels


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
    if (choice := rng.random()) < 0.35 * strength:
        image = cv2.GaussianBlur(image, (0, 0), rng.uniform(0.4, 1.2))
    elif choice < 0.5 * strength:
        image = motion_blur(image, rng.uniform(2, 7), rng.uniform(0, np.pi))
    if rng.random() < 0.3:
        grain = rng.standard_normal(image.shape, np.float32) * rng.uniform(1, 5) * strength
        image = cv2.add(image, grain, dtype=cv2.CV_8U)
    return image
