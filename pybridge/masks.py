"""Binary masks held as runs of pixels, so that work grows with an object's outline and not with the frame."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import cv2
import numpy as np
from pycocotools import mask as coco_mask

from pybridge.images import Size, size_of

Box = tuple[float, float, float, float]  # left, top, width, height, in pixels


@dataclass(frozen=True, eq=False)
class Mask:
    """Sorted, disjoint vertical runs: run i covers rows `tops[i]` to `bottoms[i] - 1` of `columns[i]`."""

    size: Size
    columns: np.ndarray
    tops: np.ndarray
    bottoms: np.ndarray

    @property
    def area(self) -> int:
        return int((self.bottoms - self.tops).sum())

    @property
    def box(self) -> tuple[int, int, int, int]:
        if not len(self.columns):
            return 0, 0, 0, 0
        left, top = int(self.columns[0]), int(self.tops.min())
        return left, top, int(self.columns[-1]) + 1 - left, int(self.bottoms.max()) - top

    @cached_property
    def thickness(self) -> float:
        """Twice the area over the outline, which is the width of a long thin shape."""
        edges = cv2.findContours(self.crop(), cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)[0]
        return 2 * self.area / sum(cv2.arcLength(edge, True) + 4 for edge in edges)

    def crop(self) -> np.ndarray:
        """Return the pixels inside the box, as 0 and 1."""
        left, top, width, height = self.box
        if not width:
            return np.zeros((0, 0), np.uint8)
        offsets = (self.columns - left) * height - top
        counts = _counts(offsets + self.tops, offsets + self.bottoms, width * height)
        return cv2.transpose(np.repeat(np.arange(len(counts), dtype=np.uint8) & 1, counts).reshape(width, height))

    def paint(self, canvas: np.ndarray, value: int) -> None:
        left, top, width, height = self.box
        np.copyto(canvas[top : top + height, left : left + width], value, where=self.crop().view(bool))

    def to_array(self) -> np.ndarray:
        canvas = np.zeros(self.size[::-1], np.uint8)
        self.paint(canvas, 1)
        return canvas

    def resized(self, size: Size) -> Mask:
        """Take the pixel under the centre of each pixel of another size, without unpacking the runs."""
        if size == self.size:
            return self
        sources = ((np.arange(size[0]) + 0.5) * self.size[0] / size[0]).astype(int)
        first, last = np.searchsorted(self.columns, sources), np.searchsorted(self.columns, sources, "right")
        columns = np.repeat(np.arange(size[0]), last - first)
        runs = np.arange(len(columns)) + (last - np.cumsum(last - first))[columns]
        tops, bottoms = (
            np.ceil(rows[runs] * size[1] / self.size[1] - 0.5).astype(int) for rows in (self.tops, self.bottoms)
        )
        return _from_spans(size, columns * size[1] + tops, columns * size[1] + bottoms)

    def pieces(self) -> list[Mask]:
        """Split into 8-connected pieces."""
        left, top, width, _ = self.box
        if not width:
            return []
        piece_of_run = cv2.connectedComponents(self.crop())[1][self.tops - top, self.columns - left]
        return list(_group(self.size, self.columns, self.tops, self.bottoms, piece_of_run).values())

    def to_coco(self) -> dict[str, Any]:
        width, height = self.size
        counts = _counts(*_merge(*self._spans()), width * height)
        counts = counts if counts[-1] else counts[:-1]
        packed = coco_mask.frPyObjects({"size": [height, width], "counts": counts.tolist()}, height, width)
        return {"size": [height, width], "counts": packed["counts"].decode()}

    def _spans(self) -> tuple[np.ndarray, np.ndarray]:
        offsets = self.columns * self.size[1]
        return offsets + self.tops, offsets + self.bottoms

    @staticmethod
    def from_coco(rle: dict[str, Any]) -> Mask:
        """Read a run-length mask, compressed or not. Raises ValueError if the runs do not fill its size."""
        height, width = map(int, rle["size"])
        counts = _unpack(rle["counts"]) if isinstance(rle["counts"], str | bytes) else np.array(rle["counts"], np.int64)
        if counts.sum() != width * height or counts.min() < 0 or counts.max() > width * height:
            raise ValueError("the runs of a mask do not add up to its size")
        edges = np.cumsum(counts)
        return _from_spans((width, height), edges[:-1:2], edges[1::2])

    @staticmethod
    def from_array(pixels: np.ndarray, size: Size | None = None, left: int = 0, top: int = 0) -> Mask:
        """Take the non-zero pixels of a frame, or of a crop placed at `left` and `top` in a frame of `size`."""
        columns, tops, bottoms, inside = _runs(pixels != 0)
        return Mask(size or size_of(pixels), columns[inside] + left, tops[inside] + top, bottoms[inside] + top)

    @staticmethod
    def union(masks: Sequence[Mask]) -> Mask:
        starts, ends = map(np.concatenate, zip(*(mask._spans() for mask in masks), strict=True))
        order = np.argsort(starts, kind="stable")
        return _from_spans(masks[0].size, starts[order], ends[order])


def split_by_value(values: np.ndarray) -> dict[int, Mask]:
    """Return the mask of every value in an image, from one pass over its pixels."""
    return _group(size_of(values), *_runs(values))


def _runs(values: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    height, width = values.shape
    # Comparing whole rows reads memory in order; only the few changes are then sorted into columns.
    rows, columns = np.divmod(np.flatnonzero(values[1:] != values[:-1]), width)
    starts = np.sort(np.concatenate([np.arange(width) * height, columns * height + rows + 1]))
    columns, tops = np.divmod(starts, height)
    return columns, tops, tops + np.diff(starts, append=width * height), values[tops, columns]


def _group(size: Size, columns: np.ndarray, tops: np.ndarray, bottoms: np.ndarray, keys: np.ndarray) -> dict[int, Mask]:
    order = np.argsort(keys, kind="stable")
    groups = np.split(order, np.flatnonzero(np.diff(keys[order])) + 1)
    return {int(keys[runs[0]]): Mask(size, columns[runs], tops[runs], bottoms[runs]) for runs in groups}


def _counts(starts: np.ndarray, ends: np.ndarray, total: int) -> np.ndarray:
    """Return the lengths of alternating gaps and runs, a gap first and last."""
    return np.diff(np.stack([starts, ends], 1).ravel(), prepend=0, append=total)


def _merge(starts: np.ndarray, ends: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Join sorted spans that touch or overlap."""
    if not len(starts):
        return starts, ends
    reach = np.maximum.accumulate(ends)
    gap = starts[1:] > reach[:-1]
    return starts[np.append(True, gap)], reach[np.append(gap, True)]


