import json
import shutil
from collections import Counter

import cv2
import numpy as np
import pytest
from handmade import loaded
from PIL import Image

from pipelines.enhance.applying import ENHANCERS
from pipelines.enhance.chain import each
from pipelines.keys import locked
from pipelines.loop.demand import frames_to_request
from pipelines.loop.run import run
from pybridge.convert import convert
from pybridge.errors import BridgeError
from pybridge.formats import WRITERS


@pytest.fixture
def started(finished, tmp_path):
    """A run that has its selector, and nothing that came after."""
    return shutil.copytree(
        finished.folder, tmp_path / "run", ignore=shutil.ignore_patterns("enhance-*", "gate-*", "dataset", "model")
    )


@pytest.fixture
def damage(monkeypatch):
    """Put in place of the optics an enhancer that wipes a frame with some chance, and else only brightens it."""

    def install(chance):
        def enhance(rng, pixels, sample):
            return (
                np.full_like(pixels, pixels.mean((0, 1)))
                if rng.random() < chance(sample)
                else cv2.convertScaleAbs(pixels, beta=2)
            )

        monkeypatch.setitem(ENHANCERS, "optics", lambda _: each(enhance))

    return install


def stamps(folder):
    return {path.parent.name: path.stat().st_mtime_ns for path in folder.rglob(".stage.json")}


def test_a_run_without_real_data_says_that_its_scores_are_synthetic(finished, browser):
    assert "These scores are on synthetic frames" in str(finished) and not finished.shortfall
    text = browser(finished.folder / "report.html", "document.body.innerText")
    assert "These scores are on synthetic frames" in text and f"{finished.synthetic.mean_dice:.3f}" in text
    assert "patient data" not in text and not list(finished.folder.rglob("REAL-FOOTAGE.txt"))


@pytest.mark.parametrize("to", WRITERS)
def test_the_data_set_has_a_card_and_converts(finished, tmp_path, to):
    assert f"{48 + finished.rounds.accepted} frames of 80x60" in (finished.folder / "dataset/README.md").read_text()
    result = convert(finished.folder / "dataset", tmp_path / "out", to, labels="types", strict=True)
    assert result.frames_out == 48 + finished.rounds.accepted and result.classes == ["Needle-Driver", "Cadiere-Forceps"]


def test_a_test_set_changes_nothing_that_was_learnt(finished, recipe, easy_frames, tmp_path):
    outcome = run(recipe(), out=tmp_path / "run", test=easy_frames)
    assert outcome.test.frames == 16
    for name in ("model/decoder.safetensors", "model/encoder/model.safetensors", "verdicts.csv"):
        assert (outcome.folder / name).read_bytes() == (finished.folder / name).read_bytes()


def test_real_footage_is_declared_and_leaves_no_name(recipe, started, easy_frames, tmp_path, browser):
    (real := tmp_path / "patient 4711").mkdir()
    for index, sample in enumerate(loaded(easy_frames).values()):
        Image.fromarray(cv2.convertScaleAbs(sample.read(), alpha=0.8, beta=25)).save(real / f"patient 4711-{index}.png")
    settings = recipe(enhancers=["backgrounds", "translator", "optics"], translator={"steps": 40})
    outcome = run(settings, out=started, real=real)
    assert {"backgrounds", "translator"} <= outcome.seconds.keys() and outcome.rounds.accepted
    assert (started / "model/REAL-FOOTAGE.txt").exists() and "patient data" in (
        started / "dataset/README.md"
    ).read_text()
    assert "patient data" in browser(started / "report.html", "document.body.innerText")
    assert not [path for path in started.rglob("*") if path.is_file() and b"patient 4711" in path.read_bytes()]
    convert(easy_frames, tmp_path / "test", "masks", split={"train": 1})
    with pytest.raises(BridgeError, match="in the --real footage too"):
        run(settings, out=started, real=tmp_path / "test", test=tmp_path / "test")


@pytest.mark.parametrize("engine", ["embedded", "unity"])
def test_it_asks_for_more_until_it_has_its_target(recipe, started, damage, request, engine):
    damage(lambda _: 0.7)
    unity = {"player": str(request.getfixturevalue("player"))} if engine == "unity" else {}
    rounds = run(recipe(engine=engine, unity=unity), out=started).rounds
    assert rounds.accepted >= 12 and not rounds.shortfall
    assert rounds.counts[0][0] == 12 and len(rounds.counts) > 1 and rounds.accepted / len(rounds.verdicts) < 0.5


def test_steering_restores_a_damaged_class(recipe, started, damage):
    damage(lambda sample: 0.75 * any(tool["type"] == "Needle-Driver" for tool in sample.scene["tools"]))
    shares = {}
    for steer in (False, True):
        verdicts = run(recipe(loop={"target": 60, "shard": 50, "steer": steer}), out=started).rounds.verdicts
        types = Counter(tool["type"] for one in verdicts if one.accepted for tool in one.score.scene["tools"])
        shares[steer] = types["Needle-Driver"] / types.total()
    assert shares[False] < 0.3 and 0.4 < shares[True] < 0.6


def test_a_hopeless_run_stops_early_and_is_no_success(bridge, recipe, started, damage):
    damage(lambda _: 1)
    said = bridge("run", recipe(loop={"target": 100, "max_frames": 1000, "shard": 100}), "--out", started, fails=True)
    assert "Only 0 of 100" in said and "cannot be enough" in said and "'Tool-" in said and "enhancers (optics)" in said
    assert json.loads((started / "run.json").read_text())["rounds"] == [{"requested": 100, "accepted": 0}]
    assert "The run fell short" in (started / "report.html").read_text()


@pytest.mark.parametrize("budget", [{"max_frames": 14}, {"max_rounds": 1}, {"max_minutes": 1e-6}], ids=str)
def test_budgets(recipe, started, damage, budget):
    damage(lambda _: 0.5)
    rounds = run(recipe(loop=budget), out=started).rounds
    assert next(iter(budget)) in rounds.shortfall and len(rounds.verdicts) <= 14


def test_a_changed_setting_recomputes_only_what_depends_on_it(finished, recipe, tmp_path):
    before = stamps(folder := shutil.copytree(finished.folder, tmp_path / "run"))
    (folder / "model/my notes.txt").write_text("keep")
    run(recipe(), out=folder)
    assert stamps(folder) == before
    run(recipe(gate={"min_edges": 0.1501}), out=folder)
    assert stamps(folder) == before
    run(recipe(train={"steps": 9}), out=folder)
    assert {name for name in before if stamps(folder)[name] != before[name]} == {"model"}
    assert [path.read_text() for path in folder.glob("work/model-*/my notes.txt")] == ["keep"]


def test_a_folder_is_not_shared_taken_over_or_overfilled(recipe, started, tmp_path, monkeypatch):
    with locked(started), pytest.raises(BridgeError, match="Another process"):
        run(recipe(), out=started)
    with pytest.raises(BridgeError, match="not an empty folder"):
        run(recipe(), out=tmp_path)
    nearly_full = shutil.disk_usage(tmp_path)._replace(free=10**6)
    monkeypatch.setattr("shutil.disk_usage", lambda _: nearly_full)
    with pytest.raises(BridgeError, match=r"needs about 0\.4 GB"):
        run(recipe(), out=tmp_path / "new")


def test_requests_come_from_a_lower_bound_on_the_rate():
    assert 80 / 0.2 < frames_to_request(120, 40, 200) < 80 / 0.15
    assert frames_to_request(120, 0, 50) == 200
