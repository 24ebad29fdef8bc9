"""Engines draw layouts and answer in SOLO, so nothing downstream knows which one ran."""

from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Protocol

from pybridge.errors import BridgeError, suggest
from pybridge.scene.assets import Assets
from pybridge.scene.layout import Layout


class Engine(Protocol):
    def render(self, layouts: Iterable[Layout], out: Path) -> Iterator[Layout]:
        """Write a SOLO root into the empty folder `out`, yielding each layout once its files are there."""

    def close(self) -> None: ...


def _embedded(assets: Assets, workers: int | None) -> Engine:
    from pybridge.engines.embedded import EmbeddedEngine

    return EmbeddedEngine(assets, workers)


ENGINES: dict[str, Callable[[Assets, int | None], Engine]] = {"embedded": _embedded}


def open_engine(name: str, assets: Assets, workers: int | None = None) -> Engine:
    if name not in ENGINES:
        raise BridgeError(f"There is no engine '{name}'. {suggest(name, ENGINES)}")
    return ENGINES[name](assets, workers)
