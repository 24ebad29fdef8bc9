import json
import shutil

import numpy as np
import pytest
from handmade import KIND, arrays, coco_masks, edit_capture, edit_json, loaded, shapes, solo_frame, solo_set
from PIL import Image

from pybridge.convert import convert
from pybridge.errors import BridgeError

MASK = "sequence.1/step0.camera.instance segmentation.png"
FRAME = "sequence.1/step0.frame_data.json"


@pytest.fixture
def solo(tmp_path):
    return solo_set(tmp_path / "my solo é")


def expect_exact(out, sequences):
    np.testing.assert_equal(coco_masks(out), {f"sequence{n}_step0_camera": shapes(n) for n in sequences})


def reverse_lists(capture):
    capture["annotations"][0]["values"].reverse()
    capture["annotations"].reverse()


def add_unknown(capture):
    capture["annotations"].append({"@type": "com.example.Heat", "id": "heat", "filename": "gone.bin"})
    capture["annotations"].append({"@type": KIND + "DepthAnnotation", "id": "depth", "filename": "gone.exr"})


HARMLESS = {
    "nothing": lambda root: None,
    "lists in another order": lambda root: edit_capture(root, reverse_lists),
    "no box labeler": lambda root: edit_capture(root, lambda capture: capture["annotations"].pop(0)),
    "unknown types and missing depth": lambda root: edit_capture(root, add_unknown),
    "colours written as floats": lambda root: solo_frame(
        root, 1, shapes(1), colours=[[9.0 * n, 0.0, 0.0, 255.0] for n in (1, 2, 3, 4)]
    ),
    "wrong totals": lambda root: (root / "metadata.json").write_text('{"totalFrames": 99}'),
    "half a definitions file": lambda root: (root / "annotation_definitions.json").write_text('{"annota'),
    "colours that differ in alpha alone": lambda root: solo_frame(
        root, 1, shapes(1), colours=[[9, 9, 9, alpha] for alpha in (255, 254, 253, 252)]
    ),
}
DAMAGE = {
    "JSON cut short": lambda root: (root / FRAME).write_text((root / FRAME).read_text()[:200]),
    "missing mask": lambda root: (root / MASK).unlink(),
    "mask cut short": lambda root: (root / MASK).write_bytes((root / MASK).read_bytes()[:150]),
    "mask of another size": lambda root: Image.new("RGBA", (10, 10)).save(root / MASK),
    "blank mask": lambda root: Image.new("RGBA", (96, 64)).save(root / MASK),
    "missing image": lambda root: (root / "sequence.1/step0.camera.png").unlink(),
    "JSON nested too deeply": lambda root: (root / FRAME).write_text("[" * 100_000),
}


@pytest.mark.parametrize("change", HARMLESS.values(), ids=HARMLESS)
def test_masks_stay_exact(solo, tmp_path, change):
    change(solo)
    assert not convert(solo, tmp_path / "out", "coco", strict=True).skipped
    expect_exact(tmp_path / "out", [0, 1, 2])


@pytest.mark.parametrize("change", DAMAGE.values(), ids=DAMAGE)
def test_a_damaged_frame_is_skipped_and_named(solo, tmp_path, change):
    change(solo)
    result = convert(solo, tmp_path / "out", "coco")
    assert len(result.skipped) == 1 and "sequence.1" in str(result)
    expect_exact(tmp_path / "out", [0, 2])
    with pytest.raises(BridgeError, match=r"sequence\.1"):
        convert(solo, tmp_path / "strict", "coco", strict=True)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["my solo é", "out"]


@pytest.mark.parametrize(
    "change",
    [
        lambda root: shutil.rmtree(root / "sequence.1"),
        lambda root: edit_json(root / FRAME, lambda frame: frame.pop("captures")),
    ],
    ids=["deleted sequence", "metrics-only step"],
)
def test_a_gap_is_no_damage(solo, tmp_path, change):
    change(solo)
    convert(solo, tmp_path / "out", "coco", strict=True)
    expect_exact(tmp_path / "out", [0, 2])


def test_files_saved_on_windows(solo, tmp_path):
    for path in solo.rglob("*.json"):
        text = json.dumps(json.loads(path.read_text()), indent=1).replace("Ring", "Anneau: №é")
        path.write_text(text, "utf-8-sig", newline="\r\n")
    assert convert(solo, tmp_path / "out", "yolo-seg").classes[0] == "Anneau: №é"
    np.testing.assert_equal(arrays(loaded(tmp_path / "out")["sequence0_step0_camera"])["Anneau: №é"], shapes()["Ring"])


