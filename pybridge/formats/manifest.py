"""manifest.json, which traces each image of a data set that we wrote to its source."""

import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path, PurePosixPath
from typing import Any, Protocol

from pybridge.files import MEGABYTE, check_version, parsing, read_json
from pybridge.sample import Dataset, Frame

NAME = "manifest.json"
NOTICE = "REAL-FOOTAGE.txt"
VERSION = 1
REAL_FOOTAGE_NOTICE = (
    "This holds, or derives from, images that may be real surgical footage. Treat it as patient data: "
    "share it only as you may share the footage."
)


class Add(Protocol):
    def __call__(self, frame: Frame, image: Path) -> None: ...


def write_notice(folder: Path) -> None:
    (folder / NOTICE).write_text(REAL_FOOTAGE_NOTICE + "\n", "utf-8")


@contextmanager
def writing(out: Path, data: Dataset, origin: Path) -> Iterator[Add]:
    """Yield a function that adds a frame. Sources are given from `origin`, so the manifest names no home folder."""
    head = {
        "surgibridge": VERSION,
        "synthetic": data.synthetic,
        "classes": data.classes,
        "derived_from": data.derived_from,
    }
    with (out / NAME).open("w", encoding="utf-8") as file:
        file.write(json.dumps(head)[:-1] + ', "frames": [')
        separator = "\n"

        def add(frame: Frame, image: Path) -> None:
            nonlocal separator
            source = Path(os.path.relpath(frame.source, origin)).as_posix()
            row = {"image": image.relative_to(out).as_posix(), "split": frame.split, "group": frame.group}
            file.write(separator + json.dumps(row | {"source": source}))
            separator = ",\n"

        yield add
        file.write("\n]}\n")
    if not data.synthetic:
        write_notice(out)


def restore(data: Dataset, root: Path) -> Dataset:
    """Bring back what a format cannot hold, if the data set is one of ours: its groups and its origin."""
    path = next((folder / NAME for folder in (root, *root.parents[:2]) if (folder / NAME).is_file()), None)
    content: Any = path and read_json(path, 1024 * MEGABYTE)
    if not path or not isinstance(content, dict) or "surgibridge" not in content:
        return data
    check_version(content["surgibridge"], VERSION, path)
    with parsing(path, "as a manifest"):
        groups = {PurePosixPath(row["image"]).stem: str(row["group"]) for row in content["frames"]}
        frames = [replace(frame, group=groups.get(frame.name, frame.group)) for frame in data.frames]
        # A frame that the user has added may be real.
        synthetic = bool(content["synthetic"]) and all(frame.name in groups for frame in frames)
        return replace(data, frames=frames, synthetic=synthetic, derived_from=list(content["derived_from"]))
