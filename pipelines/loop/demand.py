"""How many more scenes to ask for, and which."""

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from pipelines.gate.rules import Verdict

CONFIDENCE = 1.28  # Standard deviations: a one-sided bound of 90%.
MAX_GROWTH = 4  # A round asks for at most this many times all the frames so far.
CANDIDATES = 3  # Layouts that are weighed for each one that is rendered.
LOST_CAUSE = 0.1  # Steering gives up on a feature whose acceptance is surely below this share of the usual.


def rate_bounds(passed: int, tried: int, deviations: float = CONFIDENCE) -> tuple[float, float]:
    """Wilson's interval, which is sound for few frames and for rates near 0."""
    middle = passed + deviations**2 / 2
    spread = deviations * math.sqrt(passed * (tried - passed) / max(tried, 1) + deviations**2 / 4)
    return max((middle - spread) / (tried + deviations**2), 0), (middle + spread) / (tried + deviations**2)


def frames_to_request(target: int, passed: int, tried: int) -> int:
    """Enough to close the deficit even if the acceptance rate is at its lower bound."""
    if not tried:
        return target
    return min(
        math.ceil((target - passed) / max(rate_bounds(passed, tried)[0], 1e-6)), MAX_GROWTH * max(tried, target // 4)
    )


def features(values: Mapping[str, Any]) -> set[str]:
    """Name the classes and kinds of pose in a frame's sampled values."""
    found = {f"prop: {name}" for name in values.get("props", [])}
    found |= {f"{key}: {values[key]}" for key in ("needle", "thread") if key in values}
    found.add(f"tools: {len(values.get('tools', []))}")
    for tool in values.get("tools", []):
        found |= {
            f"type: {tool['type']}",
            f"depth: {'near' if tool['depth'] < 55 else 'far' if tool['depth'] > 85 else 'middle'}",
        }
        found |= {"pose: cropped"} if tool["cropped"] else set()
        found |= {"pose: bent"} if math.hypot(tool["pitch"], tool["yaw"]) > 45 else set()
        found |= {"pose: open"} if tool["grip"] > 15 else set()
    return found


def tally(verdicts: Sequence[Verdict]) -> tuple[Counter[str], Counter[str]]:
    """Count the accepted frames, and all frames, that have each feature."""
    passed, tried = Counter[str](), Counter[str]()
    for verdict in verdicts:
        tried.update(own := features(verdict.score.scene))
        passed.update(own if verdict.accepted else ())
    return passed, tried


def steer(candidates: Sequence[Mapping[str, Any]], count: int, verdicts: Sequence[Verdict], target: int) -> list[int]:
    """Choose the candidates that best bring each feature to the share of the target that it has before the gate."""
    sets = [features(values) for values in candidates]
    names = sorted(set().union(*sets))
    has = np.array([[name in own for name in names] for own in sets], np.float32)
    passed, tried = tally(verdicts)
    usual = (sum(verdict.accepted for verdict in verdicts) + 1) / (len(verdicts) + 2)
    rates = np.array([(passed[name] + usual) / (tried[name] + 1) for name in names])
    hopeful = np.array([rate_bounds(passed[name], tried[name])[1] > LOST_CAUSE * usual for name in names])
    chance = np.where(has, rates, 1).min(1)  # A frame is as likely to pass as its hardest feature.
    wanted = has.mean(0) * target
    lacking, chosen = wanted - [passed[name] for name in names], np.zeros(len(sets), bool)
    step = max(count // 100, 1)
    for done in range(0, count, step):
        need = has @ ((lacking / wanted).clip(0) ** 2 * hopeful)
        best = np.argsort(np.where(chosen, np.inf, -need), kind="stable")[: min(step, count - done)]
        chosen[best] = True
        lacking -= chance[best] @ has[best]
    return np.flatnonzero(chosen).tolist()
