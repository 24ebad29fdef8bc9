import json

import pytest
import yaml
from handmade import coco_masks, shapes, solo_frame, solo_set

from pybridge.convert import convert
from pybridge.errors import BridgeError
from pybridge.files import write_csv
from pybridge.formats import WRITERS


def manifest(out):
    return json.loads((out / "manifest.json").read_text())["frames"]


def test_renaming_merging_and_dropping(bridge, tmp_path):
    edits = ["--rename", "ring=Solid", "--rename", "PIECES=Solid", "--drop", "speck"]
    said = bridge("convert", solo_set(tmp_path / "solo"), tmp_path / "out", "--to", "YOLO-seg", *edits)
    assert "Frames: 3 in, 3 out" in said and "Polygon IoU" in said
    assert yaml.safe_load((tmp_path / "out/data.yaml").read_text())["names"] == {0: "Solid", 1: "Thread"}
    rows = next((tmp_path / "out").glob("labels/*/*.txt")).read_text().splitlines()
    assert [row.split()[0] for row in rows] == ["0", "1", "0"]
    assert "Did you mean 'Thread'" in bridge(
        "convert", tmp_path / "solo", tmp_path / "b", "--to", "coco", "--drop", "tread", fails=True
    )


def test_splits_are_seeded_and_keep_sequences_whole(tmp_path):
    for sequence in range(10):
        for step in range(2):
            solo_frame(tmp_path / "solo", sequence, shapes(), step)
    held_out = []
    for name, seed in (("a", 1), ("b", 1), ("c", 2)):
        assert convert(tmp_path / "solo", tmp_path / name, "coco", seed=seed).splits == {"train": 16, "val": 4}
        held_out.append({row["group"] for row in manifest(tmp_path / name) if row["split"] == "val"})
    assert held_out[0] == held_out[1] != held_out[2] and len(held_out[0]) == 2


@pytest.mark.parametrize("to", WRITERS)
def test_the_output_is_traced_and_independent_of_the_source(tmp_path, to):
    solo = solo_set(tmp_path / "solo")
    before = {path: path.read_bytes() for path in solo.rglob("*.png")}
    convert(solo, out := tmp_path / "out", to)
    for sequence, row in enumerate(manifest(out)):
        assert row["source"] == f"sequence.{sequence}/step0.frame_data.json"
        assert (out / row["image"]).read_bytes() == before[solo / f"sequence.{sequence}/step0.camera.png"]
        (out / row["image"]).write_bytes(b"edited")
    assert before == {path: path.read_bytes() for path in before}
    with pytest.raises(BridgeError, match="already exists"):
        convert(solo, out, to)


def test_types_survive_a_trip_through_coco(renders, tmp_path):
    convert(renders, tmp_path / "parts", "coco")
    convert(renders, tmp_path / "direct", "coco", labels="types")
    convert(tmp_path / "parts", tmp_path / "indirect", "coco", labels="types")
    direct, indirect = coco_masks(tmp_path / "direct"), coco_masks(tmp_path / "indirect")
    assert direct.keys() == indirect.keys() and any(direct.values())
    assert all((mask == indirect[stem][name]).all() for stem, own in direct.items() for name, mask in own.items())


def test_what_a_format_cannot_hold_is_said(renders, tmp_path):
    assert convert(renders, tmp_path / "out", "yolo-seg").lost["links from part to tool"] > 0


def test_formulas_stay_text(tmp_path):
    write_csv(tmp_path / "a.csv", ["=name"], [["@SUM(1)"], [-1]])
    assert (tmp_path / "a.csv").read_text("utf-8-sig").split() == ["'=name", "'@SUM(1)", "-1"]
