"""Every format reads into `Dataset` and writes from it."""

import os
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from pybridge.errors import BridgeError
from pybridge.files import PathLike, walk
from pybridge.formats import challenges, coco, manifest, mask_folder, solo, yolo
from pybridge.formats.reading import Need, Source, with_unique_names
from pybridge.formats.writing import Writer
from pybridge.labels import View, in_view
from pybridge.sample import Dataset

# By name: the paths that give the format away, and its reader.
READERS: dict[str, tuple[Callable[[Source], list[Path]], Callable[[Source], Dataset]]] = {
    "SOLO": (lambda source: [path.parent for path in source.files(solo.MARKER)], solo.read),
    "YOLO": (lambda source: source.files(yolo.MARKER), yolo.read),
    "COCO": (lambda source: source.files(coco.MARKER), coco.read),
    "mask folder": (lambda source: source.files(mask_folder.MARKER), mask_folder.read),
    "SAR-RARP50": (challenges.sar_rarp50_folders, challenges.read_sar_rarp50),
    "EndoVis 2017": (challenges.endovis_2017_folders, challenges.read_endovis_2017),
    "EndoVis 2018": (challenges.endovis_2018_folders, challenges.read_endovis_2018),
}
WRITERS: dict[str, type[Writer]] = {
    "coco": coco.CocoWriter,
    "yolo-seg": yolo.YoloSegWriter,
    "yolo-detect": yolo.YoloDetectWriter,
    "masks": mask_folder.MaskWriter,
}
_BY_SUFFIX = {".json": "COCO", ".yaml": "YOLO", ".yml": "YOLO", ".names": "YOLO"}


def read_dataset(path: PathLike, labels: View | None = None, labeler: str | None = None, need: Need = "any") -> Dataset:
    """Open a data set in any format. Frames are listed now and loaded on demand.

    `labels` chooses the view, `labeler` one of several SOLO labelers or mask folders, and `need` what the
    caller will use, so that files it does not need are neither read nor missed.
    """
    given = Path(os.path.abspath(path))  # noqa: PTH100 (resolving links would lose the folders beside it)
    if not given.exists():
        raise BridgeError(f"{path} does not exist.")
    root = given.parent if given.is_file() else given
    source = Source(root, dict(walk(root)), given if given.is_file() else None, labels, labeler, need)
    kind, *others = _formats(source)
    if labeler and kind not in ("SOLO", "mask folder"):
        raise BridgeError(f"{path} is {kind}, which has no labelers to choose from. Leave out --labeler.")
    data = READERS[kind][1](source)
    if not data.frames:
        raise BridgeError(" ".join([f"{path} holds no usable frame.", *data.damaged[:1], *data.notes]))
    if not all(name.strip() for name in data.classes):
        raise BridgeError(f"{path}: a class has an empty name. Give it one.")
    if others:
        data.notes.append(f"Read as {kind}. The folder also holds {' and '.join(others)}, which was passed over.")
    data = replace(data, frames=with_unique_names(data.frames))
    try:
        return in_view(data if kind == "SOLO" else manifest.restore(data, root), labels)
    except BridgeError as error:
        raise BridgeError(f"{path}: {error}") from None


def _formats(source: Source) -> list[str]:
    """Return the formats in a folder, the one nearest its top first."""
    if source.file:
        if source.file.name.lower() == "values.json":
            return ["mask folder"]
        if kind := _BY_SUFFIX.get(source.file.suffix.lower()):
            return [kind]
        raise BridgeError(f"{source.file} is not a data set. Give its folder, a COCO .json or a YOLO .yaml.")
    depths = {kind: [len(path.parts) for path in find(source)] for kind, (find, _) in READERS.items()}
    if found := sorted(filter(depths.get, depths), key=lambda kind: min(depths[kind])):
        return found
    if legacy := source.files(r"captures_\d+\.json"):
        raise BridgeError(
            f"{legacy[0]} is Perception's older captures_000.json format, not SOLO. In Unity, choose SoloEndpoint "
            "under Project Settings > Perception and generate the data again."
        )
    raise BridgeError(
        f"{source.root} holds no data set. Looked for SOLO (step0.frame_data.json), COCO (instances_*.json; name the "
        "file if it is called otherwise), YOLO (data.yaml), masks (values.json), SAR-RARP50 and EndoVis."
    )
