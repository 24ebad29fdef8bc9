import json
import shutil

import numpy as np
import pytest
import torch
from handmade import loaded, write_video
from PIL import Image

from pipelines.evaluation import evaluate
from pipelines.models.model import load_model
from pipelines.models.network import segmentation_loss
from pipelines.models.prediction import predict
from pipelines.models.settings import Training
from pipelines.models.training import train
from pybridge.convert import convert
from pybridge.errors import BridgeError
from pybridge.images import read_indexes
from pybridge.labels import PARTS


def test_a_model_learns(finished, easy_frames):
    scores = evaluate(finished.folder / "selector", easy_frames)
    assert scores.whole_tool > 0.85 and scores.mean_dice > 0.5


def test_scores_agree_with_the_predicted_files(bridge, finished, easy_frames, tmp_path):
    convert(easy_frames, tmp_path / "data", "masks", split={"train": 1})
    data, names = (
        tmp_path / "data/train",
        {"0": "background", "1": "tool_shaft", "2": "TOOL WRIST", "3": "Tool-Clasper"},
    )
    (data / "masks/values.json").write_text(json.dumps(names | {"255": "ignore"}))
    for path in data.glob("masks/*.png"):
        Image.fromarray(np.where(np.arange(160) < 30, 255, read_indexes(path)).astype(np.uint8)).save(path)
    bridge("predict", finished.model, data / "images", tmp_path / "out")
    assert json.loads((tmp_path / "out/classes.json").read_text()) == ["background", *PARTS]
    true, found = (
        np.stack([read_indexes(path) for path in sorted(own.glob("masks/*.png"))]) for own in (data, tmp_path / "out")
    )
    true, found = true[true != 255], found[true != 255]
    expected = [2 * ((true == n) & (found == n)).sum() / ((true == n).sum() + (found == n).sum()) for n in (1, 2, 3)]
    assert evaluate(finished.model, data / "masks").dice == pytest.approx(dict(zip(PARTS, expected, strict=True)))
    assert f"Mean part Dice {np.mean(expected):.3f}" in bridge("evaluate", finished.model, data / "masks")


def test_frames_that_a_model_learnt_from_are_refused(finished):
    with pytest.raises(BridgeError, match="learnt from this frame"):
        evaluate(finished.model, finished.folder / "dataset")


def test_videos_borders_and_broken_files(finished, easy_frames, tmp_path):
    pixels = next(iter(loaded(easy_frames).values())).read()
    (source := tmp_path / "in").mkdir()
    Image.fromarray(pixels).save(source / "plain.png")
    Image.fromarray(np.pad(pixels, ((6, 6), (50, 50), (0, 0)))).save(source / "bordered.PNG")
    (source / "broken.jpg").write_text("no")
    write_video(source / "film.mp4", [pixels] * 2)
    result = predict(finished.model, source, tmp_path / "out")
    masks = {path.stem: read_indexes(path) for path in tmp_path.glob("out/masks/*")}
    assert masks.keys() == {"plain", "bordered", "film_000000", "film_000001"} and "broken.jpg" in result.skipped[0]
    assert masks["plain"].any() and (masks["film_000001"] == masks["plain"]).mean() > 0.97
    np.testing.assert_equal(masks["bordered"], np.pad(masks["plain"], ((6, 6), (50, 50))))


def test_training_is_seeded_and_a_saved_model_is_whole(easy_frames, encoder, tmp_path):
    own = shutil.copytree(encoder, tmp_path / "private folder")
    settings = Training(weights=str(own), side=40, steps=3, tuned_blocks=1)
    models = [
        train(easy_frames, tmp_path / name, settings, labels="types", seed=seed)
        for name, seed in zip("abc", (1, 1, 2), strict=True)
    ]
    shutil.rmtree(own)
    pixels = [next(iter(loaded(easy_frames).values())).read()]
    first, same, other, stored = (model.look(pixels)[0].chances for model in (*models, load_model(tmp_path / "a")))
    assert (first == same).all() and (first == stored).all() and (first != other).any()
    assert models[0].classes == ["Needle-Driver", "Cadiere-Forceps"]
    assert not any(b"private folder" in path.read_bytes() for path in (tmp_path / "a").rglob("*.json"))


def test_held_out_splits_are_not_trained_on(bridge, easy_frames, encoder, tmp_path):
    convert(easy_frames, tmp_path / "data", "yolo-seg")
    bridge("train", tmp_path / "data", "--out", tmp_path / "model", "--weights", encoder, "--side", 40, "--steps", 2)
    assert "on 3 synthetic frames" in bridge("evaluate", tmp_path / "model", tmp_path / "data")


def test_ignored_pixels_have_no_gradient():
    logits, labels = torch.randn(2, 3, 8, 8, requires_grad=True), torch.randint(3, (2, 8, 8), dtype=torch.uint8)
    labels[:, :4] = 255
    segmentation_loss(logits, labels).backward()
    assert not logits.grad[:, :, :4].any() and logits.grad[:, :, 4:].all()


def test_weights_that_cannot_be_had_name_the_remedy(easy_frames, tmp_path):
    with pytest.raises(BridgeError, match="hf download nobody/nothing"):
        train(easy_frames, tmp_path / "model", Training(weights="nobody/nothing"))


@pytest.mark.parametrize(
    ("file", "text", "message"), [("model.json", '{"version": 2}', "Upgrade"), ("decoder.safetensors", "", "damaged")]
)
def test_a_model_that_cannot_be_read(finished, tmp_path, file, text, message):
    (shutil.copytree(finished.model, tmp_path / "model") / file).write_text(text)
    with pytest.raises(BridgeError, match=message):
        load_model(tmp_path / "model")
