"""Which frames each arm of each study trains on."""

import math
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from pipelines.gate.rules import GateSettings, judge
from pipelines.gate.scores import read_scores
from pipelines.keys import key_of
from pipelines.loop.curation import Curated
from pipelines.studies.arms import Arm, Phase
from pybridge.errors import BridgeError, MissingWeightsError
from pybridge.install import install_line
from pybridge.parallel import batched

ONLINE_FRAMES = 200
LOOSENESS = {f"x{factor:g}": factor for factor in (0.25, 0.5, 1, 2, 4)}


def _phase(curated: Curated, names: Collection[str], plain: bool = True, share: float = 1) -> Phase:
    job = curated.job
    inputs = job.scene_key, job.recipe.labels, plain * job.recipe.selector.frames, bool(names) and job.enhancers_key
    return Phase(curated.frames(job.recipe.labels, names, plain), key_of(inputs, sorted(names)), share)


def _with_plain(curated: Curated, name: str, about: str, names: Collection[str]) -> Arm:
    return Arm(name, about, [_phase(curated, names)], len(names) / len(curated.rounds.verdicts))


def _enhanced(curated: Curated) -> list[str]:
    return [verdict.score.image for verdict in curated.rounds.verdicts if not verdict.score.problem]


def _passing(curated: Curated, settings: GateSettings) -> list[str]:
    return [verdict.score.image for verdict in curated.rounds.verdicts if judge(verdict.score, settings).accepted]


def _curation(curated: Curated, _wanted: Sequence[str]) -> Iterator[Arm]:
    accepted = [name for name in _enhanced(curated) if name in curated.accepted]
    rate = len(accepted) / len(curated.rounds.verdicts)
    yield _with_plain(curated, "M1", "Plain renders", [])
    yield _with_plain(curated, "M2", "Plain and all enhanced", _enhanced(curated))
    yield Arm("M3", "Accepted alone", [_phase(curated, accepted, False)], rate)
    yield _with_plain(curated, "M4", "Plain and accepted", accepted)
    # Half of the steps go to the plain renders, so that these two have no more steps than the others.
    first, lots = _phase(curated, [], share=0.5), list(batched(accepted, ONLINE_FRAMES)) or [[]]
    online = [_phase(curated, lot, False, 0.5 * len(lot) / max(len(accepted), 1)) for lot in lots]
    yield Arm("M5", f"Plain, then tuned on each {ONLINE_FRAMES} accepted", [first, *online], rate)
    yield Arm("M6", "Plain, then tuned on all accepted", [first, _phase(curated, accepted, False, 0.5)], rate)


def _thresholds(curated: Curated, _wanted: Sequence[str]) -> Iterator[Arm]:
    limits = curated.rounds.limits
    for name, factor in LOOSENESS.items():
        changes = {
            "max_drop": limits.max_drop * factor,
            "max_new_area": limits.max_new_area * factor,
            "thresholds": {label: 1 - (1 - dice) * factor for label, dice in limits.thresholds.items()},
            "min_quality": limits.min_quality and limits.min_quality - 0.05 * math.log2(factor),
        }
        about = f"{factor:g} times the {limits.rule} rule's allowance"
        yield _with_plain(curated, name, about, _passing(curated, limits.model_copy(update=changes)))


def _filters(curated: Curated, wanted: Sequence[str]) -> Iterator[Arm]:
    limits, rng = curated.rounds.limits, np.random.default_rng(curated.job.recipe.seed)
    kept = {rule: _passing(curated, limits.model_copy(update={"rule": rule})) for rule in ("twin", "paper")}
    count, order = min(map(len, kept.values())), rng.permutation(_enhanced(curated)).tolist()
    if not count:
        raise BridgeError(
            f"The {min(kept, key=lambda rule: len(kept[rule]))} rule accepts no frame. Loosen its limits."
        )
    for rule, names in zip(kept, map(set, kept.values()), strict=True):
        chosen = [name for name in order if name in names][:count]
        yield _with_plain(curated, rule, f"{count} of the {len(names)} that the {rule} rule accepts", chosen)
    if "maniqa" in wanted:
        yield _by_quality(curated, count)
    yield _with_plain(curated, "random", f"{count} at random", order[:count])


def _by_quality(curated: Curated, count: int) -> Arm:
    job, about = curated.job, f"The {count} of the highest quality"
    try:
        shards = list(map(job.measure_quality, curated.rounds.shards))
    except MissingWeightsError as error:
        return Arm("maniqa", about, problem=str(error))
    except ModuleNotFoundError:
        return Arm("maniqa", about, problem=f"It needs pyiqa. Install it with: {install_line('maniqa')}")
    scores = [score for shard in shards if shard.scores for score in read_scores(shard.scores) if not score.problem]
    best = sorted(scores, key=lambda score: -(score.quality or 0))[:count]
    return _with_plain(curated, "maniqa", about, [score.image for score in best])


@dataclass(frozen=True)
class Design:
    question: str
    arms: Sequence[str]
    plan: Callable[[Curated, Sequence[str]], Iterator[Arm]]  # It may pass over the arms that are not named.


DESIGNS = {
    "curation": Design("Which frames should a model train on?", [f"M{n}" for n in range(1, 7)], _curation),
    "thresholds": Design("How strict should the gate be?", list(LOOSENESS), _thresholds),
    "filters": Design("Which filter picks the best frames?", ["twin", "paper", "maniqa", "random"], _filters),
}
