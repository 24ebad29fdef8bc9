"""Ask for scenes, round after round, until enough have passed the gate or the budget is spent."""

import time
from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field

from pipelines.gate.rules import GateSettings, Verdict, calibrated, judge, require_able_selector
from pipelines.gate.scores import read_scores
from pipelines.loop.demand import CANDIDATES, frames_to_request, rate_bounds, steer, tally
from pipelines.loop.shards import Job, Shard
from pybridge.progress import log
from pybridge.scene.sampler import sample_layout

FIRST_CANDIDATE = 200_000  # Lower indexes are the selector's frames and the held-out ones.
FIRST_ROUND = 300  # At most, so that a hopeless set-up is found out early.
SURE = 3.0  # Standard deviations, for giving up.

Mapper = Callable[[Callable[[list[int]], Shard], list[list[int]]], Iterable[Shard]]


@dataclass
class Rounds:
    target: int
    limits: GateSettings
    counts: list[tuple[int, int]] = field(default_factory=list)  # Frames requested and accepted in each round.
    shards: list[Shard] = field(default_factory=list)
    verdicts: list[Verdict] = field(default_factory=list)
    shortfall: str = ""  # Why the target was missed.

    @property
    def accepted(self) -> int:
        return sum(passed for _, passed in self.counts)


def run_rounds(job: Job, mapper: Mapper) -> Rounds:
    loop, start = job.recipe.loop, time.monotonic()
    rounds, cursor = Rounds(loop.target, job.recipe.gate), FIRST_CANDIDATE
    budget = loop.max_frames or max(10 * loop.target, loop.min_frames)
    while (tried := len(rounds.verdicts)) < loop.min_frames or rounds.accepted < loop.target:
        if cause := _spent(job, rounds, budget, (time.monotonic() - start) / 60):
            rounds.shortfall = (
                f"Only {rounds.accepted} of {loop.target} frames were accepted: {cause}. {_blame(job, rounds)}"
                if rounds.accepted < loop.target
                else f"Only {tried} of {loop.min_frames} frames (loop.min_frames) were gated: {cause}."
            )
            break
        wanted = max(frames_to_request(loop.target, rounds.accepted, tried), loop.min_frames - tried)
        count = min(wanted, budget - tried, budget if tried else FIRST_ROUND)
        indexes = list(range(cursor, cursor := cursor + count * (CANDIDATES if tried and loop.steer else 1)))
        if len(indexes) > count:
            values = [sample_layout(job.assets, job.size, index).values for index in indexes]
            indexes = [indexes[place] for place in steer(values, count, rounds.verdicts, loop.target)]
        log.info("Round %d: rendering, enhancing and gating %d frames", len(rounds.counts) + 1, count)
        scores = []
        for shard in mapper(job.gate, job.shards(indexes)):
            assert shard.scores
            rounds.shards.append(shard)
            scores += read_scores(shard.scores)
            if loop.max_minutes and time.monotonic() - start > 60 * loop.max_minutes:
                break
        if not tried:  # The limits are fixed here, once. The loop never loosens them.
            require_able_selector(scores)
            rounds.limits = calibrated(rounds.limits, scores)
        verdicts = [judge(score, rounds.limits) for score in scores]
        rounds.verdicts += verdicts
        rounds.counts.append((len(verdicts), sum(verdict.accepted for verdict in verdicts)))
        log.info("  %d passed, which makes %d of %d", rounds.counts[-1][1], rounds.accepted, loop.target)
    return rounds


def _spent(job: Job, rounds: Rounds, budget: int, minutes: float) -> str:
    loop, tried = job.recipe.loop, len(rounds.verdicts)
    if not tried:
        return ""
    if tried >= budget:
        return f"the budget of {budget} frames (loop.max_frames) is spent"
    if len(rounds.counts) >= loop.max_rounds:
        return f"the budget of {loop.max_rounds} rounds (loop.max_rounds) is spent"
    if loop.max_minutes and minutes > loop.max_minutes:
        return f"the budget of {loop.max_minutes:g} minutes (loop.max_minutes) is spent"
    at_best = rounds.accepted + rate_bounds(rounds.accepted, tried, SURE)[1] * (budget - tried)
    if at_best < loop.target and (tried >= loop.min_frames or not rounds.accepted):
        return f"at {rounds.accepted / tried:.0%} acceptance, {budget} frames (loop.max_frames) cannot be enough"
    return ""


def _blame(job: Job, rounds: Rounds) -> str:
    faults = Counter(verdict.fault for verdict in rounds.verdicts if not verdict.accepted)
    if not faults:
        return "The gate rejected none."
    (fault, count), stage = faults.most_common(1)[0], f"the enhancers ({', '.join(name for name, _ in job.fitted)})"
    twins = [one.twin_dice for verdict in rounds.verdicts for one in verdict.score.instances if one.label == fault]
    if twins and sum(twins) / len(twins) < job.recipe.gate.thresholds.get(fault, 0):
        stage = "the selector, which misses that threshold on plain renders too"
    passed, tried = tally(rounds.verdicts)
    hardest = min(tried, key=lambda name: (rate_bounds(passed[name], tried[name])[1], name))
    return (
        f"The commonest fault is '{fault}' ({count} frames), which points to {stage}. "
        f"The least accepted scenes have '{hardest}' ({passed[hardest]} of {tried[hardest]})."
    )
