import csv
import shutil

import pytest
import yaml

from pipelines.gate.scores import read_scores
from pipelines.models.model import load_model
from pipelines.studies.running import study
from pybridge.convert import convert
from pybridge.errors import BridgeError
from pybridge.images import digest, read_image


@pytest.fixture(scope="module")
def folder(finished, tmp_path_factory):
    return shutil.copytree(finished.folder, tmp_path_factory.mktemp("studies") / "run é")


@pytest.fixture(scope="module")
def strict(recipe):
    """The gate rejects some frames, so that the arms differ."""
    return recipe(gate={"max_drop": 0.04}, loop={"target": 1, "min_frames": 24})


def rows_of(path):
    return list(csv.DictReader(path.read_text("utf-8").splitlines()))


def test_curation_trains_each_arm_on_its_frames_for_the_same_steps(
    bridge, strict, folder, easy_frames, browser, monkeypatch
):
    monkeypatch.setattr("pipelines.studies.designs.ONLINE_FRAMES", 3)
    words = ["study", "curation", strict, "--out", folder, "--test", easy_frames, "--steps", 12]
    said = bridge(*words)
    rows = {row["arm"]: row for row in rows_of(folder / "studies/curation.csv")}
    passed = int(rows["M3"]["frames"])
    assert 3 < passed < 24 and float(rows["M4"]["accepted"]) == passed / 24
    assert [int(row["frames"]) for row in rows.values()] == [48, 72, passed, *[48 + passed] * 3]
    assert {row["steps"] for row in rows.values()} == {"12"}
    assert len({row["mean_dice"] for row in rows.values()}) == 6
    text = browser(folder / "studies/curation.html", "document.body.innerText", images=False)
    assert all(f"{float(row['mean_dice']):.3f}" in own for row in rows.values() for own in (said, text))
    assert "synthetic frames" in said and "synthetic frames" in text

    tuned = max(folder.glob("work/arm-*"), key=lambda path: path.stat().st_mtime_ns)
    assert len((history := load_model(tuned).history).losses) == 6 and len(history.seen) == 48 + passed

    before = set(folder.glob("work/*"))
    assert "(2)" in bridge(*words, "--seeds", 2, "--arm", "m4")
    assert sorted(path.name.split("-")[0] for path in set(folder.glob("work/*")) - before) == ["arm", "score"]
    assert rows_of(folder / "studies/curation.csv")[0] == rows["M4"]


def test_a_looser_gate_accepts_more(strict, folder, easy_frames, browser):
    rates = [row.accepted for row in study("thresholds", strict, out=folder, test=easy_frames, steps=2).rows]
    assert rates == sorted(rates) and rates[0] < rates[-1]
    assert browser(folder / "studies/thresholds.html", "document.querySelectorAll('circle').length", images=False) == 5


def test_filters_are_compared_at_one_size(strict, folder, easy_frames, monkeypatch):
    found = study("filters", strict, out=folder, test=easy_frames, steps=2)
    run = [row for row in found.rows if not row.problem]
    assert [row.arm for row in run] == ["twin", "paper", "random"] and len({row.frames for row in run}) == 1
    assert "not run" in str(found) and "hf download chaofengc" in str(found)

    monkeypatch.setattr("pipelines.loop.shards.Maniqa", lambda _: lambda pixels: float(pixels.mean()))
    (row,) = study("filters", strict, out=folder, test=easy_frames, steps=2, arms=["maniqa"]).rows
    scores = sorted(
        (one for path in folder.glob("work/quality-*") for one in read_scores(path)), key=lambda one: -one.quality
    )
    assert row.frames == run[0].frames and len(scores) == 24
    newest = max(folder.glob("work/arm-*"), key=lambda path: path.stat().st_mtime_ns)
    seen = set(load_model(newest).history.seen)
    used = {path.stem for path in folder.glob("work/enhance-*/*.png") if digest(read_image(path)) in seen}
    assert used == {one.image for one in scores[: row.frames - 48]}


def test_a_study_leaves_the_run_alone_and_owns_up_to_a_shortfall(bridge, recipe, folder, easy_frames):
    def results():
        own = [*folder.glob("*.*"), *(path for name in ("selector", "model") for path in folder.glob(f"{name}/*.*"))]
        return {path: path.read_bytes() for path in own}

    before, other = results(), recipe(selector={"steps": 201}, loop={"max_frames": 4})
    said = bridge("study", "curation", other, "--out", folder, "--test", easy_frames, "--arm", "M1", fails=True)
    assert "loop.max_frames" in said and "fell short" in (folder / "studies/curation.html").read_text("utf-8")
    assert results() == before


def test_architectures_shows_what_could_not_run(bridge, easy_frames, tmp_path, monkeypatch):
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path / "empty"))
    convert(easy_frames, data := tmp_path / "data", "masks", split={"train": 3, "test": 1})
    (settings := tmp_path / "small.yaml").write_text(yaml.safe_dump({"extends": "ameli", "side": 64, "epochs": 1}))
    words = ["study", "architectures", data, "--test", data, "--out", tmp_path / "out", "--settings", settings]
    assert "segformer from scratch" in bridge(*words, "--scratch", "SegFormer")
    *missing, row = rows_of(tmp_path / "out/studies/architectures.csv")
    assert len(missing) == 4 and all("hf download" in one["problem"] and not one["mean_dice"] for one in missing)
    assert (row["frames"], row["steps"]) == ("12", "3") and 3.6e6 < int(row["parameters"]) < 3.8e6
    assert float(row["milliseconds"]) > 0 and 0 <= float(row["dice Tool-Wrist"]) <= 1

    first, second, *_ = sorted(data.glob("test/masks/*.png"))
    shutil.copy(first, second)
    bridge(*words, "--scratch", "segformer")
    assert [len(list((tmp_path / "out").glob(f"work/{stage}-*"))) for stage in ("arm", "score")] == [1, 2]
    assert "among the training frames" in bridge(*words[:3], "--test", data / "train", *words[5:], fails=True)


@pytest.mark.parametrize(
    ("mistake", "said"),
    [({"arms": ["M7"]}, "no arm 'M7'"), ({"models": ["unte"]}, "'unet'"), ({"scratch": ["unet"]}, "not among")],
)
def test_a_mistake_is_named_before_any_work(mistake, said, easy_frames, tmp_path):
    with pytest.raises(BridgeError, match=said):
        study("curation", out=tmp_path / "out", test=easy_frames, **mistake)
    assert not (tmp_path / "out").exists()
