"""Frames flow through a chain of enhancers. Reading, each link and writing all overlap."""

import zlib
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np

from pybridge.images import write_png
from pybridge.parallel import imap
from pybridge.sample import Dataset, Frame, Sample


@dataclass(frozen=True, eq=False)
class Picture:
    name: str
    sample: Sample  # The render, with its labels.
    pixels: np.ndarray  # So far. Every enhancer keeps their size.
    rng: np.random.Generator  # Its own, so that its result depends on no other frame.


Enhancer = Callable[[Iterator[Picture]], Iterator[Picture]]


def each(change: Callable[[np.random.Generator, np.ndarray, Sample], np.ndarray]) -> Enhancer:
    """Make an enhancer of a function on one frame."""
    return partial(imap, lambda one: replace(one, pixels=change(one.rng, one.pixels, one.sample)))


def enhanced(
    data: Dataset, enhancers: Sequence[Enhancer], seed: int, skipped: list[str] | None = None
) -> Iterator[Picture]:
    def read(frame: Frame, sample: Sample) -> Picture:
        return Picture(
            frame.name, sample, sample.read(), np.random.default_rng([seed, zlib.crc32(frame.name.encode())])
        )

    pictures = data.map(read, "Enhancing", skipped)
    for enhancer in enhancers:
        pictures = enhancer(pictures)
    return pictures


def write_pictures(pictures: Iterator[Picture], out: Path) -> int:
    return sum(1 for _ in imap(lambda one: write_png(out / f"{one.name}.png", one.pixels), pictures))
