"""COCO: read polygons and run-length masks, write exact run-length masks."""

import json
import shutil
from collections import defaultdict
from functools import partial
from pathlib import Path, PurePosixPath
from typing import Any

import numpy as np
from pycocotools import mask as coco_mask

from pybridge.errors import BridgeError
from pybridge.files import MEGABYTE, follow, parsing, read_json
from pybridge.formats.reading import Source, group_of, split_named
from pybridge.formats.writing import Writer, Written, losses
from pybridge.images import ImageRef, Size, image_size
from pybridge.labels import unique
from pybridge.masks import Mask, checked_box
from pybridge.sample import Dataset, Frame, Instance, Sample, Skeleton, Tool, require_size

Json = dict[str, Any]

MARKER = r"(instances|person_keypoints).*\.json|.*coco.*\.json|(annotations?|result|train|val|valid|test)\.json"
MAX_COCO_BYTES = 1024 * MEGABYTE


def read(source: Source) -> Dataset:
    paths = [source.file] if source.file else source.files(MARKER)
    paths = [path for path in paths if not path.name.lower().startswith("person_keypoints")] or paths
    data = Dataset([], [])
    for path in paths:
        with parsing(path, "COCO"):
            _add_file(data, path, read_json(path, MAX_COCO_BYTES))
    data.classes, data.tool_types = unique(data.classes), unique(data.tool_types)
    return data


def _add_file(data: Dataset, path: Path, content: Json) -> None:
    names = {category["id"]: str(category["name"]) for category in content["categories"]}
    by_image = defaultdict(list)
    for annotation in content.get("annotations", []):
        by_image[annotation["image_id"]].append(annotation)
    used = {annotation["category_id"] for own in by_image.values() for annotation in own}
    parents = {category.get("supercategory") for category in content["categories"]}
    for category in sorted(content["categories"], key=lambda category: category["id"]):
        name = names[category["id"]]
        # Roboflow lists the project itself as a category that is the parent of the others.
        if category["id"] in used or category.get("supercategory") != "none" or name not in parents:
            data.classes.append(name)
        if category.get("keypoints"):
            edges = tuple((first - 1, second - 1) for first, second in category.get("skeleton", []))
            data.skeletons[name] = Skeleton(tuple(map(str, category["keypoints"])), edges)
    data.tool_types += map(str, content.get("tool_types", []))

    if len({image["id"] for image in content["images"]}) < len(content["images"]):
        raise BridgeError(f"{path}: two images have the same id, so their annotations cannot be told apart.")
    root = path.parent.parent if path.parent.name.lower() == "annotations" else path.parent
    subset = path.stem.partition("_")[2] or path.stem
    folders = [root / "images" / subset, root / subset, root / "images", root / "data", root]
    folders = [folder for folder in folders if folder.is_dir()]
    split = split_named(path.stem) or split_named(path.parent.name)
    for image in content["images"]:
        file = PurePosixPath(image["file_name"].replace("\\", "/"))
        load = partial(_load, path, folders, image, by_image.pop(image["id"], []), names, "annotations" in content)
        data.frames.append(Frame(file.stem, str(file.parent / group_of(file.stem)), path, load, split))
    if by_image:
        data.notes.append(f"{path.name}: annotations of {len(by_image)} images that it does not list were passed over.")


def _load(path: Path, folders: list[Path], image: Json, annotations: list[Json], names: Json, labelled: bool) -> Sample:
    with parsing(path, f"COCO at {image['file_name']}"):
        candidates = [follow(folder, image["file_name"], folder) for folder in folders]
        size = image_size(file := next(filter(Path.is_file, candidates), candidates[0]))
        if image.get("width") and image.get("height"):
            require_size(file, size, (int(image["width"]), int(image["height"])))
        found = [_instance(annotation, names[annotation["category_id"]], size) for annotation in annotations]
    remarks = ["an object has no pixels and was left out"] * found.count(None)
    return Sample(ImageRef(file), size, list(filter(None, found)), "instances" if labelled else "none", remarks=remarks)


