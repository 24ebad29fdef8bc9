import os
import subprocess
import sys
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from itertools import product
from pathlib import Path

import av
import cv2
import numpy as np
import pytest
import torch
from handmade import loaded, write_video

from pipelines.evaluation import evaluate
from pipelines.keys import key_of
from pipelines.models import optimising, pool
from pipelines.models.augment import random_view
from pipelines.models.model import load_model
from pipelines.models.settings import Training
from pipelines.models.training import train
from pybridge.convert import convert
from pybridge.errors import BridgeError
from pybridge.formats import read_dataset
from pybridge.images import ImageRef, read_indexes
from pybridge.labels import PARTS
from pybridge.masks import Mask
from pybridge.sample import Instance, Sample


@pytest.fixture
def tiny(encoder):
    return lambda **changes: Training(**{"weights": encoder, "side": 32, "tuned_blocks": 1, "reuse": 1} | changes)


def test_an_interrupted_training_resumes_exactly(tiny, easy_frames, tmp_path, monkeypatch):
    monkeypatch.setattr(optimising, "POOL_BATCHES", 3)
    monkeypatch.setattr(optimising, "SECONDS_BETWEEN_SAVES", 0)
    train(easy_frames, tmp_path / "whole", settings := tiny(steps=12))
    pools, deal = [], pool.Dealer.pool

    def interrupted(*given):
        pools.append(given)
        if len(pools) == 3:
            raise KeyboardInterrupt
        return deal(*given)

    monkeypatch.setattr(pool.Dealer, "pool", interrupted)
    with pytest.raises(KeyboardInterrupt):
        train(easy_frames, tmp_path / "resumed", settings)
    train(easy_frames, tmp_path / "resumed", settings)
    assert len(pools) == 5 and sorted(path.name for path in tmp_path.iterdir()) == ["resumed", "whole"]
    assert (tmp_path / "whole/decoder.safetensors").read_bytes() == (
        tmp_path / "resumed/decoder.safetensors"
    ).read_bytes()


def test_shares_say_how_often_each_data_set_is_drawn(tiny, easy_frames, renders, tmp_path, monkeypatch):
    sizes = Counter()
    monkeypatch.setattr(
        pool, "random_view", lambda rng, sample, *rest: sizes.update([sample.size]) or random_view(rng, sample, *rest)
    )
    model = train([easy_frames, renders], tmp_path / "model", tiny(steps=10, batch=32), shares=[1, 3])
    assert sizes[320, 240] / sizes.total() == pytest.approx(0.75, abs=0.07)
    assert model.classes == [*PARTS, "Needle", "Thread"]


def test_early_stopping_keeps_the_best_weights(tiny, easy_frames, tmp_path, monkeypatch):
    convert(easy_frames, tmp_path / "data", "coco")
    scores, weights = iter([0.2, 0.6, 0.5, 0.4, 0.9]), []

    def scored(model, _):
        weights.append(model.network.decoder.fine[1].weight.clone())
        return type("Scores", (), {"mean_dice": next(scores)})

    monkeypatch.setattr("pipelines.models.training.evaluate", scored)
    model = train(tmp_path / "data", tmp_path / "model", tiny(steps=40, patience=2))
    assert len(model.history.losses) == 8 and load_model(tmp_path / "model").network.decoder.fine[1].weight.equal(
        weights[1]
    )
    with pytest.raises(BridgeError, match="learnt from this frame"):
        evaluate(model, tmp_path / "data")


def test_a_time_budget_ends_the_training(tiny, easy_frames, tmp_path):
    assert 1 <= len(train(easy_frames, tmp_path / "model", tiny(steps=10**6, minutes=0.005)).history.losses) < 10**6


def test_fine_tuning_and_amelis_preset(bridge, finished, easy_frames, tmp_path):
    bridge("train", easy_frames, "--out", tmp_path / "tuned", "--start", finished.model, "--steps", 1)
    assert load_model(tmp_path / "tuned").settings.side == 56
    before, after = (load_model(own).network.decoder.fine[1].weight for own in (finished.model, tmp_path / "tuned"))
    assert 0 < (before - after).abs().max() < 0.003, "one step of Adam moves a weight by about its rate"
    bridge(
        "train",
        easy_frames,
        "--out",
        tmp_path / "ameli",
        "--settings",
        "Ameli",
        "--scratch",
        "--encoder",
        "tu-resnet10t",
        "--side",
        64,
    )
    model = load_model(tmp_path / "ameli")
    assert (model.settings.model, len(model.history.losses), model.input_size((160, 90))) == (
        "deeplabv3+",
        40,
        (64, 64),
    )


def test_a_thin_thread_stays_in_one_piece():
    pixels = cv2.ellipse(np.zeros((1080, 1920), np.uint8), (900, 500), (700, 400), 10, 0, 300, 1, 1)
    sample = Sample(ImageRef(Path()), (1920, 1080), [Instance.of_mask("Thread", Mask.from_array(pixels))])
    _, labels, instances = random_view(
        np.random.default_rng(0), sample, np.dstack([pixels] * 3), ["Thread"], (320, 180), Training(augment=0), True
    )
    assert cv2.connectedComponents(labels)[0] == 2 and 450 < labels.sum() < 900
    np.testing.assert_equal(instances, labels)


