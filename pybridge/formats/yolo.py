"""YOLO segmentation and detection, in the layouts of Ultralytics, Roboflow and CVAT."""

from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np
import yaml

from pybridge.errors import BridgeError
from pybridge.files import follow, parsing, read_lines, read_yaml, walk
from pybridge.formats import polygons
from pybridge.formats.reading import Source, group_of, name_key, split_named
from pybridge.formats.writing import Writer, Written, losses
from pybridge.images import ImageRef, Size, image_size, is_image
from pybridge.labels import unique
from pybridge.masks import checked_box
from pybridge.sample import Dataset, Frame, Instance, Sample, Skeleton

MARKER = r"data(set)?\.ya?ml|obj\.names"
SLACK = 0.05  # How far outside the image a coordinate may lie before the row is taken for one in pixels.


def read(source: Source) -> Dataset:
    path, *others = [source.file] if source.file else source.files(MARKER)
    if others:
        raise BridgeError(f"{source.root} holds several YOLO sets ({path}, {others[0]}). Name one of them.")
    if path.suffix.lower() == ".names":  # Darknet's layout, which CVAT calls YOLO 1.1.
        folders = sorted(folder.name for folder in path.parent.glob("obj_*_data"))
        config: dict[str, Any] = {"names": read_lines(path)}
        entries = [(split_named(folder), folder) for folder in folders]
    else:
        config = read_yaml(path, as_text=True)
        entries = [
            (split_named(key), entry)
            for key, value in config.items()
            if key.lower() in ("train", "val", "valid", "validation", "test")
            for entry in (value if isinstance(value, list) else [value])
            if entry not in ("", "null", "~")
        ]
    with parsing(path, "YOLO"):
        listed = config["names"]
        if isinstance(listed, str):
            raise TypeError("names must be a list")
        pairs = listed.items() if isinstance(listed, dict) else enumerate(listed)
        names = dict(sorted((int(index), str(name)) for index, name in pairs))
        shape = tuple(map(int, config.get("kpt_shape", (0, 3))))
        data = Dataset(unique(names.values()), [])
        if shape[0]:
            data.skeletons = dict.fromkeys(data.classes, Skeleton(tuple(map(str, range(min(shape[0], 1000))))))
        splits: dict[Path, str | None] = {}
        for split, entry in entries:
            if found := _images(path.parent, config.get("path") or ".", entry, data.damaged):
                splits |= {image: split for image in found if image not in splits}
            else:
                data.notes.append(f"{path.name} names '{entry}', but there are no images there.")
    labels = {name_key(str(file)): file for file in source.files(r".*\.txt")}
    for image, split in splits.items():
        label = next(filter(None, (labels.get(name_key(str(file))) for file in _label_places(image))), None)
        data.frames.append(
            Frame(image.stem, group_of(image.stem), label or image, partial(_load, image, label, names, shape), split)
        )
    if splits and all(frame.source in splits for frame in data.frames):
        raise BridgeError(f"{path}: no image has a label file. They belong in a 'labels' folder beside 'images'.")
    return data


def _find(root: Path, base: Path, name: str) -> Path | None:
    """Find a path inside `root`, dropping leading folders: exporters write them for the machine that they ran on."""
    parts = [part for part in name.replace("\\", "/").split("/") if part not in ("", ".")]
    for skipped in range(max(len(parts), 1)):
        for start in (base, root):
            path = start.joinpath(*parts[skipped:])
            if ".." not in parts[skipped:] and path.is_relative_to(root) and path.exists():
                return path
    return None


def _images(root: Path, base: str, entry: str, damaged: list[str]) -> list[Path]:
    """Return the images in a folder, or those that a text file lists."""
    place = _find(root, _find(root, root, base) or root, entry)
    if place is None:
        return []
    if place.is_dir():
        return [folder / name for folder, names in walk(place) for name in names if is_image(name)]
    found = {line: _find(root, place.parent, line) for line in read_lines(place)}
    damaged += [f"{place}: '{line}' is not in the data set." for line, image in found.items() if image is None]
    return list(filter(None, found.values()))


def _label_places(image: Path) -> list[Path]:
    parts = image.with_suffix(".txt").parts
    swaps = [index for index, part in enumerate(parts) if part.lower() == "images"][-1:]
    return [*(Path(*parts[:index], "labels", *parts[index + 1 :]) for index in swaps), Path(*parts)]


