"""A fitted enhancer: its folder, and how it is applied."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import groupby
from pathlib import Path
from typing import Any

import numpy as np
import torch
from safetensors import SafetensorError
from safetensors.torch import load_file

from pipelines.enhance.chain import Picture
from pipelines.enhance.settings import Translation
from pipelines.enhance.translators import MULTIPLE, Translator, new_translator
from pipelines.enhance.upscalers import UPSCALERS
from pipelines.hardware import device, to_pixels, to_tensor
from pybridge.errors import BridgeError
from pybridge.files import check_version, parsing, read_json
from pybridge.images import resize, size_like, size_of
from pybridge.labels import TISSUE, standard_name
from pybridge.parallel import batched, imap
from pybridge.settings import validate

CARD, WEIGHTS, UPSCALER = "enhancer.json", "translator.safetensors", "upscaler.pth"
VERSION = 1
BATCH = 8


@dataclass(frozen=True, eq=False)
class Small:
    """A picture at the size that the translator works on."""

    pixels: np.ndarray
    objects: np.ndarray
    noise: np.ndarray


def shrunk(picture: Picture, side: int) -> Small:
    size = size_like(size_of(picture.pixels), side, MULTIPLE)
    objects = np.zeros(size[::-1], np.uint8)
    for label, mask in picture.sample.resized(size).masks:
        if standard_name(label) != TISSUE:
            mask.paint(objects, 1)
    return Small(resize(picture.pixels, size), objects, picture.rng.standard_normal(size[::-1], np.float32))


def planes(arrays: Iterable[np.ndarray]) -> torch.Tensor:
    return torch.from_numpy(np.stack(list(arrays))[:, None]).to(device()).float()


def translate(translator: Translator, smalls: list[Small]) -> Iterator[np.ndarray]:
    for _, group in groupby(smalls, lambda small: small.objects.shape):
        alike = list(group)
        with torch.inference_mode():
            images = to_tensor(np.stack([small.pixels for small in alike]))
            made = to_pixels(
                translator(images, planes(one.objects for one in alike), planes(one.noise for one in alike))
            )
        yield from made


def read_card(folder: Path) -> dict[str, Any]:
    if not (path := folder / CARD).is_file():
        raise BridgeError(f"{folder} is not an enhancer: it has no {CARD}. Make one with `bridge enhance fit`.")
    with parsing(path, "as an enhancer"):
        check_version((card := read_json(path))["version"], VERSION, path)
        return {key: card[key] for key in ("version", "key", "state", "settings")}


class LearntEnhancer:
    def __init__(self, folder: Path, upscaler: str | None = None) -> None:
        card = read_card(folder)
        if card["state"] != "fitted":
            raise BridgeError(f"{folder} cannot be used: {card['state']}")
        self.settings = validate(Translation, card["settings"], str(folder / CARD), folder)
        if upscaler == "real-esrgan" and not (folder / UPSCALER).is_file():
            raise BridgeError(
                f"{folder} was fitted without Real-ESRGAN. Copy a released checkpoint to {folder / UPSCALER}."
            )
        self.translator = new_translator(self.settings)
        try:
            stored = load_file(folder / WEIGHTS)
            self.translator.load_state_dict({key: stored[key] for key in self.translator.learnt()}, strict=False)
        except (OSError, KeyError, RuntimeError, SafetensorError) as error:
            raise BridgeError(f"{folder}: the weights are missing or damaged ({str(error).splitlines()[0]}).") from None
        self.translator.to(device()).eval()
        self.upscaler = UPSCALERS[upscaler or self.settings.upscaler](folder / UPSCALER)

    def __call__(self, pictures: Iterator[Picture]) -> Iterator[Picture]:
        def translated() -> Iterator[tuple[tuple[Picture, Small], np.ndarray]]:
            for batch in batched(imap(lambda one: (one, shrunk(one, self.settings.side)), pictures), BATCH):
                yield from zip(batch, translate(self.translator, [small for _, small in batch]), strict=True)

        def enlarged(job: tuple[tuple[Picture, Small], np.ndarray]) -> Picture:
            (picture, small), made = job
            return replace(picture, pixels=self.upscaler(picture.pixels, small.pixels, made))

        return imap(enlarged, translated())
