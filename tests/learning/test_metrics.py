import cv2
import numpy as np
import pytest
import torch
from monai import metrics as monai
from PIL import Image

from pipelines.evaluation import evaluate
from pipelines.evaluation.metrics import interval
from pipelines.evaluation.protocols import FrameResult, endovis, mask_ap, sar_rarp50
from pipelines.models.prediction import predict
from pybridge.convert import convert
from pybridge.images import read_indexes
from pybridge.masks import Mask


def test_the_scores_agree_with_monai(finished, easy_frames, tmp_path):
    convert(easy_frames, tmp_path / "data", "masks", split={"train": 1})
    for path in sorted(tmp_path.glob("data/train/masks/*.png"))[
        ::2
    ]:  # Or nearly every outline is within the tolerance.
        Image.fromarray(cv2.flip(read_indexes(path), 1)).save(path)
    predict(finished.model, tmp_path / "data/train/images", tmp_path / "out")
    found, true = (
        torch.nn.functional.one_hot(
            torch.tensor(np.stack([read_indexes(path) for path in sorted(own.glob("masks/*.png"))])).long(), 4
        ).permute(0, 3, 1, 2)
        for own in (tmp_path / "out", tmp_path / "data/train")
    )
    pooled = monai.get_confusion_matrix(found, true, include_background=False).sum(0)
    names = {"dice": "f1 score", "iou": "threat score", "precision": "precision", "recall": "recall"}
    expected = {key: monai.compute_confusion_matrix_metric(name, pooled) for key, name in names.items()}
    surfaces, ious = (
        monai.compute_surface_dice(found, true, [10] * 3),
        monai.compute_iou(found, true, False, ignore_empty=False),
    )
    scores = evaluate(finished.model, tmp_path / "data", protocols=["sar-rarp50", "endovis"])
    for key, values in (expected | {"surface_dice": surfaces.nanmean(0)}).items():
        assert [getattr(own, key) for own in scores.classes.values()] == pytest.approx(
            values.flatten().tolist(), abs=1e-5
        ), key
    assert scores.protocols["sar-rarp50"] == pytest.approx(
        float(ious.mean() * surfaces.nan_to_num(1).mean()) ** 0.5, abs=1e-5
    )
    assert scores.protocols["endovis"] == pytest.approx(
        float(monai.compute_iou(found, true, False).nanmean(1).nanmean()), abs=1e-5
    )
    assert scores.interval[0] < scores.mean_dice < scores.interval[1]


def frame(group, present, iou, true=(), found=()):
    return FrameResult(group, np.array(present), np.array(iou), np.array(iou), list(true), list(found))


def test_the_protocols_differ_on_absent_classes_and_on_videos():
    frames = [
        frame("a", [True, False], [0.5, np.nan]),
        frame("a", [True, False], [0.5, 0]),
        frame("b", [False, False], [np.nan] * 2),
    ]
    assert sar_rarp50(frames) == pytest.approx(((0.75 + 0.25) / 2 + 1) / 2)
    assert endovis(frames) == 0.5


def test_mask_ap_counts_the_thresholds_that_a_mask_passes():
    def strip(width):
        mask = Mask.from_array(np.arange(100)[None].repeat(50, 0) < width)
        return {"category_id": 1, "segmentation": mask.to_coco(), "area": mask.area, "iscrowd": 0, "score": 1}

    assert [
        mask_ap([frame("a", [], [], [strip(100)], found)], [1]) for found in ([strip(100)], [strip(72)], [])
    ] == pytest.approx([1, 0.5, 0])


def test_more_frames_of_the_same_sequences_do_not_narrow_the_interval():
    groups, share = [np.array([good, 10]) for good in (2, 5, 9, 7)], lambda counts: counts[0] / counts[1]
    assert interval(groups, share) == interval([100 * own for own in groups], share)
    assert interval(groups[:1], share) is None
