"""What the selector makes of an enhanced frame and of its twin, the same frame before enhancement."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np

from pipelines.gate.quality import Maniqa
from pipelines.gate.scores import FrameScore, InstanceScore
from pipelines.models.model import Model, label_map
from pipelines.models.network import Detection, Sight
from pybridge.errors import BridgeError
from pybridge.files import walk
from pybridge.formats.reading import name_key
from pybridge.images import digest, is_image, read_image, resize, size_of
from pybridge.labels import PARTS, TYPES
from pybridge.parallel import imap
from pybridge.progress import track
from pybridge.sample import Dataset, Frame, Sample

REACH = 0.02  # A predicted pixel further than this share of the width from every true instance is a leftover.

Pair = tuple[str, Sample, list[np.ndarray]]  # A frame's name, its labels, and its twin and enhanced copy.


def _copies(folder: Path) -> dict[str, Path]:
    found: dict[str, Path] = {}
    for path in (place / name for place, names in walk(folder) for name in names if is_image(name)):
        if (other := found.setdefault(name_key(path.stem), path)) != path:
            raise BridgeError(f"{other} and {path} have the same stem, so which is the enhanced copy? Keep one.")
    return found


def score_frames(data: Dataset, images: Path, selector: Model) -> Iterator[FrameScore]:
    """Yield the scores of every frame, in order."""
    copies, seen = _copies(images), set(selector.history.seen)
    if not any(name_key(frame.name) in copies for frame in data.frames):
        raise BridgeError(f"{images} holds no image with the stem of a frame, such as {data.frames[0].name}.png.")

    def read(frame: Frame) -> Pair | FrameScore:
        if not (copy := copies.get(name_key(frame.name))):
            return FrameScore(frame.name, "there is no enhanced copy")
        try:
            (sample := frame.load()).require_masks()
            twin, enhanced = sample.read(), read_image(copy)
        except BridgeError as error:
            return FrameScore(frame.name, str(error))
        if {digest(twin), digest(enhanced)} & seen:
            return FrameScore(frame.name, "the selector learnt from this frame, so it cannot judge it")
        size = selector.input_size(sample.size)
        return frame.name, sample, [resize(twin, size), resize(enhanced, size)]

    def score(job: tuple[Pair | FrameScore, list[Sight]]) -> FrameScore:
        if isinstance(job[0], FrameScore):
            return job[0]
        name, sample, pair = job[0]
        return score_frame(name, sample, selector.classes, pair, job[1])

    jobs = ((one, one[2] if isinstance(one, tuple) else []) for one in imap(read, data.frames))
    return track(imap(score, selector.look_through(jobs)), "Gating", len(data.frames))


def with_quality(scores: Sequence[FrameScore], images: Path, maniqa: Maniqa) -> list[FrameScore]:
    copies = _copies(images)
    return [
        score if score.problem else replace(score, quality=maniqa(read_image(copies[name_key(score.image)])))
        for score in track(scores, "Measuring quality", len(scores))
    ]


def score_frame(
    name: str, sample: Sample, classes: list[str], images: Sequence[np.ndarray], sights: Sequence[Sight]
) -> FrameScore:
    """`images` and the selector's `sights` are of the twin and the enhanced frame, all of one small size."""
    size = size_of(images[0])
    maps = [label_map(sight.chances, size) for sight in sights]
    masks = [(label, mask) for label, mask in sample.as_instances().resized(size).masks if mask.area]
    owners = np.zeros(size[::-1], np.int32)
    for number, (_, mask) in sorted(enumerate(masks, 1), key=lambda pair: -pair[1][1].area):
        mask.paint(owners, number)
    areas = np.bincount(owners.ravel(), minlength=len(masks) + 1)
    class_of = np.array([0, *(classes.index(label) + 1 if label in classes else 0 for label, _ in masks)], np.uint8)
    truth = class_of[owners]

    # A predicted pixel goes to the nearest true instance of its class, which pairs them one to one.
    claimed, overlap = np.zeros((2, 2, len(areas)))
    leftovers = [labels > 0 for labels in maps]
    for index in np.unique(class_of[class_of > 0]):
        if not (own := truth == index).any():
            continue
        distance, nearest = cv2.distanceTransformWithLabels(
            (~own).view(np.uint8), cv2.DIST_L2, 3, labelType=cv2.DIST_LABEL_PIXEL
        )
        near, owner_of = distance <= REACH * size[0], np.append(0, owners[own])
        # Taking one part of a tool for another costs Dice, but makes no new object.
        kin = np.array([False, *(_kind(other) == _kind(classes[index - 1]) for other in classes)])
        for side, labels in enumerate(maps):
            predicted = labels == index
            claimed[side] += np.bincount(owner_of[nearest[predicted & near]], minlength=len(areas))
            overlap[side] += np.bincount(owners[predicted & own], minlength=len(areas))
            leftovers[side] &= ~(near & kin[labels])
    twin_dice, dice = (
        own if sight.detections is None else _matched_dice(sight.detections, owners, class_of, areas)
        for sight, own in zip(sights, 2 * overlap / (claimed + areas).clip(1), strict=True)
    )
    edges = _edge_agreement(images, owners, len(areas))
    instances = [
        InstanceScore(
            label, *(round(float(value), 5) for value in (areas[n] / owners.size, dice[n], twin_dice[n], edges[n]))
        )
        for n, (label, _) in enumerate(masks, 1)
        if areas[n]
    ]
    fresh = leftovers[1] & ~cv2.dilate(leftovers[0].view(np.uint8), np.ones((7, 7))).view(bool)
    blobs = cv2.connectedComponentsWithStats(fresh.view(np.uint8))[2][1:, cv2.CC_STAT_AREA]
    change = cv2.norm(images[0], images[1], cv2.NORM_L1) / images[0].size
    return FrameScore(
        name, "", instances, round(int(blobs.max(initial=0)) / owners.size, 5), round(change, 3), dict(sample.scene)
    )


