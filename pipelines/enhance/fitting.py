"""Fit a translator to unpaired footage, and perhaps the upscaler to the renders."""

import shutil
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import torch
from safetensors.torch import save_file
from torch.nn import functional

from pipelines.enhance.adversarial import Batch, memory_needed, run_contest
from pipelines.enhance.chain import Enhancer, enhanced
from pipelines.enhance.learnt import CARD, UPSCALER, VERSION, WEIGHTS, Small, planes, read_card, shrunk, translate
from pipelines.enhance.settings import EsrganSettings, Translation
from pipelines.enhance.translators import MULTIPLE, new_translator
from pipelines.hardware import device, to_tensor
from pipelines.keys import key_of, locked
from pybridge.errors import BridgeError
from pybridge.files import PathLike, require_empty, write_json
from pybridge.footage import Footage, sample_footage
from pybridge.formats import read_dataset
from pybridge.formats.manifest import write_notice
from pybridge.images import digest, resize, size_like, size_of, write_png
from pybridge.pictures import sheet
from pybridge.progress import log, warn_skipped
from pybridge.sample import Dataset

MAX_FRAMES = 1000  # Of each kind. They are held in memory at the working size.
SHOWN = 4
MIN_CHANGE, MIN_LIKENESS = 1.0, 0.3


