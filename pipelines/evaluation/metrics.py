"""Scores of label maps. A confusion has true classes in its rows, background first."""

from collections.abc import Callable, Sequence

import cv2
import numpy as np
from scipy.spatial import KDTree

TOLERANCE = 10  # Pixels, for surface Dice. It is SAR-RARP50's.
RESAMPLINGS = 1000


def confusion(true: np.ndarray, predicted: np.ndarray, classes: int) -> np.ndarray:
    """Ignored pixels lie outside the bins."""
    bands = (np.s_[top : top + 512] for top in range(0, len(true), 512))  # float32 counts exactly up to 2**24.
    counts = (
        cv2.calcHist([true[band], predicted[band]], [0, 1], None, [classes] * 2, [0, classes] * 2) for band in bands
    )
    return np.sum([own.astype(np.int64) for own in counts], 0)


def dice(counts: np.ndarray, classes: Sequence[int]) -> float:
    """The Dice of several classes taken as one."""
    chosen = list(classes)
    return float(2 * counts[np.ix_(chosen, chosen)].sum() / max(counts[chosen].sum() + counts[:, chosen].sum(), 1))


def mean_dice(counts: np.ndarray, classes: Sequence[int]) -> float:
    return float(np.mean([dice(counts, [index]) for index in classes])) if classes else 1.0


def iou(counts: np.ndarray) -> np.ndarray:
    """For each class. It is NaN for one that is neither true nor predicted anywhere."""
    union = counts.sum(0) + counts.sum(1) - counts.diagonal()
    return np.where(union, counts.diagonal() / union.clip(1), np.nan)


def surface_dice(true: np.ndarray, predicted: np.ndarray) -> float:
    """The share of two masks' outlines that lies within the tolerance of the other. NaN if both are empty."""
    left, top, width, height = cv2.boundingRect((true | predicted).view(np.uint8))
    if not (true.any() and predicted.any()):
        return 0 if width else np.nan
    cross, outlines = cv2.getStructuringElement(cv2.MORPH_CROSS, (3, 3)), []
    for mask in (true, predicted):
        pixels = np.pad(mask[top : top + height, left : left + width], 1).view(np.uint8)
        outlines.append(cv2.findNonZero(pixels - cv2.erode(pixels, cross)).reshape(-1, 2))
    distances = [
        KDTree(own).query(other, distance_upper_bound=TOLERANCE + 1)[0] for own, other in (outlines, outlines[::-1])
    ]
    return float(np.mean(np.concatenate(distances) <= TOLERANCE))


def interval(groups: Sequence[np.ndarray], score: Callable[[np.ndarray], float]) -> tuple[float, float] | None:
    """A 95% interval from resampling whole groups, since neighbouring frames are nearly the same picture."""
    if len(groups) < 2:
        return None
    rng, stack = np.random.default_rng(0), np.stack(groups)
    draws = (np.bincount(rng.integers(len(stack), size=len(stack)), minlength=len(stack)) for _ in range(RESAMPLINGS))
    low, high = np.quantile([score(np.tensordot(draw, stack, 1)) for draw in draws], [0.025, 0.975])
    return float(low), float(high)
