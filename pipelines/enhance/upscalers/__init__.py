"""Ways to bring a translated picture back to the size of its render."""

from collections.abc import Callable
from pathlib import Path

import cv2
import numpy as np

from pybridge.images import size_of

# Takes the full-size render, its small copy and that copy's translation.
Upscaler = Callable[[np.ndarray, np.ndarray, np.ndarray], np.ndarray]

WINDOW = (5, 5)
FLAT = 30.0  # Where the render varies by less than this, in squared levels, its detail keeps its strength.


def bicubic(render: np.ndarray, _small: np.ndarray, translated: np.ndarray) -> np.ndarray:
    return cv2.resize(translated, size_of(render), interpolation=cv2.INTER_CUBIC)


def detail(render: np.ndarray, small: np.ndarray, translated: np.ndarray) -> np.ndarray:
    """Express the translation as a local gain and offset, as a guided filter does, and apply those to the render.

    Both are smooth across an edge that the translation keeps, so every edge stays where the labels have it.
    """
    before, after = small.astype(np.float32), translated.astype(np.float32)
    mean = cv2.blur(before, WINDOW)
    covariance, variance = (cv2.blur(before * own, WINDOW) - mean * cv2.blur(own, WINDOW) for own in (after, before))
    gain = cv2.blur((covariance + FLAT) / (variance + FLAT), WINDOW).clip(0, 2)
    scaled = cv2.multiply(render, cv2.resize(gain, size_of(render)), dtype=cv2.CV_32F)
    return cv2.add(scaled, cv2.resize(after - gain * before, size_of(render)), dtype=cv2.CV_8U)


def _real_esrgan(weights: Path) -> Upscaler:
    from pipelines.enhance.upscalers.esrgan import RealEsrgan

    return RealEsrgan(weights)


# Each is made from a file of weights, which only one of them reads.
UPSCALERS: dict[str, Callable[[Path], Upscaler]] = {
    "detail": lambda _: detail,
    "bicubic": lambda _: bicubic,
    "real-esrgan": _real_esrgan,
}
