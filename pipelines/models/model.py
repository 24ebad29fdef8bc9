"""A trained model, its folder, and its predictions."""

from collections.abc import Iterable, Iterator, Sequence
from copy import deepcopy
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import TypeVar

import cv2
import numpy as np
import torch
from safetensors import SafetensorError

from pipelines.hardware import core_by_core, device, fast_numbers, to_tensor
from pipelines.models.network import Sight, new_network
from pipelines.models.settings import Training
from pybridge.errors import BridgeError
from pybridge.files import PathLike, check_version, parsing, read_json, write_json
from pybridge.formats.manifest import write_notice
from pybridge.images import Size, resize, size_like, size_of
from pybridge.parallel import batched
from pybridge.settings import validate

T = TypeVar("T")

BATCH = 8
MAX_SIDE_FOR_ONE_CORE = 512  # Larger images share the cores well, and one on each core would fill the memory.
CARD = "model.json"
VERSION = 1


@dataclass
class History:
    synthetic: bool = True  # It owes nothing to real footage.
    losses: list[float] = field(default_factory=list)
    seen: list[str] = field(default_factory=list)  # Digests of the frames that it learnt from.


class Model:
    def __init__(self, classes: list[str], settings: Training, history: History, stored: Path | None = None) -> None:
        self.classes, self.settings, self.history = classes, settings, history
        self.network = new_network(len(classes) + 1, settings, stored).to(device()).eval()

    def input_size(self, frame: Size) -> Size:
        return size_like((1, 1) if self.settings.square else frame, self.settings.side, self.network.multiple)

    def fit(self, image: np.ndarray) -> np.ndarray:
        return resize(image, self.input_size(size_of(image)))

    def look(self, images: Sequence[np.ndarray]) -> list[Sight]:
        fitted, found = [self.fit(image) for image in images], dict[int, Sight]()
        for shape in {image.shape for image in fitted}:
            places = [index for index, image in enumerate(fitted) if image.shape == shape]
            with torch.no_grad():
                batch = to_tensor(np.stack([fitted[index] for index in places]))
                with fast_numbers():
                    output = self.network(batch, self.network.fixed(batch))
                found |= dict(zip(places, self.network.sights(output, batch.shape[2:]), strict=True))
        return [found[index] for index in range(len(images))]

    def look_through(self, jobs: Iterable[tuple[T, Sequence[np.ndarray]]]) -> Iterator[tuple[T, list[Sight]]]:
        """Yield each job's tag with the sights of its images, in order, as fast as the device allows."""
        if device().type == "cpu" and self.network.reentrant:
            spread = core_by_core if self.settings.side <= MAX_SIDE_FOR_ONE_CORE else map
            yield from spread(lambda job: (job[0], [self.look([image])[0] for image in job[1]]), jobs)
            return
        for batch in batched(jobs, BATCH):
            sights = iter(self.look([image for _, images in batch for image in images]))
            yield from ((tag, [next(sights) for _ in images]) for tag, images in batch)

    def quickened(self) -> "Model":
        """Return a copy that predicts faster and a little less precisely."""
        (copy := deepcopy(self)).network.quicken()
        return copy

    def save(self, folder: Path) -> None:
        self.network.save(folder)
        # A folder's path would tell whoever gets the model about its maker's machine.
        settings = self.settings.model_dump() | (
            {"weights": None} if Path(self.settings.weights or "?").exists() else {}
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
    if settings:  # The stored network, unless another is asked for, which cannot be.
        network = {"model": own.model, "encoder": own.encoder}
        if any(getattr(settings, key) != network[key] for key in network.keys() & settings.model_fields_set):
            raise BridgeError(f"{source} is another network ({own.model}), so this one cannot start from it.")
        kept = {key: getattr(own, key) for key in {"side", "square", "tuned_blocks"} - settings.model_fields_set}
        settings = settings.model_copy(update=network | kept)
    try:
        return Model(classes, settings or own, history, Path(source))
    except (OSError, RuntimeError, SafetensorError) as error:
        raise BridgeError(f"{source}: the weights are missing or damaged ({str(error).splitlines()[0]}).") from None


def label_map(probabilities: np.ndarray, size: Size) -> np.ndarray:
    """Return the likeliest class at each pixel of a frame. Edges are interpolated, not blocky."""
    best, labels = cv2.resize(probabilities[0], size), np.zeros(size[::-1], np.uint8)
    for index, plane in enumerate(probabilities[1:], 1):
        if (plane >= probabilities[0]).any():
            own = cv2.resize(plane, size)
            cv2.max(labels, cv2.compare(own, best, cv2.CMP_GT) & index, labels)
            cv2.max(best, own, best)
    return labels
