"""The result of scoring a model."""

from dataclasses import dataclass, field

import numpy as np

from pybridge.labels import PARTS


@dataclass(frozen=True, eq=False)
class Example:
    dice: float
    pictures: list[np.ndarray]  # The frame, its true labels and the prediction.


@dataclass(frozen=True)
class ClassScores:
    """Pooled over all pixels of all frames. Surface Dice is a mean over the frames that have the class."""

    dice: float
    iou: float
    precision: float
    recall: float
    surface_dice: float


@dataclass(frozen=True)
class Scores:
    frames: int
    groups: int
    synthetic: bool
    classes: dict[str, ClassScores]  # Those that the model knows, and that the frames or the predictions hold.
    mean_dice: float  # Over the three parts if the data has them, and else over all of `classes`.
    interval: tuple[float, float] | None  # Of `mean_dice`, at 95%. None with a single group.
    whole_tool: float | None
    mask_ap: float | None  # For models that tell instances apart.
    protocols: dict[str, float]
    milliseconds: float  # For one frame alone, from its pixels to its label map.
    unknown: list[str]  # Classes of the data that the model does not know.
    unlabelled: list[str]  # Classes of the model that the data does not label, which count as background.
    skipped: list[str]
    typical: list[Example] = field(repr=False)
    worst: list[Example] = field(repr=False)

    @property
    def dice(self) -> dict[str, float]:
        return {name: own.dice for name, own in self.classes.items()}

    @property
    def headline(self) -> str:
        return "Mean part Dice" if set(PARTS) <= self.classes.keys() else "Mean Dice"

    def __str__(self) -> str:
        tool = "" if self.whole_tool is None else f", whole tool {self.whole_tool:.3f}"
        lines = [f"Skipped {reason}" for reason in self.skipped]
        lines.append(
            f"{self.headline} {self.mean_dice:.3f}{tool}, on {self.frames} {'synthetic ' * self.synthetic}frames"
        )
        lines.append(" " * 24 + "".join(f"{title:>11}" for title in ("Dice", "IoU", "Precision", "Recall", "Surface")))
        lines += [
            f"  {name:<22}" + "".join(f"{value:>11.3f}" for value in vars(own).values())
            for name, own in self.classes.items()
        ]
        if self.interval:
            few = ", which is too few to trust it" * (self.groups < 10)
            lines.append(
                f"95% interval: {self.interval[0]:.3f} to {self.interval[1]:.3f}, from {self.groups} sequences{few}"
            )
        lines += [f"{name} score: {score:.3f}" for name, score in self.protocols.items()]
        if self.mask_ap is not None:
            lines.append(f"COCO mask AP: {self.mask_ap:.3f}")
        lines.append(f"Latency: {self.milliseconds:.0f} ms a frame")
        if self.unknown:
            lines.append(f"Not scored, since the model does not know them: {', '.join(self.unknown)}")
        if self.unlabelled:
            lines.append(f"Counted as background, since the data does not label them: {', '.join(self.unlabelled)}")
        if self.synthetic:
            lines.append("These scores are on synthetic frames. They do not say how well the model does on real ones.")
        return "\n".join(lines)