def _instance(annotation: Json, label: str, size: Size) -> Instance | None:
    mask = _mask(annotation.get("segmentation"), size)
    box = mask.box if mask else checked_box(annotation.get("bbox") or [0] * 4, size)
    keypoints = np.array(annotation["keypoints"], float).reshape(-1, 3) if annotation.get("keypoints") else None
    tool = Tool(str(annotation["tool_type"]), annotation.get("tool_id")) if "tool_type" in annotation else None
    return Instance(label, box, mask, keypoints, tool, bool(annotation.get("iscrowd"))) if box else None


def _mask(segmentation: Any, size: Size) -> Mask | None:
    if isinstance(segmentation, list):
        polygons = [np.array(polygon, float).reshape(-1, 2) for polygon in segmentation if len(polygon) >= 6]
        # pycocotools walks every pixel of an edge, so a wild coordinate would exhaust memory.
        if not all((np.abs(polygon) <= 4 * max(size)).all() for polygon in polygons):
            raise ValueError("a polygon lies far outside the image")
        flat = [polygon.ravel().tolist() for polygon in polygons]
        segmentation = flat and coco_mask.merge(coco_mask.frPyObjects(flat, size[1], size[0]))
    if not segmentation:
        return None
    if tuple(segmentation["size"]) != size[::-1]:
        raise ValueError("a mask is not the size of its image")
    mask = Mask.from_coco(segmentation)
    return mask if mask.area else None


class CocoWriter(Writer):
    """Spools each split's two lists to disk, so that memory does not grow with the data set."""

    need = "any"

    def __init__(self, out: Path, data: Dataset) -> None:
        super().__init__(out, data)
        self.folder = out / "annotations"
        self.folder.mkdir()
        self.images = self.annotations = 0

    def write(self, frame: Frame, sample: Sample) -> Written:
        records = [self._annotation(instance) for instance in sample.as_instances().instances]
        image = sample.image.copy_to(self.out / "images" / str(frame.split), frame.name)
        return Written(image, len(records), losses(sample, "ignore regions"), record=(sample.size, records))

    def _annotation(self, instance: Instance) -> Json:
        record = {
            "category_id": self.class_ids[instance.label] + 1,
            "bbox": list(instance.box),
            "area": instance.mask.area if instance.mask else instance.box[2] * instance.box[3],
            "iscrowd": int(instance.crowd),
            "segmentation": instance.mask.to_coco() if instance.mask else [],
        }
        if skeleton := self.data.skeletons.get(instance.label):
            points = np.zeros((len(skeleton.names), 3)) if instance.keypoints is None else instance.keypoints
            record["keypoints"] = [value for x, y, state in points.tolist() for value in (x, y, int(state))]
            record["num_keypoints"] = int((points[:, 2] > 0).sum())
        if instance.tool:
            record |= {"tool_type": instance.tool.type, "tool_id": instance.tool.id}
        return record

    def collect(self, frame: Frame, written: Written) -> None:
        (width, height), records = written.record
        self.images += 1
        image = {"id": self.images, "file_name": written.image.name, "width": width, "height": height}
        self._spool(f"{frame.split}.images", [image])
        numbered = enumerate(records, self.annotations + 1)
        self._spool(f"{frame.split}.annotations", [{"id": n, "image_id": self.images} | one for n, one in numbered])
        self.annotations += len(records)

    def _spool(self, name: str, records: list[Json]) -> None:
        with (self.folder / name).open("ab") as file:
            for record in records:
                file.write(b",\n" * (file.tell() > 0) + json.dumps(record).encode())

    def finish(self, splits: list[str]) -> None:
        categories = []
        for name, index in self.class_ids.items():
            categories.append({"id": index + 1, "name": name, "supercategory": ""})
            if skeleton := self.data.skeletons.get(name):
                categories[-1] |= {"keypoints": skeleton.names, "skeleton": [[a + 1, b + 1] for a, b in skeleton.edges]}
        head: Json = {"info": {"description": "Written by surgibridge"}, "licenses": [], "categories": categories}
        if self.data.tool_types:
            head["tool_types"] = self.data.tool_types
        for split in splits:
            with (self.folder / f"instances_{split}.json").open("wb") as file:
                file.write(json.dumps(head).encode()[:-1])
                for key in ("images", "annotations"):
                    file.write(f',\n"{key}": [\n'.encode())
                    with (spool := self.folder / f"{split}.{key}").open("rb") as part:
                        shutil.copyfileobj(part, file)
                    spool.unlink()
                    file.write(b"\n]")
                file.write(b"}\n")
