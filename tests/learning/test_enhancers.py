import json

import cv2
import numpy as np
import pytest
from handmade import loaded
from PIL import Image

from pipelines.enhance import adversarial
from pipelines.enhance.applying import apply
from pipelines.enhance.backgrounds import Backgrounds, cut_backgrounds
from pipelines.enhance.fitting import collapse, fit
from pipelines.enhance.learnt import Small
from pipelines.enhance.optics import optics
from pipelines.enhance.settings import Translation
from pipelines.enhance.upscalers import bicubic, detail
from pipelines.models.model import load_model
from pybridge.errors import BridgeError
from pybridge.generate import generate
from pybridge.images import read_image, resize
from pybridge.labels import PARTS


def shift_between(first, second):
    return np.abs(cv2.phaseCorrelate(*(own.mean(2) for own in (first, second)))[0]).max()


@pytest.fixture(scope="module")
def bluer(tmp_path_factory, easy_frames):
    """Footage that differs from the renders by a known shift of colour."""
    folder = tmp_path_factory.mktemp("bluer")
    for name, sample in loaded(easy_frames).items():
        Image.fromarray(cv2.add(sample.read(), (0, 0, 50, 0))).save(folder / f"{name}.png")
    return folder


@pytest.fixture(scope="module")
def settings(resnet):
    return Translation(critic=resnet, side=56, crop=32, steps=60, learning_rate=0.004)


@pytest.fixture(scope="module")
def fitted(tmp_path_factory, easy_frames, bluer, settings):
    fit(easy_frames, bluer, out := tmp_path_factory.mktemp("enhancer"), settings)
    return out


def test_compact_learns_a_colour_shift_and_any_size_comes_back_unmoved(bridge, fitted, easy_scene, tmp_path):
    generate(tmp_path / "solo", 3, size=(203, 97), scene=easy_scene)
    bridge("enhance", "apply", fitted, tmp_path / "solo", tmp_path / "out")
    pairs = [
        (sample.read(), read_image(tmp_path / f"out/{name}.png")) for name, sample in loaded(tmp_path / "solo").items()
    ]
    assert all(after.shape == before.shape and shift_between(before, after) < 0.3 for before, after in pairs)
    assert np.mean([after.mean((0, 1)) - before.mean((0, 1)) for before, after in pairs], 0) == pytest.approx(
        (0, 0, 50), abs=15
    )
    assert len(list(fitted.glob("sheets/*.png"))) == 7 and (tmp_path / "out/REAL-FOOTAGE.txt").exists()


def test_an_interrupted_fit_resumes_exactly(fitted, easy_frames, bluer, settings, tmp_path, monkeypatch):
    sheets = []

    def write_sheet(path, _):
        sheets.append(int(path.stem))
        if len(sheets) == 3:
            raise KeyboardInterrupt

    monkeypatch.setattr(adversarial, "SECONDS_BETWEEN_SAVES", 0)
    monkeypatch.setattr("pipelines.enhance.fitting.write_png", write_sheet)
    with pytest.raises(KeyboardInterrupt):
        fit(easy_frames, bluer, out := tmp_path / "enhancer", settings)
    with pytest.raises(BridgeError, match="has not ended"):
        apply(out, easy_frames, tmp_path / "out")
    with pytest.raises(BridgeError, match="other frames or settings"):
        fit(easy_frames, bluer, out, settings, seed=1)
    fit(easy_frames, bluer, out, settings)
    assert sheets[:5] == [8, 16, 24, 24, 32]
    assert (out / "translator.safetensors").read_bytes() == (fitted / "translator.safetensors").read_bytes()


def test_a_collapsed_translator_is_reported_as_failed(bridge, easy_frames, bluer, resnet, tmp_path):
    (file := tmp_path / "slow.yaml").write_text(json.dumps({"critic": resnet, "side": 56, "learning_rate": "1e-9"}))
    said = bridge(
        "enhance",
        "fit",
        easy_frames,
        "--real",
        bluer,
        "--out",
        tmp_path / "e",
        "--settings",
        file,
        "--steps",
        2,
        fails=True,
    )
    assert "only copies its input" in said and "It needs about" in said
    assert "only copies" in bridge("enhance", "apply", tmp_path / "e", easy_frames, tmp_path / "out", fails=True)
    pixels = next(iter(loaded(easy_frames).values())).read()
    assert "noise" in collapse(
        [Small(pixels, None, None)], [np.random.default_rng(0).integers(0, 256, pixels.shape, np.uint8)]
    )


def test_detail_keeps_a_thread_that_bicubic_loses():
    render = np.full((360, 640, 3), 150, np.uint8)
    render[:, 301] = 30
    small = resize(render, (104, 56))
    kept, lost = (upscale(render, small, cv2.convertScaleAbs(small, beta=40)) for upscale in (detail, bicubic))
    assert cv2.absdiff(kept, render + 40).max() <= 1 and lost.min() > 150


def test_optics_changes_the_picture_but_moves_nothing(renders):
    for seed, sample in enumerate(loaded(renders).values()):
        before, after = sample.read(), optics(np.random.default_rng(seed), sample.read(), sample)
        assert cv2.absdiff(before, after).mean() > 2 and shift_between(before, after) < 0.3


def test_backgrounds_leave_out_the_footages_tools_and_keep_the_renders(finished, easy_frames, tmp_path):
    samples = list(loaded(easy_frames).values())
    cut_backgrounds(load_model(finished.folder / "selector"), [sample.read() for sample in samples], tmp_path)
    tools = [sample.label_map(PARTS) > 0 for sample in samples]
    assert (
        np.concatenate([read_image(tmp_path / f"{n}.free.png")[own] for n, own in enumerate(tools)]).mean() < 0.02 * 255
    )
    for path in tmp_path.glob("*[0-9].png"):
        Image.new("RGB", (160, 120), (0, 200, 0)).save(path)
    green = Backgrounds(tmp_path)(np.random.default_rng(0), samples[0].read(), samples[0])[..., 0] < 5
    assert green[~tools[0]].mean() > 0.7 and green[tools[0]].mean() < 0.1
