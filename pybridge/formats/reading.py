"""What all readers share."""

import re
import unicodedata
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

from pybridge.labels import View
from pybridge.sample import Frame

Need = Literal["any", "boxes", "masks"]
MAX_STEM_BYTES = 180


@dataclass(frozen=True)
class Source:
    """A folder to read, walked once, and what the caller wants from it."""

    root: Path
    listing: dict[Path, list[str]]
    file: Path | None = None  # The annotation file, if the user named one.
    view: View | None = None
    labeler: str | None = None
    need: Need = "any"

    def files(self, pattern: str) -> list[Path]:
        """Return the files whose whole name matches a regular expression, in any letter case."""
        match = re.compile(pattern, re.IGNORECASE).fullmatch
        return [folder / name for folder, names in self.listing.items() for name in names if match(name)]


def name_key(name: str) -> str:
    """File names that are one and the same on Windows or macOS share a key."""
    return unicodedata.normalize("NFC", name).casefold()


def split_named(text: str) -> str | None:
    """Recognise a split in a name such as `instances_train2017` or `valid`."""
    found = re.search(r"(?<![a-z])(train|val|test)(?:ing|id|idation)?(?![a-z])", text.lower())
    return found[1] if found else None


def group_of(stem: str) -> str:
    """Frames of one video usually differ only in a final number. Roboflow's copies of an image add a hash."""
    return re.sub(r"\d+$", "", re.sub(r"_(png|jpe?g|bmp)\.rf\.\w+$", "", stem, flags=re.IGNORECASE)) or "frames"


def safe_stem(name: str) -> str:
    stem = re.sub(r'[\\/:*?"<>|\x00-\x1f]|^\.', "_", name).encode(errors="replace")
    return stem[:MAX_STEM_BYTES].decode(errors="ignore") or "_"


def unique_stems(names: list[str]) -> list[str]:
    """Return stems that are legal on every system and unique even where case is ignored."""
    stems = [safe_stem(name) for name in names]
    taken, copies = set(map(name_key, stems)), dict[str, int]()
    for index, stem in enumerate(stems):
        key = name_key(stem)
        copies[key] = copies.get(key, 0) + 1
        if copies[key] > 1:
            while name_key(f"{stem}_{copies[key]}") in taken:
                copies[key] += 1
            stems[index] = f"{stem}_{copies[key]}"
            taken.add(name_key(stems[index]))
    return stems


def with_unique_names(frames: list[Frame]) -> list[Frame]:
    stems = unique_stems([frame.name for frame in frames])
    return [
        frame if stem == frame.name else replace(frame, name=stem) for frame, stem in zip(frames, stems, strict=True)
    ]
