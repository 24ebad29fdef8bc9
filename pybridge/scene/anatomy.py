"""The shape and colour of tissue and drapes, as square rasters. Colours are as displayed, from 0 to 1."""

import cv2
import numpy as np

from pybridge.noise import blur, mix, ramp, smooth_noise

SIDE = 1024
EXTENT = 240.0  # Millimetres across.
TEXEL = EXTENT / SIDE
SIZE = (SIDE, SIDE)

SEROSA, MUSCLE, LIVER, KIDNEY, FASCIA = _ORGANS = (
    (0.80, 0.47, 0.47),
    (0.62, 0.24, 0.25),
    (0.42, 0.17, 0.19),
    (0.62, 0.40, 0.48),
    (0.84, 0.66, 0.63),
)
_FATS = [(0.88, 0.68, 0.46), (0.88, 0.54, 0.52), (0.86, 0.60, 0.46)]
_DRAPES = [
    (0.20, 0.42, 0.58),
    (0.18, 0.45, 0.38),
    (0.55, 0.68, 0.78),
    (0.75, 0.73, 0.70),
    (0.16, 0.17, 0.2),
    (0.55, 0.25, 0.25),
]
BLOOD, CLOT = (0.40, 0.04, 0.05), (0.17, 0.02, 0.03)
RAW, BURNT = (0.56, 0.13, 0.11), (0.14, 0.08, 0.07)


def _cells(rng: np.random.Generator, width: float, side: int, stretch: float = 1) -> tuple[np.ndarray, np.ndarray]:
    """Split the raster into wavy cells about `width` mm across. Return each one's dome, in mm, and its number."""
    narrow = round(side / stretch)
    seeds = np.ones((side, narrow), np.uint8)
    count = round((EXTENT / width) ** 2 / stretch) + 2
    seeds[rng.integers(side, size=count), rng.integers(narrow, size=count)] = 0
    numbers: np.ndarray = cv2.distanceTransformWithLabels(seeds, cv2.DIST_L2, 5)[1].astype(np.float32)
    grid = np.indices((side, side), np.float32)[::-1]
    x, y = (
        own + smooth_noise(rng, (side, side), EXTENT / width * 1.5, 2) * (0.09 * width * side / EXTENT) for own in grid
    )
    numbers = cv2.remap(numbers, x / stretch, y, cv2.INTER_NEAREST, borderMode=cv2.BORDER_REFLECT)
    inside = cv2.morphologyEx(numbers, cv2.MORPH_GRADIENT, np.ones((2, 2))) == 0
    depth = cv2.distanceTransform(inside.astype(np.uint8), cv2.DIST_L2, 5) * (EXTENT / side)
    dome = blur(width * 0.4 * (1 - np.exp(-depth * 5 / width)), max(width * side / EXTENT / 14, 1))
    return cv2.resize(dome, SIZE, interpolation=cv2.INTER_CUBIC), numbers.astype(int)


def _vessels(rng: np.random.Generator, trees: int) -> np.ndarray:
    """Return how much of each texel is covered by branching vessels."""
    canvas = np.zeros((2 * SIDE, 2 * SIDE), np.uint8)
    starts, headings = rng.uniform(0, 2 * SIDE, (trees, 2)), rng.uniform(0, 7, trees)
    for thickness, step, strength in ((5, 13, 220), (3, 9, 200), (2, 6, 170), (1, 4, 170)):
        angles = headings[:, None] + rng.normal(0, 0.3, (len(starts), 14)).cumsum(1)
        paths = starts[:, None] + step * np.dstack([np.cos(angles), np.sin(angles)]).cumsum(1)
        cv2.polylines(canvas, list(paths.astype(np.int32)), False, strength, thickness)
        parent = np.repeat(np.arange(len(paths)), 3)
        place = np.where(np.arange(len(parent)) % 3, rng.integers(2, 13, len(parent)), 13)
        starts, headings = (
            paths[parent, place],
            angles[parent, place] + (place < 13) * rng.choice([-0.9, 0.9], len(parent)),
        )
    return blur(cv2.resize(canvas, SIZE, interpolation=cv2.INTER_AREA).astype(np.float32) / 255, 0.6)


