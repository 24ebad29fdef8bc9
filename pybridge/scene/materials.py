"""The finishes that meshes are made of, and their randomized values."""

from enum import IntEnum

import numpy as np


class Finish(IntEnum):
    STEEL = 0
    SATIN = 1
    CREVICE = 2
    CABLE = 3
    COMPOSITE = 4
    PRINT = 5
    INSULATOR = 6
    COVER = 7
    BLACK = 8
    PLASTIC = 9
    GAUZE = 10
    SOFT = 11  # Thread and rubber, whose colour the layout chooses.
    TISSUE = 12


# Columns of a palette. Colours are linear. Grain is streaks along z, and blood the share that is stained.
COLOUR, METALLIC, ROUGHNESS, GRAIN, BLOOD, PATTERN = slice(0, 3), 3, 4, 5, 6, 7

_USUAL = np.array(
    [
        (0.56, 0.57, 0.58, 1.0, 0.26, 0.25),
        (0.46, 0.47, 0.48, 0.95, 0.40, 0.40),
        (0.025, 0.02, 0.02, 0.5, 0.50, 0.30),
        (0.24, 0.23, 0.22, 0.9, 0.45, 0.60),
        (0.045, 0.047, 0.044, 0.0, 0.60, 0.70),
        (0.50, 0.50, 0.50, 0.0, 0.70, 0.30),
        (0.36, 0.25, 0.09, 0.0, 0.35, 0.30),
        (0.27, 0.29, 0.32, 0.0, 0.34, 0.08),
        (0.008, 0.008, 0.01, 0.0, 0.30, 0.10),
        (0.72, 0.70, 0.62, 0.0, 0.35, 0.05),
        (0.70, 0.60, 0.55, 0.0, 1.00, 1.00),
        (0.50, 0.50, 0.50, 0.0, 0.40, 0.10),
        (0.50, 0.12, 0.12, 0.0, 0.30, 0.00),
    ]
)
_INSULATORS = [(0.36, 0.25, 0.09), (0.45, 0.38, 0.25), (0.03, 0.03, 0.03), (0.30, 0.30, 0.30)]


def sample_palette(rng: np.random.Generator, variation: float, wear: float, blood: float) -> np.ndarray:
    """Return a row of values for each finish. `variation` is 0 for new instruments and 1 for any colour."""
    count = len(Finish)
    palette = np.column_stack([_USUAL, np.full(count, blood), np.full(count, rng.random())])
    palette[Finish.INSULATOR, COLOUR] = _INSULATORS[rng.integers(len(_INSULATORS))]
    palette[Finish.COMPOSITE, COLOUR] *= np.exp(rng.uniform(-1.3, 1.5))  # From new and black to worn and grey.
    palette[[Finish.STEEL, Finish.SATIN], COLOUR] *= rng.uniform(0.25, 1.3)
    palette[Finish.COVER, COLOUR] *= rng.uniform(0.4, 1.1)
    palette[:, COLOUR] *= np.exp(
        variation * rng.normal(0, 0.5, (count, 1)) + variation**2 * rng.normal(0, 0.4, (count, 3))
    )
    palette[:, ROUGHNESS] *= np.exp(rng.normal(0, 0.1 + 0.3 * variation, count))
    palette[:, GRAIN] *= 0.3 + wear
    palette[Finish.PRINT] += rng.choice([0, 0.7, 1]) * (palette[Finish.COMPOSITE] - palette[Finish.PRINT])  # Worn off.
    palette[Finish.GAUZE, [GRAIN, BLOOD]] = 1.5, rng.uniform(0.4, 1.6)
    return palette.clip(0, [1, 1, 1, 1, 1, 2, 2, 1])
