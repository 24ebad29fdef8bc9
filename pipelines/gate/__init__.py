"""The gate: keep an enhanced frame only if the labels of its render still fit it."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path

import numpy as np

from pipelines.gate.quality import Maniqa
from pipelines.gate.rules import (
    GateSettings,
    Verdict,
    calibrated,
    check_thresholds,
    class_means,
    judge,
    require_able_selector,
)
from pipelines.gate.scores import FrameScore, score_frame
from pipelines.models.model import Model, load_model
from pipelines.models.network import Sight
from pybridge.errors import BridgeError
from pybridge.files import (
    MEGABYTE,
    PathLike,
    check_version,
    new_folder,
    parsing,
    read_json,
    require_empty,
    walk,
    write_csv,
    write_json,
)
from pybridge.formats import read_dataset
from pybridge.formats.reading import name_key
from pybridge.images import digest, is_image, read_image, resize
from pybridge.labels import for_classes, unique
from pybridge.parallel import imap
from pybridge.progress import track
from pybridge.sample import Dataset, Frame, Sample

SCORES = "scores.json"
VERSION = 1

Pair = tuple[str, Sample, list[np.ndarray]]  # A frame's name, its labels, and its twin and enhanced copy.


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


def _copies(folder: Path) -> dict[str, Path]:
    found: dict[str, Path] = {}
    for path in (place / name for place, names in walk(folder) for name in names if is_image(name)):
        if (other := found.setdefault(name_key(path.stem), path)) != path:
            raise BridgeError(f"{other} and {path} have the same stem, so which is the enhanced copy? Keep one.")
    return found


def score_frames(data: Dataset, images: Path, selector: Model) -> Iterator[FrameScore]:
    """Yield the scores of every frame, in order."""
    copies, seen = _copies(images), set(selector.history.seen)
    if not any(name_key(frame.name) in copies for frame in data.frames):
        raise BridgeError(f"{images} holds no image with the stem of a frame, such as {data.frames[0].name}.png.")

    def read(frame: Frame) -> Pair | FrameScore:
        if not (copy := copies.get(name_key(frame.name))):
            return FrameScore(frame.name, "there is no enhanced copy")
        try:
            (sample := frame.load()).require_masks()
            twin, enhanced = sample.read(), read_image(copy)
        except BridgeError as error:
            return FrameScore(frame.name, str(error))
        if {digest(twin), digest(enhanced)} & seen:
            return FrameScore(frame.name, "the selector learnt from this frame, so it cannot judge it")
        size = selector.input_size(sample.size)
        return frame.name, sample, [resize(twin, size), resize(enhanced, size)]

    def score(job: tuple[Pair | FrameScore, list[Sight]]) -> FrameScore:
        if isinstance(job[0], FrameScore):
            return job[0]
        name, sample, pair = job[0]
        return score_frame(name, sample, selector.classes, pair, job[1])

    jobs = ((one, one[2] if isinstance(one, tuple) else []) for one in imap(read, data.frames))
    return track(imap(score, selector.look_through(jobs)), "Gating", len(data.frames))


def with_quality(scores: Sequence[FrameScore], images: Path, maniqa: Maniqa) -> list[FrameScore]:
    copies = _copies(images)
    return [
        score if score.problem else replace(score, quality=maniqa(read_image(copies[name_key(score.image)])))
        for score in track(scores, "Measuring quality", len(scores))
    ]


def write_scores(folder: Path, scores: Sequence[FrameScore]) -> None:
    write_json(folder / SCORES, {"version": VERSION, "frames": list(map(asdict, scores))})


def read_scores(folder: Path) -> list[FrameScore]:
    with parsing(path := folder / SCORES, "as a gate's scores"):
        content = read_json(path, 1024 * MEGABYTE)
        check_version(content["version"], VERSION, path)
        return list(map(FrameScore.from_json, content["frames"]))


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
    selector: PathLike | Model,
    settings: GateSettings | None = None,
) -> Gating:
    """Judge the enhanced copies in `images` against the labels of `data`, and write `out/verdicts.csv`."""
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
