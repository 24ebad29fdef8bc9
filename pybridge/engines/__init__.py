"""Engines draw layouts and answer in SOLO, so nothing downstream knows which one ran."""

from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Protocol

from pybridge.engines.unity.settings import UnitySettings
from pybridge.errors import BridgeError, suggest
from pybridge.scene.assets import Assets
from pybridge.scene.layout import Layout


class Engine(Protocol):
    def render(self, layouts: Iterable[Layout], out: Path) -> Iterator[Layout]:
        """Write a SOLO root into the empty folder `out`, yielding each layout once its files are there."""

    def close(self) -> None: ...


def _embedded(assets: Assets, workers: int | None, _unity: UnitySettings) -> Engine:
    from pybridge.engines.embedded import EmbeddedEngine

    return EmbeddedEngine(assets, workers)


def _unity(assets: Assets, _workers: int | None, unity: UnitySettings) -> Engine:
    from pybridge.engines.unity.engine import UnityEngine

    return UnityEngine(assets, unity)


ENGINES: dict[str, Callable[[Assets, int | None, UnitySettings], Engine]] = {"embedded": _embedded, "unity": _unity}


def open_engine(name: str, assets: Assets, workers: int | None = None, unity: UnitySettings | None = None) -> Engine:
    if name not in ENGINES:
        raise BridgeError(f"There is no engine '{name}'. {suggest(name, ENGINES)}")
    if name != "unity" and unity and unity.model_fields_set:
        raise BridgeError(f"Unity's settings are given, but the engine is '{name}'. Add --engine unity.")
    return ENGINES[name](assets, workers, unity or UnitySettings())
