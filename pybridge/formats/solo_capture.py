"""One camera's capture in a SOLO frame, and how its labelers join into a sample."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from pybridge.errors import BridgeError
from pybridge.files import follow
from pybridge.formats import solo_schema as solo
from pybridge.formats.reading import Source
from pybridge.images import ImageRef, Size, image_size, pack_colour, read_colours, size_of
from pybridge.labels import is_part
from pybridge.masks import Box, Mask, checked_box, split_by_value
from pybridge.sample import Instance, Sample, Tool, require_size

Json = dict[str, Any]
BLACK = (pack_colour(0, 0, 0), pack_colour(0, 0, 0, 0))


def kind_of(item: Json) -> str:
    return str(item.get("@type", "")).rpartition(".")[2]


def objects_of(annotation: Json | None) -> list[Json]:
    """Perception leaves out the key of an empty list."""
    listed = (annotation or {}).get("instances") or (annotation or {}).get("values") or []
    return listed if isinstance(listed, list) else [listed]


@dataclass
class Capture:
    path: Path  # Of the frame's JSON.
    frame: Json
    capture: Json
    source: Source

    @cached_property
    def annotations(self) -> list[Json]:
        return sorted(self.capture.get("annotations") or [], key=lambda annotation: str(annotation["id"]))

    @cached_property
    def scene(self) -> Json:
        metrics = (metric for metric in self.frame.get("metrics") or [] if metric.get("id") == solo.SCENE_METRIC)
        return next((dict(values) for metric in metrics for values in objects_of(metric)), {})

    def labeler(self, kind: str) -> Json | None:
        """Of several labelers of one kind, take the one asked for, else one with parts in a view, else the first."""

        def rank(annotation: Json) -> tuple[bool, bool]:
            names = (str(entry.get("labelName")) for entry in objects_of(annotation))
            return annotation["id"] != self.source.labeler, not (self.source.view and any(map(is_part, names)))

        return min((found for found in self.annotations if kind_of(found) == kind), key=rank, default=None)

    @cached_property
    def main(self) -> Json | None:
        """The labeler that says which objects the frame holds and what they are called."""
        if self.source.labeler:
            return next((found for found in self.annotations if found["id"] == self.source.labeler), None)
        coarse = [solo.SEMANTIC, solo.BOXES] if self.source.need == "masks" else [solo.BOXES, solo.SEMANTIC]
        return next(filter(None, map(self.labeler, [solo.INSTANCES, *coarse, solo.KEYPOINTS])), None)

    @cached_property
    def used(self) -> list[Json]:
        """The main labeler, then those that are joined to it by instanceId."""
        if self.main is None:
            return []
        joined = {solo.INSTANCES: [solo.BOXES, solo.KEYPOINTS], solo.BOXES: [solo.KEYPOINTS]}
        return [self.main, *filter(None, map(self.labeler, joined.get(kind_of(self.main), [])))]

    def _entries(self, kind: str) -> dict[int, Json]:
        labelers = (annotation for annotation in self.used if kind_of(annotation) == kind)
        return {entry["instanceId"]: entry for annotation in labelers for entry in objects_of(annotation)}

    @cached_property
    def objects(self) -> dict[int, Json]:
        """Each object's entry by instanceId, from the main labeler where that lists it."""
        if self.main and kind_of(self.main) == solo.KEYPOINTS:
            return self._entries(solo.KEYPOINTS)
        listed = self._entries(solo.INSTANCES)
        if self.source.labeler and self.source.labeler != (self.labeler(solo.BOXES) or {}).get("id"):
            return listed  # Boxes of objects that the chosen labeler leaves out are not wanted.
        return listed | {key: entry for key, entry in self._entries(solo.BOXES).items() if key not in listed}

    @cached_property
    def tools(self) -> dict[int, Tool]:
        """The tool of each part. Its type is the other name that a labeler or the hierarchy gives the same object."""
        parts = [key for key, entry in self.objects.items() if is_part(label_of(entry))]
        if not parts:
            return {}
        names, parents = defaultdict[int | None, list[Any]](list), {}
        for item in (*self.annotations, *(self.frame.get("metrics") or [])):
            if kind_of(item) in (solo.INSTANCES, solo.BOXES, solo.OBJECT_INFO):
                for entry in objects_of(item):
                    names[entry["instanceId"]] += entry.get("labels") or [entry.get("labelName")]
                    if entry.get("parentInstanceId", -1) >= 0:
                        parents[entry["instanceId"]] = entry["parentInstanceId"]
        tools = {}
        for key in parts:
            candidates = names[key] + names.get(parents.get(key), [])
            if found := next((name for name in candidates if name and not is_part(name)), None):
                tools[key] = Tool(str(found), parents.get(key))
        return tools

    def classes(self) -> Iterator[tuple[int, str]]:
        """Yield the label id and name of everything that `sample` will hold."""
        semantic = self.main and kind_of(self.main) == solo.SEMANTIC
        for entry in objects_of(self.main) if semantic else self.objects.values():
            yield int(entry.get("labelId", 0)), label_of(entry)

    def keypoint_templates(self) -> Iterator[tuple[str, str, int]]:
        """Yield the class, the template and the number of keypoints of each object that has some."""
        template = (self.labeler(solo.KEYPOINTS) or {}).get("templateId", "")
        for key, entry in self._entries(solo.KEYPOINTS).items():
            if key in self.objects:
                yield label_of(self.objects[key]), template, len(entry["keypoints"])

    def _file(self, item: Json) -> Path:
        return follow(self.path.parent, item["filename"], self.path.parent.parent)

    def _masks(self, size: Size, colour_key: str) -> tuple[list[Mask | None], list[str]]:
        """Return the mask of each entry of the main labeler, and a remark if the image has further colours."""
        assert self.main
        colours = read_colours(path := self._file(self.main))
        require_size(path, size_of(colours), size)
        found = split_by_value(colours)
        listed = [pack_colour(*(entry.get(colour_key) or entry["rgba"])) for entry in objects_of(self.main)]
        if len(set(listed)) < len(listed):
            raise BridgeError(f"{self.path}: two objects have the same colour, so their masks cannot be told apart.")
        unlisted = bool(found.keys() - {*listed, *BLACK})
        return [found.get(colour) for colour in listed], ["the mask has colours that no label lists"] * unlisted

    def sample(self) -> Sample:
        size = image_size(image := self._file(self.capture))
        layers = {kind: found for kind in (solo.MATTE, solo.DEPTH) if (found := self.labeler(kind))}
        shared: Json = {
            "image": ImageRef(image),
            "size": size,
            "scene": self.scene,
            "layers": {kind.removesuffix("Annotation").lower(): self._file(found) for kind, found in layers.items()},
        }
        if self.main is None:
            return Sample(instances=[], annotation="none", **shared)
        if kind_of(self.main) == solo.SEMANTIC:
            regions, remarks = self._masks(size, "pixelValue")
            named = zip(map(label_of, objects_of(self.main)), regions, strict=True)
            instances = [Instance.of_mask(name, mask) for name, mask in named if mask]
            return Sample(instances=instances, annotation="regions", remarks=remarks, **shared)

        boxes = {key: _box(entry, size) for key, entry in self._entries(solo.BOXES).items()}
        keypoints = {key: _keypoints(entry) for key, entry in self._entries(solo.KEYPOINTS).items()}
        if kind_of(self.main) == solo.KEYPOINTS:
            boxes = {key: _box_around(points) for key, points in keypoints.items() if points[:, 2].any()}
        masks, remarks = dict[int, Mask | None](), []
        # Perception computes boxes from the same pixels, so they spare us the mask when boxes are all that is wanted.
        masked = kind_of(self.main) == solo.INSTANCES and (self.source.need != "boxes" or self.objects.keys() - boxes)
        if masked:
            listed, remarks = self._masks(size, "color")
            masks = dict(zip(self._entries(solo.INSTANCES), listed, strict=True))
            if len(masks) > 0 and not any(listed):
                raise BridgeError(f"{self.path}: none of the listed objects has a pixel in the mask.")
        instances = []
        for key, entry in self.objects.items():
            mask = masks.get(key)
            if box := mask.box if mask else None if key in masks else boxes.get(key):
                instances.append(Instance(label_of(entry), box, mask, keypoints.get(key), self.tools.get(key)))
            else:
                remarks.append("a listed object has no pixels and was left out")
        return Sample(instances=instances, annotation="instances" if masked else "boxes", remarks=remarks, **shared)


def label_of(entry: Json) -> str:
    return str(entry["labelName"] if "keypoints" not in entry else f"label {entry['labelId']}")


def _box(entry: Json, size: Size) -> Box | None:
    return checked_box([*entry["origin"], *entry["dimension"]], size)


def _keypoints(entry: Json) -> np.ndarray:
    ordered = sorted(entry["keypoints"], key=lambda point: point["index"])
    points = np.array([[*point["location"], point["state"]] for point in ordered], float).reshape(-1, 3)
    return np.where((points[:, 2:] > 0) & np.isfinite(points).all(1, keepdims=True), points, 0)


def _box_around(points: np.ndarray) -> Box:
    present = points[points[:, 2] > 0, :2]
    (left, top), (width, height) = present.min(0).tolist(), np.ptp(present, axis=0).clip(1).tolist()
    return left, top, width, height
