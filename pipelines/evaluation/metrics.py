"""Scores of label maps."""

from collections.abc import Sequence

import cv2
import numpy as np


def confusion(true: np.ndarray, predicted: np.ndarray, classes: int) -> np.ndarray:
    """Count pixels by true class (rows) and predicted class. Ignored pixels lie outside the bins."""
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
