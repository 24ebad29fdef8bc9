import csv
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
import pytest
import timm
import torch
from handmade import loaded

from pipelines.gate import gate
from pipelines.gate.measuring import score_frame
from pipelines.gate.quality import Maniqa
from pipelines.gate.rules import RULES, GateSettings, calibrated, judge, require_able_selector
from pipelines.gate.scores import read_scores
from pipelines.hardware import device, has_bfloat16
from pipelines.models.integers import IntegerLinear
from pipelines.models.model import load_model
from pipelines.models.network import Detection, Sight
from pybridge.errors import BridgeError
from pybridge.images import ImageRef, write_png
from pybridge.masks import Mask
from pybridge.sample import Instance, Sample

CLASSES = ["Tool-Shaft", "Needle"]
FIRST, SECOND, NEEDLE, ELSEWHERE = np.s_[10:30, 0:40], np.s_[32:52, 0:40], np.s_[70:74, 50:90], np.s_[5:25, 70:95]


def painted(*regions):
    canvas = np.zeros((100, 100), np.uint8)
    for region in regions:
        canvas[region] = 2 if region is NEEDLE else 1
    return canvas


def scored(twin, enhanced, needle_drawn=True):
    """Two shafts and a needle, as a selector that sees only the given regions would score them."""
    instances = [
        Instance.of_mask(CLASSES[own is NEEDLE], Mask.from_array(painted(own))) for own in (FIRST, SECOND, NEEDLE)
    ]
    images = [
        np.dstack([100 * painted(FIRST, SECOND, *[NEEDLE] * drawn) + shade] * 3)
        for drawn, shade in ((True, 0), (needle_drawn, 9))
    ]
    return score_frame(
        "a",
        Sample(ImageRef(Path()), (100, 100), instances),
        CLASSES,
        images,
        [Sight(np.uint8([255 * (painted(*own) == n) for n in range(3)])) for own in (twin, enhanced)],
    )


ALL = [FIRST, SECOND, NEEDLE]
STRICT = {"thresholds": {"tool shaft": 0.6, "Needle": 0.6}}


@pytest.mark.parametrize("rule", RULES)
def test_every_rule_keeps_a_sound_frame_and_says_what_is_wrong_with_another(rule):
    settings = GateSettings(rule=rule, min_quality=0.5, **STRICT)
    assert judge(replace(scored(ALL, ALL), quality=0.6), settings).accepted
    verdict = judge(replace(scored(ALL, [FIRST, SECOND]), quality=0.4), settings)
    assert not verdict.accepted and verdict.reason.startswith("its quality" if rule == "maniqa" else "Needle: Dice")


def test_maniqa_is_pyiqas_network_and_keeps_the_better_half(bridge, finished, easy_frames, tmp_path, monkeypatch):
    from pyiqa.archs.maniqa_arch import MANIQA

    monkeypatch.setattr("pipelines.gate.quality.CROPS", 1)
    torch.manual_seed(0)
    with monkeypatch.context() as offline:
        offline.setattr("timm.create_model", lambda name, pretrained, create=timm.create_model: create(name))
        theirs = MANIQA(pretrained=False, test_sample=1).eval()
    torch.nn.init.constant_(theirs.fc_score[3].bias, 0.5)  # Or the last ReLU may give 0 for every frame.
    torch.save(theirs.state_dict(), weights := tmp_path / "maniqa.pt")
    (images := tmp_path / "enhanced").mkdir()
    expected = []
    for (name, sample), gain in zip(loaded(easy_frames).items(), (0.2, 3), strict=False):
        write_png(images / f"{name}.png", pixels := cv2.convertScaleAbs(sample.read(), alpha=gain))
        with torch.no_grad():
            expected.append(float(theirs(torch.from_numpy(pixels).permute(2, 0, 1)[None] / 255)))
    words = ["--images", images, "--selector", finished.folder / "selector"]
    with pytest.raises(BridgeError, match="hf download chaofengc"):
        Maniqa(None)
    assert "Accepted 1 of 16" in bridge(
        "gate", easy_frames, tmp_path / "out", *words, "--rule", "maniqa", "--maniqa-weights", weights
    )
    assert [one.quality for one in read_scores(tmp_path / "out")[:2]] == pytest.approx(expected, abs=0.01)
    weights.unlink()
    bridge("gate", easy_frames, tmp_path / "twin", *words)
    assert "without MANIQA" in bridge("gate", tmp_path / "twin", tmp_path / "no", "--rule", "maniqa", fails=True)


def test_pixels_go_to_the_nearest_instance_and_a_miss_scores_zero():
    score = scored(ALL, [np.s_[10:30, 0:20], NEEDLE])
    assert [one.dice for one in score.instances] == pytest.approx([2 / 3, 0, 1], abs=1e-4)
    assert judge(score, GateSettings(rule="paper", **STRICT)).reason == "Tool-Shaft: Dice 0.33 is below 0.60"


def test_the_twin_tells_a_hard_scene_from_a_damaged_one():
    hard = [np.s_[10:30, 0:16], np.s_[32:52, 0:16], NEEDLE]
    assert judge(scored(hard, hard), GateSettings()).accepted
    assert not judge(scored(hard, hard), GateSettings(rule="paper", **STRICT)).accepted
    assert not judge(scored(ALL, hard), GateSettings()).accepted


