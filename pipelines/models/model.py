"""A trained model, its folder, and its predictions."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path

import cv2
import numpy as np
import torch
from safetensors import SafetensorError

from pipelines.hardware import device, fast_numbers, to_tensor
from pipelines.models.dinov2 import Dinov2
from pipelines.models.network import Network
from pipelines.models.settings import Training
from pybridge.errors import BridgeError, suggest
from pybridge.files import PathLike, check_version, parsing, read_json, write_json
from pybridge.formats.manifest import write_notice
from pybridge.images import Size, resize, size_like, size_of
from pybridge.settings import validate

NETWORKS: dict[str, type[Network]] = {"dinov2": Dinov2}
CARD = "model.json"
VERSION = 1


@dataclass
class History:
    synthetic: bool = True  # It owes nothing to real footage.
    losses: list[float] = field(default_factory=list)
    seen: list[str] = field(default_factory=list)  # Digests of the frames that it learnt from.


class Model:
    def __init__(self, classes: list[str], settings: Training, history: History, stored: Path | None = None) -> None:
        if settings.model not in NETWORKS:
            raise BridgeError(f"There is no model '{settings.model}'. {suggest(settings.model, NETWORKS)}")
        self.classes, self.settings, self.history = classes, settings, history
        self.network = NETWORKS[settings.model](len(classes) + 1, settings, stored).to(device()).eval()

    def input_size(self, frame: Size) -> Size:
        return size_like(frame, self.settings.side, self.network.multiple)

    def fit(self, image: np.ndarray) -> np.ndarray:
        return resize(image, self.input_size(size_of(image)))

    def probabilities(self, images: Sequence[np.ndarray]) -> list[np.ndarray]:
        """Return, for each image, a plane a class at the input size, background first, from 0 to 255."""
        fitted, found = [self.fit(image) for image in images], dict[int, np.ndarray]()
        for shape in {image.shape for image in fitted}:
            places = [index for index, image in enumerate(fitted) if image.shape == shape]
            with torch.inference_mode(), fast_numbers():
                batch = to_tensor(np.stack([fitted[index] for index in places]))
                logits = self.network(batch, self.network.fixed(batch)).contiguous().float()
                found |= dict(zip(places, logits.softmax(1).mul_(255).round_().byte().cpu().numpy(), strict=True))
        return [found[index] for index in range(len(images))]

    def save(self, folder: Path) -> None:
        self.network.save(folder)
        # A folder's path would tell whoever gets the model about its maker's machine.
        settings = self.settings.model_dump() | (
            {"encoder": None} if Path(self.settings.encoder or "?").is_dir() else {}
        )
        write_json(
            folder / CARD, {"version": VERSION, "classes": self.classes, "settings": settings} | asdict(self.history)
        )
        if not self.history.synthetic:
            write_notice(folder)


def load_model(source: PathLike | Model, settings: Training | None = None) -> Model:
    """Open a model folder. `settings` replaces the stored ones, to go on training."""
    if isinstance(source, Model):
        return source
    path = Path(source) / CARD
    if not path.is_file():
        raise BridgeError(f"{source} is not a model folder: it has no {CARD}. A run keeps its model in RUN/model.")
    with parsing(path, "as a model"):
        card = read_json(path)
        check_version(card["version"], VERSION, path)
        own = validate(Training, card["settings"], str(path))
        classes, history = list(card["classes"]), History(card["synthetic"], card["losses"], card["seen"])
    if settings and settings.model != own.model:
        raise BridgeError(f"{source} is a {own.model} model, so a {settings.model} cannot start from it.")
    try:
        return Model(classes, settings or own, history, Path(source))
    except (OSError, RuntimeError, SafetensorError) as error:
        raise BridgeError(f"{source}: the weights are missing or damaged ({str(error).splitlines()[0]}).") from None


def label_map(probabilities: np.ndarray, size: Size) -> np.ndarray:
    """Return the likeliest class at each pixel of a frame. Edges are interpolated, not blocky."""
    best, labels = cv2.resize(probabilities[0], size), np.zeros(size[::-1], np.uint8)
    for index, plane in enumerate(probabilities[1:], 1):
        if int(plane.max()) * len(probabilities) >= 250:  # Otherwise it is nowhere the likeliest.
            own = cv2.resize(plane, size)
            cv2.max(labels, cv2.compare(own, best, cv2.CMP_GT) & index, labels)
            cv2.max(best, own, best)
    return labels