def test_an_empty_frame_is_background(solo, tmp_path):
    edit_capture(
        solo, lambda capture: [one.pop("values", None) or one.pop("instances") for one in capture["annotations"]]
    )
    convert(solo, tmp_path / "out", "coco")
    assert coco_masks(tmp_path / "out")["sequence1_step0_camera"] == {}


@pytest.mark.parametrize("to", ["yolo-seg", "masks"])
def test_objects_without_masks_never_become_background(solo, tmp_path, to):
    edit_capture(solo, lambda capture: capture["annotations"].pop(1))
    result = convert(solo, tmp_path / "out", to)
    assert result.frames_out == 2 and "no masks" in result.skipped[0]


def test_cameras_steps_and_roots_get_unique_stems(tmp_path):
    for root in ("solo", "solo_1"):
        solo_set(tmp_path / "all" / root, 2)
    solo_frame(root := tmp_path / "all/solo", 0, shapes(), step=1)
    Image.open(root / "sequence.1/step0.camera.png").save(root / "sequence.1/right.jpg")
    edit_json(
        root / FRAME,
        lambda frame: frame["captures"].append(frame["captures"][0] | {"id": "right", "filename": "right.jpg"}),
    )
    convert(tmp_path / "all", tmp_path / "out", "coco")
    found = coco_masks(tmp_path / "out")
    assert len(found) == 6
    np.testing.assert_equal(found["solo_sequence1_step0_right"], shapes(1))


def test_the_first_labeler_is_used_and_another_can_be_picked(solo, tmp_path):
    def add(capture):
        other = capture["annotations"][1]
        capture["annotations"].insert(
            0, other | {"id": "second", "instances": [other["instances"][0] | {"labelName": "Hoop"}]}
        )

    for sequence in range(3):
        edit_capture(solo, add, sequence)
    result = convert(solo, tmp_path / "a", "coco")
    assert result.classes == list(shapes()) and "'second'" in str(result)
    convert(solo, tmp_path / "b", "coco", labeler="second")
    np.testing.assert_equal(coco_masks(tmp_path / "b")["sequence0_step0_camera"], {"Hoop": shapes()["Ring"]})


def test_a_semantic_labeler_alone(solo):
    def make_semantic(capture):
        masks = capture["annotations"][1]
        listed = [{"labelName": one["labelName"], "pixelValue": one["color"]} for one in masks["instances"]]
        capture["annotations"] = [masks | {"@type": KIND + "SemanticSegmentationAnnotation", "instances": listed}]

    edit_capture(solo, make_semantic)
    np.testing.assert_equal(arrays(loaded(solo)["sequence1_step0_camera"]), shapes(1))


def test_a_file_name_outside_the_data_set_is_not_followed(solo, tmp_path):
    shutil.copy(solo / "sequence.0/step0.camera.png", tmp_path / "private.png")
    edit_capture(solo, lambda capture: capture.update(filename="../../private.png"))
    edit_capture(solo, lambda capture: capture.update(filename=str(tmp_path / "private.png")), 2)
    result = convert(solo, tmp_path / "out", "coco")
    assert ["points outside" in reason for reason in result.skipped] == [True, True]
    expect_exact(tmp_path / "out", [0])


def test_files_past_the_limits_are_refused(solo, tmp_path):
    Image.new("1", (9000, 9000)).save(solo / MASK)
    with (solo / "sequence.2/step0.frame_data.json").open("ab") as file:
        file.truncate(65 * 2**20)
    skipped = " ".join(convert(solo, tmp_path / "out", "coco").skipped)
    assert "limit of 64,000,000 pixels" in skipped and "limit of 64 MB" in skipped


def test_no_usable_frame_is_an_error(tmp_path):
    root = solo_set(tmp_path / "solo", 1)
    next(root.glob("*/*segmentation.png")).unlink()
    with pytest.raises(BridgeError, match="No frame can be converted"):
        convert(root, tmp_path / "out", "coco")


def test_the_older_format_is_named(tmp_path):
    (tmp_path / "captures_000.json").write_text("{}")
    with pytest.raises(BridgeError, match="SoloEndpoint"):
        loaded(tmp_path)
