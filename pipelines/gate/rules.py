"""Rules that turn a frame's scores into a verdict."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Annotated, Literal

import numpy as np
from pydantic import Field

from pipelines.gate.scores import FrameScore, InstanceScore
from pybridge.errors import BridgeError, suggest
from pybridge.labels import class_key
from pybridge.settings import LocalPath, Settings

SEEN = 0.5  # An instance whose twin scores lower is one that the selector cannot see.
SPECK = 0.0005  # Of the frame. Smaller instances have too few pixels for a Dice or an edge to mean anything.
STEADY = 0.01  # Of the frame. Dice is noisier on smaller instances, and their allowance grows with that noise.
INTACT = 0.9  # Where edges agree so well the outline has not moved, and a small fall is the selector's own wavering.
MIN_CHANGE = 0.5
MIN_SELECTOR_DICE = 0.4
CALIBRATION_SHARE = 0.1


class GateSettings(Settings):
    rule: Literal["twin", "paper", "maniqa"] = "twin"
    max_drop: float = Field(default=0.12, ge=0, le=1)
    max_new_area: float = Field(default=0.005, ge=0, le=1)
    min_edges: float = Field(default=0.15, ge=-1, le=1)
    thresholds: dict[str, Annotated[float, Field(ge=0, le=1)]] = {}  # For `paper`. The rest are calibrated.
    min_quality: float | None = None  # For `maniqa`. By default, the median.
    maniqa_weights: LocalPath | None = None  # By default, pyiqa's, from the hub.


@dataclass(frozen=True)
class Verdict:
    score: FrameScore
    accepted: bool
    reason: str
    fault: str = ""  # The class, or the kind of trouble, that it failed on.
    unverified: int = 0  # Instances that the selector could not see, and that were checked by their edges.


def _twin(score: FrameScore, settings: GateSettings) -> Verdict:
    def allowance(one: InstanceScore) -> float:
        return settings.max_drop * max(1, (STEADY / one.area) ** 0.35) * (2 if one.edges >= INTACT else 1)

    sized = [one for one in score.instances if one.area >= SPECK]
    unseen = [one for one in sized if one.twin_dice < SEEN]
    fallen = [one for one in sized if one.twin_dice >= SEEN and one.twin_dice - one.dice > allowance(one)]
    blurred = [one for one in unseen if one.dice < SEEN and one.edges < settings.min_edges]
    if worst := max(fallen, key=lambda one: one.twin_dice - one.dice, default=None):
        fault, reason = worst.label, f"{worst.label}: Dice fell from {worst.twin_dice:.2f} to {worst.dice:.2f}"
    elif score.new_area > settings.max_new_area:
        fault, reason = "new object", f"a new object covers {score.new_area:.1%} of the frame"
    elif worst := min(blurred, key=lambda one: one.edges, default=None):
        fault, reason = (
            worst.label,
            f"{worst.label}: the selector cannot see it, and its edges agree by only {worst.edges:.2f}",
        )
    else:
        fault, reason = "", "the labels still fit"
    return Verdict(score, not fault, reason, fault, len(unseen))


def _paper(score: FrameScore, settings: GateSettings) -> Verdict:
    limits = {class_key(name): limit for name, limit in settings.thresholds.items()}
    for label, dice in class_means(score.instances, "dice").items():
        if dice < (limit := limits.get(class_key(label), 0)):
            return Verdict(score, False, f"{label}: Dice {dice:.2f} is below {limit:.2f}", label)
    return Verdict(score, True, "every class reaches its threshold")


def _maniqa(score: FrameScore, settings: GateSettings) -> Verdict:
    if score.quality is None:
        raise BridgeError("These scores were made without MANIQA. Gate the images again, with the maniqa rule.")
    if score.quality < (limit := settings.min_quality or 0):
        return Verdict(score, False, f"its quality, {score.quality:.3f}, is below {limit:.3f}", "quality")
    return Verdict(score, True, f"its quality is {score.quality:.3f}")


RULES: dict[str, Callable[[FrameScore, GateSettings], Verdict]] = {"twin": _twin, "paper": _paper, "maniqa": _maniqa}


def class_means(instances: Iterable[InstanceScore], key: str) -> dict[str, float]:
    values = defaultdict(list)
    for one in instances:
        values[one.label].append(getattr(one, key))
    return {label: float(np.mean(own)) for label, own in values.items()}


def check_thresholds(settings: GateSettings, classes: Sequence[str]) -> None:
    for name in settings.thresholds:
        if class_key(name) not in map(class_key, classes):
            raise BridgeError(f"There is a threshold for '{name}', which is no class. {suggest(name, classes)}")


def calibrated(settings: GateSettings, scores: Sequence[FrameScore]) -> GateSettings:
    """Give each class that lacks a threshold the Dice that nine in ten of its un-enhanced twins reach.

    Without a least quality, the better half of the frames passes.
    """
    twins, given = defaultdict(list), set(map(class_key, settings.thresholds))
    for score in scores:
        for label, dice in class_means(score.instances, "twin_dice").items():
            twins[label].append(dice)
    found = {
        label: float(np.quantile(own, CALIBRATION_SHARE))
        for label, own in twins.items()
        if class_key(label) not in given
    }
    qualities = [score.quality for score in scores if score.quality is not None]
    least = float(np.median(qualities)) if qualities and settings.min_quality is None else settings.min_quality
    return settings.model_copy(update={"thresholds": found | settings.thresholds, "min_quality": least})


def require_able_selector(scores: Sequence[FrameScore]) -> None:
    instances = [one for score in scores for one in score.instances]
    if not instances:
        return
    if (
        mean := np.average([one.twin_dice for one in instances], weights=[one.area for one in instances])
    ) < MIN_SELECTOR_DICE:
        listed = ", ".join(f"{label} {dice:.2f}" for label, dice in class_means(instances, "twin_dice").items())
        raise BridgeError(
            f"The selector is too weak to judge: its Dice on the un-enhanced frames is {mean:.2f} by area ({listed}), "
            f"and {MIN_SELECTOR_DICE} is needed. Train it for longer, on renders of the same scene."
        )


def judge(score: FrameScore, settings: GateSettings) -> Verdict:
    if score.problem:
        return Verdict(score, False, score.problem, "not scored")
    if score.change < MIN_CHANGE:
        return Verdict(score, False, "the frame is unchanged, so it does not count as enhanced", "unchanged")
    return RULES[settings.rule](score, settings)
