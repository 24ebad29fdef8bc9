"""Data sets as other tools and the public benchmarks lay them out."""

import json

import numpy as np
import pytest
from handmade import arrays, loaded, picture, write_video
from PIL import Image

from pybridge.errors import BridgeError
from pybridge.formats import read_dataset

SQUARE = np.zeros((64, 96), np.uint8)
SQUARE[16:32, 24:48] = 1


def save(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    if isinstance(content, np.ndarray):
        Image.fromarray(content).save(path)
    else:
        path.write_text(content if isinstance(content, str) else json.dumps(content), "utf-8-sig", newline="\r\n")


def only(path, **options):
    (sample,) = loaded(path, **options).values()
    return sample


@pytest.mark.parametrize(
    ("annotations", "image", "split"),
    [
        ("valid/_annotations.coco.json", "valid/a.jpg", "val"),
        ("annotations/instances_default.json", "images/default/a.jpg", None),
    ],
    ids=["Roboflow", "CVAT"],
)
def test_coco_polygons(tmp_path, annotations, image, split):
    picture(tmp_path / image)
    categories = [
        {"id": 0, "name": "project", "supercategory": "none"},
        {"id": 1, "name": "Needle", "supercategory": "project"},
    ]
    square = {"id": 0, "image_id": 0, "category_id": 1, "segmentation": [[24, 16, 48, 16, 48, 32, 24, 32]]}
    save(
        tmp_path / annotations,
        {"categories": categories, "images": [{"id": 0, "file_name": "a.jpg"}], "annotations": [square]},
    )
    data = read_dataset(tmp_path)
    assert (data.classes, data.frames[0].split) == (["Needle"], split)
    np.testing.assert_equal(arrays(only(tmp_path)), {"Needle": SQUARE})


@pytest.mark.parametrize(
    ("files", "image", "label"),
    [
        (
            {"data.yaml": "train: ../train/images\nval: ../valid/images\nnames: ['no']"},
            "train/images/a.JPG",
            "train/labels/a.txt",
        ),
        (
            {"data.yaml": "path: .\ntrain: train.txt\nnames:\n  0: no", "train.txt": "data/images/train/a.JPG\n"},
            "images/train/a.JPG",
            "labels/train/a.txt",
        ),
        ({"obj.names": "no\n"}, "obj_train_data/a.JPG", "obj_train_data/a.txt"),
    ],
    ids=["Roboflow", "CVAT", "Darknet"],
)
def test_yolo(tmp_path, files, image, label):
    picture(tmp_path / image)
    for name, text in (files | {label: "0 0.375 0.375 0.25 0.25\n\n"}).items():
        save(tmp_path / name, text)
    assert [(one.label, one.box) for one in only(tmp_path).instances] == [("no", (24, 16, 24, 16))]
    save(tmp_path / label, "0 36 24 24 16")
    with pytest.raises(BridgeError, match="between 0 and 1"):
        only(tmp_path)


@pytest.mark.parametrize("kind", ["grey", "paletted", "coloured"])
def test_mask_folders(tmp_path, kind):
    picture(tmp_path / "Images/A.jpg")
    save(tmp_path / "masks/values.json", {"#ff0080" if kind == "coloured" else "7": "Needle"})
    mask = Image.fromarray(SQUARE * 7)
    if kind != "grey":
        mask.putpalette([0, 0, 0] * 7 + [255, 0, 128])
    (mask.convert("RGB") if kind == "coloured" else mask).save(tmp_path / "masks/a.png")
    np.testing.assert_equal(arrays(only(tmp_path / "masks")), {"Needle": SQUARE})
    save(tmp_path / "masks/a.png", SQUARE * 9)
    with pytest.raises(BridgeError, match="has no name"):
        only(tmp_path / "masks")
    save(tmp_path / "masks/values.json", {"9": " "})
    with pytest.raises(BridgeError, match="empty name"):
        only(tmp_path / "masks")


def test_sar_rarp50_takes_its_frames_from_the_video(tmp_path):
    save(tmp_path / "video_01/segmentation/000000012.png", np.dstack([SQUARE] * 3))
    write_video(tmp_path / "video_01/video_left.avi", [np.full((64, 96, 3), 10 * n, np.uint8) for n in range(20)])
    np.testing.assert_equal(arrays(sample := only(tmp_path)), {"Tool-Clasper": SQUARE})
    assert sample.read().mean() == pytest.approx(120, abs=4)


def test_endovis_2017_has_both_views(tmp_path):
    picture((root := tmp_path / "instrument_dataset_1") / "left_frames/frame000.png")
    jaw = np.roll(SQUARE, 24, 1)
    save(root / "ground_truth/Left_Prograsp_Forceps_labels/frame000.png", SQUARE * 10 + jaw * 30)
    save(root / "ground_truth/Other_labels/frame000.png", np.roll(SQUARE, 20, 0) * 40)
    np.testing.assert_equal(arrays(only(tmp_path)), {"Tool-Shaft": SQUARE, "Tool-Clasper": jaw})
    np.testing.assert_equal(arrays(only(tmp_path, labels="types")), {"Prograsp-Forceps": SQUARE | jaw})


def test_endovis_2018(tmp_path):
    picture(tmp_path / "seq_1/left_frames/frame000.png")
    save(tmp_path / "seq_1/labels/frame000.png", SQUARE[..., None] * np.uint8([0, 255, 255]))
    palette = [
        {"name": "background-tissue", "color": [0, 0, 0]},
        {"name": "instrument-clasper", "color": [0, 255, 255]},
    ]
    save(tmp_path / "labels.json", palette)
    np.testing.assert_equal(arrays(only(tmp_path)), {"Tool-Clasper": SQUARE})
