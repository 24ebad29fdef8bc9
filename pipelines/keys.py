"""What lets long work be taken up again: a key for its inputs, and a lock on its folder."""

import hashlib
import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout
from pydantic import BaseModel

from pybridge.errors import BridgeError
from pybridge.files import walk


def key_of(*inputs: Any) -> str:
    """A file that a setting names counts by its content, so that editing it makes a new key."""

    def content(path: Path) -> str:
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()

    def plain(value: Any) -> Any:
        if isinstance(value, BaseModel):
            return {key: Path(own) if isinstance(own, str) and Path(own).is_absolute() else own for key, own in value}
        return list(
            map(
                content,
                [value] if value.is_file() else [place / name for place, names in walk(value) for name in names],
            )
        )

    return hashlib.sha256(json.dumps(inputs, default=plain, sort_keys=True).encode()).hexdigest()[:12]


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """The system frees the lock when its process ends, however it ends."""
    folder.mkdir(parents=True, exist_ok=True)
    try:
        held = FileLock(folder / ".lock", timeout=0).acquire()
    except Timeout:
        raise BridgeError(f"Another process is using {folder}. Wait for it to end, or choose another folder.") from None
    with held:
        yield
