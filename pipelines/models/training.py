"""Train a model on labelled frames."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import islice
from pathlib import Path

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from pipelines.hardware import device, fast_numbers, has_bfloat16, to_tensor
from pipelines.models.augment import random_view
from pipelines.models.model import History, Model, load_model
from pipelines.models.settings import Training
from pybridge.errors import BridgeError
from pybridge.files import PathLike, new_folder, require_empty
from pybridge.formats import read_dataset
from pybridge.images import Size, digest
from pybridge.labels import View, class_key, edit_classes, with_standard_names
from pybridge.parallel import batched, imap
from pybridge.progress import log, track
from pybridge.sample import IGNORE, Dataset, Frame, Sample

POOL_BATCHES = 48  # How many batches of augmented frames are held and shuffled at a time.
WARM_UP = 0.05

Batch = tuple[Tensor, Tensor, list[Tensor]]


def train(
    data: PathLike | Dataset | Sequence[PathLike | Dataset],
    out: PathLike,
    settings: Training | None = None,
    *,
    labels: View | None = None,
    start: PathLike | None = None,
    seed: int = 0,
) -> Model:
    """Train on one data set or several, in any format, and write the model to the new folder `out`.

    Frames in a `val` or `test` split are left out. `start` is a model with the same classes to go on from.
    """
    require_empty(Path(out))
    settings = settings or Training()
    sources = [data] if isinstance(data, str) or not isinstance(data, Sequence) else data
    sets = [one if isinstance(one, Dataset) else read_dataset(one, labels, need="masks") for one in sources]
    torch.manual_seed(seed)
    begun = load_model(start, settings) if start else None
    joined = _joined(sets, begun.classes if begun else [])
    if begun and joined.classes != begun.classes:
        raise BridgeError(f"{start} does not know the classes {', '.join(joined.classes[len(begun.classes) :])}.")
    frames, digests, size = _usable(joined)
    model = begun or Model(joined.classes, settings, History())
    model.history.synthetic &= joined.synthetic
    model.history.seen = sorted({*model.history.seen, *digests, *joined.derived_from})
    with new_folder(Path(out)) as folder:
        model.history.losses = _fit(model, frames, model.input_size(size), np.random.default_rng(seed))
        model.save(folder)
    return model


def _joined(sets: list[Dataset], known: list[str]) -> Dataset:
    """Merge data sets, in which one class may be spelt in several ways."""
    spellings = {class_key(name): name for name in known}
    joined = Dataset([], [], synthetic=all(one.synthetic for one in sets))
    for one in map(with_standard_names, sets):
        renames = {name: new for name in one.classes if (new := spellings.setdefault(class_key(name), name)) != name}
        joined.frames += [frame for frame in edit_classes(one, renames).frames if frame.split in (None, "train")]
        joined.damaged += one.damaged
        joined.derived_from += one.derived_from
    return replace(joined, classes=list(spellings.values()))


def _usable(data: Dataset) -> tuple[list[Frame], list[str], Size]:
    """Read every frame once, so that a damaged one is named now and does not end the training later."""

    def check(frame: Frame, sample: Sample) -> tuple[Frame, str, Size, bool]:
        sample.require_masks()
        return frame, digest(sample.read()), sample.size, bool(sample.masks)

    skipped: list[str] = []
    found = list(data.map(check, "Checking frames", skipped))
    if not any(labelled for *_, labelled in found):
        raise BridgeError(" ".join(["There is no training frame with a mask.", *skipped[:1]]))
    for reason in skipped:
        log.warning("Skipped %s", reason)
    frames, digests, sizes, _ = map(list, zip(*found, strict=True))
    return frames, digests, sorted(sizes, key=lambda size: size[0] / size[1])[len(sizes) // 2]


def _batches(model: Model, frames: list[Frame], size: Size, rng: np.random.Generator) -> Iterator[Batch]:
    """Augment a pool of frames and run the fixed layers on it, then deal it out `reuse` times. Memory stays flat."""
    settings = model.settings

    def view(job: tuple[int, int]) -> tuple[np.ndarray, np.ndarray]:
        sample = frames[job[0]].load()
        return random_view(np.random.default_rng(job[1]), sample, sample.read(), model.classes, size, settings.augment)

    def order() -> Iterator[int]:
        while True:
            yield from rng.permutation(len(frames)).tolist()

    indexes, kept = order(), torch.bfloat16 if has_bfloat16() else torch.float32
    for fresh in map(len, batched(range(math.ceil(settings.steps / settings.reuse)), POOL_BATCHES)):
        jobs = [(index, int(rng.integers(2**63))) for index in islice(indexes, fresh * settings.batch)]
        pool: list[tuple[Tensor, ...]] = []
        for views in batched(list(imap(view, jobs)), settings.batch):
            images, labels = (torch.from_numpy(np.stack(own)).to(device()) for own in zip(*views, strict=True))
            with torch.no_grad(), fast_numbers():
                pool += zip(
                    images, labels, *(own.to(kept) for own in model.network.fixed(to_tensor(images))), strict=True
                )
        for _ in range(settings.reuse):
            for picks in rng.permutation(len(pool)).reshape(fresh, -1):
                images, labels, *fixed = (torch.stack(own) for own in zip(*(pool[pick] for pick in picks), strict=True))
                yield to_tensor(images), labels, fixed


def segmentation_loss(logits: Tensor, labels: Tensor) -> Tensor:
    """Cross-entropy plus soft Dice over the classes that the batch holds."""
    counted = labels != IGNORE
    targets = (labels * counted).long()
    log_chances = functional.log_softmax(logits.contiguous(), 1, dtype=torch.float32)
    right = log_chances.gather(1, targets[:, None])[:, 0]
    blank = logits.new_zeros(logits.shape[1], dtype=torch.float32)
    overlap = blank.index_add(0, targets.flatten(), (right.exp() * counted).flatten())
    true = blank.index_add(0, targets.flatten(), counted.flatten().float())
    predicted = (log_chances.exp() * counted[:, None]).sum((0, 2, 3))
    misses = (1 - (2 * overlap + 1) / (true + predicted + 1)) * (true > 0)
    # Rare classes weigh a little more, or needle and thread are not learnt until late.
    weights = (true.max() / true.clamp(min=1)).pow(0.3).clamp(max=8)
    entropy = (
        -blank.index_add(0, targets.flatten(), (right * counted).flatten()) @ weights / (true @ weights).clamp(min=1)
    )
    return entropy + misses[1:].sum() / (true[1:] > 0).sum().clamp(min=1)


def _fit(model: Model, frames: list[Frame], size: Size, rng: np.random.Generator) -> list[float]:
    network, steps = model.network.train(), model.settings.steps
    optimizer = torch.optim.AdamW(network.parameter_groups(), weight_decay=0.02, fused=True)
    schedule = torch.optim.lr_scheduler.LambdaLR(
        optimizer, lambda step: min((step + 1) / (WARM_UP * steps), 1, 1.6 * (1 - step / steps))
    )
    losses = []
    for images, labels, fixed in track(islice(_batches(model, frames, size, rng), steps), "Training", steps):
        with fast_numbers():
            logits = network(images, fixed)
        loss = segmentation_loss(logits, labels)
        if not math.isfinite(value := loss.item()):
            raise BridgeError("The training diverged. Lower learning_rate.")
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        schedule.step()
        losses.append(round(value, 3))
    network.eval()
    return losses