def _from_spans(size: Size, starts: np.ndarray, ends: np.ndarray) -> Mask:
    """Cut spans of column-major offsets at the foot of each column."""
    height = size[1]
    starts, ends = _merge(starts[ends > starts], ends[ends > starts])
    first = starts // height
    crossed = (ends - 1) // height - first + 1
    span = np.repeat(np.arange(len(starts)), crossed)
    columns = first[span] + np.arange(len(span)) - (np.cumsum(crossed) - crossed)[span]
    offsets = columns * height
    return Mask(size, columns, np.maximum(starts[span] - offsets, 0), np.minimum(ends[span] - offsets, height))


def _unpack(text: str | bytes) -> np.ndarray:
    """Decode COCO's string of counts. pycocotools offers this only by way of a full frame of pixels."""
    codes = np.frombuffer(text.encode() if isinstance(text, str) else text, np.uint8).astype(np.int64) - 48
    last = np.flatnonzero(codes & 32 == 0)  # A number is five bits a character; bit 5 says that more follow.
    if not len(last) or last[-1] != len(codes) - 1:
        raise ValueError("the runs of a mask are cut short")
    lengths = np.diff(last, prepend=-1)
    first = last + 1 - lengths
    counts = np.add.reduceat((codes & 31) << 5 * (np.arange(len(codes)) - np.repeat(first, lengths)), first)
    counts -= (codes[last] >> 4 & 1) << 5 * lengths  # Bit 4 of the last character is the sign.
    counts[1::2] = np.cumsum(counts[1::2])  # From the fourth on, each is stored relative to the last but one.
    counts[2::2] = np.cumsum(counts[2::2])
    return counts


def checked_box(numbers: Sequence[float], size: Size) -> Box | None:
    """Clip a box from a file to the frame. Return None if nothing is left, and raise ValueError if it is no box."""
    left, top, width, height = map(float, numbers)
    if not (math.isfinite(left + top + width + height) and width >= 0 and height >= 0):
        raise ValueError(f"{list(numbers)} is not a box")
    width, height = min(width, size[0] - left) + min(left, 0), min(height, size[1] - top) + min(top, 0)
    return (max(left, 0), max(top, 0), width, height) if width > 0 and height > 0 else None
