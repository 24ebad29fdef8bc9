"""Errors that a user can mend."""

import difflib
from collections.abc import Iterable


class BridgeError(Exception):
    """A mistake in the input or the set-up. The message names the file, the cause and the remedy."""


class MissingWeightsError(BridgeError):
    """Pretrained weights cannot be had."""


def suggest(word: str, choices: Iterable[str]) -> str:
    """Return a sentence that offers the closest choice, or lists them when none is close."""
    by_lower = {choice.lower(): choice for choice in choices}
    if close := difflib.get_close_matches(word.lower(), by_lower, n=1):
        return f"Did you mean '{by_lower[close[0]]}'?"
    listed = list(by_lower.values())
    return f"Choose from: {', '.join(listed[:30])}{', ...' if len(listed) > 30 else ''}."
