"""The gate: keep an enhanced frame only if the labels of its render still fit it."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from pipelines.gate.rules import (
    GateSettings,
    Verdict,
    calibrated,
    check_thresholds,
    class_means,
    judge,
    require_able_selector,
)
from pipelines.gate.scores import FrameScore, read_scores, write_scores
from pybridge.files import PathLike, new_folder, require_empty, write_csv
from pybridge.formats import read_dataset
from pybridge.labels import for_classes, unique
from pybridge.sample import Dataset

if TYPE_CHECKING:
    from pipelines.models.model import Model


@dataclass(frozen=True)
class Gating:
    verdicts: list[Verdict]
    settings: GateSettings

    def __str__(self) -> str:
        accepted = [verdict for verdict in self.verdicts if verdict.accepted]
        faults = Counter(verdict.fault for verdict in self.verdicts if not verdict.accepted)
        lines = [f"Accepted {len(accepted)} of {len(self.verdicts)} frames by the {self.settings.rule} rule"]
        lines += [f"  rejected, {fault}: {count}" for fault, count in faults.most_common()]
        if unverified := sum(verdict.unverified for verdict in accepted):
            lines.append(f"Instances that the selector cannot see, checked by their edges instead: {unverified}")
        return "\n".join(lines)


def write_verdicts(path: Path, verdicts: Sequence[Verdict]) -> None:
    classes = sorted({one.label for verdict in verdicts for one in verdict.score.instances})
    header = ["image", "accepted", "reason", "unverified", "new_area", "change"]
    rows = []
    for verdict in verdicts:
        score = verdict.score
        means = [class_means(score.instances, key) for key in ("dice", "twin_dice")]
        dice = [round(own[label], 3) if label in own else "" for label in classes for own in means]
        rows.append(
            [
                score.image,
                str(verdict.accepted).lower(),
                verdict.reason,
                verdict.unverified,
                score.new_area,
                score.change,
                *dice,
            ]
        )
    write_csv(path, [*header, *(f"{key} {label}" for label in classes for key in ("dice", "twin_dice"))], rows)


def _conclude(scores: list[FrameScore], out: PathLike, settings: GateSettings) -> Gating:
    require_able_selector(scores)
    settings = calibrated(settings, scores)
    verdicts = [judge(score, settings) for score in scores]
    with new_folder(Path(out)) as folder:
        write_scores(folder, scores)
        write_verdicts(folder / "verdicts.csv", verdicts)
    return Gating(verdicts, settings)


def gate(
    data: PathLike | Dataset,
    out: PathLike,
    *,
    images: PathLike,
    selector: "PathLike | Model",
    settings: GateSettings | None = None,
) -> Gating:
    """Judge the enhanced copies in `images` against the labels of `data`, and write `out/verdicts.csv`."""
    # Imported here, so that judging again does not wait for torch.
    from pipelines.gate.measuring import score_frames, with_quality
    from pipelines.gate.quality import Maniqa
    from pipelines.models.model import load_model

    require_empty(Path(out))
    data = data if isinstance(data, Dataset) else read_dataset(data, need="masks")
    selector, settings = load_model(selector).quickened(), settings or GateSettings()
    check_thresholds(settings, selector.classes)
    maniqa = Maniqa(settings.maniqa_weights) if settings.rule == "maniqa" else None
    scores = list(score_frames(for_classes(data, selector.classes), Path(images), selector))
    scores = with_quality(scores, Path(images), maniqa) if maniqa else scores
    return _conclude([*scores, *(FrameScore("", reason) for reason in data.damaged)], out, settings)


def judge_again(gated: PathLike, out: PathLike, settings: GateSettings) -> Gating:
    """Apply another rule or other limits to the scores that `gate` stored in `gated`. No model runs."""
    scores = read_scores(Path(gated))
    check_thresholds(settings, unique(one.label for score in scores for one in score.instances))
    return _conclude(scores, out, settings)
