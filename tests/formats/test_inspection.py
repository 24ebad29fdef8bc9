import shutil

from handmade import edit_capture, shapes, solo_frame, solo_set

from pybridge.convert import convert
from pybridge.inspection import inspect


def test_counts_and_problems(tmp_path):
    solo = solo_set(tmp_path / "solo")
    assert not inspect(solo).problems
    edit_capture(
        solo, lambda capture: [own.get("values", own.get("instances")).pop() for own in capture["annotations"]]
    )
    found = inspect(solo, width=48)
    assert {name: own.instances for name, own in found.classes.items()} == {
        "Ring": 3,
        "Thread": 3,
        "Pieces": 3,
        "Speck": 2,
    }
    assert found.problems == {
        "the mask has colours that no label lists": ["sequence1_step0_camera"],
        "objects are under a pixel thick at a training width of 48": ["Thread: 3 of 3", "Speck: 2 of 2"],
    }
    assert found.classes["Pieces"].heat[:24, 32:].any() and not found.classes["Pieces"].heat[:, :32].any()


def test_an_image_in_two_splits(tmp_path):
    convert(solo_set(tmp_path / "solo"), out := tmp_path / "out", "yolo-seg")
    shutil.copy(next(out.glob("images/train/*")), next(out.glob("images/val/*")))
    assert list(inspect(out).problems) == ["the same image is in two splits"]


def test_the_page_is_offline_and_names_stay_text(bridge, browser, tmp_path):
    name = "<img src=x onerror=alert(1)> & {{ 7 * 7 }}"
    solo_frame(tmp_path / "solo", 0, {name: shapes()["Ring"]})
    for _ in range(2):  # It may replace its own page.
        bridge("inspect", tmp_path / "solo", "--out", page := tmp_path / "page.html")
    assert browser(page, "document.querySelector('td').innerText") == name
    page.write_text("mine")
    assert "already exists" in bridge("inspect", tmp_path / "solo", "--out", page, fails=True)
    assert page.read_text() == "mine"
