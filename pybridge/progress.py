"""Progress of long work: a bar on a terminal, an occasional log line elsewhere."""

import logging
import sys
import time
from collections.abc import Iterable, Iterator
from typing import TypeVar

T = TypeVar("T")

log = logging.getLogger("surgibridge")
SECONDS_BETWEEN_LINES = 30


def warn_skipped(reasons: Iterable[str]) -> None:
    for reason in reasons:
        log.warning("Skipped %s", reason)


def track(items: Iterable[T], what: str, total: int | None = None) -> Iterator[T]:
    if log.isEnabledFor(logging.INFO) and sys.stderr.isatty():
        import rich.console
        import rich.progress

        yield from rich.progress.track(items, what, total, console=rich.console.Console(stderr=True), transient=True)
        return
    last = time.monotonic()
    for done, item in enumerate(items, 1):
        yield item
        if time.monotonic() - last > SECONDS_BETWEEN_LINES:
            last = time.monotonic()
            log.info("%s: %d%s", what, done, f" of {total}" if total else "")
