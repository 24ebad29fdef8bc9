"""A data set's statistics and problems."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field
from pathlib import Path

import cv2
import numpy as np

from pybridge.errors import BridgeError
from pybridge.files import PathLike
from pybridge.formats import read_dataset
from pybridge.images import digest
from pybridge.labels import View
from pybridge.pages import write_page
from pybridge.pictures import draw_sample
from pybridge.sample import Frame, Instance, Sample

GALLERY = 24
HEAT = (64, 48)
AREA_BINS = np.logspace(-5, 0, 21)  # Shares of the frame.
TRAINING_WIDTH = 640


@dataclass
class ClassStatistics:
    instances: int = 0
    frames: int = 0
    area: float = 0  # The sum of its instances' shares of their frames.
    thin: int = 0
    sizes: list[int] = field(default_factory=lambda: [0] * (len(AREA_BINS) - 1))
    heat: np.ndarray = field(default_factory=lambda: np.zeros(HEAT[::-1], np.float32), repr=False)

    @property
    def heat_map(self) -> np.ndarray:
        levels = cv2.convertScaleAbs(self.heat, alpha=255 / max(float(self.heat.max()), 1e-9))
        return cv2.applyColorMap(cv2.resize(levels, None, fx=3, fy=3), cv2.COLORMAP_VIRIDIS)[..., ::-1]


@dataclass
class Inspection:
    classes: dict[str, ClassStatistics]
    synthetic: bool
    notes: list[str]
    splits: Counter[str] = field(default_factory=Counter)
    sizes: Counter[str] = field(default_factory=Counter)
    problems: dict[str, list[str]] = field(default_factory=lambda: defaultdict(list))  # The cases of each kind.
    gallery: list[tuple[str, np.ndarray]] = field(default_factory=list, repr=False)

    def __str__(self) -> str:
        lines = [f"{self.splits.total()} frames ({', '.join(f'{name} {n}' for name, n in self.splits.items())})"]
        lines += [f"  {name:<22}{own.instances:>8} in {own.frames} frames" for name, own in self.classes.items()]
        lines += [f"Problem: {kind} ({len(cases)}), such as {cases[0]}" for kind, cases in self.problems.items()]
        return "\n".join([*lines, *self.notes, *["No problems found."] * (not self.problems)])

    def write(self, path: PathLike) -> None:
        """Write an HTML page that opens offline. It replaces only an earlier page of the same kind."""
        if (path := Path(path)).exists():
            with path.open("rb") as file:
                if b"<title>surgibridge data set</title>" not in file.read(1000):
                    raise BridgeError(f"{path} already exists and is not such a page. Choose another name with --out.")
        path.parent.mkdir(parents=True, exist_ok=True)
        write_page(path, Path(__file__).parent / "pages/inspection.html", found=self, real=not self.synthetic)


def _footprint(instance: Instance, sample: Sample) -> np.ndarray:
    if instance.mask:
        return instance.mask.resized(HEAT).to_array()
    box = np.multiply(instance.box, np.divide(HEAT * 2, sample.size * 2))
    return cv2.rectangle(
        np.zeros(HEAT[::-1], np.uint8), [int(box[0]), int(box[1]), *np.ceil(box[2:]).astype(int).tolist()], 1, -1
    )


def inspect(
    source: PathLike, *, labels: View | None = None, labeler: str | None = None, width: int = TRAINING_WIDTH
) -> Inspection:
    """Read every frame of a data set. `width` is the one that you will train at, to find objects too thin."""
    data = read_dataset(source, labels, labeler)
    found = Inspection({name: ClassStatistics() for name in data.classes}, data.synthetic, data.notes)
    shown = {frame.name for frame in data.frames[:: -(-len(data.frames) // GALLERY)]}

    def measure(frame: Frame, sample: Sample) -> tuple[Frame, Sample, str, list[bool], np.ndarray | None]:
        sample, scale = sample.as_instances(), min(width / max(sample.size), 1)
        thin = [bool(one.mask and scale < 1 and one.mask.thickness * scale < 1) for one in sample.instances]
        return frame, sample, digest(sample.read()), thin, draw_sample(sample) if frame.name in shown else None

    damaged, first_seen, problems = list[str](), dict[str, tuple[str, str | None]](), found.problems
    for frame, sample, key, thin, picture in data.map(measure, "Inspecting", damaged):
        found.splits[frame.split or "no split"] += 1
        found.sizes[f"{sample.size[0]}x{sample.size[1]}"] += 1
        for instance, too_thin in zip(sample.instances, thin, strict=True):
            own = found.classes[instance.label]
            area = (instance.mask.area if instance.mask else instance.box[2] * instance.box[3]) / np.prod(sample.size)
            own.instances, own.area, own.thin = own.instances + 1, own.area + area, own.thin + too_thin
            own.sizes[int(np.searchsorted(AREA_BINS[1:-1], area))] += 1
            own.heat += _footprint(instance, sample)
        for label in {instance.label for instance in sample.instances}:
            found.classes[label].frames += 1
        for remark in dict.fromkeys([*sample.remarks, *["the frame is unlabelled"] * (sample.annotation == "none")]):
            problems[remark].append(frame.name)
        if (first := first_seen.setdefault(key, (frame.name, frame.split)))[0] != frame.name:
            kind = "the same image is in two splits" if first[1] != frame.split else "an image is repeated"
            problems[kind].append(f"{first[0]} and {frame.name}")
        if picture is not None:
            found.gallery.append((frame.name, picture))
    if not found.splits:
        raise BridgeError(f"{source} holds no usable frame. {damaged[0]}")
    for name, own in found.classes.items():
        if not own.instances:
            problems["a class has no instance"].append(name)
        if own.thin:
            problems[f"objects are under a pixel thick at a training width of {width}"].append(
                f"{name}: {own.thin} of {own.instances}"
            )
    if damaged:
        problems["a frame is damaged"] = damaged
    return found
