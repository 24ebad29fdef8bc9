"""A run's report.html."""

from collections import Counter
from pathlib import Path
from typing import Any

import numpy as np

from pipelines.gate.rules import Verdict
from pipelines.loop.demand import tally
from pipelines.loop.outcome import Outcome
from pipelines.loop.shards import Shard
from pipelines.models.model import CARD
from pybridge.files import read_json
from pybridge.images import shrink_to
from pybridge.pages import write_page
from pybridge.pictures import draw_sample

SHOWN = 6
CURVE_POINTS = 60


def write_report(path: Path, run: Outcome) -> None:
    verdicts = run.rounds.verdicts
    passed, tried = tally(verdicts)
    write_page(
        path,
        Path(__file__).with_name("report.html"),
        run=run,
        real=run.holds_real_footage,
        unverified=sum(verdict.unverified for verdict in verdicts if verdict.accepted),
        faults=Counter(verdict.fault for verdict in verdicts if not verdict.accepted).most_common(),
        classes=_by_class(verdicts),
        values=[(name, passed[name], tried[name]) for name in sorted(tried)],
        galleries={"Accepted": _gallery(run, True), "Rejected": _gallery(run, False)},
        curves={name: _curve(run.folder / name) for name in ("selector", "model")},
    )


def _by_class(verdicts: list[Verdict]) -> dict[str, dict[str, Any]]:
    table = {}
    for label in sorted({one.label for verdict in verdicts for one in verdict.score.instances}):
        own = [(verdict, [one for one in verdict.score.instances if one.label == label]) for verdict in verdicts]
        counts = {"tried": sum(bool(found) for _, found in own), "passed": sum(v.accepted for v, found in own if found)}
        dice = {key: [getattr(one, key) for _, found in own for one in found] for key in ("dice", "twin_dice")}
        table[label] = counts | {key: np.histogram(values, 20, (0, 1))[0].tolist() for key, values in dice.items()}
    return table


def _gallery(run: Outcome, accepted: bool) -> list[tuple[list[np.ndarray], str]]:
    chosen = [verdict for verdict in run.rounds.verdicts if verdict.accepted == accepted and not verdict.score.problem]
    reasons, shown = {verdict.score.image: verdict.reason for verdict in chosen[:SHOWN]}, list[Any]()
    for shard in run.rounds.shards:
        if len(shown) == len(reasons):
            break
        twins, copies = (own.frames(run.recipe.labels).frames for own in (Shard(shard.renders), shard))
        for twin, copy in zip(twins, copies, strict=True):
            if twin.name in reasons:
                pictures = [shrink_to(frame.load().read(), 480) for frame in (twin, copy)]
                shown.append(([*pictures, draw_sample(copy.load())], reasons[twin.name]))
    return shown


def _curve(model: Path) -> list[float]:
    losses = read_json(model / CARD)["losses"]
    return [float(part.mean()) for part in np.array_split(losses, min(CURVE_POINTS, len(losses)))]
