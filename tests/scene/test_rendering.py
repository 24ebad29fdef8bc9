import json
from contextlib import closing

import cv2
import numpy as np
import OpenEXR
import pytest
from handmade import coco_masks, loaded

from pybridge.convert import convert
from pybridge.engines.rasteriser import Rasteriser
from pybridge.formats import read_dataset
from pybridge.generate import generate
from pybridge.images import read_image, read_indexes
from pybridge.labels import PARTS
from pybridge.scene.assets import Assets
from pybridge.scene.sampler import sample_layout
from pybridge.scene.spec import Scene, load_scene

SMALL = {"tissue": {"variety": 2}, "tools": {"arms": [{"types": ["cadiere-forceps"]}], "cropped": 0}}


def rendered(out, frames=4, size=(320, 240), **changes):
    generate(out, frames, size=size, scene=Scene.model_validate(SMALL | changes))
    return list(loaded(out).values())


def test_colour_and_ids_align(tmp_path):
    """The matte is a channel of the colour pass, so its centre of mass shows any shift between the passes."""
    for sample in rendered(tmp_path, labels={"fill_jaw_windows": False}):
        matte = read_indexes(sample.layers["matte"]) / 255
        covered = (sample.label_map([*PARTS, "Needle", "Thread"]) > 0).astype(float)
        assert ((matte > 0) & (matte < 1)).any(), "colour is anti-aliased"
        assert not sample.remarks, "ids are not blended"
        errors = {
            (x, y): np.abs(np.roll(matte, (y, x), (0, 1)) - covered).sum() for x in (-1, 0, 1) for y in (-1, 0, 1)
        }
        assert min(errors, key=errors.get) == (0, 0)
        colour = sample.read().astype(float)
        redness = colour[..., 0] / colour.sum(2).clip(1)
        assert redness[covered == 1].mean() < redness[covered == 0].mean() - 0.03


def test_boxes_equal_their_masks(renders):
    boxes = loaded(renders, need="boxes")
    for name, sample in loaded(renders).items():
        assert [one.box for one in boxes[name].instances] == [
            cv2.boundingRect(mask.to_array()) for _, mask in sample.masks
        ]


def test_a_type_is_the_union_of_its_parts(renders):
    types, tools = loaded(renders, labels="types"), 0
    for name, sample in loaded(renders, labels="parts").items():
        unions = {}
        for one in (one for one in sample.instances if one.tool):
            unions[one.tool] = unions.get(one.tool, 0) + one.mask.to_array()
        np.testing.assert_equal(
            [(label, mask.to_array()) for label, mask in types[name].masks[: len(unions)]],
            [(tool.type, pixels) for tool, pixels in unions.items()],
        )
        tools += len(unions)
    assert tools > 8


def test_frames_do_not_depend_on_workers_or_batch(renders, tmp_path):
    generate(tmp_path / "a", 3, size=(320, 240), seed=3, first=5, workers=1)
    generate(tmp_path / "b", 1, size=(320, 240), seed=4, first=5, workers=3)
    whole = loaded(renders)
    for name, sample in loaded(tmp_path / "a").items():
        np.testing.assert_equal(sample.read(), whole[name].read())
        np.testing.assert_equal(sample.label_map(PARTS), whole[name].label_map(PARTS))
    assert not loaded(tmp_path / "b").keys() & whole.keys()


def test_filling_jaw_windows_changes_the_labels_alone(tmp_path):
    gained = 0
    filled, opened = (
        rendered(tmp_path / str(fill), size=(640, 480), labels={"fill_jaw_windows": fill}) for fill in (True, False)
    )
    for one, other in zip(filled, opened, strict=True):
        np.testing.assert_equal(one.read(), other.read())
        changed = one.label_map(PARTS) != other.label_map(PARTS)
        assert (one.label_map(PARTS)[changed] == 3).all()
        gained += changed.sum()
    assert gained > 50


def test_depth_and_keypoints_agree(tmp_path):
    checked = 0
    for sample in rendered(tmp_path / "solo", labels={"depth": True, "keypoints": True}, needle={"chance": 0}):
        depth = OpenEXR.File(str(sample.layers["depth"])).channels()["R"].pixels
        capture = json.loads(sample.image.path.with_name("step0.frame_data.json").read_text())["captures"][0]
        for point in (point for own in capture["annotations"][-1]["values"] for point in own["keypoints"]):
            if point["state"] == 2 and point["index"] == 0:  # On the axis of the shaft, whose radius is 4.2 mm.
                (x, y), (across, _, ahead) = point["location"], point["cameraCartesianLocation"]
                assert 0.002 < ahead - depth[int(y), int(x)] < 0.02
                assert x == pytest.approx(160 * (1 + capture["matrix"][0] * across / ahead))
                checked += 1
    assert checked
    convert(tmp_path / "solo", tmp_path / "coco", "coco", labels="types", split={"train": 1})
    content = json.loads((tmp_path / "coco/annotations/instances_train.json").read_text())
    assert content["categories"][0]["keypoints"][1] == "wrist" and content["categories"][0]["skeleton"][0] == [1, 2]
    assert max(one["num_keypoints"] for one in content["annotations"]) == 5 and len(coco_masks(tmp_path / "coco")) == 4


def test_the_bench_has_exactly_the_papers_classes(tmp_path):
    generate(tmp_path, 4, size=(320, 180), scene="suturing-bench")
    shared = {"Cut", "Tissue", "Needle", "Thread"}
    for view, tools in (("parts", PARTS), ("types", ("Cadiere-Forceps", "Needle-Driver"))):
        assert set(read_dataset(tmp_path, view).classes) == {*shared, *tools}
        assert {one.label for sample in loaded(tmp_path, labels=view).values() for one in sample.instances} == {
            *shared,
            *tools,
        }


@pytest.mark.parametrize("setting", ["cavity", "bench"])
def test_no_ray_escapes_at_the_limits_of_the_camera(setting):
    camera = {"field_of_view": 100, "tilt": 60, "distance": [30, 200], "roll": [-180, 180], "wander": 60}
    assets = Assets(
        Scene.model_validate(
            {"camera": camera, "tissue": {"variety": 1, "setting": setting}, "labels": {"depth": True}}
        ),
        0,
    )
    with closing(Rasteriser(assets)) as rasteriser:
        assert max(rasteriser.draw(sample_layout(assets, (64, 64), index)).depth.max() for index in range(20)) < 1500


def test_preview(bridge, tmp_path):
    bridge("generate", tmp_path / "out", "--preview", "--frames", 2, "--scene", "Suturing_Bench")
    assert read_image(tmp_path / "out/preview.png").shape == (544, 1448, 3)
    assert load_scene("Suturing_Bench").tissue.setting == "bench"
