"""Random fields, for textures and for the faults of a lens."""

import cv2
import numpy as np

from pybridge.images import Size


def smooth_noise(rng: np.random.Generator, size: Size, cells: float, octaves: int = 1) -> np.ndarray:
    """Return a field of mean 0 and spread about 1, with `cells` bumps across, and finer ones for more octaves."""
    field: np.ndarray = np.zeros((1, 1), np.float32)
    for octave in range(octaves):  # Each octave is added at its own coarse size, and only the sum is enlarged.
        columns = max(round(cells * 2**octave), 1) + 1
        shape = max(round(columns * size[1] / size[0]), 2), columns
        if octave:
            field = cv2.resize(field, shape[::-1], interpolation=cv2.INTER_CUBIC)
        field = field + rng.standard_normal(shape, np.float32) * 0.55**octave
    return cv2.resize(field, size, interpolation=cv2.INTER_CUBIC)


def ramp(values: np.ndarray, low: float, high: float) -> np.ndarray:
    """Rise smoothly from 0 at `low` to 1 at `high`."""
    share = ((values - low) / (high - low)).clip(0, 1)
    return share * share * (3 - 2 * share)


def blur(values: np.ndarray, sigma: float) -> np.ndarray:
    """A Gaussian blur whose cost does not grow with its width."""
    if sigma <= 4:
        return cv2.GaussianBlur(values, (0, 0), sigma)
    height, width = values.shape[:2]
    small = cv2.resize(values, (max(width // 2, 1), max(height // 2, 1)), interpolation=cv2.INTER_AREA)
    return cv2.resize(blur(small, sigma / 2), (width, height))


def mix(base: np.ndarray, top: np.ndarray | tuple[float, ...], share: np.ndarray) -> np.ndarray:
    """Lay a picture or a colour over a float32 RGB picture, by a share for each pixel."""
    layer = (
        top if isinstance(top, np.ndarray) else cv2.merge([np.full(share.shape, value, np.float32) for value in top])
    )
    share = share.astype(np.float32, copy=False)
    return cv2.blendLinear(base, layer, 1 - share, share)
