"""The one labelled sample that every format reads into and every stage works on."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Literal, TypeVar

import numpy as np

from pybridge.errors import BridgeError
from pybridge.images import ImageRef, Size, size_of
from pybridge.masks import Box, Mask
from pybridge.parallel import imap
from pybridge.progress import track

T = TypeVar("T")

BACKGROUND = "background"
IGNORE = 255  # The value, in a label map, of pixels that count neither for nor against a model.
MAX_CLASSES = 254

# What a frame's labels are. "regions" are masks of whole classes, as in semantic segmentation.
Annotation = Literal["none", "boxes", "regions", "instances"]


@dataclass(frozen=True)
class Tool:
    """The instrument that a part belongs to. `id` is None where the source has no hierarchy."""

    type: str
    id: int | None = None


@dataclass(frozen=True)
class Skeleton:
    names: tuple[str, ...]
    edges: tuple[tuple[int, int], ...] = ()


@dataclass(frozen=True, eq=False)
class Instance:
    label: str
    box: Box
    mask: Mask | None = None
    keypoints: np.ndarray | None = None  # Rows of x, y and state: 0 absent, 1 hidden, 2 visible.
    tool: Tool | None = None
    crowd: bool = False

    @staticmethod
    def of_mask(label: str, mask: Mask, **rest: Any) -> Instance:
        return Instance(label, mask.box, mask, **rest)


@dataclass(frozen=True, eq=False)
class Sample:
    image: ImageRef
    size: Size
    instances: Sequence[Instance]  # They may overlap.
    annotation: Annotation = "instances"
    ignore: Mask | None = None
    layers: Mapping[str, Path] = field(default_factory=dict)  # Further images, such as depth.
    scene: Mapping[str, Any] = field(default_factory=dict)  # The values that were sampled to render it.
    remarks: Sequence[str] = ()  # Oddities that do not make the frame unusable.

    @property
    def masks(self) -> list[tuple[str, Mask]]:
        return [(instance.label, instance.mask) for instance in self.instances if instance.mask]

    def read(self) -> np.ndarray:
        pixels = self.image.read()
        require_size(self.image.path, size_of(pixels), self.size)
        return pixels

    def require_masks(self) -> None:
        """Refuse a frame that would pass for background only because its masks are missing."""
        if self.annotation not in ("regions", "instances") or (self.instances and not self.masks):
            raise BridgeError(f"{self.image.path}: the frame has no masks.")

    def label_map(self, classes: Sequence[str]) -> np.ndarray:
        """Return each pixel's class: 0 for background, then `classes` from 1. Smaller objects lie on top."""
        self.require_masks()
        if len(classes) > MAX_CLASSES:
            raise BridgeError(f"A mask holds at most {MAX_CLASSES} classes, not {len(classes)}. Merge or drop some.")
        canvas = np.zeros(self.size[::-1], np.uint8)
        for instance in self.instances:
            if instance.mask is None and instance.label in classes:  # Somewhere in its box, so not sure background.
                left, top, width, height = instance.box
                rows, columns = np.ceil([[top, top + height], [left, left + width]]).clip(0).astype(int)
                canvas[slice(*rows), slice(*columns)] = IGNORE
        for label, mask in sorted(self.masks, key=lambda pair: -pair[1].area):
            if label in classes:
                mask.paint(canvas, classes.index(label) + 1)
        if self.ignore:
            self.ignore.paint(canvas, IGNORE)
        return canvas

    def resized(self, size: Size) -> Sample:
        """Return the labels at another size. The image stays as it is."""
        scale = np.divide(size * 2, self.size * 2)
        instances = [
            Instance(one.label, tuple((scale * one.box).tolist()), one.mask and one.mask.resized(size), tool=one.tool)
            for one in self.instances
        ]
        return replace(self, size=size, instances=instances, ignore=self.ignore and self.ignore.resized(size))

    def cropped(self, rows: slice, columns: slice) -> Sample:
        """Return the labels of a part of the frame. The image stays as it is."""
        if (size := (columns.stop - columns.start, rows.stop - rows.start)) == self.size:
            return self

        def cut(mask: Mask | None) -> Mask | None:
            return mask and Mask.from_array(mask.to_array()[rows, columns])

        instances = [
            Instance(one.label, (one.box[0] - columns.start, one.box[1] - rows.start, *one.box[2:]), cut(one.mask))
            for one in self.instances
        ]
        return replace(self, size=size, instances=instances, ignore=cut(self.ignore))

    def as_instances(self) -> Sample:
        """Take each connected piece of a class's region as one instance."""
        if self.annotation != "regions":
            return self
        pieces = [Instance.of_mask(label, piece) for label, mask in self.masks for piece in mask.pieces()]
        return replace(self, instances=pieces, annotation="instances")


def require_size(path: Path, found: Size, expected: Size) -> None:
    if found != expected:
        raise BridgeError(f"{path}: it is {found[0]}x{found[1]}, but its frame is {expected[0]}x{expected[1]}.")


@dataclass(frozen=True, slots=True)
class Frame:
    """A sample that has not been loaded yet, so that a data set of any size takes little memory."""

    name: str  # The image's stem in every format; unique in its data set.
    group: str  # Frames of one sequence or video share a group, and a group is never split.
    source: Path
    load: Callable[[], Sample]  # Raises BridgeError if the frame is damaged.
    split: str | None = None

    def then(self, change: Callable[[Sample], Sample]) -> Frame:
        return replace(self, load=lambda: change(self.load()))


@dataclass
class Dataset:
    classes: list[str]
    frames: list[Frame]
    tool_types: list[str] = field(default_factory=list)  # The classes that parts turn into in the types view.
    skeletons: dict[str, Skeleton] = field(default_factory=dict)  # By class.
    synthetic: bool = False  # True only if it is known to owe nothing to real footage.
    derived_from: list[str] = field(default_factory=list)  # Digests of the real frames that went into it.
    damaged: list[str] = field(default_factory=list)  # Frames that could not even be listed.
    notes: list[str] = field(default_factory=list)

    def map(
        self,
        work: Callable[[Frame, Sample], T],
        what: str,
        skipped: list[str] | None = None,
        workers: int | None = None,
    ) -> Iterator[T]:
        """Load and work on each frame, in parallel and in order. Damage goes into `skipped` if given, or is raised."""

        def attempt(frame: Frame) -> T | BridgeError:
            try:
                return work(frame, frame.load())
            except BridgeError as error:
                return error

        def skip(reasons: Iterable[str]) -> None:
            for reason in reasons:
                if skipped is None:
                    raise BridgeError(reason)
                skipped.append(reason)

        skip(self.damaged)
        for result in track(imap(attempt, self.frames, workers), what, len(self.frames)):
            if isinstance(result, BridgeError):
                skip([str(result)])
            else:
                yield result
