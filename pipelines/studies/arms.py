"""Train and score the arms of a study. Each model and each score is kept, so none is made twice."""

import zlib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import numpy as np

from pipelines.evaluation import evaluate
from pipelines.keys import key_of
from pipelines.loop.folder import RunFolder, stamp_of
from pipelines.models.model import CARD, load_model
from pipelines.models.settings import MODELS, Training, model_name
from pipelines.models.training import train
from pipelines.models.yolo import import_ultralytics
from pybridge.errors import BridgeError, MissingWeightsError
from pybridge.files import read_json, write_json
from pybridge.images import digest
from pybridge.progress import log, warn_skipped
from pybridge.sample import Dataset, Frame, Sample
from pybridge.settings import validate

SCORES = "scores.json"


@dataclass(frozen=True)
class Phase:
    data: Dataset
    key: str  # Tells these frames and labels from any others.
    share: float = 1  # Of the arm's steps.


@dataclass(frozen=True)
class Arm:
    name: str
    about: str
    phases: Sequence[Phase] = ()  # Each goes on from the one before.
    accepted: float | None = None  # The share of the enhanced frames that it has.
    problem: str = ""  # Why it cannot be run.


@dataclass(frozen=True)
class Row:
    arm: str
    about: str
    model: str
    seed: int
    scratch: bool
    frames: int
    accepted: float | None
    problem: str = ""
    steps: int | None = None
    minutes: float | None = None
    mean_dice: float | None = None
    whole_tool: float | None = None
    milliseconds: float | None = None
    parameters: int | None = None
    dice: dict[str, float] = field(default_factory=dict)
    unknown: Sequence[str] = ()  # Classes of the test frames that the model does not know.


def _contents(data: Dataset) -> list[tuple[str | None, str, int]]:
    """Return each sound frame's split, and what tells its pixels and its labels from any others."""

    def read(frame: Frame, sample: Sample) -> tuple[str | None, str, int]:
        return frame.split, digest(sample.read()), zlib.crc32(sample.label_map(data.classes).data)

    found = list(data.map(read, "Reading frames", skipped := list[str]()))
    warn_skipped(skipped)
    return found


def variants(base: Training, models: Sequence[str], scratch: Sequence[str], steps: int | None) -> list[Training]:
    """Return `base` for each model. Its weights go only with its own model, or with any that can take its encoder."""
    try:
        names, random = (list(dict.fromkeys(map(model_name, own))) for own in (models or [base.model], scratch))
    except ValueError as error:
        raise BridgeError(f"study: {error}") from None
    for name in set(random) - set(names):
        raise BridgeError(f"{name} is to start from scratch, but is not among the models: {', '.join(names)}.")
    if any(MODELS[name][0] == "yolo" for name in names):
        import_ultralytics()  # Now, so that a missing extra does not end the study half way.
    found = []
    for name in names:
        changes: dict[str, Any] = {"steps": steps, "epochs": None, "minutes": None} if steps else {}
        if name != base.model and not (base.encoder and MODELS[name][0] == MODELS[base.model][0]):
            changes |= {"encoder": None, "weights": None, "scratch": False}
        if name in random:
            changes |= {"weights": None, "scratch": True}
        found.append(validate(Training, base.model_dump() | changes | {"model": name}, "study"))
    return found


@dataclass(frozen=True)
class Trial:
    folder: RunFolder
    test: Dataset

    @cached_property
    def contents(self) -> list[tuple[str | None, str, int]]:
        return _contents(self.test)

    def notes(self) -> list[str]:
        damaged = len(self.test.frames) + len(self.test.damaged) - len(self.contents)
        scored = f"Scored on {len(self.contents)} test frames" + f", leaving out {damaged} damaged ones" * bool(damaged)
        synthetic = "These scores are on synthetic frames. They do not say how well a model does on real ones."
        return [f"{scored}.", *[synthetic] * self.test.synthetic]

    def supervised(self, data: Dataset, stops_early: bool) -> Arm:
        splits = (None, "train", *["val"] * stops_early)
        contents = _contents(replace(data, frames=[frame for frame in data.frames if frame.split in splits]))
        if {pixels for _, pixels, _ in contents} & {pixels for _, pixels, _ in self.contents}:
            raise BridgeError("Some test frames are among the training frames. Keep the two apart, or split them.")
        return Arm("supervised", "", [Phase(data, key_of(data.classes, contents))])

    def rows(self, arms: Sequence[Arm], trainings: Sequence[Training], seeds: Iterable[int]) -> list[Row]:
        return [self._row(arm, settings, seed) for seed in seeds for settings in trainings for arm in arms]

    def _row(self, arm: Arm, settings: Training, seed: int) -> Row:
        frames = len({one.name for phase in arm.phases for one in phase.data.frames if one.split in (None, "train")})
        row = Row(arm.name, arm.about, settings.model, seed, settings.scratch, frames, arm.accepted, arm.problem)
        if arm.problem or not all(phase.data.frames for phase in arm.phases):
            return replace(row, problem=arm.problem or "It has no frame to train on.")
        log.info("%s, %s, seed %d", arm.name, settings.model, seed)
        try:
            models = self._train(arm, settings, seed)
        except MissingWeightsError as error:
            return replace(row, problem=str(error))
        scores = self.folder.stage(
            "score", key_of(models[-1].name, self.test.classes, self.contents), partial(self._score, models[-1])
        )
        return replace(
            row,
            steps=sum(len(read_json(model / CARD)["losses"]) for model in models),
            minutes=round(sum(stamp_of(model)["seconds"] for model in models) / 60, 1),
            **read_json(scores / SCORES),
        )

    def _train(self, arm: Arm, settings: Training, seed: int) -> list[Path]:
        models: list[Path] = []
        ends = np.round(np.cumsum([0, *(phase.share for phase in arm.phases)]) * settings.steps).astype(int)
        for phase, steps in zip(arm.phases, np.diff(ends).tolist(), strict=True):
            if steps:
                own, start = settings.model_copy(update={"steps": steps}), models[-1] if models else None
                make = partial(train, phase.data, settings=own, start=start, seed=seed)
                models.append(self.folder.stage("arm", key_of(phase.key, own, start and start.name, seed), make))
        return models

    def _score(self, source: Path, out: Path) -> None:
        scores = evaluate(model := load_model(source), self.test)
        kept = {key: getattr(scores, key) for key in ("mean_dice", "whole_tool", "milliseconds", "dice", "unknown")}
        write_json(out / SCORES, kept | {"parameters": sum(own.numel() for own in model.network.parameters())})