def _load(image: Path, label: Path | None, names: dict[int, str], shape: tuple[int, ...]) -> Sample:
    size = image_size(follow(image.parent, image.name, image.parent))
    instances = []
    for line in read_lines(label) if label else []:  # By YOLO's convention, no label file means no objects.
        with parsing(label or image, f"YOLO at '{line[:30]}'"):
            instances.append(_instance(np.array(line.split(), float), names, size, shape))
    return Sample(ImageRef(image), size, list(filter(None, instances)))


def _instance(row: np.ndarray, names: dict[int, str], size: Size, shape: tuple[int, ...]) -> Instance | None:
    if row[0] not in names:
        raise ValueError(f"there is no name for class {row[0]:g}")
    label, numbers, keypoints = names[int(row[0])], row[1:], None
    if shape[0]:
        numbers, points = numbers[:4], numbers[4:].reshape(shape)
        keypoints = np.column_stack([points[:, :2] * size, points[:, 2] if shape[1] > 2 else 2 * points.any(1)])
    if len(numbers) < 4 or len(numbers) % 2:
        raise ValueError("a row is a class and then either a box or pairs of coordinates")
    if not (np.abs(numbers - 0.5) <= 0.5 + SLACK).all():
        raise ValueError("coordinates must lie between 0 and 1")
    points = numbers.reshape(-1, 2) * size
    if len(points) > 2:
        return Instance.of_mask(label, polygons.fill(points, size))
    box = checked_box(np.round([*(points[0] - points[1] / 2), *points[1]], 2).tolist(), size)
    return Instance(label, box, keypoints=keypoints) if box else None


class _YoloWriter(Writer):
    def _save(self, frame: Frame, sample: Sample, rows: list[bytes]) -> Path:
        image = sample.image.copy_to(self.out / "images" / str(frame.split), frame.name)
        (folder := self.out / "labels" / str(frame.split)).mkdir(parents=True, exist_ok=True)
        (folder / f"{frame.name}.txt").write_bytes(b"".join(row + b"\n" for row in rows))
        return image

    def finish(self, splits: list[str]) -> None:
        # With no `path` key Ultralytics starts from this file's folder, wherever it has moved. It insists on a `val`.
        config: dict[str, Any] = dict.fromkeys(["train", "val"], f"images/{splits[0]}")
        config |= {split: f"images/{split}" for split in splits} | {"names": dict(enumerate(self.data.classes))}
        (self.out / "data.yaml").write_text(yaml.safe_dump(config, allow_unicode=True, sort_keys=False), "utf-8")


class YoloDetectWriter(_YoloWriter):
    need = "boxes"

    def write(self, frame: Frame, sample: Sample) -> Written:
        rows = []
        for instance in sample.as_instances().instances:
            left, top, width, height = np.divide(instance.box, sample.size * 2)
            numbers = (self.class_ids[instance.label], left + width / 2, top + height / 2, width, height)
            rows.append(b"%d %.6f %.6f %.6f %.6f" % numbers)
        lost = losses(sample, "masks", "keypoint sets", "crowd flags", "ignore regions", "links from part to tool")
        return Written(self._save(frame, sample, rows), len(rows), lost)


class YoloSegWriter(_YoloWriter):
    need = "masks"

    def write(self, frame: Frame, sample: Sample) -> Written:
        sample.require_masks()
        across, down = map(_centres, sample.size)
        rows, ious = [], []
        for label, mask in sample.as_instances().masks:
            try:
                polygon, iou = polygons.trace(mask)
            except BridgeError as error:
                raise BridgeError(f"{frame.source}: {error}") from None
            numbers = np.stack([across[polygon[:, 0]], down[polygon[:, 1]]], 1)
            rows.append(b"%d" % self.class_ids[label] + numbers.tobytes())
            ious.append(iou)
        kinds = ("boxes without a mask", "keypoint sets", "crowd flags", "ignore regions", "links from part to tool")
        return Written(self._save(frame, sample, rows), len(rows), losses(sample, *kinds), ious)


@cache
def _centres(side: int) -> np.ndarray:
    """The text of each pixel's centre, formatted once. Centres, because consumers round coordinates down."""
    return np.array([b" %.6f" % ((index + 0.5) / side) for index in range(side)])
