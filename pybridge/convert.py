"""Convert a data set from any format to another."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from pybridge.errors import BridgeError, suggest
from pybridge.files import PathLike, new_folder, require_empty
from pybridge.formats import WRITERS, manifest, read_dataset
from pybridge.formats.writing import Writer, Written
from pybridge.labels import View, edit_classes
from pybridge.sample import Dataset, Frame, Sample
from pybridge.splits import DEFAULT_SHARES, SPLITS, assign_splits


@dataclass
class Conversion:
    """What went in, what came out, and what did not."""

    classes: list[str]
    frames_in: int
    splits: Counter[str] = field(default_factory=Counter)  # Frames written to each.
    instances_in: int = 0  # In the frames that were written.
    instances_out: int = 0
    polygon_iou: float | None = None  # The mean over instances, for formats that hold polygons.
    worst_polygon_iou: float | None = None
    lost: Counter[str] = field(default_factory=Counter)  # What the target format could not hold.
    skipped: list[str] = field(default_factory=list)  # A message for each damaged frame.
    notes: list[str] = field(default_factory=list)

    @property
    def frames_out(self) -> int:
        return self.splits.total()

    def __str__(self) -> str:
        splits = ", ".join(f"{name} {self.splits[name]}" for name in SPLITS if self.splits[name])
        lines = [
            *(f"Skipped {reason}" for reason in self.skipped),
            f"Frames: {self.frames_in} in, {self.frames_out} out ({splits})",
            f"Instances: {self.instances_in} in, {self.instances_out} out, of {len(self.classes)} classes",
        ]
        if self.polygon_iou is not None:
            lines.append(f"Polygon IoU: mean {self.polygon_iou:.4f}, worst {self.worst_polygon_iou:.4f}")
        if self.lost:
            lines.append(f"The format could not hold: {', '.join(f'{what} ({n})' for what, n in self.lost.items())}")
        return "\n".join([*lines, *self.notes])


def convert(
    source: PathLike,
    out: PathLike,
    to: str,
    *,
    labels: View | None = None,
    labeler: str | None = None,
    rename: Mapping[str, str] | None = None,
    drop: Sequence[str] = (),
    split: Mapping[str, float] | None = None,
    by_frame: bool = False,
    seed: int = 0,
    strict: bool = False,
    workers: int | None = None,
) -> Conversion:
    """Write the data set at `source` to the new folder `out` as coco, yolo-seg, yolo-detect or masks.

    The source's splits are kept unless `split` gives shares; a source without any is split 80:20. Splits keep
    sequences whole unless `by_frame` is set. Damaged frames are skipped and named, or with `strict` are an error.
    """
    if to not in WRITERS:
        raise BridgeError(f"There is no format '{to}'. {suggest(to, WRITERS)}")
    require_empty(Path(out))
    data = edit_classes(read_dataset(source, labels, labeler, WRITERS[to].need), rename or {}, drop)
    if by_frame:
        data.frames = [replace(frame, group=frame.name) for frame in data.frames]
    if split is not None or by_frame or not any(frame.split for frame in data.frames):
        shares = DEFAULT_SHARES if split is None else split
        data.frames = assign_splits(data.frames, shares, seed)
        if empty := {name for name in shares if shares[name]} - {frame.split for frame in data.frames}:
            data.notes.append(
                f"Too few sequences to fill {' and '.join(sorted(empty))}. For independent frames, use --by-frame."
            )
    origin = Path(source) if Path(source).is_dir() else Path(source).parent
    return write_dataset(data, Path(out), WRITERS[to], origin, strict, workers)


def write_dataset(
    data: Dataset, out: Path, kind: type[Writer], origin: Path, strict: bool = True, workers: int | None = None
) -> Conversion:
    """Write a data set and its manifest. `out` appears only when all of it is there."""
    data = replace(data, frames=[frame if frame.split else replace(frame, split="train") for frame in data.frames])
    result = Conversion(data.classes, len(data.frames) + len(data.damaged), notes=list(data.notes))
    remarks, iou_sum = Counter[str](), 0.0
    with new_folder(out) as folder, manifest.writing(folder, data, origin) as trace:
        writer = kind(folder, data)

        def write(frame: Frame, sample: Sample) -> tuple[Frame, Sample, Written]:
            if sample.annotation == "none":
                raise BridgeError(f"{frame.source}: the frame is unlabelled, which is not the same as empty.")
            return frame, sample, writer.write(frame, sample)

        for frame, sample, written in data.map(write, "Converting", None if strict else result.skipped, workers):
            writer.collect(frame, written)
            trace(frame, written.image)
            result.splits[str(frame.split)] += 1
            result.instances_in += len(sample.instances)
            result.instances_out += written.instances
            result.lost.update(written.lost)
            remarks.update(set(sample.remarks))
            if sample.annotation == "regions" and written.instances > len(sample.instances):
                remarks["the source has class regions, so each connected piece became an instance"] += 1
            if written.ious:
                iou_sum += sum(written.ious)
                result.polygon_iou = iou_sum / result.instances_out
                result.worst_polygon_iou = min(result.worst_polygon_iou or 1, *written.ious)
        # A set of boxes, asked for as masks, would otherwise leave only its empty frames.
        if not result.frames_out or (kind.need == "masks" and result.skipped and not result.instances_out):
            raise BridgeError(
                f"No frame can be converted. Of {len(result.skipped)} skipped, the first: {result.skipped[0]}"
            )
        writer.finish([name for name in SPLITS if result.splits[name]])
    result.notes += [f"In {count} of the frames, {remark}." for remark, count in remarks.items()]
    return result
