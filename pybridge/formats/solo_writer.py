"""Write rendered frames as Unity Perception would: one sequence a frame, in metres and left-handed axes."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from pybridge.files import write_json
from pybridge.formats import solo_schema as solo
from pybridge.images import pack_colour, write_exr, write_png
from pybridge.masks import split_by_value
from pybridge.scene.layout import SKELETON, Camera, Labelled, Layout
from pybridge.scene.spec import Scene
from pybridge.scene.unity_axes import CAMERA_AXES, METRES, camera_pose

Json = dict[str, Any]

SENSOR = "camera"
TEMPLATE = "surgibridge.tool"
FIRST_TOOL_ID = 1000  # A tool has no pixels of its own, but is the parent of its parts.


@dataclass(frozen=True, eq=False)
class Rendered:
    colour: np.ndarray
    ids: np.ndarray
    matte: np.ndarray
    depth: np.ndarray | None


def id_colour(owner: int) -> tuple[int, int, int, int]:
    """Black for background, and a different colour for each of 255 objects."""
    return owner * 97 % 256, owner * 173 % 256, owner * 53 % 256, 255


def _item(kind: str, name: str, **content: Any) -> Json:
    """Perception leaves out the key of an empty list."""
    head = {"@type": solo.PREFIX + kind, "id": name, "sensorId": SENSOR, "description": ""}
    return head | {key: value for key, value in content.items() if value != []}


class SoloWriter:
    def __init__(self, out: Path, scene: Scene) -> None:
        self.out, self.labels = out, scene.labels
        self.views = scene.views

    def _named(self, owner: int, one: Labelled, view: str) -> Json:
        name = one.tool.type if one.tool and view == "types" else one.label
        return {"instanceId": owner, "labelId": self.views[view].index(name) + 1, "labelName": name}

    def write(self, sequence: int, layout: Layout, frame: Rendered) -> None:
        (folder := self.out / f"sequence.{sequence}").mkdir()
        size = [float(side) for side in layout.camera.size]

        def image(name: str, pixels: np.ndarray, kind: str = "png") -> Json:
            filename = ".".join(filter(None, ["step0", SENSOR, name, kind]))
            (write_png if kind == "png" else write_exr)(folder / filename, pixels)
            return {"imageFormat": kind.title(), "dimension": size, "filename": filename}

        packed = frame.ids.view("<u4")[..., 0]
        found = split_by_value(packed)
        masks = {n: found.get(pack_colour(*id_colour(n))) for n in range(1, len(layout.objects) + 1)}
        seen = [(n, layout.objects[n - 1], mask) for n, mask in masks.items() if mask]
        ids = image("instances", frame.ids)
        boxes = [
            self._named(n, one, "parts") | {"origin": mask.box[:2], "dimension": mask.box[2:]} for n, one, mask in seen
        ]
        annotations = [_item(solo.BOXES, "boxes", values=boxes)]
        for view in self.views:
            instances = [self._named(n, one, view) | {"color": id_colour(n)} for n, one, _ in seen]
            annotations.append(_item(solo.INSTANCES, view, **ids, instances=instances))
        annotations.append(_item(solo.MATTE, "matte", **image("matte", frame.matte)))
        if frame.depth is not None:
            depth = image("depth", frame.depth * METRES, "exr")
            annotations.append(_item(solo.DEPTH, "depth", measurementStrategy="Depth", **depth))
        if self.labels.keypoints:
            posed = [self._keypoints(n, layout, frame.ids) for n, one, _ in seen if one.keypoints]
            annotations.append(_item(solo.KEYPOINTS, "keypoints", templateId=TEMPLATE, values=posed))

        objects = [
            {
                "labelId": self._named(n, one, "parts")["labelId"],
                "instanceId": n,
                "color": id_colour(n),
                "visiblePixels": mask.area,
                "parentInstanceId": FIRST_TOOL_ID + one.tool.id if one.tool and one.tool.id else -1,
                "childrenInstanceIds": [],
                "labels": [one.label, one.tool.type] if one.tool else [one.label],
            }
            for n, one, mask in seen
        ]
        metrics = [
            _item(solo.OBJECT_INFO, "RenderedObjectInfo", annotationId="", values=objects),
            _item(
                solo.GENERIC_METRIC, solo.SCENE_METRIC, annotationId="", values=[{"name": layout.name} | layout.values]
            ),
        ]
        capture = _capture(layout.camera) | image("", frame.colour) | {"annotations": annotations}
        content = {"frame": sequence, "sequence": sequence, "step": 0, "timestamp": 0.0}
        (folder / "step0.frame_data.json").write_text(
            json.dumps(content | {"captures": [capture], "metrics": metrics}), "utf-8"
        )

    def _keypoints(self, owner: int, layout: Layout, ids: np.ndarray) -> Json:
        """A point is visible if the pixel that it falls on, or one beside it, shows its own tool."""
        one, camera = layout.objects[owner - 1], layout.camera
        own = {id_colour(n) for n, other in enumerate(layout.objects, 1) if other.tool == one.tool}
        points = []
        for index in range(len(SKELETON.names)):
            point = {"index": index, "location": [0.0, 0.0], "cameraCartesianLocation": [0.0] * 3, "state": 0}
            if index in one.keypoints and camera.sees(one.keypoints[index][None])[0]:
                x, y, _ = camera.project(one.keypoints[index][None])[0].tolist()
                near = ids[max(int(y) - 1, 0) : int(y) + 2, max(int(x) - 1, 0) : int(x) + 2].reshape(-1, 4)
                local = (camera.view @ np.append(one.keypoints[index], 1))[:3] * CAMERA_AXES * METRES
                state = 2 if own & set(map(tuple, near.tolist())) else 1
                point |= {"location": [x, y], "cameraCartesianLocation": local.tolist(), "state": state}
            points.append(point)
        return {
            "instanceId": owner,
            "labelId": self._named(owner, one, "parts")["labelId"],
            "pose": "unset",
            "keypoints": points,
        }

    def finish(self, frames: int, engine: str) -> None:
        """Write the files that describe the whole set."""

        def spec(view: str) -> list[Json]:
            return [{"label_id": n, "label_name": name} for n, name in enumerate(self.views[view], 1)]

        def definition(kind: str, name: str, **content: Any) -> Json:
            return {"@type": solo.PREFIX + kind, "id": name, "description": "", **content}

        annotations = [definition(solo.BOXES, "boxes", spec=spec("parts"))]
        annotations += [definition(solo.INSTANCES, view, spec=spec(view)) for view in self.views]
        annotations += [definition(solo.MATTE, "matte"), *[definition(solo.DEPTH, "depth")] * self.labels.depth]
        if self.labels.keypoints:
            white = [255] * 4
            template = {
                "templateId": TEMPLATE,
                "templateName": "tool",
                "keypoints": [{"label": name, "index": n, "color": white} for n, name in enumerate(SKELETON.names)],
                "skeleton": [{"joint1": first, "joint2": second, "color": white} for first, second in SKELETON.edges],
            }
            annotations.append(definition(solo.KEYPOINTS, "keypoints", template=template))
        metrics = [
            definition(solo.OBJECT_INFO, "RenderedObjectInfo"),
            definition(solo.GENERIC_METRIC, solo.SCENE_METRIC),
        ]
        sensor = definition(solo.CAMERA, SENSOR, modality="camera")
        write_json(self.out / "annotation_definitions.json", {"annotationDefinitions": annotations})
        write_json(self.out / "metric_definitions.json", {"metricDefinitions": metrics})
        write_json(self.out / "sensor_definitions.json", {"sensorDefinitions": [sensor]})
        metadata = {
            "unityVersion": "none",
            "perceptionVersion": "none",
            "renderPipeline": f"surgibridge {engine}",
            "totalFrames": frames,
            "totalSequences": frames,
            "sensors": [SENSOR],
            "metricCollectors": [metric["id"] for metric in metrics],
            "annotators": [{"name": one["id"], "type": one["@type"]} for one in annotations],
        }
        write_json(self.out / "metadata.json", metadata)


def _capture(camera: Camera) -> Json:
    across, down = (2 * camera.focal / side for side in camera.size)
    return {
        "@type": solo.PREFIX + solo.CAMERA,
        "id": SENSOR,
        "description": "",
        **camera_pose(camera.pose),
        "velocity": [0.0] * 3,
        "acceleration": [0.0] * 3,
        "projection": "Perspective",
        "matrix": [across, 0.0, 0.0, 0.0, down, 0.0, 0.0, 0.0, -1.0],
    }
