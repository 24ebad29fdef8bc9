"""The benchmarks' own scores. They treat an absent class differently, so neither compares with the other."""

import io
from collections import defaultdict
from collections.abc import Callable, Sequence
from contextlib import redirect_stdout
from dataclasses import dataclass
from typing import Any

import numpy as np
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval


@dataclass(frozen=True, eq=False)
class FrameResult:
    """The arrays have a value for each of the data set's classes, without background."""

    group: str
    present: np.ndarray
    iou: np.ndarray  # NaN where a class is in neither mask, as in `surface_dice`.
    surface_dice: np.ndarray
    true: list[dict[str, Any]]  # Instances as COCO has them, if the model finds any.
    found: list[dict[str, Any]]


def sar_rarp50(frames: Sequence[FrameResult]) -> float:
    """The root of mIoU times mNSD, each averaged over classes, frames and then videos. An absent class scores 1."""
    videos = defaultdict(list)
    for frame in frames:
        videos[frame.group].append(np.nan_to_num([frame.iou, frame.surface_dice], nan=1).mean(1))
    return float(np.sqrt(np.mean([np.mean(own, 0) for own in videos.values()], 0).prod()))


def endovis(frames: Sequence[FrameResult]) -> float:
    """IoU over the classes that a frame truly holds, averaged over the frames that hold any."""
    scores = [frame.iou[frame.present].mean() for frame in frames if frame.present.any()]
    return float(np.mean(scores)) if scores else np.nan


PROTOCOLS: dict[str, Callable[[Sequence[FrameResult]], float]] = {"sar-rarp50": sar_rarp50, "endovis": endovis}


def mask_ap(frames: Sequence[FrameResult], classes: Sequence[int]) -> float:
    """COCO's average precision of masks, over IoU from 0.5 to 0.95."""
    sets = []
    with redirect_stdout(io.StringIO()):  # pycocotools narrates.
        for side in ("true", "found"):
            listed = [one | {"image_id": number} for number, frame in enumerate(frames) for one in getattr(frame, side)]
            coco: Any = COCO()
            coco.dataset = {
                "images": [{"id": number, "height": 0, "width": 0} for number in range(len(frames))],
                "categories": [{"id": index} for index in classes],
                "annotations": [one | {"id": number} for number, one in enumerate(listed, 1)],
            }
            coco.createIndex()
            sets.append(coco)
        scoring = COCOeval(sets[0], sets[1], "segm")
        scoring.evaluate()
        scoring.accumulate()
        scoring.summarize()
    return max(float(scoring.stats[0]), 0)