def _matched_dice(
    detections: list[Detection], owners: np.ndarray, class_of: np.ndarray, areas: np.ndarray
) -> np.ndarray:
    """Pair detections with true instances of their class, one to one, for the highest total. A missed one scores 0."""
    from scipy.optimize import linear_sum_assignment

    table = np.zeros((len(detections), len(areas)))
    for row, one in zip(table, detections, strict=True):
        shared = np.bincount(owners[one.chances > 127], minlength=len(areas))
        row += 2 * shared / (shared.sum() + areas).clip(1) * (class_of == one.index)
    rows, columns = linear_sum_assignment(table, maximize=True)
    return np.bincount(columns, table[rows, columns], len(areas))


def _kind(label: str) -> str:
    return "tool" if label in (*PARTS, *TYPES) else label


def _edge_agreement(images: Sequence[np.ndarray], owners: np.ndarray, count: int) -> np.ndarray:
    """Compare gradients without their sign, since a new background may be the lighter where the old was darker."""
    numbers = owners.astype(np.float32)
    outer, inner = cv2.dilate(numbers, np.ones((3, 3))), cv2.erode(numbers, np.ones((3, 3)))
    outline = outer != inner
    tensors = []
    for image in images:
        soft = cv2.GaussianBlur(image, (0, 0), 0.8)
        across, down = (cv2.Sobel(soft, cv2.CV_32F, *order)[outline] for order in ((1, 0), (0, 1)))
        tensor = ((across + 1j * down) ** 2).sum(1)
        tensors.append(tensor / np.sqrt(np.abs(tensor)).clip(1))
    sides = np.concatenate([outer[outline], inner[outline]]).astype(int)
    agreement = np.bincount(sides, np.tile((tensors[0] * tensors[1].conj()).real, 2), count)
    energies = [np.bincount(sides, np.tile(np.abs(tensor) ** 2, 2), count) for tensor in tensors]
    return agreement / np.sqrt(energies[0] * energies[1]).clip(1)
