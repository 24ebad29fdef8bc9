"""The frames that a model trains on, and how they are dealt into batches."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
import torch
from torch import Tensor

from pipelines.hardware import device, fast_numbers, has_bfloat16, to_tensor
from pipelines.models.augment import MAX_ZOOM, random_view
from pipelines.models.model import Model
from pybridge.errors import BridgeError
from pybridge.footage import content_box
from pybridge.images import Size, digest, resize
from pybridge.parallel import batched, imap
from pybridge.progress import warn_skipped
from pybridge.sample import Dataset, Frame, Sample

CACHE_BYTES = 10**9  # Of decoded frames. Any further ones are read again each time.

Batch = tuple[Tensor, Tensor, Tensor, list[Tensor]]  # Images, classes, instances and the fixed layers' results.


@dataclass(frozen=True, eq=False)
class Example:
    frame: Frame
    digest: str
    size: Size
    labelled: bool
    cached: tuple[Sample, np.ndarray] | None


def _without_borders(sample: Sample, pixels: np.ndarray) -> tuple[Sample, np.ndarray]:
    """Prediction leaves them out, so a model must learn at that scale too."""
    return sample.cropped(*(box := content_box(pixels))), pixels[box]


def read_examples(data: Dataset, side: int, room: int = CACHE_BYTES) -> list[Example]:
    """Read every frame once, so that a damaged one is named now and does not end the training later."""

    def read(frame: Frame, sample: Sample) -> Example:
        sample.require_masks()
        known_as = digest(pixels := sample.read())
        sample, pixels = _without_borders(sample, pixels)
        scale = min((1 + MAX_ZOOM) * side / (sample.size[0] * sample.size[1]) ** 0.5, 1)
        size = (max(round(sample.size[0] * scale), 1), max(round(sample.size[1] * scale), 1))
        return Example(
            frame, known_as, sample.size, bool(sample.masks), (sample, np.ascontiguousarray(resize(pixels, size)))
        )

    examples, skipped = [], list[str]()
    for example in data.map(read, "Reading frames", skipped):
        room -= example.cached[1].nbytes if example.cached else 0
        examples.append(example if room > 0 else replace(example, cached=None))
    if not any(example.labelled for example in examples):
        raise BridgeError(" ".join(["There is no training frame with a mask.", *skipped[:1]]))
    warn_skipped(skipped)
    return examples


class Dealer:
    """Augments a pool of frames and runs the fixed layers on it, then deals it out several times. Memory stays flat."""

    def __init__(self, model: Model, examples: list[Example], chances: Sequence[float] | None, seed: int) -> None:
        self.model, self.examples, self.chances = model, examples, chances
        self.size = model.input_size(
            sorted((one.size for one in examples), key=lambda size: size[0] / size[1])[len(examples) // 2]
        )
        self.reuse = model.settings.reuse if model.network.has_fixed_layers else 1
        self.rng, self.waiting = np.random.default_rng(seed), list[int]()

    def _next(self) -> tuple[int, int]:
        if not self.waiting:
            count = len(self.examples)
            order = (
                self.rng.permutation(count) if self.chances is None else self.rng.choice(count, count, p=self.chances)
            )
            self.waiting = order[::-1].tolist()
        return self.waiting.pop(), int(self.rng.integers(2**63))

    def _view(self, job: tuple[int, int]) -> list[np.ndarray]:
        example = self.examples[job[0]]
        sample, pixels = example.cached or _without_borders(loaded := example.frame.load(), loaded.read())
        numbered = self.model.network.finds_instances
        return random_view(
            np.random.default_rng(job[1]), sample, pixels, self.model.classes, self.size, self.model.settings, numbered
        )

    def pool(self, batches: int, rank: int = 0, processes: int = 1) -> Iterator[Batch]:
        """Every process draws the same jobs, and takes its own share of them."""
        size, kept = self.model.settings.batch, torch.bfloat16 if has_bfloat16() else torch.float32
        jobs = [self._next() for _ in range(batches * size * processes)][rank::processes]
        pool: list[tuple[Tensor, ...]] = []
        for views in batched(list(imap(self._view, jobs)), size):
            stacks = [torch.from_numpy(np.stack(own)).to(device()) for own in zip(*views, strict=True)]
            with torch.no_grad(), fast_numbers():
                pool += zip(
                    *stacks, *(own.to(kept) for own in self.model.network.fixed(to_tensor(stacks[0]))), strict=True
                )
        for _ in range(self.reuse):
            for picks in self.rng.permutation(len(pool)).reshape(batches, -1):
                images, labels, instances, *fixed = (
                    torch.stack(own) for own in zip(*(pool[pick] for pick in picks), strict=True)
                )
                yield to_tensor(images), labels, instances, fixed
