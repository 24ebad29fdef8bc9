"""A run's folder. Each result is keyed by all that it depends on, and appears by rename only when it is whole."""

import hashlib
import json
import shutil
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout
from pydantic import BaseModel

from pybridge.errors import BridgeError
from pybridge.files import check_version, new_folder, parsing, read_json, require_empty, walk, write_json

CARD = "run.json"
STAMP = ".stage.json"
VERSION = 1


def key_of(*inputs: Any) -> str:
    """A file that a setting names counts by its content, so that editing it makes a new key."""

    def plain(value: Any) -> Any:
        if isinstance(value, BaseModel):
            return value.model_dump()
        files = [value] if value.is_file() else [place / name for place, names in walk(value) for name in names]
        return [hashlib.sha256(file.read_bytes()).hexdigest() for file in files]

    return hashlib.sha256(json.dumps(inputs, default=plain, sort_keys=True).encode()).hexdigest()[:12]


def stamp_of(folder: Path) -> dict[str, Any]:
    return read_json(folder / STAMP) if (folder / STAMP).is_file() else {}


@dataclass(frozen=True)
class RunFolder:
    root: Path

    def stage(self, name: str, key: str, make: Callable[[Path], object]) -> Path:
        """Return the folder that `make` fills, calling it only if no earlier attempt finished."""
        if not (path := self.root / "work" / f"{name}-{key}").is_dir():
            self._make(path, name, key, make)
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

    @staticmethod
    def _make(path: Path, name: str, key: str, make: Callable[[Path], object]) -> None:
        start = time.monotonic()
        with new_folder(path) as scratch:
            make(scratch)
            write_json(scratch / STAMP, {"stage": name, "key": key, "seconds": round(time.monotonic() - start, 2)})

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
    root.mkdir(parents=True, exist_ok=True)
    lock = FileLock(root / ".lock", timeout=0)
    try:
        lock.acquire()
    except Timeout:
        raise BridgeError(f"Another run is using {root}. Wait for it to end, or choose another folder.") from None
    try:
        folder = RunFolder(root)
        if not card.is_file():
            folder.record({})
        for unfinished in (root / "work").glob(".partial-*"):
            shutil.rmtree(unfinished)
        yield folder
    finally:
        lock.release()