def test_a_close_up_is_labelled_where_it_lies(monkeypatch):
    monkeypatch.setattr("pipelines.models.augment._restyled", lambda _rng, image, _strength: image)
    pixels = np.zeros((120, 160, 3), np.uint8)
    pixels[50:62, :60, 0] = pixels[50:62, 60:80, 1] = pixels[90:94, 20:140, 2] = 200
    classes = [*PARTS[:2], "Thread"]
    sample = Sample(
        ImageRef(Path()),
        (160, 120),
        [Instance.of_mask(name, Mask.from_array(pixels[..., n])) for n, name in enumerate(classes)],
    )
    areas = []
    for share, seed in product((0, 1), range(12)):
        image, labels, numbers = random_view(
            np.random.default_rng(seed), sample, pixels, classes, (160, 120), Training(close_ups=share), True
        )
        inner = cv2.erode(labels, np.ones((5, 5))) == cv2.dilate(labels, np.ones((5, 5)))
        assert (image.argmax(2) + 1 == labels)[inner & (labels > 0)].mean() > 0.99
        assert all(len(set(labels[numbers == number])) == 1 for number in np.unique(numbers))
        areas.append([np.isin(labels, (1, 2)).sum(), (labels == 3).sum()])
    plain, close = np.reshape(areas, (2, 12, 2))
    assert close[:, 0].mean() > 3 * plain[:, 0].mean() and (close[:, 1] <= plain[:, 1]).all()


def test_frames_come_back_in_order_and_torch_keeps_its_threads(finished, easy_frames):
    model, images = load_model(finished.model), [sample.read() for sample in loaded(easy_frames).values()]
    threads, jobs = torch.get_num_threads(), [(n, images[n : n + n % 3]) for n in range(12)]
    for (tag, own), (found, sights) in zip(jobs, model.look_through(jobs), strict=True):
        assert found == tag
        for image, sight in zip(own, sights, strict=True):
            assert (sight.chances.argmax(0) == model.look([image])[0].chances.argmax(0)).mean() > 0.999
    with ThreadPoolExecutor(1) as later:
        assert torch.get_num_threads() == later.submit(torch.get_num_threads).result() == threads


def test_a_video_gets_an_overlay_and_prelabels(bridge, finished, easy_frames, tmp_path):
    write_video(tmp_path / "film.avi", [sample.read() for sample in loaded(easy_frames).values()])
    bridge("predict", finished.model, tmp_path / "film.avi", out := tmp_path / "out", "--prelabels", "coco")
    with av.open(str(out / "overlays/film.mp4")) as file:
        assert [(frame.width, frame.height) for frame in file.decode(video=0)] == [(160, 120)] * 16
    samples = loaded(out / "prelabels")
    assert len(samples) == 16 and (out / "REAL-FOOTAGE.txt").exists()
    for name, sample in samples.items():
        np.testing.assert_equal(sample.label_map(PARTS), read_indexes(out / f"masks/{name}.png"))


# The processes meet through a file, so that nothing listens beyond loopback.
WORKER = """
import os, sys, torch
from pipelines.models.settings import Training
from pipelines.models.training import train
meeting = f"file://{os.getcwd()}/meeting"
torch.distributed.init_process_group("gloo", meeting, world_size=2, rank=int(os.environ["RANK"]))
model = train(sys.argv[1], "model", Training(weights=sys.argv[2], side=32, epochs=20, reuse=1))
losses = model.history.losses
print(len(losses), losses[0] > 1.3 * losses[-1], sum(own.sum().item() for own in model.network.parameters()))
print(model.network.decoder.halved[1].running_mean.sum().item())
"""


@pytest.mark.skipif(sys.platform != "linux", reason="the loopback interface has another name")
def test_two_processes_train_one_model_on_different_frames(encoder, easy_frames, tmp_path):
    shared = {
        "WORLD_SIZE": "2",
        "LOCAL_WORLD_SIZE": "2",
        "GLOO_SOCKET_IFNAME": "lo",
        "MASTER_ADDR": "127.0.0.1",
        "OMP_NUM_THREADS": "1",
        "CUDA_VISIBLE_DEVICES": "",
    }
    workers = [
        subprocess.Popen(
            [sys.executable, "-c", WORKER, easy_frames, encoder],
            env=os.environ | shared | {"RANK": rank, "LOCAL_RANK": rank},
            cwd=tmp_path,
            stdout=subprocess.PIPE,
            text=True,
        )
        for rank in "01"
    ]
    first, second = (worker.communicate(timeout=120)[0].splitlines()[-2:] for worker in workers)
    assert first[0] == second[0] and first[0].startswith("40 True") and first[1] != second[1]
    assert len(load_model(tmp_path / "model").history.losses) == 40


def test_borders_are_cut_from_frames_and_labels_alike(tmp_path):
    labels = np.zeros((40, 100), np.uint8)
    labels[10:20, 30:50] = 1
    for name, pixels in {"masks": labels, "images": np.pad(100 + 100 * labels[:, 20:80], ((0, 0), (20, 20)))}.items():
        (tmp_path / name).mkdir()
        cv2.imwrite(str(tmp_path / name / "a.png"), pixels)
    (tmp_path / "masks/values.json").write_text('{"1": "Needle"}')
    ((sample, pixels),) = (one.cached for one in pool.read_examples(read_dataset(tmp_path), 100))
    np.testing.assert_equal(sample.label_map(["Needle"]), labels[:, 20:80])
    np.testing.assert_equal(pixels[..., 0] == 200, labels[:, 20:80] == 1)


def test_another_networks_weights_are_refused(tiny, resnet, easy_frames, tmp_path):
    with pytest.raises(BridgeError, match="does not hold the weights of a Dinov2Model"):
        train(easy_frames, tmp_path / "model", tiny(weights=resnet))


def test_weights_count_by_their_content(tmp_path):
    keys = []
    for name, content in (("a.pt", "1"), ("b.pt", "1"), ("b.pt", "2")):
        (tmp_path / name).write_text(content)
        keys.append(key_of(Training(weights=str(tmp_path / name))))
    assert keys[0] == keys[1] != keys[2]