def fit(
    renders: PathLike | Dataset,
    real: PathLike | Footage,
    out: PathLike,
    settings: Translation | None = None,
    *,
    seed: int = 0,
    before: Sequence[Enhancer] = (),
) -> None:
    """Fit an enhancer in the folder `out`. The same call goes on where an interrupted one stopped.

    `before` are enhancers that the renders will pass through first.
    """
    settings, out = settings or Translation(), Path(out)
    if not (out / CARD).exists():
        require_empty(out)
    data = renders if isinstance(renders, Dataset) else read_dataset(renders)
    data = replace(data, frames=data.frames[:: -(-len(data.frames) // MAX_FRAMES)])
    footage = real if isinstance(real, Footage) else sample_footage(real, MAX_FRAMES, 2 * settings.side)
    skipped: list[str] = []
    smalls = [shrunk(picture, settings.side) for picture in enhanced(data, before, seed, skipped)]
    if not smalls:
        raise BridgeError(f"No render can be read. {skipped[0]}")
    warn_skipped(skipped)
    key = key_of(settings, seed, footage.digests, [digest(small.pixels) for small in smalls])
    with locked(out):
        if (out / CARD).exists():
            if (card := read_card(out))["key"] != key:
                raise BridgeError(f"{out} was fitted with other frames or settings. Choose a new folder.")
            if card["state"] == "fitted":
                return
        _fit(out, key, settings, data, smalls, footage, seed)


def _fit(
    out: Path, key: str, settings: Translation, data: Dataset, smalls: list[Small], footage: Footage, seed: int
) -> None:
    if settings.esrgan.weights:  # First, so that a wrong file is found before the long part.
        from pipelines.enhance.upscalers.esrgan import load_upscaler

        upscaler = load_upscaler(settings.esrgan.weights)
    torch.manual_seed(seed)
    translator = new_translator(settings).to(device())
    stored = translator.settings.model_dump(mode="json")
    for part, name in ((stored, "critic"), (stored["turbo"], "perceptual"), (stored["esrgan"], "perceptual")):
        if Path(part[name]).is_absolute():  # Applying does not need it, and the path would tell of this machine.
            del part[name]
    stored["esrgan"] |= {"weights": settings.esrgan.weights and UPSCALER, "critic": None}

    def record(state: str, **more: Any) -> None:
        write_json(out / CARD, {"version": VERSION, "key": key, "state": state, "settings": stored} | more)

    record("its fitting has not ended. Run the same command again to go on.")
    write_notice(out)
    shown = smalls[:: max(len(smalls) // SHOWN, 1)][:SHOWN]
    for folder in ("sheets", "checkpoints"):
        (out / folder).mkdir(exist_ok=True)

    def show(step: int) -> None:
        tiles = [*(small.pixels for small in shown), *translate(translator, shown)]
        write_png(
            out / "sheets" / f"{step:06d}.png", sheet([resize(tile, size_of(tiles[0])) for tile in tiles], len(shown))
        )

    losses: dict[str, Any] = {}
    if settings.steps:
        reals = [
            resize(frame, size_like(size_of(frame), settings.side, MULTIPLE))
            for frame in footage.frames[:: -(-len(footage.frames) // MAX_FRAMES)]
        ]
        crop = min(settings.crop, *(min(one.shape[:2]) for one in (*reals, *(small.pixels for small in smalls))))
        contest = translator.contest()
        probe = _batch(np.random.default_rng(0), smalls, reals, 1, min(crop, 64))
        needed = memory_needed(contest, probe, settings.batch * (crop / min(crop, 64)) ** 2)
        log.info(
            "Fitting the %s translator. It needs about %.1f GB on the %s.",
            settings.translator,
            needed / 1e9,
            device().type.upper(),
        )

        def draw(rng: np.random.Generator) -> list[Batch]:
            return [_batch(rng, smalls, reals, settings.batch, crop) for _ in range(settings.accumulate)]

        losses["translator"] = run_contest(contest, settings.steps, draw, out / "checkpoints/translator.pt", seed, show)
    if fault := collapse(shown, list(translate(translator.eval(), shown))):
        record(fault, losses=losses)
        raise BridgeError(f"{out}: the fitting failed: {fault} See {out / 'sheets'}.")
    save_file({name: value.contiguous() for name, value in translator.learnt().items()}, out / WEIGHTS)
    if settings.esrgan.weights:
        losses["upscaler"] = _tune(upscaler, settings.esrgan, data, out, seed)
    record("fitted", losses=losses)
    shutil.rmtree(out / "checkpoints")


def _crops(rng: np.random.Generator, crop: int, *arrays: np.ndarray) -> list[np.ndarray]:
    top, left = (rng.integers(side - crop + 1) for side in arrays[0].shape[:2])
    flip = rng.choice([1, -1])
    return [own[top : top + crop, left : left + crop][:, ::flip] for own in arrays]


def _batch(rng: np.random.Generator, smalls: list[Small], reals: list[np.ndarray], size: int, crop: int) -> Batch:
    chosen = (smalls[index] for index in rng.integers(len(smalls), size=size))
    pixels, objects = zip(*(_crops(rng, crop, small.pixels, small.objects) for small in chosen), strict=True)
    real = [_crops(rng, crop, reals[index])[0] for index in rng.integers(len(reals), size=size)]
    noise = rng.standard_normal((size, crop, crop), np.float32)
    return Batch(to_tensor(np.stack(pixels)), planes(objects), planes(noise), to_tensor(np.stack(real)))


def collapse(smalls: list[Small], translated: list[np.ndarray]) -> str:
    """Say how a translator has failed, if it has."""
    pairs = [(small.pixels, made) for small, made in zip(smalls, translated, strict=True)]
    if np.mean([cv2.absdiff(*pair).mean() for pair in pairs]) < MIN_CHANGE:
        return "the translator only copies its input. Train it for more steps, or at a higher learning_rate."
    likeness = []
    for pair in pairs:
        before, after = ((grey := own.mean(2)) - grey.mean() for own in pair)
        likeness.append((before * after).mean() / max(before.std() * after.std(), 1))
    if np.mean(likeness) < MIN_LIKENESS:
        return "the translator's output is noise, or has lost the scene. Train it at a lower learning_rate."
    return ""


def _tune(upscaler: Any, settings: EsrganSettings, data: Dataset, out: Path, seed: int) -> list[list[float]]:
    from pipelines.enhance.upscalers.esrgan import upstream_keys
    from pipelines.enhance.upscalers.tuning import EsrganContest

    network, losses = upscaler.model, []
    if settings.steps:
        sound = list(data.map(lambda frame, sample: (frame, min(sample.read().shape[:2])), "Checking frames", []))
        crop = min(settings.crop, *(side // 8 * 8 for _, side in sound))

        def draw(rng: np.random.Generator) -> list[Batch]:
            frames = (sound[index][0] for index in rng.integers(len(sound), size=settings.batch))
            full = to_tensor(np.stack([_crops(rng, crop, frame.load().read())[0] for frame in frames]))
            return [Batch(functional.avg_pool2d(full, upscaler.scale), torch.empty(0), torch.empty(0), full)]

        contest = EsrganContest(network, settings)
        losses = run_contest(contest, settings.steps, draw, out / "checkpoints/upscaler.pt", seed, lambda _: None)
        network = contest.average
    torch.save({"params_ema": upstream_keys(network.cpu().state_dict())}, out / UPSCALER)
    return losses
