"""What all writers share."""

from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, ClassVar

from pybridge.formats.reading import Need
from pybridge.sample import Dataset, Frame, Sample


@dataclass
class Written:
    """What became of one frame."""

    image: Path
    instances: int
    lost: Counter[str] = field(default_factory=Counter)
    ious: list[float] = field(default_factory=list)
    record: Any = None  # Passed on to `Writer.collect`.


class Writer:
    need: ClassVar[Need]

    def __init__(self, out: Path, data: Dataset) -> None:
        self.out, self.data = out, data
        self.class_ids = {name: index for index, name in enumerate(data.classes)}

    def write(self, frame: Frame, sample: Sample) -> Written:
        """Write a frame's own files; called on many threads. Refuse a frame before writing any of it."""
        raise NotImplementedError

    def collect(self, frame: Frame, written: Written) -> None:
        """Add a frame to the files that all share; called in order, on one thread."""

    def finish(self, splits: list[str]) -> None:
        """Complete the shared files. `splits` are those that got frames."""


def losses(sample: Sample, *kinds: str) -> Counter[str]:
    """Count those of the given kinds of annotation that the sample has."""
    counts = {
        "masks": len(sample.masks),
        "boxes without a mask": len(sample.instances) - len(sample.masks),
        "keypoint sets": sum(instance.keypoints is not None for instance in sample.instances),
        "crowd flags": sum(instance.crowd for instance in sample.instances),
        "ignore regions": int(sample.ignore is not None),
        "links from part to tool": sum(instance.tool is not None for instance in sample.instances),
    }
    return +Counter({kind: counts[kind] for kind in kinds})
