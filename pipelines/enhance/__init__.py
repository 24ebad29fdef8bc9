"""Enhancers make renders look real. The labels stay those of the render, and the gate checks that they still fit."""

import zlib
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np

from pybridge.images import write_png
from pybridge.sample import Dataset, Frame, Sample

# Takes a frame's pixels so far and its render, and returns new pixels of the same size.
Enhancer = Callable[[np.random.Generator, np.ndarray, Sample], np.ndarray]


def enhance_frames(data: Dataset, enhancers: Sequence[Enhancer], out: Path, seed: int = 0) -> None:
    """Write each frame's enhanced copy under its stem. A copy depends on the seed and its own frame alone."""

    def work(frame: Frame, sample: Sample) -> None:
        rng, pixels = np.random.default_rng([seed, zlib.crc32(frame.name.encode())]), sample.read()
        for enhancer in enhancers:
            pixels = enhancer(rng, pixels, sample)
        write_png(out / f"{frame.name}.png", pixels)

    for _ in data.map(work, "Enhancing"):
        pass
