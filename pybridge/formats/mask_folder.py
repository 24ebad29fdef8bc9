"""Mask folders: one PNG a frame and a values.json that names the values, beside an `images` folder."""

import re
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from pybridge.errors import BridgeError, suggest
from pybridge.files import parsing, read_json, walk, write_json
from pybridge.formats.reading import Source, group_of, name_key, split_named
from pybridge.formats.writing import Writer, Written, losses
from pybridge.images import ImageRef, Size, image_size, is_image, pack_colour, read_colours, read_indexes, write_png
from pybridge.labels import class_key, is_part, unique
from pybridge.masks import Mask, split_by_value
from pybridge.sample import BACKGROUND, IGNORE, Dataset, Frame, Instance, Sample, require_size

MARKER = r"values\.json"
IGNORED = "ignore"


@dataclass(frozen=True)
class Legend:
    """What the values in a mask mean."""

    names: dict[int, str]
    coloured: bool = False

    @property
    def classes(self) -> list[str]:
        return unique(name for name in self.names.values() if class_key(name) not in (BACKGROUND, IGNORED))

    def regions(self, path: Path, size: Size) -> dict[str, Mask]:
        require_size(path, image_size(path), size)
        parts = defaultdict(list)
        values = read_colours(path) | pack_colour(0, 0, 0) if self.coloured else read_indexes(path)
        for value, mask in split_by_value(values).items():
            if value not in self.names and value not in (0, pack_colour(0, 0, 0)):
                shown = "#" + value.to_bytes(4, "little")[:3].hex() if self.coloured else value
                raise BridgeError(f"{path}: the value {shown} has no name. List it as a class, background or ignore.")
            name = self.names.get(value, BACKGROUND)
            if class_key(name) != BACKGROUND:
                parts[IGNORED if class_key(name) == IGNORED else name].append(mask)
        return {name: Mask.union(masks) for name, masks in parts.items()}

    def sample(self, image: ImageRef, mask: Path) -> Sample:
        size = image_size(image.path if image.frame is None else mask)
        regions = self.regions(mask, size)
        ignore = regions.pop(IGNORED, None)
        return Sample(
            image, size, [Instance.of_mask(name, found) for name, found in regions.items()], "regions", ignore
        )


def read_legend(path: Path) -> Legend:
    with parsing(path, 'as a legend, such as {"0": "background", "1": "Needle"} or {"#ff0000": "Needle"}'):
        entries = {key.strip(): name for key, name in read_json(path).items()}
        if not all(isinstance(name, str) for name in entries.values()):
            raise TypeError("the names must be text")
        if all(key.isdecimal() for key in entries):
            return Legend({int(key): entries[key] for key in sorted(entries, key=int)})
        return Legend({_colour(key): name for key, name in entries.items()}, coloured=True)


def _colour(text: str) -> int:
    channels = list(bytes.fromhex(text[1:])) if text.startswith("#") else list(map(int, re.findall(r"\d+", text)))
    if len(channels) != 3 or max(channels) > 255:
        raise ValueError(f"'{text}' is not a colour")
    return pack_colour(*channels)


def pictures_in(folder: Path) -> dict[str, Path]:
    """Return the images under a folder by their path from it, without suffix or letter case."""
    found: dict[str, Path] = {}
    for path in (place / name for place, names in walk(folder) for name in names if is_image(name)):
        if (other := found.setdefault(name_key(path.relative_to(folder).with_suffix("").as_posix()), path)) != path:
            raise BridgeError(f"{other} and {path.name} have the same stem. Remove or rename one.")
    return found


def child_named(folder: Path, name: str) -> Path:
    return next((child for child in folder.iterdir() if child.name.lower() == name), folder / name)


def add_pairs(data: Dataset, masks: Path, images: Path, add: Callable[[ImageRef, Path], Frame]) -> None:
    """Add a frame for each mask that has an image of the same stem."""
    pictures = pictures_in(images)
    for key, mask in pictures_in(masks).items():
        if image := pictures.pop(key, None) or pictures.pop(key.removesuffix("_mask"), None):
            data.frames.append(add(ImageRef(image), mask))
        else:
            data.damaged.append(f"{mask}: there is no image of that name in {images}.")
    if pictures:
        data.notes.append(f"Images in {images} without a mask, passed over: {len(pictures)}.")


def read(source: Source) -> Dataset:
    by_parent = defaultdict(list)
    for path in source.files(MARKER):
        by_parent[path.parent.parent].append(path)
    data = Dataset([], [])
    for parent, choices in by_parent.items():
        path = _choose(choices, source)
        if len(choices) > 1:
            others = ", ".join(f"'{other.parent.name}'" for other in choices if other != path)
            data.notes.append(f"Masks used: '{path.parent.name}'. Also present: {others}; --labeler picks another.")
        legend, images = read_legend(path), child_named(parent, "images")
        if not images.is_dir():
            raise BridgeError(f"{path.parent}: a mask folder needs its frames in a folder beside it, {images}.")
        split = split_named(parent.name) if len(by_parent) > 1 else None
        prefix = parent.name if len(by_parent) > 1 and not split else ""
        add_pairs(data, path.parent, images, partial(_frame, legend, images, prefix, split))
        data.classes = unique([*data.classes, *legend.classes])
    return data


def _choose(choices: list[Path], source: Source) -> Path:
    """Pick among mask folders that label the same images."""
    by_name = {path.parent.name: path for path in choices}
    if source.labeler:
        if source.labeler not in by_name:
            raise BridgeError(f"{source.root} has no masks '{source.labeler}'. {suggest(source.labeler, by_name)}")
        return by_name[source.labeler]
    if source.view is None:
        return choices[0]
    return min(choices, key=lambda path: any(map(is_part, read_legend(path).classes)) != (source.view == "parts"))


def _frame(legend: Legend, images: Path, prefix: str, split: str | None, image: ImageRef, mask: Path) -> Frame:
    folders = [*filter(None, [prefix]), *image.path.parent.relative_to(images).parts]
    group = "/".join([*folders, group_of(image.path.stem)])
    return Frame("_".join([*folders, image.path.stem]), group, mask, partial(legend.sample, image, mask), split)


class MaskWriter(Writer):
    need = "masks"

    def __init__(self, out: Path, data: Dataset) -> None:
        super().__init__(out, data)
        if reserved := [name for name in data.classes if class_key(name) in (BACKGROUND, IGNORED)]:
            raise BridgeError(f"'{reserved[0]}' has a meaning of its own in a mask folder. Rename or drop that class.")

    def write(self, frame: Frame, sample: Sample) -> Written:
        labels = sample.label_map(self.data.classes)
        image = sample.image.copy_to(self.out / str(frame.split) / "images", frame.name)
        (folder := self.out / str(frame.split) / "masks").mkdir(exist_ok=True)
        write_png(folder / f"{frame.name}.png", labels)
        lost = losses(sample, "boxes without a mask", "keypoint sets", "crowd flags", "links from part to tool")
        lost["borders between instances of a class"] = len(sample.masks) - len({label for label, _ in sample.masks})
        return Written(image, len(sample.masks), +lost)

    def finish(self, splits: list[str]) -> None:
        values = dict(enumerate([BACKGROUND, *self.data.classes])) | {IGNORE: IGNORED}
        for split in splits:
            write_json(self.out / split / "masks" / "values.json", values)
