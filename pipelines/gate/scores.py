"""The scores of gated frames, and their file."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any

from pybridge.files import MEGABYTE, check_version, parsing, read_json, write_json

SCORES = "scores.json"
VERSION = 1


@dataclass(frozen=True)
class InstanceScore:
    label: str
    area: float  # As a share of the frame.
    dice: float
    twin_dice: float
    edges: float  # How far the two frames' edges along its outline run the same way: 1 fully, 0 by chance.


@dataclass(frozen=True)
class FrameScore:
    """Enough to judge a frame under any rule and limits, without the selector."""

    image: str
    problem: str = ""  # Why it could not be scored.
    instances: Sequence[InstanceScore] = ()
    new_area: float = 0  # The largest object that the selector sees only after enhancement, as a share of the frame.
    change: float = 0  # The mean difference from the twin, in grey levels.
    scene: dict[str, Any] = field(default_factory=dict)
    quality: float | None = None  # MANIQA's, which is measured only for its own rule.

    @staticmethod
    def from_json(row: dict[str, Any]) -> "FrameScore":
        return replace(FrameScore(**row), instances=[InstanceScore(**one) for one in row["instances"]])


def write_scores(folder: Path, scores: Sequence[FrameScore]) -> None:
    write_json(folder / SCORES, {"version": VERSION, "frames": list(map(asdict, scores))})


def read_scores(folder: Path) -> list[FrameScore]:
    with parsing(path := folder / SCORES, "as a gate's scores"):
        content = read_json(path, 1024 * MEGABYTE)
        check_version(content["version"], VERSION, path)
        return list(map(FrameScore.from_json, content["frames"]))
