"""Enhance a data set."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pipelines.enhance.backgrounds import Backgrounds
from pipelines.enhance.chain import Enhancer, each, enhanced, write_pictures
from pipelines.enhance.learnt import LearntEnhancer
from pipelines.enhance.optics import optics
from pybridge.errors import BridgeError
from pybridge.files import PathLike, new_folder, require_empty
from pybridge.formats import read_dataset
from pybridge.formats.manifest import write_notice

# Each is made from the folder of what it learnt from the footage.
ENHANCERS: dict[str, Callable[[Any], Enhancer]] = {
    "optics": lambda _: each(optics),
    "backgrounds": lambda folder: each(Backgrounds(folder)),
    "translator": LearntEnhancer,
}


@dataclass(frozen=True)
class Enhancement:
    frames: int
    skipped: list[str]


def apply(
    enhancer: PathLike, data: PathLike, out: PathLike, *, upscaler: str | None = None, seed: int = 0
) -> Enhancement:
    """Write an enhanced copy of each frame to `out/STEM.png`. `enhancer` is "optics", or a folder that `fit` made."""
    require_empty(Path(out))
    frames, skipped = read_dataset(data), list[str]()
    plain = str(enhancer).lower() == "optics" and not Path(enhancer).is_dir()
    link = each(optics) if plain else LearntEnhancer(Path(enhancer), upscaler)
    with new_folder(Path(out)) as folder:
        if not (count := write_pictures(enhanced(frames, [link], seed, skipped), folder)):
            raise BridgeError(f"No frame can be read. {skipped[0]}")
        if not (plain and frames.synthetic):
            write_notice(folder)
    return Enhancement(count, skipped)
