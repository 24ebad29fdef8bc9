"""Train a model on labelled frames."""

import math
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import torch

from pipelines.evaluation import evaluate
from pipelines.keys import key_of
from pipelines.models.model import History, Model, load_model
from pipelines.models.optimising import Team, optimise
from pipelines.models.pool import CACHE_BYTES, Dealer, read_examples
from pipelines.models.settings import Training
from pybridge.errors import BridgeError
from pybridge.files import PathLike, new_folder, require_empty
from pybridge.formats import read_dataset
from pybridge.labels import View, class_key, edit_classes, with_standard_names
from pybridge.sample import Dataset


def train(
    data: PathLike | Dataset | Sequence[PathLike | Dataset],
    out: PathLike,
    settings: Training | None = None,
    *,
    labels: View | None = None,
    shares: Sequence[float] | None = None,
    start: PathLike | None = None,
    seed: int = 0,
) -> Model:
    """Train on one data set or several, in any format, and write the model to the new folder `out`.

    Frames in a `val` or `test` split are left out. `shares` says how often each data set is drawn from; by default
    every frame is as likely. `start` is a model with the same classes to go on from. After an interruption, the same
    call goes on from a hidden checkpoint beside `out`.
    """
    require_empty(out := Path(out).absolute())
    settings, team = settings or Training(), Team()
    sources = [data] if isinstance(data, str) or not isinstance(data, Sequence) else data
    if shares and (len(shares) != len(sources) or not all(0 < share < math.inf for share in shares)):
        raise BridgeError(f"Give one share above 0 for each of the {len(sources)} data sets.")
    sets = [one if isinstance(one, Dataset) else read_dataset(one, labels, need="masks") for one in sources]
    torch.manual_seed(seed)
    begun = load_model(start, settings) if start else None
    sets = _with_shared_classes(sets, begun.classes if begun else [])
    if begun and sets[0].classes != begun.classes:
        raise BridgeError(f"{start} does not know the classes {', '.join(sets[0].classes[len(begun.classes) :])}.")
    model = begun or Model(sets[0].classes, settings, History())

    groups = [
        [
            one
            for one in read_examples(_split(own, None, "train"), settings.side, CACHE_BYTES // len(sets))
            if one.labelled or not settings.skip_empty
        ]
        for own in sets
    ]
    examples = [one for group in groups for one in group]
    chances = shares and [
        share / sum(shares) / len(group) for share, group in zip(shares, groups, strict=True) for _ in group
    ]
    held_out = replace(sets[0], frames=[frame for own in sets for frame in _split(own, "val").frames], damaged=[])
    if settings.patience and not held_out.frames:
        raise BridgeError("Early stopping needs a val split. Make one with bridge convert, or leave out patience.")
    seen = {*model.history.seen, *(one.digest for one in examples), *(own for one in sets for own in one.derived_from)}
    model.history.seen = sorted(seen)
    steps = (
        math.ceil(settings.epochs * len(examples) / settings.batch / team.size) if settings.epochs else settings.steps
    )
    key = key_of(
        model.settings,
        model.classes,
        [(one.frame.name, one.digest) for one in examples],
        chances,
        seed,
        model.history.losses,
    )
    out.parent.mkdir(parents=True, exist_ok=True)
    checkpoint = out.parent / f".training-{key}.pt"

    dealer = Dealer(model, examples, chances or None, seed)
    losses = optimise(model, dealer, team, steps, checkpoint, lambda: evaluate(model, held_out).mean_dice)
    if settings.patience:  # They have chosen the weights, so they can no longer test them.
        seen |= {one.digest for one in read_examples(held_out, settings.side, 0)}
    model.history = History(model.history.synthetic and all(one.synthetic for one in sets), losses, sorted(seen))
    if not team.rank:
        with new_folder(out) as folder:
            model.save(folder)
        checkpoint.unlink(missing_ok=True)
    return model


def _split(data: Dataset, *names: str | None) -> Dataset:
    return replace(data, frames=[frame for frame in data.frames if frame.split in names])


def _with_shared_classes(sets: list[Dataset], known: list[str]) -> list[Dataset]:
    """One class may be spelt in several ways."""
    spellings, renamed = {class_key(name): name for name in known}, []
    for one in map(with_standard_names, sets):
        changes = {name: new for name in one.classes if (new := spellings.setdefault(class_key(name), name)) != name}
        renamed.append(edit_classes(one, changes))
    return [replace(one, classes=list(spellings.values())) for one in renamed]
