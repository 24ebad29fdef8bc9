"""Score a model against labelled frames."""

import heapq
from dataclasses import dataclass, field

import numpy as np

from pipelines.evaluation.metrics import confusion, dice, mean_dice
from pipelines.models.model import Model, load_model
from pipelines.models.prediction import segment
from pybridge.errors import BridgeError, suggest
from pybridge.files import PathLike
from pybridge.formats import read_dataset
from pybridge.images import digest, shrink_to
from pybridge.labels import PARTS, TYPES, View, class_key, for_classes
from pybridge.pictures import overlay
from pybridge.sample import Dataset, Frame, Sample

EXAMPLES = 4


@dataclass(frozen=True, eq=False)
class Example:
    dice: float
    pictures: list[np.ndarray]  # The frame, its true labels and the prediction.


@dataclass
class Scores:
    """Dice is pooled over all pixels of all frames."""

    frames: int
    synthetic: bool
    dice: dict[str, float]  # For each class that the model knows and that the frames or the predictions hold.
    mean_dice: float  # Over the three parts if the data has them, and else over all of `dice`.
    whole_tool: float | None
    unknown: list[str]  # Classes of the data that the model does not know.
    unlabelled: list[str]  # Classes of the model that the data does not label, which count as background.
    skipped: list[str] = field(default_factory=list)
    typical: list[Example] = field(default_factory=list, repr=False)
    worst: list[Example] = field(default_factory=list, repr=False)

    @property
    def headline(self) -> str:
        return "Mean part Dice" if set(PARTS) <= self.dice.keys() else "Mean Dice"

    def __str__(self) -> str:
        tool = "" if self.whole_tool is None else f", whole tool {self.whole_tool:.3f}"
        lines = [f"Skipped {reason}" for reason in self.skipped]
        lines.append(
            f"{self.headline} {self.mean_dice:.3f}{tool}, on {self.frames} {'synthetic ' * self.synthetic}frames"
        )
        lines += [f"  {name:<22}{score:.3f}" for name, score in self.dice.items()]
        if self.unknown:
            lines.append(f"Not scored, since the model does not know them: {', '.join(self.unknown)}")
        if self.unlabelled:
            lines.append(f"Counted as background, since the data does not label them: {', '.join(self.unlabelled)}")
        if self.synthetic:
            lines.append("These scores are on synthetic frames. They do not say how well the model does on real ones.")
        return "\n".join(lines)


def scoring_set(source: PathLike, classes: list[str], split: str | None = None) -> Dataset:
    """Open a data set in the view that matches a model's classes, and keep its held-out frames."""
    view: View | None = "parts" if set(PARTS) & set(classes) else "types" if set(TYPES) & set(classes) else None
    data = for_classes(read_dataset(source, view, need="masks"), classes)
    splits = [name for name in ("test", "val", "train") if any(frame.split == name for frame in data.frames)]
    if split and split != "all" and split not in splits:
        raise BridgeError(f"{source} has no split '{split}'. {suggest(split, [*splits, 'all'])}")
    if split != "all" and splits:
        data.frames = [frame for frame in data.frames if frame.split == (split or splits[0])]
    return data


def evaluate(model: PathLike | Model, data: PathLike | Dataset, *, split: str | None = None) -> Scores:
    """Score a model on a data set's `test` split, or else its `val` split, or else all of it."""
    model = load_model(model)
    data = data if isinstance(data, Dataset) else scoring_set(data, model.classes, split)
    places = {class_key(name): index for index, name in enumerate(data.classes, 1)}
    as_true = np.array([0, *(places.get(class_key(name), 0) for name in model.classes)], np.uint8)
    shared, seen, skipped = sorted(set(as_true.tolist()) - {0}), set(model.history.seen), list[str]()

    def read(frame: Frame, sample: Sample) -> tuple[tuple[Frame, np.ndarray], np.ndarray]:
        return (frame, sample.label_map(data.classes)), sample.read()

    def compare(
        tag: tuple[Frame, np.ndarray], pixels: np.ndarray, labels: np.ndarray
    ) -> tuple[np.ndarray, list[np.ndarray]]:
        if digest(pixels) in seen:
            raise BridgeError(
                f"{tag[0].source}: the model learnt from this frame. Score it on frames that it has not seen."
            )
        predicted = np.take(as_true, labels)
        return confusion(tag[1], predicted, len(data.classes) + 1), [pixels, tag[1], predicted]

    def example(score: float, pixels: np.ndarray, *maps: np.ndarray) -> Example:
        return Example(score, [shrink_to(pixels, 480), *(overlay(pixels, labels, data.classes) for labels in maps)])

    total, frames, typical, worst = (
        np.zeros((len(data.classes) + 1,) * 2, np.int64),
        0,
        list[Example](),
        list[Example](),
    )
    for counts, arrays in segment(model, data.map(read, "Scoring", skipped), compare):
        total += counts
        score = mean_dice(counts, [index for index in shared if counts[index].any()])
        if frames % max(len(data.frames) // EXAMPLES, 1) == 0 and len(typical) < EXAMPLES:
            typical.append(example(score, *arrays))
        if len(worst) < EXAMPLES or score < worst[-1].dice:
            worst = heapq.nsmallest(EXAMPLES, [*worst, example(score, *arrays)], lambda one: one.dice)
        frames += 1
    if not frames:
        raise BridgeError(" ".join(["No frame can be scored.", *skipped[:1]]))
    scored = {data.classes[index - 1]: index for index in shared if total[index].any() or total[:, index].any()}
    if not scored:
        raise BridgeError("The frames hold none of the model's classes, so there is nothing to score.")
    tools = [index for index, name in enumerate(data.classes, 1) if name in (*PARTS, *TYPES)]
    return Scores(
        frames,
        data.synthetic,
        {name: dice(total, [index]) for name, index in scored.items()},
        mean_dice(total, [scored[name] for name in (PARTS if set(PARTS) <= scored.keys() else scored)]),
        dice(total, tools) if tools else None,
        [name for index, name in enumerate(data.classes, 1) if index not in shared],
        [name for name, index in zip(model.classes, as_true[1:], strict=True) if not index],
        skipped,
        typical,
        worst,
    )
