"""What an endoscope does to a picture. It needs no real footage, and moves no edge."""

import cv2
import numpy as np

from pybridge.images import encode_jpeg, resize, size_of
from pybridge.noise import blur, mix, ramp, smooth_noise
from pybridge.sample import Sample

FIELD = (96, 72)  # Smooth effects are worked out at this size and enlarged.


def motion_blur(image: np.ndarray, length: float, angle: float) -> np.ndarray:
    reach = int(length / 2) + 1
    kernel = np.zeros((2 * reach + 1,) * 2, np.float32)
    x, y = np.outer([np.cos(angle), np.sin(angle)], np.linspace(-length / 2, length / 2, 8 * reach)).round().astype(int)
    np.add.at(kernel, (reach + y, reach + x), 1 / len(x))
    return cv2.filter2D(image, -1, kernel)


def optics(rng: np.random.Generator, pixels: np.ndarray, _sample: Sample) -> np.ndarray:
    size, unit = size_of(pixels), max(pixels.shape) / 400  # Blurs are in four-hundredths of the frame.
    image, small = pixels.astype(np.float32) / 255, resize(pixels, FIELD).astype(np.float32) / 255

    glow = rng.uniform(0.2, 0.9) * blur(
        (resize(image, (size[0] // 4, size[1] // 4)) - 0.78).clip(0), rng.uniform(0.6, 2) * unit
    )
    image += cv2.resize(glow, size)
    if rng.random() < 0.2:
        smoke = rng.uniform(0.08, 0.4) * ramp(smooth_noise(rng, FIELD, 3, 4), -2, 1.5)
        image = mix(image, tuple(small.mean() * 0.6 + rng.uniform(0.25, 0.32, 3)), cv2.resize(smoke, size))
    x, y = np.meshgrid(
        *(np.linspace(-1, 1, side, dtype=np.float32) + np.float32(rng.normal(0, 0.12)) for side in FIELD)
    )
    vignette = 1 - rng.uniform(0, 0.55) * ramp(np.hypot(x, y), rng.uniform(0.2, 0.7), 1.5)
    image *= cv2.resize(vignette, size)[..., None]

    grey = np.full((3, 3), 1 / 3)
    exposure = (0.38 / max(small.mean(), 0.05)) ** rng.uniform(0, 0.5) * rng.uniform(0.9, 1.15)
    response = exposure * np.exp(rng.normal(0, 0.035, (3, 1))) * (grey + rng.uniform(0.75, 1.1) * (np.eye(3) - grey))
    pixels = cv2.convertScaleAbs(cv2.transform(image, response).clip(0), alpha=255)
    levels, lift = np.linspace(0, 1, 256) ** rng.uniform(0.85, 1.2), rng.uniform(0, 0.07)
    levels += rng.uniform(0, 0.4) * (ramp(levels, 0, 1) - levels)
    pixels = cv2.LUT(pixels, (255 * (lift + (1 - lift) * levels)).astype(np.uint8))

    pixels = blur(pixels, rng.uniform(0.3, 0.85) * unit)
    if rng.random() < 0.15:
        pixels = motion_blur(pixels, rng.uniform(2, 5) * unit, rng.uniform(0, np.pi))
    sharpening = rng.uniform(0, 0.8)
    pixels = cv2.addWeighted(pixels, 1 + sharpening, blur(pixels, 1.4 * unit), -sharpening, 0)
    noise = rng.standard_normal(pixels.shape[:2], np.float32) * np.float32(rng.uniform(0.5, 3))
    pixels = cv2.add(pixels, cv2.merge([noise] * 3), dtype=cv2.CV_8U)
    decoded = cv2.imdecode(
        np.frombuffer(encode_jpeg(pixels, int(rng.integers(65, 96))), np.uint8), cv2.IMREAD_COLOR_RGB
    )
    assert decoded is not None
    return decoded