def test_only_an_object_that_is_new_rejects():
    assert judge(scored(ALL, [*ALL, ELSEWHERE]), GateSettings()).reason == "a new object covers 5.0% of the frame"
    assert judge(scored([*ALL, ELSEWHERE], [*ALL, ELSEWHERE]), GateSettings()).accepted


def test_an_unseen_instance_is_checked_by_its_edges_and_counted():
    kept, erased = (judge(scored([FIRST, SECOND], [FIRST, SECOND], drawn), GateSettings()) for drawn in (True, False))
    assert (kept.accepted, kept.unverified) == (True, 1)
    assert not erased.accepted and "edges" in erased.reason


def test_thresholds_are_calibrated_on_the_twins_unless_given():
    settings = calibrated(GateSettings(thresholds={"needle": 0.2}), [scored([FIRST, NEEDLE], [])] * 3)
    assert settings.thresholds == {"Tool-Shaft": 0.5, "needle": 0.2}


def test_a_weak_selector_is_refused_with_its_scores():
    with pytest.raises(BridgeError, match=r"too weak.*Needle 1\.00"):
        require_able_selector([scored([NEEDLE], ALL)])


def test_the_command_gives_every_frame_a_verdict(bridge, finished, easy_frames, tmp_path):
    (images := tmp_path / "enhanced é").mkdir()
    samples = loaded(easy_frames)
    changes = {
        "the labels still fit": lambda pixels: cv2.resize(cv2.convertScaleAbs(pixels, beta=3), (320, 240)),
        "unchanged": lambda pixels: pixels,
        "Dice fell": lambda pixels: np.ascontiguousarray(pixels[::-1, ::-1]),
    }
    for name, change in zip(samples, changes.values(), strict=False):
        write_png(images / f"{name.upper()}.PNG", change(samples[name].read()))
    bridge("gate", easy_frames, tmp_path / "out", "--images", images, "--selector", finished.folder / "selector")
    rows = list(csv.DictReader((tmp_path / "out/verdicts.csv").read_text("utf-8").splitlines()))
    assert [row["image"] for row in rows] == list(samples)
    assert [row["accepted"] for row in rows] == ["true"] + ["false"] * 15
    assert all(words in row["reason"] for row, words in zip(rows, [*changes, *["no enhanced copy"] * 13], strict=True))
    assert "Accepted 2 of 16" in bridge(
        "gate",
        tmp_path / "out",
        tmp_path / "again",
        "--max-drop",
        1,
        "--max-new-area",
        1,
        "--rule",
        "paper",
        *(f"--threshold=tool-{part}=0" for part in ("shaft", "wrist", "clasper")),
    )


@pytest.mark.skipif(device().type != "cpu" or not has_bfloat16(), reason="integers are used only on such a CPU")
@pytest.mark.parametrize(("spread", "offset"), [(1, 0), (0.1, 5), (30, -200), (0, 0)])
def test_integer_layers_match_their_source(finished, spread, offset):
    torch.manual_seed(0)
    layer, values = torch.nn.Linear(64, 48), (spread * torch.randn(1, 30, 64) + offset).bfloat16()
    exact = layer(values.float())
    assert (IntegerLinear(layer)(values) - exact).norm() < 0.02 * exact.norm()
    kinds = set(map(type, load_model(finished.folder / "selector").quickened().network.modules()))
    assert IntegerLinear in kinds and torch.nn.Linear not in kinds


def test_a_quickened_selector_agrees_with_its_source(finished, easy_frames):
    model, images = load_model(finished.folder / "selector"), [one.read() for one in loaded(easy_frames).values()]
    before, quick = model.look(images), model.quickened()
    after = [sight for _, (sight,) in quick.look_through((None, [image]) for image in images)]
    exact, rough = (np.array([one.chances.argmax(0) for one in own]) for own in (before, after))
    assert (exact == rough)[(exact > 0) | (rough > 0)].mean() > 0.97
    np.testing.assert_equal(model.look(images)[0].chances, before[0].chances)


def test_the_selectors_own_frames_are_kept_out(finished, tmp_path):
    own = next(path for path in finished.folder.glob("work/render-*") if min(loaded(path)).startswith("000000"))
    for name, sample in loaded(own).items():
        write_png(tmp_path / f"{name}.png", cv2.convertScaleAbs(sample.read(), beta=3))
    verdicts = gate(own, tmp_path / "out", images=tmp_path, selector=finished.folder / "selector").verdicts
    assert {(one.accepted, "selector learnt" in one.reason) for one in verdicts} == {(False, True)}


def test_detections_are_paired_one_to_one_for_the_highest_total():
    """Taking the best pair first would give the wide detection to the first shaft, and leave the second with none."""
    instances = [Instance.of_mask("Tool-Shaft", Mask.from_array(painted(own))) for own in (FIRST, SECOND)]
    wide, narrow = painted(FIRST, np.s_[32:52, 0:30]), painted(np.s_[10:30, 0:20])
    found = [Detection(1, 0.9, 255 * wide), Detection(1, 0.8, 255 * narrow), Detection(2, 0.9, 255 * painted(SECOND))]
    sights = [Sight(np.zeros((3, 100, 100), np.uint8), own) for own in (found[2:], found)]
    score = score_frame(
        "a", Sample(ImageRef(Path()), (100, 100), instances), CLASSES, [np.dstack([wide] * 3)] * 2, sights
    )
    assert [(one.twin_dice, one.dice) for one in score.instances] == [
        (0, pytest.approx(own, abs=1e-4)) for own in (2 / 3, 6 / 11)
    ]
