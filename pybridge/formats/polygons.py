"""A mask as one polygon, which is all that a YOLO row can hold.

The polygon runs through the centres of the mask's outline pixels. Holes and separate pieces are reached along
bridges that are walked there and back, and so enclose nothing. A bridge between pieces is drawn one pixel wide
when the polygon is filled, so the bridges are chosen as a minimum spanning tree.
"""

from collections import defaultdict

import cv2
import numpy as np

from pybridge.errors import BridgeError
from pybridge.images import Size
from pybridge.masks import Mask

MAX_OUTLINES = 10_000
PROBES = 300  # Bridges are first sought among about this many outline pixels, then refined.
MAX_PROBE_STEP = 24

Bridges = dict[int, list[tuple[int, int, int]]]  # From an outline: (at its pixel, to outline, at that one's pixel).


def trace(mask: Mask) -> tuple[np.ndarray, float]:
    """Return the polygon's vertices as pixel indexes, and its IoU with the mask once it is filled."""
    pixels = mask.crop()
    outlines = [found[:, 0] for found in cv2.findContours(pixels, cv2.RETR_LIST, cv2.CHAIN_APPROX_NONE)[0]]
    if len(outlines) > MAX_OUTLINES:
        raise BridgeError(f"a mask has more than {MAX_OUTLINES:,} pieces and holes, the limit for one polygon.")
    polygon = _corners(_tour(outlines, _bridges(outlines)) if len(outlines) > 1 else outlines[0])
    filled = cv2.fillPoly(np.zeros_like(pixels), [polygon], 1)
    area = cv2.countNonZero(filled)
    shared = cv2.countNonZero(cv2.bitwise_and(filled, pixels, filled))
    return polygon + mask.box[:2], shared / (area + mask.area - shared)


def fill(points: np.ndarray, size: Size) -> Mask:
    """Fill a polygon, given in pixels, as Ultralytics does."""
    polygon = points.astype(np.int32).clip(0, np.subtract(size, 1, dtype=np.int32))
    left, top, width, height = cv2.boundingRect(polygon)
    pixels = cv2.fillPoly(np.zeros((height, width), np.uint8), [polygon], 1, offset=(-left, -top))
    return Mask.from_array(pixels, size, left, top)


def _bridges(outlines: list[np.ndarray]) -> Bridges:
    """Join the outlines by Prim's algorithm."""
    step = min(max(sum(map(len, outlines)) // PROBES, 1), MAX_PROBE_STEP)
    places = [(outline[::step, 0] + 1j * outline[::step, 1]).astype(np.complex64) for outline in outlines]
    ends = np.cumsum([len(own) for own in places])
    starts, probes = np.append(0, ends[:-1]), np.concatenate(places)
    owner = np.repeat(np.arange(len(outlines)), ends - starts)
    distance, nearest = np.full(len(probes), np.inf, np.float32), np.zeros(len(probes), int)
    waiting = np.ones(len(probes), bool)
    bridges: Bridges = defaultdict(list)
    latest = 0
    for _ in outlines[1:]:
        waiting[starts[latest] : ends[latest]] = False
        rest = np.flatnonzero(waiting)
        for first in range(starts[latest], ends[latest], PROBES):  # In slices, to bound memory.
            gaps = np.abs(probes[rest, None] - probes[first : min(first + PROBES, ends[latest])])
            closer = gaps.min(1) < distance[rest]
            distance[rest[closer]], nearest[rest[closer]] = gaps[closer].min(1), first + gaps[closer].argmin(1)
        target = rest[distance[rest].argmin()]
        parent, latest = owner[nearest[target]], owner[target]
        around = np.arange(-step, step + 1)
        here = ((nearest[target] - starts[parent]) * step + around) % len(outlines[parent])
        there = ((target - starts[latest]) * step + around) % len(outlines[latest])
        offsets = outlines[parent][here, None] - outlines[latest][there]
        row, column = divmod(int((offsets * offsets).sum(2).argmin()), len(there))
        bridges[parent].append((here[row], latest, there[column]))
    return bridges


def _tour(outlines: list[np.ndarray], bridges: Bridges) -> np.ndarray:
    """Walk round the first outline, turning off at each bridge to walk round all that lies beyond it."""
    path = []
    pending: list[np.ndarray | tuple[int, int]] = [(0, 0)]
    while pending:
        item = pending.pop()
        if isinstance(item, np.ndarray):
            path.append(item)
            continue
        index, entry = item
        outline = outlines[index]
        loop = np.concatenate([outline[entry:], outline[: entry + 1]])
        stop = len(loop)
        for at, other, other_entry in sorted(((a - entry) % len(outline), o, e) for a, o, e in bridges[index])[::-1]:
            pending += [loop[at:stop], (other, other_entry)]
            stop = at + 1
        pending.append(loop[:stop])
    return np.concatenate(path)


def _corners(path: np.ndarray) -> np.ndarray:
    """Drop the points on straight stretches, but keep the three that a polygon needs."""
    steps = np.diff(path, axis=0, prepend=path[-1:], append=path[:1])
    corners = path[(steps[1:] != steps[:-1]).any(1)]
    return corners if len(corners) >= 3 else np.resize(corners if len(corners) else path, (3, 2))