def tissue(rng: np.random.Generator, relief: float, fat: float, blood: float) -> tuple[np.ndarray, np.ndarray]:
    """Return the height in mm and the colour of organs that are folded, veined, fatty and stained."""
    organs, numbers = _cells(rng, rng.uniform(40, 85), 256, rng.uniform(1, 2))
    tones = np.array(_ORGANS, np.float32)[rng.choice(len(_ORGANS), numbers.max() + 1, p=[0.36, 0.22, 0.1, 0.16, 0.16])]
    colour = cv2.resize(blur(tones[numbers], 1.5), SIZE)
    for tone in (SEROSA, MUSCLE, FASCIA):
        colour = mix(colour, tone, 0.6 * ramp(smooth_noise(rng, SIZE, 9, 6), 0.3, 2.2))
    folds = _cells(rng, rng.uniform(7, 14), 512, rng.uniform(2, 5))[0]
    folded = ramp(smooth_noise(rng, SIZE, 5, 2), -0.2, 1.0)
    lobules = _cells(rng, rng.uniform(3.5, 7), SIDE, rng.uniform(1, 1.6))[0]
    fatty = ramp(smooth_noise(rng, SIZE, 5, 5) + lobules * 0.3, 2.2 - 4 * fat, 3.2 - 4 * fat)
    height = relief * (0.6 * organs + 3.5 * smooth_noise(rng, SIZE, 4, 4) + 0.6 * folds * folded)
    height += fatty * (0.55 * lobules + 0.5) + 0.06 * blur(smooth_noise(rng, SIZE, 90, 2), 2)

    colour = mix(colour, _FATS[rng.integers(len(_FATS))], 0.9 * fatty)
    veins = _vessels(rng, int(rng.integers(30, 130))) * ramp(smooth_noise(rng, SIZE, 8, 2), -1.2, 1.0)
    colour = mix(colour, (0.55, 0.11, 0.15), veins * (1 - 0.6 * fatty))
    colour = mix(colour, (0.36, 0.24, 0.42), blur(_vessels(rng, 8), 2.5) * 0.7)
    # Dissected tissue is raw: ragged strands, with specks that the cautery has burnt.
    raw = ramp(smooth_noise(rng, SIZE, 4, 4), 2.0 - 2.6 * blood, 2.8 - 2.6 * blood)
    strands = _cells(rng, rng.uniform(1.6, 3), SIDE, rng.uniform(2, 6))[0]
    strands = (strands - strands.mean()) / strands.std() + 0.7 * smooth_noise(rng, SIZE, 50, 3)
    height += 0.22 * raw * strands
    colour = mix(mix(colour, RAW, 0.75 * raw), FASCIA, 0.6 * raw * ramp(strands, 0.8, 2.5))
    colour = mix(colour, BURNT, raw * ramp(smooth_noise(rng, SIZE, 45, 3), 1.5, 2.2))
    hollow = blur(height, 5) - height
    colour = mix(colour, (0.58, 0.14, 0.16), 0.55 * ramp(hollow, 0.02, 0.7))
    stains = smooth_noise(rng, SIZE, 14, 6) + 0.35 * (blur(height, 24) - height)
    colour = mix(colour, BLOOD, 0.9 * ramp(stains, 2.7 - 2.6 * blood, 3.6 - 2.6 * blood))
    colour = mix(colour, CLOT, 0.9 * ramp(stains, 3.8 - 2.6 * blood, 4.6 - 2.6 * blood))
    return blur(height - height.mean(), 1.2), colour * (1 + 0.035 * smooth_noise(rng, SIZE, 60, 4))[..., None]


def drape(rng: np.random.Generator, blood: float) -> tuple[np.ndarray, np.ndarray]:
    height = 0.7 * np.abs(smooth_noise(rng, SIZE, 6, 3))
    weave = 1 + 0.03 * smooth_noise(rng, SIZE, 500) + 0.03 * smooth_noise(rng, SIZE, 8, 3)
    colour = weave[..., None] * np.array(_DRAPES[rng.integers(len(_DRAPES))], np.float32)
    return height, mix(colour, BLOOD, 0.6 * ramp(smooth_noise(rng, SIZE, 12, 5), 2.8 - 2 * blood, 3.4 - 2 * blood))
