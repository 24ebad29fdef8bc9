"""The public surgical benchmarks, in the layouts in which they are published."""

import re
from dataclasses import replace
from functools import partial
from pathlib import Path

from pybridge.errors import BridgeError
from pybridge.files import parsing, read_json
from pybridge.formats.mask_folder import Legend, add_pairs, pictures_in
from pybridge.formats.reading import Source, split_named
from pybridge.images import ImageRef, image_size, pack_colour
from pybridge.labels import CLASPER, NEEDLE, PARTS, SHAFT, THREAD, TYPES, WRIST, class_key, standard_name, unique
from pybridge.sample import BACKGROUND, Dataset, Frame, Instance, Sample, Tool

SAR_RARP50 = Legend(
    dict(
        enumerate([BACKGROUND, CLASPER, WRIST, SHAFT, NEEDLE, THREAD, "Suction", "Needle-Holder", "Clamp", "Catheter"])
    )
)
ENDOVIS_2017 = Legend({10: SHAFT, 20: WRIST, 30: CLASPER, 40: BACKGROUND})  # 40 is the ultrasound probe.


def sar_rarp50_folders(source: Source) -> list[Path]:
    return [path for path in source.listing if path.name == "segmentation" and path.parent.name.startswith("video_")]


def endovis_2017_folders(source: Source) -> list[Path]:
    return [path for path in source.listing if path.name == "ground_truth" and (path.parent / "left_frames").is_dir()]


def endovis_2018_folders(source: Source) -> list[Path]:
    return [path for path in source.listing if path.name == "labels" and (path.parent / "left_frames").is_dir()]


def _split(sequence: Path, source: Source) -> str | None:
    return split_named(sequence.parent.name) if sequence.parent.is_relative_to(source.root) else None


def _frame(legend: Legend, split: str | None, image: ImageRef, mask: Path) -> Frame:
    sequence = mask.parent.parent.name
    return Frame(f"{sequence}_{mask.stem}", sequence, mask, partial(legend.sample, image, mask), split)


def read_sar_rarp50(source: Source) -> Dataset:
    data = Dataset(SAR_RARP50.classes, [])
    for masks in sar_rarp50_folders(source):
        folder, video = masks.parent, masks.parent / "video_left.avi"
        unpacked = pictures_in(folder / "rgb")
        for key, mask in pictures_in(masks).items():
            if key not in unpacked and not (video.is_file() and key.isdecimal()):
                data.damaged.append(f"{mask}: its frame is neither in rgb/ nor in {video.name}.")
                continue
            image = ImageRef(unpacked[key]) if key in unpacked else ImageRef(video, int(key))
            # video_11_1 and video_11_2 are one operation.
            operation = "_".join(folder.name.split("_")[:2])
            data.frames.append(replace(_frame(SAR_RARP50, _split(folder, source), image, mask), group=operation))
    return data


def read_endovis_2018(source: Source) -> Dataset:
    data = Dataset([], [])
    for masks in endovis_2018_folders(source):
        path = next((found for folder in masks.parents[:3] if (found := folder / "labels.json").is_file()), None)
        if path is None:
            raise BridgeError(f"{masks.parent}: EndoVis 2018 names its colours in labels.json. Put it beside seq_N.")
        with parsing(path, "as an EndoVis 2018 palette"):
            names = {pack_colour(*entry["color"][:3]): _name_2018(entry["name"]) for entry in read_json(path)}
        legend = Legend(names, coloured=True)
        add_pairs(data, masks, masks.parent / "left_frames", partial(_frame, legend, _split(masks.parent, source)))
        data.classes = unique([*data.classes, *legend.classes])
    return data


def _name_2018(name: str) -> str:
    return {"background-tissue": BACKGROUND, "suturing-needle": NEEDLE}.get(name, standard_name(name))


def read_endovis_2017(source: Source) -> Dataset:
    data = Dataset(list(PARTS), [])
    for truth in endovis_2017_folders(source):
        sequence = truth.parent
        folders = [folder for folder in sorted(truth.glob("*_labels")) if not folder.name.lower().startswith("other")]
        if not folders:
            data.damaged.append(f"{truth}: there is no *_labels folder of an instrument in it.")
            continue
        tools = {Tool(_tool_type(path.name), index): pictures_in(path) for index, path in enumerate(folders, 1)}
        data.tool_types = unique([*data.tool_types, *(tool.type for tool in tools)])
        for key, image in pictures_in(sequence / "left_frames").items():
            if not all(key in masks for masks in tools.values()):
                data.damaged.append(f"{image}: an instrument's folder in {truth} has no mask for it.")
                continue
            load = partial(_load_2017, image, {tool: masks[key] for tool, masks in tools.items()})
            data.frames.append(
                Frame(f"{sequence.name}_{image.stem}", sequence.name, image, load, _split(sequence, source))
            )
    return data


def _tool_type(folder: str) -> str:
    known = (name for name in TYPES if class_key(name) in class_key(folder))
    return next(known, re.sub(r"(left|right)_|_labels", "", folder, flags=re.IGNORECASE))


def _load_2017(image: Path, masks: dict[Tool, Path]) -> Sample:
    size = image_size(image)
    instances = [
        Instance.of_mask(part, mask, tool=tool)
        for tool, path in masks.items()
        for part, mask in ENDOVIS_2017.regions(path, size).items()
    ]
    return Sample(ImageRef(image), size, instances)
