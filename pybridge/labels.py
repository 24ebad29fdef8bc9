"""Class names, the part-based and type-based views, and renaming."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Literal

import cv2
import numpy as np

from pybridge.errors import BridgeError, suggest
from pybridge.masks import Mask
from pybridge.sample import Dataset, Instance, Sample

View = Literal["parts", "types"]

SHAFT, WRIST, CLASPER = PARTS = ("Tool-Shaft", "Tool-Wrist", "Tool-Clasper")
TYPES = (
    "Cadiere-Forceps",
    "Needle-Driver",
    "Potts-Scissors",
    "Prograsp-Forceps",
    "Bipolar-Forceps",
    "Curved-Scissors",
    "Vessel-Sealer",
    "Grasping-Retractor",
)
NEEDLE, THREAD, TISSUE, CUT = "Needle", "Thread", "Tissue", "Cut"
TOUCHING = 2  # Pixels between two parts that still count as joined.


def class_key(name: str) -> str:
    """Names that differ only in case, separators or the encoding of accents are the same class."""
    return re.sub(r"[\s_-]+", "", unicodedata.normalize("NFKC", name).casefold())


_STANDARD = {class_key(name): name for name in (*PARTS, *TYPES, NEEDLE, THREAD, TISSUE, CUT)}
_STANDARD |= {class_key(part.replace("Tool", "instrument")): part for part in PARTS}


def standard_name(name: str) -> str:
    return _STANDARD.get(class_key(name), name)


def is_part(name: str) -> bool:
    return standard_name(name) in PARTS


def unique(names: Iterable[str]) -> list[str]:
    return list(dict.fromkeys(names))


def with_standard_names(data: Dataset) -> Dataset:
    return _renamed(data, standard_name)


def in_view(data: Dataset, view: View | None) -> Dataset:
    """Return the data set with standard names in one view, or unchanged if `view` is None."""
    if view is None:
        return data
    if view not in ("parts", "types"):
        raise BridgeError(f"There are no '{view}' labels. {suggest(view, ['parts', 'types'])}")
    data = with_standard_names(data)
    parts = [name for name in data.classes if name in PARTS]
    if view == "parts" and not parts:
        raise BridgeError(f"The data set labels no tool parts ({', '.join(PARTS)}). Leave out --labels.")
    if view == "parts" or not parts:
        return data
    if not data.tool_types:
        raise BridgeError("The data set does not say which type of tool each part belongs to. Use --labels parts.")
    types = [standard_name(name) for name in data.tool_types]
    skeletons = {name: skeleton for name, skeleton in data.skeletons.items() if name not in PARTS}
    skeletons |= {name: data.skeletons[part] for part in parts if part in data.skeletons for name in types}
    return replace(
        data,
        classes=unique([*types, *(name for name in data.classes if name not in PARTS)]),
        frames=[frame.then(join_parts) for frame in data.frames],
        skeletons=skeletons,
        tool_types=[],
    )


def for_classes(data: Dataset, classes: Sequence[str]) -> Dataset:
    """Return the data set in the view, and with the spellings, of a model that knows `classes`."""
    data = in_view(data, "types") if data.tool_types and not any(map(is_part, classes)) else with_standard_names(data)
    spellings = {class_key(name): name for name in classes}
    data = _renamed(data, lambda name: spellings.get(class_key(name), name))
    if not set(classes) & set(data.classes):
        raise BridgeError(f"The data set labels {', '.join(data.classes)}, but the model knows {', '.join(classes)}.")
    return data


def join_parts(sample: Sample) -> Sample:
    """Replace the parts of each tool by their union, named after the tool's type."""
    tools, others = defaultdict(list), []
    for instance in sample.instances:
        if instance.label not in PARTS:
            others.append(instance)
        elif instance.tool is None:
            raise BridgeError(f"{sample.image.path}: a {instance.label} belongs to no tool, so it has no type.")
        else:
            tools[instance.tool].append(instance)
    joined = [
        _join(standard_name(tool.type), group)
        for tool, parts in tools.items()
        for group in ([parts] if tool.id is not None else _touching_groups(parts, sample))
    ]
    guessed = any(tool.id is None for tool in tools)
    remark = ["the source has no hierarchy, so touching parts of one type were taken as one tool"] * guessed
    return replace(sample, instances=[*joined, *others], remarks=[*sample.remarks, *remark])


def _touching_groups(parts: list[Instance], sample: Sample) -> list[list[Instance]]:
    canvas = np.zeros(sample.size[::-1], np.uint8)
    anchors = []
    for part in parts:
        if part.mask:
            part.mask.paint(canvas, 1)
            anchors.append((part.mask.tops[0], part.mask.columns[0]))
        else:
            left, top, width, height = (max(int(value), 0) for value in part.box)
            canvas[top : top + height + 1, left : left + width + 1] = 1
            anchors.append((min(top, len(canvas) - 1), min(left, canvas.shape[1] - 1)))
    blobs = cv2.connectedComponents(cv2.dilate(canvas, np.ones((TOUCHING + 1,) * 2)))[1]
    groups = defaultdict(list)
    for part, anchor in zip(parts, anchors, strict=True):
        groups[blobs[anchor]].append(part)
    return list(groups.values())


def _join(label: str, parts: list[Instance]) -> Instance:
    keypoints = None
    if points := [part.keypoints for part in parts if part.keypoints is not None]:
        stack = np.stack(points)
        keypoints = stack[stack[..., 2].argmax(0), np.arange(stack.shape[1])]
    if masks := [part.mask for part in parts if part.mask]:
        return Instance.of_mask(label, Mask.union(masks), keypoints=keypoints)
    boxes = np.array([part.box for part in parts])
    (left, top), (right, bottom) = boxes[:, :2].min(0).tolist(), (boxes[:, :2] + boxes[:, 2:]).max(0).tolist()
    return Instance(label, (left, top, right - left, bottom - top), keypoints=keypoints)


def edit_classes(data: Dataset, rename: Mapping[str, str], drop: Sequence[str] = ()) -> Dataset:
    """Rename and drop classes. Renaming several to one name merges them."""
    changes: dict[str, str | None] = {}
    for old, new in [*rename.items(), *((name, None) for name in drop)]:
        found = [old] if old in data.classes else [name for name in data.classes if class_key(name) == class_key(old)]
        if not found:
            raise BridgeError(f"The data set has no class '{old}'. {suggest(old, data.classes)}")
        if changes.keys() & found:
            raise BridgeError(f"The class '{old}' is renamed or dropped twice. Name it once.")
        changes |= dict.fromkeys(found, new)
    data = _renamed(data, lambda name: changes.get(name, name)) if changes else data
    if drop and not data.classes:
        raise BridgeError("Every class would be dropped. Keep at least one.")
    return data


def _renamed(data: Dataset, new_name: Callable[[str], str | None]) -> Dataset:
    names = {old: new for old in data.classes if (new := new_name(old)) is not None}

    def change(sample: Sample) -> Sample:
        kept = [replace(one, label=names[one.label]) for one in sample.instances if one.label in names]
        return replace(sample, instances=kept)

    return replace(
        data,
        classes=unique(names.values()),
        frames=[frame.then(change) for frame in data.frames],
        skeletons={names[old]: skeleton for old, skeleton in data.skeletons.items() if old in names},
    )
