"""Other people's programs read what we write."""

import json

import cv2
import numpy as np
import pytest
from handmade import loaded, shapes, solo_frame, solo_set
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval

from pipelines.models.yolo import import_ultralytics
from pybridge.convert import convert


@pytest.mark.parametrize("kind", ["segm", "bbox"])
def test_pycocotools_scores_it_perfect(tmp_path, kind):
    convert(solo_set(tmp_path / "solo"), tmp_path / "out", "coco", split={"train": 1})
    truth = COCO(path := tmp_path / "out/annotations/instances_train.json")
    content = json.loads(path.read_text())
    scoring = COCOeval(truth, truth.loadRes([one | {"score": 1} for one in content["annotations"]]), kind)
    scoring.evaluate(), scoring.accumulate(), scoring.summarize()
    assert scoring.stats[0] == pytest.approx(1)
    assert [one["id"] for one in content["annotations"]] == list(range(1, 13))
    assert [one["area"] for one in content["annotations"][:4]] == [mask.sum() for mask in shapes().values()]


def test_ultralytics_keeps_holes_and_threads_after_the_folder_moves(tmp_path, monkeypatch):
    (tmp_path / "Ultralytics").mkdir()
    (tmp_path / "Ultralytics/Arial.ttf").touch()  # Or it would download one.
    monkeypatch.setenv("YOLO_CONFIG_DIR", str(tmp_path))
    import_ultralytics()
    from ultralytics.cfg import get_cfg
    from ultralytics.data import YOLODataset
    from ultralytics.data.utils import check_det_dataset

    masks = {name: np.kron(mask, np.ones((3, 3), np.uint8)) for name, mask in shapes().items()}
    masks["Thread"] = cv2.polylines(0 * masks["Ring"], [np.array([(6, 180), (120, 132), (270, 174)])], False, 1)
    solo_frame(tmp_path / "solo", 0, masks)
    convert(tmp_path / "solo", tmp_path / "out", "yolo-seg")
    data = check_det_dataset(str((tmp_path / "out").rename(tmp_path / "moved") / "data.yaml"), autodownload=False)
    settings = get_cfg(overrides={"mask_ratio": 1, "overlap_mask": False})
    item = YOLODataset(data["train"], data=data, task="segment", imgsz=288, augment=False, hyp=settings)[0]
    found = {
        data["names"][int(index)]: mask[48:240].numpy() for index, mask in zip(item["cls"], item["masks"], strict=True)
    }
    assert found.keys() == masks.keys()
    assert not found["Ring"][50:70, 50:70].any()
    for name, mask in masks.items():
        assert (found[name] & mask).sum() / (found[name] | mask).sum() > 0.95, name


def test_pysolotools_reads_our_solo(renders):
    from pysolotools.consumers import Solo
    from pysolotools.core import BoundingBox2DAnnotation

    solo = Solo(str(renders))
    frames = list(solo.frames())
    assert len(frames) == solo.get_metadata().totalFrames == 8
    assert list(solo.categories().values())[:3] == ["Tool-Shaft", "Tool-Wrist", "Tool-Clasper"]
    for frame, sample in zip(frames, loaded(renders).values(), strict=True):
        (boxes,) = (one for one in frame.captures[0].annotations if isinstance(one, BoundingBox2DAnnotation))
        theirs = [(box.labelName, (*box.origin, *box.dimension)) for box in boxes.values]
        assert theirs == [(one.label, one.box) for one in sample.instances]
