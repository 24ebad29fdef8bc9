"""YOLO11-seg: Ultralytics' network and loss, in our own training loop.

Its trainer and predictor are never used. They are what downloads fonts and weights and reports events, and they
shrink masks to a quarter, which a thread does not survive.
"""

import os
import tempfile
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import cv2
import torch
from PIL import Image
from torch import Tensor
from torch.nn import functional
from torchvision.ops import batched_nms, box_convert

from pipelines.models.network import SCRATCH, Detection, Network, Sight, as_levels
from pipelines.models.settings import Training
from pybridge.errors import BridgeError, MissingWeightsError

CONFIDENCE, OVERLAP, MAX_DETECTIONS = 0.25, 0.6, 100
GAINS = {"box": 7.5, "cls": 0.5, "dfl": 1.5}


def import_ultralytics() -> Any:
    """Import it with its look-ups and installs off, and undo what it changes for the rest of the process."""
    os.environ.update(YOLO_OFFLINE="1", YOLO_AUTOINSTALL="0", YOLO_VERBOSE="0")
    variables, threads, open_image = set(os.environ), cv2.getNumThreads(), Image.open
    with tempfile.TemporaryDirectory() as folder:
        os.environ.setdefault("YOLO_CONFIG_DIR", folder)  # So that it writes no settings of its own.
        from ultralytics.nn import tasks
    for name in os.environ.keys() - variables:  # Among them is one that limits child processes to a single thread.
        del os.environ[name]
    cv2.setNumThreads(threads)
    Image.open = open_image  # Its replacement answers an unreadable file by installing a plug-in.
    return tasks


class Yolo(Network):
    finds_instances = True
    reentrant = False  # Its head keeps the anchors of the last size that it saw.

    def __init__(self, classes: int, settings: Training, stored: Path | None) -> None:
        super().__init__(classes, settings, stored)
        tasks, self.classes = import_ultralytics(), classes
        self.net = tasks.SegmentationModel(f"{settings.model}-seg.yaml", nc=classes - 1, verbose=False)
        self.net.args = SimpleNamespace(overlap_mask=True, **GAINS)
        if stored:
            self.restore(stored)
        elif not settings.scratch:
            self._pretrain(tasks, Path(settings.weights or ""))
        for layer in self.modules():
            if isinstance(layer, torch.nn.BatchNorm2d):
                layer.momentum = 0.1  # Its own 0.03 suits runs of hundreds of epochs.
        self.to(memory_format=torch.channels_last)

    def _pretrain(self, tasks: Any, path: Path) -> None:
        released = f"{self.settings.model}-seg.pt"
        if not path.is_file() or path.suffix != ".pt":
            raise MissingWeightsError(
                f"{self.settings.model} needs pretrained weights. Download {released} from "
                f"github.com/ultralytics/assets/releases and give it as 'weights'. {SCRATCH}"
            )
        try:
            stored = tasks.torch_safe_load(str(path), safe_only=True)[0]
            weights = (stored.get("ema") or stored["model"]).float().state_dict()
        except Exception as error:  # What a foreign file raises depends on its first bytes.
            raise BridgeError(
                f"{path} is not an Ultralytics checkpoint that is safe to load ({type(error).__name__})."
            ) from None
        fitting = {
            key: weights[key]
            for key, own in self.net.state_dict().items()
            if key in weights and weights[key].shape == own.shape
        }
        if any(
            ".cv3." not in key for key in self.net.state_dict().keys() - fitting.keys()
        ):  # Only the class heads may differ.
            raise BridgeError(f"{path} is not {released}.")
        self.net.load_state_dict(fitting, strict=False)

    def forward(self, images: Tensor, fixed: list[Tensor]) -> Any:
        output = self.net.predict(images)
        return output if self.training else output[0]

    def loss(self, output: Any, labels: Tensor, instances: Tensor) -> Tensor:
        """The masks stay at the input's size. Ignored pixels count as background, since this loss has no such thing."""
        rows, masks = [], torch.zeros_like(instances)
        for image, (own, classes) in enumerate(zip(instances, labels, strict=True)):
            for place, number in enumerate(own[own > 0].unique(), 1):
                down, across = (own == number).nonzero().T
                masks[image, down, across] = place
                corners = [across.min(), down.min(), across.max() + 1, down.max() + 1]
                rows.append([image, int(classes[down[0], across[0]]) - 1, *map(int, corners)])
        table = torch.tensor(rows, dtype=torch.float32, device=labels.device).reshape(-1, 6)
        boxes = box_convert(table[:, 2:], "xyxy", "cxcywh") / table.new_tensor(labels.shape[:0:-1] * 2)
        if getattr(self.net, "criterion", None) is None:
            self.net.criterion = self.net.init_criterion()
        output = {key: value if key == "feats" else value.float() for key, value in output.items()}
        output["feats"] = [own.float() for own in output["feats"]]
        return self.net.criterion(
            output, {"batch_idx": table[:, 0], "cls": table[:, 1:2], "bboxes": boxes, "masks": masks}
        )[0].sum() / len(labels)

    def sights(self, output: Any, size: torch.Size) -> list[Sight]:
        return [self._sight(rows.T.float(), prototypes.float(), size) for rows, prototypes in zip(*output, strict=True)]

    def _sight(self, rows: Tensor, prototypes: Tensor, size: torch.Size) -> Sight:
        rows = rows[rows[:, 4 : 3 + self.classes].amax(1) >= CONFIDENCE]
        boxes, (scores, indexes) = box_convert(rows[:, :4], "cxcywh", "xyxy"), rows[:, 4 : 3 + self.classes].max(1)
        planes, detections = rows.new_zeros(self.classes, *size), []
        for kept in batched_nms(boxes, scores, indexes, OVERLAP)[:MAX_DETECTIONS]:
            logits = torch.tensordot(rows[kept, 3 + self.classes :], prototypes, 1)
            left, top, right, bottom = (boxes[kept].round().clamp(min=0)).int().tolist()
            chances, index = torch.zeros_like(planes[0]), int(indexes[kept]) + 1
            chances[top:bottom, left:right] = functional.interpolate(logits[None, None], size, mode="bilinear")[
                0, 0, top:bottom, left:right
            ].sigmoid()
            planes[index] = planes[index].maximum(chances)
            detections.append(Detection(index, float(scores[kept]), as_levels(chances)))
        planes[0] = 1 - planes.amax(0)
        return Sight(as_levels(planes), detections)
