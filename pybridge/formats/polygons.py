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
    lengths = np.array([len(outline) for outline in outlines])
    step = min(max(int(lengths.sum()) // PROBES, 1), MAX_PROBE_STEP)
    counts = -(-lengths // step)
    starts, owner = np.cumsum(counts) - counts, np.repeat(np.arange(len(outlines)), counts)
    places = (np.arange(len(owner)) - starts[owner]) * step  # Of each probe, along its own outline.
    points, offsets = np.concatenate(outlines).astype(np.float32), (np.cumsum(lengths) - lengths)[owner]
    links = _spanning_tree(points[offsets + places], owner.tolist(), [*starts.tolist(), len(owner)])

    # Each end moves to the best pixel within a step of its probe.
    near = (places[links, None] + np.arange(-step, step + 1)) % lengths[owner[links], None]
    x, y = points.T[:, offsets[links, None] + near]
    gaps = (x[:, 0, :, None] - x[:, 1, None]) ** 2 + (y[:, 0, :, None] - y[:, 1, None]) ** 2
    best = np.stack(np.divmod(gaps.reshape(len(links), -1).argmin(1), near.shape[2]), 1)
    ends = np.take_along_axis(near, best[..., None], 2)[..., 0]
    bridges: Bridges = defaultdict(list)
    for (parent, child), (here, there) in zip(owner[links].tolist(), ends.tolist(), strict=True):
        bridges[parent].append((here, child, there))
    return bridges


def _spanning_tree(probes: np.ndarray, owner: list[int], bounds: list[int]) -> np.ndarray:
    """Join the outlines by Prim's algorithm. Return pairs of probes, the one that is already joined first."""
    x, y = np.ascontiguousarray(probes.T)
    waiting, distance = x.copy(), np.full(len(x), np.inf, np.float32)  # A probe that is joined moves to infinity.
    nearest, links, latest = np.zeros(len(x), int), [], 0
    for _ in bounds[2:]:
        start, end = bounds[latest : latest + 2]
        waiting[start:end] = distance[start:end] = np.inf
        for first in range(start, end, PROBES):  # In slices, to bound memory.
            own = np.s_[first : min(first + PROBES, end), None]
            gaps = (waiting - x[own]) ** 2 + (y - y[own]) ** 2
            closer = ((least := gaps.min(0)) < distance).nonzero()[0]
            distance[closer], nearest[closer] = least[closer], first + gaps[:, closer].argmin(0)
        links.append((nearest[target := distance.argmin()], target))
        latest = owner[target]
    return np.array(links)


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
