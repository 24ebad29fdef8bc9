"""What came of a run."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pipelines.evaluation.scores import Scores
from pipelines.loop.recipe import Recipe
from pipelines.loop.rounds import Rounds
from pybridge.formats.manifest import NOTICE
from pybridge.images import Size


@dataclass(frozen=True)
class Outcome:
    folder: Path
    recipe: Recipe
    size: Size
    real_frames: int
    rounds: Rounds
    seconds: dict[str, float]  # By stage, whenever it ran.
    synthetic: Scores  # On held-out enhanced renders.
    test: Scores | None = None

    @property
    def model(self) -> Path:
        return self.folder / "model"

    @property
    def shortfall(self) -> str:
        return self.rounds.shortfall

    @property
    def holds_real_footage(self) -> bool:
        derived = (self.folder / "dataset" / NOTICE).exists()
        return bool(self.real_frames or derived or (self.test and not self.test.synthetic))

    def as_json(self) -> dict[str, Any]:
        def plain(scores: Scores | None) -> dict[str, Any] | None:
            return (
                {key: getattr(scores, key) for key in ("frames", "mean_dice", "whole_tool", "dice")} if scores else None
            )

        return {
            "recipe": self.recipe.model_dump(mode="json"),
            "size": self.size,
            "real_frames": self.real_frames,
            "rounds": [{"requested": tried, "accepted": passed} for tried, passed in self.rounds.counts],
            "shortfall": self.shortfall,
            "seconds": self.seconds,
            "synthetic_scores": plain(self.synthetic),
            "test_scores": plain(self.test),
        }

    def __str__(self) -> str:
        gated = f"The gate accepted {self.rounds.accepted} of {len(self.rounds.verdicts)} enhanced frames"
        lines = [f"{gated}; the target was {self.rounds.target}.", str(self.test or self.synthetic)]
        if not self.test:
            lines.append("Give --test with labelled real frames for a score that does.")
        places = {"Report": "report.html", "Model": "model", "Data set": "dataset"}
        return "\n".join([*lines, *(f"{what}: {self.folder / name}" for what, name in places.items())])
