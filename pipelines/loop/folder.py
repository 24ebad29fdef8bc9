"""A run's folder. Each result is keyed by all that it depends on, and appears by rename only when it is whole."""

import shutil
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pipelines.keys import locked
from pybridge.errors import BridgeError
from pybridge.files import check_version, new_folder, parsing, read_json, require_empty, write_json

CARD = "run.json"
STAMP = ".stage.json"
VERSION = 1


def stamp_of(folder: Path) -> dict[str, Any]:
    return read_json(folder / STAMP) if (folder / STAMP).is_file() else {}


def _stamped(folder: Path, name: str, key: str, make: Callable[[Path], object]) -> None:
    start = time.monotonic()
    make(folder)
    write_json(folder / STAMP, {"stage": name, "key": key, "seconds": round(time.monotonic() - start, 2)})


@dataclass(frozen=True)
class RunFolder:
    root: Path

    def stage(self, name: str, key: str, make: Callable[[Path], object]) -> Path:
        """Return the folder that `make` fills, calling it only if no earlier attempt finished."""
        if not (path := self.root / "work" / f"{name}-{key}").is_dir():
            try:
                with new_folder(path) as scratch:
                    _stamped(scratch, name, key, make)
            except (BridgeError, OSError):
                if not stamp_of(path):  # Otherwise a worker that was given up for dead got there first.
                    raise
        return path

    def result(self, name: str, key: str, make: Callable[[Path], object]) -> Path:
        """Like `stage`, at a fixed name. What was there under other settings moves to `work`, and is not deleted."""
        path = self.root / name
        if stamp_of(path).get("key") != key:
            made = self.stage(name, key, make)
            if path.exists():
                aside = self.root / "work" / f"{name}-{stamp_of(path).get('key')}"
                path.rename(aside.with_name(f"{aside.name}-{time.time_ns()}") if aside.exists() else aside)
            made.rename(path)
        return path

    def borrowed(self, name: str, key: str, make: Callable[[Path], object]) -> Path:
        """Like `result`, but what is at the fixed name stays there."""
        return path if stamp_of(path := self.root / name).get("key") == key else self.stage(name, key, make)

    def resumable(self, name: str, key: str, make: Callable[[Path], object]) -> Path:
        """Like `stage`, for work that keeps checkpoints of its own and so must find its folder again."""
        if not stamp_of(path := self.root / "work" / f"{name}-{key}"):
            _stamped(path, name, key, make)
        return path

    def record(self, content: dict[str, Any]) -> None:
        write_json(self.root / CARD, {"version": VERSION} | content)


@contextmanager
def open_run(root: Path) -> Iterator[RunFolder]:
    """Start a run in a new folder or go on with an old one, and keep other runs out of it."""
    if (card := root / CARD).is_file():
        with parsing(card, "as a run"):
            check_version(read_json(card)["version"], VERSION, card)
    else:
        require_empty(root)
    with locked(root):
        folder = RunFolder(root)
        if not card.is_file():
            folder.record({})
        for unfinished in (root / "work").glob(".partial-*"):
            shutil.rmtree(unfinished)
        yield folder
