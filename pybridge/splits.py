"""Seeded splits that keep each group whole."""

import hashlib
import math
from collections import Counter
from collections.abc import Mapping
from dataclasses import replace

from pybridge.errors import BridgeError, suggest
from pybridge.sample import Frame

SPLITS = ("train", "val", "test")
DEFAULT_SHARES = {"train": 0.8, "val": 0.2}


def assign_splits(frames: list[Frame], shares: Mapping[str, float], seed: int = 0) -> list[Frame]:
    """Deal out whole groups, in an order that the seed decides, each to the split furthest below its share."""
    for name, share in shares.items():
        if name not in SPLITS:
            raise BridgeError(f"There is no split '{name}'. {suggest(name, SPLITS)}")
        if not (math.isfinite(share) and share >= 0):
            raise BridgeError(f"The share of '{name}' must be a number from 0 up, not {share}.")
    if not (total := sum(shares.values())):
        raise BridgeError("At least one split needs a share above 0, as in train=0.8,val=0.2.")
    wanted = {name: shares[name] / total * len(frames) for name in SPLITS if shares.get(name)}
    sizes = Counter(frame.group for frame in frames)
    order = sorted(sizes, key=lambda group: hashlib.sha256(repr((seed, group)).encode()).digest())
    filled, chosen = dict.fromkeys(wanted, 0), {}
    for done, group in enumerate(order):
        empty = [name for name in wanted if not filled[name]]
        candidates = (
            empty if len(order) - done <= len(empty) else list(wanted)
        )  # No split stays empty if it can be helped.
        chosen[group] = min(candidates, key=lambda name: (filled[name] + sizes[group] / 2) / wanted[name])
        filled[chosen[group]] += sizes[group]
    return [replace(frame, split=chosen[frame.group]) for frame in frames]
