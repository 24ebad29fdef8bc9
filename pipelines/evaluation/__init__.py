"""Score a model against labelled frames."""

import heapq
import time
from collections.abc import Sequence
from typing import Any

import numpy as np

from pipelines.evaluation import metrics
from pipelines.evaluation.protocols import PROTOCOLS, FrameResult, mask_ap
from pipelines.evaluation.scores import ClassScores, Example, Scores
from pipelines.models.model import Model, label_map, load_model
from pipelines.models.prediction import Segmented, segment
from pybridge.errors import BridgeError, suggest
from pybridge.files import PathLike
from pybridge.formats import read_dataset
from pybridge.images import digest, shrink_to, size_of
from pybridge.labels import PARTS, TYPES, View, class_key, for_classes
from pybridge.masks import Mask
from pybridge.pictures import overlay
from pybridge.sample import IGNORE, Dataset, Frame, Sample

EXAMPLES = 4


def scoring_set(source: PathLike, classes: list[str], split: str | None = None) -> Dataset:
    """Open a data set in the view that matches a model's classes, and keep its held-out frames."""
    view: View | None = "parts" if set(PARTS) & set(classes) else "types" if set(TYPES) & set(classes) else None
    data = for_classes(read_dataset(source, view, need="masks"), classes)
    splits = [name for name in ("test", "val", "train") if any(frame.split == name for frame in data.frames)]
    if split and split != "all" and split not in splits:
        raise BridgeError(f"{source} has no split '{split}'. {suggest(split, [*splits, 'all'])}")
    if split != "all" and splits:
        data.frames = [frame for frame in data.frames if frame.split == (split or splits[0])]
    return data


def _annotation(index: int, mask: Mask, **more: Any) -> dict[str, Any]:
    return {"category_id": index, "segmentation": mask.to_coco(), "area": mask.area, "iscrowd": 0} | more


def _latency(model: Model, pixels: np.ndarray) -> float:
    times = []
    for _ in range(4):
        start = time.perf_counter()
        label_map(model.look([pixels])[0].chances, size_of(pixels))
        times.append(1000 * (time.perf_counter() - start))
    return float(np.median(times[1:]))


def evaluate(
    model: PathLike | Model, data: PathLike | Dataset, *, split: str | None = None, protocols: Sequence[str] = ()
) -> Scores:
    """Score a model on a data set's `test` split, or else its `val` split, or else all of it.

    `protocols` names benchmarks whose own score is wanted too: sar-rarp50 or endovis.
    """
    for name in set(protocols) - PROTOCOLS.keys():
        raise BridgeError(f"There is no protocol '{name}'. {suggest(name, PROTOCOLS)}")
    model = load_model(model)
    data = data if isinstance(data, Dataset) else scoring_set(data, model.classes, split)
    places = {class_key(name): index for index, name in enumerate(data.classes, 1)}
    as_true = np.array([0, *(places.get(class_key(name), 0) for name in model.classes)], np.uint8)
    shared, seen, skipped = sorted(set(as_true.tolist()) - {0}), set(model.history.seen), list[str]()

    def read(frame: Frame, sample: Sample) -> tuple[tuple[Frame, Sample, np.ndarray], np.ndarray]:
        return (frame, sample, sample.label_map(data.classes)), sample.read()

    def compare(
        tag: tuple[Frame, Sample, np.ndarray], found: Segmented
    ) -> tuple[FrameResult, np.ndarray, list[np.ndarray]]:
        frame, sample, true = tag
        if digest(found.pixels) in seen:
            raise BridgeError(
                f"{frame.source}: the model learnt from this frame. Score it on frames that it has not seen."
            )
        predicted = np.take(as_true, found.labels) * (true != IGNORE)
        counts = metrics.confusion(true, predicted, len(data.classes) + 1)
        ious = metrics.iou(counts)[1:]
        surfaces = [
            own if np.isnan(own) else metrics.surface_dice(true == n, predicted == n) for n, own in enumerate(ious, 1)
        ]
        truths = sample.as_instances().masks if found.sight.detections is not None else []
        result = FrameResult(
            frame.group,
            counts[1:].sum(1) > 0,
            ious,
            np.array(surfaces),
            [_annotation(places[class_key(label)], mask) for label, mask in truths],
            [_annotation(int(as_true[index]), mask, score=score) for index, score, mask in found.instances()],
        )
        return result, counts, [found.pixels, true, predicted]

    def example(score: float, pixels: np.ndarray, *maps: np.ndarray) -> Example:
        return Example(score, [shrink_to(pixels, 480), *(overlay(pixels, labels, data.classes) for labels in maps)])

    results, groups, typical, worst = list[FrameResult](), dict[str, np.ndarray](), list[Example](), list[Example]()
    for result, counts, arrays in segment(model, data.map(read, "Scoring", skipped), compare):
        groups[result.group] = counts + groups.get(result.group, 0)
        score = metrics.mean_dice(counts, [index for index in shared if counts[index].any()])
        if len(results) % max(len(data.frames) // EXAMPLES, 1) == 0 and len(typical) < EXAMPLES:
            typical.append(example(score, *arrays))
        if len(worst) < EXAMPLES or score < worst[-1].dice:
            worst = heapq.nsmallest(EXAMPLES, [*worst, example(score, *arrays)], lambda one: one.dice)
        results.append(result)
    if not results:
        raise BridgeError(" ".join(["No frame can be scored.", *skipped[:1]]))
    total = np.sum(list(groups.values()), 0)
    scored = {data.classes[index - 1]: index for index in shared if total[index].any() or total[:, index].any()}
    if not scored:
        raise BridgeError("The frames hold none of the model's classes, so there is nothing to score.")

    def of_class(index: int) -> ClassScores:
        precision, recall = (float(total[index, index] / max(own.sum(), 1)) for own in (total[:, index], total[index]))
        surface = float(np.nanmean([result.surface_dice[index - 1] for result in results]))
        return ClassScores(metrics.dice(total, [index]), float(metrics.iou(total)[index]), precision, recall, surface)

    tools = [index for index, name in enumerate(data.classes, 1) if name in (*PARTS, *TYPES)]
    headline = [scored[name] for name in (PARTS if set(PARTS) <= scored.keys() else scored)]
    return Scores(
        frames=len(results),
        groups=len(groups),
        synthetic=data.synthetic,
        classes={name: of_class(index) for name, index in scored.items()},
        mean_dice=metrics.mean_dice(total, headline),
        interval=metrics.interval(list(groups.values()), lambda counts: metrics.mean_dice(counts, headline)),
        whole_tool=metrics.dice(total, tools) if tools else None,
        mask_ap=mask_ap(results, shared) if model.network.finds_instances else None,
        protocols={name: PROTOCOLS[name](results) for name in protocols},
        milliseconds=_latency(model, arrays[0]),
        unknown=[name for index, name in enumerate(data.classes, 1) if index not in shared],
        unlabelled=[name for name, index in zip(model.classes, as_true[1:], strict=True) if not index],
        skipped=skipped,
        typical=typical,
        worst=worst,
    )
