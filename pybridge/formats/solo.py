"""Read SOLO by walking its frames. Totals are never trusted, and the definition files only add names."""

from collections import Counter
from contextlib import suppress
from functools import partial
from pathlib import Path

from pybridge.errors import BridgeError, suggest
from pybridge.files import parsing, read_json
from pybridge.formats import solo_schema as solo
from pybridge.formats.reading import Source
from pybridge.formats.solo_capture import Capture, Json, kind_of
from pybridge.labels import is_part, unique
from pybridge.sample import Dataset, Frame, Sample, Skeleton

MARKER = r".*frame_data\.json"
LABELERS = (solo.INSTANCES, solo.BOXES, solo.SEMANTIC, solo.KEYPOINTS)


def read(source: Source) -> Dataset:
    paths = source.files(MARKER)
    roots = list(dict.fromkeys(path.parent.parent for path in paths))
    data = Dataset([], [], synthetic=True)
    labels: dict[str, int] = {}
    kinds: dict[str, str] = {}  # Of every annotation, by id.
    used, mains, types, templates, imageless = set(), set(), set(), dict[str, tuple[str, int]](), 0
    for path in paths:
        prefix = "_".join(path.parent.parent.relative_to(source.root).parts) if len(roots) > 1 else ""
        try:
            with parsing(path, "SOLO"):
                captures = _captures(path, source)
                frames = [_frame(capture, index, prefix) for index, capture in enumerate(captures)]
                for capture in captures:
                    for label_id, name in capture.classes():
                        labels.setdefault(name, label_id)
                    kinds |= {str(annotation["id"]): kind_of(annotation) for annotation in capture.annotations}
                    used |= {annotation["id"] for annotation in capture.used}
                    mains |= {annotation["id"] for annotation in capture.used[:1]}
                    types |= {tool.type for tool in capture.tools.values()}
                    templates |= {name: (template, count) for name, template, count in capture.keypoint_templates()}
                    data.synthetic &= not capture.scene.get("own_textures")
        except BridgeError as error:
            data.damaged.append(str(error))
        else:
            data.frames += frames
            imageless += not frames

    labelers = [name for name, kind in kinds.items() if kind in LABELERS]
    if source.labeler and source.labeler not in labelers:
        raise BridgeError(f"{source.root} has no labeler '{source.labeler}'. {suggest(source.labeler, labelers)}")
    definitions = [definition for root in roots for definition in _definitions(root)]
    # Classes that were configured but never seen keep their place, so that ids agree between runs.
    defined = {name: label_id for found in definitions if found["id"] in mains for name, label_id in found["spec"]}
    labels |= defined
    data.classes = sorted(labels, key=lambda name: (labels[name], name))
    configured = [name for found in definitions for name, _ in found["spec"] if name in types or _is_type(name, labels)]
    data.tool_types = unique([*configured, *sorted(types)]) if types else []
    skeletons = {found["template"]: found["skeleton"] for found in definitions}
    for name, (template, count) in templates.items():
        known = skeletons.get(template)
        data.skeletons[name] = known if known and len(known.names) == count else Skeleton(tuple(map(str, range(count))))

    if others := sorted(set(labelers) - used):
        data.notes.append(f"Labelers used: {_quoted(used)}. Also present: {_quoted(others)}; --labeler picks another.")
    if unread := Counter(kind for kind in kinds.values() if kind not in (*LABELERS, solo.MATTE)):
        data.notes.append(f"Annotations that are not carried over: {', '.join(sorted(unread))}.")
    if imageless:
        data.notes.append(f"Steps without an image, passed over: {imageless}.")
    return data


def _is_type(name: str, classes: dict[str, int]) -> bool:
    return name not in classes and not is_part(name)


def _quoted(names: set[str] | list[str]) -> str:
    return ", ".join(f"'{name}'" for name in sorted(map(str, names)))


def _captures(path: Path, source: Source) -> list[Capture]:
    frame = read_json(path)
    return [Capture(path, frame, found, source) for found in frame.get("captures") or [] if found.get("filename")]


def _frame(capture: Capture, index: int, prefix: str) -> Frame:
    path = capture.path
    if name := capture.scene.get("name"):
        name, group = str(name), str(capture.scene.get("layout", name))  # Unity may draw one layout many times.
    else:
        group = "_".join(filter(None, [prefix, path.parent.name.replace(".", "")]))
        name = f"{group}_{path.name.partition('.')[0]}_{capture.capture['id']}"
    return Frame(name, group, path, partial(_load, path, index, capture.source))


def _load(path: Path, index: int, source: Source) -> Sample:
    with parsing(path, "SOLO"):
        return _captures(path, source)[index].sample()


def _definitions(root: Path) -> list[Json]:
    """Return what annotation_definitions.json says, or nothing: a killed run has none, or half of one."""
    path = root / "annotation_definitions.json"
    with suppress(BridgeError), parsing(path, "SOLO"):
        return [_definition(entry) for entry in read_json(path)["annotationDefinitions"]]
    return []


def _definition(entry: Json) -> Json:
    template = entry.get("template") or {}
    names = [str(point["label"]) for point in sorted(template.get("keypoints", []), key=lambda point: point["index"])]
    edges = [(int(bone["joint1"]), int(bone["joint2"])) for bone in template.get("skeleton", [])]
    return {
        "id": str(entry["id"]),
        "spec": [(str(label["label_name"]), int(label["label_id"])) for label in entry.get("spec") or []],
        "template": str(template.get("templateId")),
        "skeleton": Skeleton(tuple(names), tuple(edges)),
    }
