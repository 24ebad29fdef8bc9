"""One contract for every model."""

import json
import os
import shutil
import subprocess
import sys

import numpy as np
import pytest
import torch
from handmade import loaded
from safetensors.torch import load_file

from pipelines.loop.run import run
from pipelines.models.exporting import export
from pipelines.models.model import History, Model, load_model
from pipelines.models.settings import Training
from pybridge.errors import BridgeError
from pybridge.labels import PARTS

SMALL = {"weights": None, "scratch": True, "side": 72, "learning_rate": 0.004, "steps": 60}
CLASSIC = SMALL | {"encoder": "tu-resnet10t"}
MODELS = {
    "dinov2": {},
    **dict.fromkeys(("unet", "unet++", "attention-unet", "deeplabv3+"), CLASSIC),
    "segformer": SMALL | {"learning_rate": 0.002},
    "yolo11n": SMALL | {"steps": 500, "side": 80},
}


@pytest.fixture(scope="module")
def runs(finished, tmp_path_factory):
    """A folder in which every run finds its renders done."""
    return shutil.copytree(finished.folder, tmp_path_factory.mktemp("models") / "run")


@pytest.mark.parametrize("name", MODELS)
def test_it_learns_in_a_run_is_stored_whole_and_exports(name, recipe, runs, easy_frames, tmp_path):
    settings = MODELS[name] | {"model": name}
    # YOLO is its own selector, and goes on from there.
    changes = (
        {"selector": settings, "train": settings | {"steps": 40, "learning_rate": 0.001}}
        if name == "yolo11n"
        else {"train": settings}
    )
    outcome = run(recipe(**changes), out=runs, test=easy_frames)
    assert not outcome.shortfall and outcome.test.whole_tool > 0.7 and outcome.test.mean_dice > 0.35
    assert (outcome.test.mask_ap is not None and outcome.test.mask_ap > 0.05) == (name == "yolo11n")

    model, pixels = load_model(outcome.model), next(iter(loaded(easy_frames).values())).read()
    model.save(tmp_path)
    images = [pixels, np.ascontiguousarray(pixels.swapaxes(0, 1))]
    for image, ours, theirs in zip(images, model.look(images), load_model(tmp_path).look(images), strict=True):
        assert ours.chances.shape == (4, *model.fit(image).shape[:2])
        np.testing.assert_equal(ours.chances, theirs.chances)
    assert export(outcome.model, tmp_path / "onnx", size="160x120") < 1e-3
    assert json.loads((tmp_path / "onnx/classes.json").read_text()) == ["background", *PARTS]
    assert b"site-packages" not in (tmp_path / "onnx/model.onnx").read_bytes()


@pytest.mark.parametrize("name", MODELS)
def test_a_run_by_type(name, recipe, runs):
    settings = MODELS[name] | {"model": name}
    own = {"selector": settings} if name == "yolo11n" else {}
    outcome = run(recipe(labels="types", train=settings | {"steps": 3}, **own), out=runs)
    model = load_model(outcome.model)
    assert (model.settings.model, model.classes) == (name, ["Needle-Driver", "Cadiere-Forceps"])


@pytest.mark.parametrize(
    ("name", "remedy"), [("segformer", "hf download smp-hub/mit_b0"), ("YOLO11m-seg", "yolo11m-seg.pt")]
)
def test_missing_weights_are_an_error_with_the_remedy(name, remedy, tmp_path, monkeypatch):
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path))
    with pytest.raises(BridgeError, match=f"{remedy}.*set scratch"):
        Model(["a"], Training(model=name), History())


def test_an_encoder_with_hooks_predicts_alike_alone_and_in_a_stream():
    model = Model(["a"], Training(model="unet", encoder="tu-xception41", scratch=True, side=64), History())
    images = np.random.default_rng(0).integers(0, 256, (8, 64, 64, 3), np.uint8)
    streamed = [sight.chances for _, (sight,) in model.look_through((None, [image]) for image in images)]
    assert not model.network.reentrant
    np.testing.assert_equal(streamed, [sight.chances for sight in model.look(images)])


def test_pretrained_weights_reach_the_network(resnet, tmp_path):
    unet = Model(["a"], Training(model="unet", encoder="tu-resnet10t", weights=resnet), History()).network
    assert unet.net.encoder.model.layer2[0].conv1.weight.equal(
        load_file(f"{resnet}/model.safetensors")["layer2.0.conv1.weight"]
    )
    with pytest.raises(BridgeError, match="does not hold the weights"):
        Model(["a"], Training(model="unet", weights=resnet), History())

    released = Model(list("abc"), Training(model="yolo11n", scratch=True), History()).network.net
    del released.args
    torch.save({"model": released}, path := tmp_path / "yolo11n-seg.pt")
    tuned = Model(["a"], Training(model="yolo11n", weights=str(path)), History()).network.net
    assert tuned.model[3].conv.weight.equal(released.model[3].conv.weight)
    with pytest.raises(BridgeError, match="is not yolo11s-seg"):
        Model(["a"], Training(model="yolo11s", weights=str(path)), History())


WATCHED = """
import os, sys
def watch(event, details):
    if event in ("socket.connect", "socket.getaddrinfo", "socket.gethostbyname", "socket.sendto", "urllib.Request"):
        print("NETWORK", event, details)
        raise OSError("this test allows no network")
sys.addaudithook(watch)
from pybridge.cli import main
main(["train", sys.argv[1], *"--out m --model yolo11n --scratch --steps 2 --side 64".split()], standalone_mode=False)
assert "OMP_NUM_THREADS" not in os.environ
main(["predict", "m", sys.argv[1] + "/sequence.0/step0.camera.png", "masks"])
"""


def test_ultralytics_makes_no_network_call(easy_frames, tmp_path):
    plain = {
        key: value for key, value in os.environ.items() if not key.startswith(("YOLO_", "XDG_", "OMP_", "PYTEST"))
    } | {"HOME": str(tmp_path)}
    result = subprocess.run(
        [sys.executable, "-c", WATCHED, easy_frames], env=plain, cwd=tmp_path, capture_output=True, text=True
    )
    assert "Wrote 1 masks" in result.stdout and "NETWORK" not in result.stdout, result.stderr
    assert not list(tmp_path.rglob("settings.json"))
