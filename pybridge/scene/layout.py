"""One frame's scene as plain data. Engines draw it and decide nothing."""

import hashlib
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from pybridge.images import Size
from pybridge.sample import Skeleton, Tool
from pybridge.scene.geometry import apply

SKELETON = Skeleton(("shaft", "wrist", "jaw-pivot", "jaw-tip-1", "jaw-tip-2"), ((0, 1), (1, 2), (2, 3), (2, 4)))


@dataclass(frozen=True, eq=False)
class Camera:
    pose: np.ndarray  # Camera to world. The camera's x is right, y down and z forward.
    focal: float  # In pixels.
    size: Size

    @property
    def position(self) -> np.ndarray:
        return self.pose[:3, 3]

    @cached_property
    def view(self) -> np.ndarray:
        return np.linalg.inv(self.pose)

    def project(self, points: np.ndarray) -> np.ndarray:
        """Return each point's x and y in pixels, and its depth."""
        local = apply(self.view, points)
        return np.column_stack(
            [local[:, :2] * self.focal / local[:, 2:].clip(1e-6) + np.divide(self.size, 2), local[:, 2]]
        )

    def sees(self, points: np.ndarray, margin: float = 0) -> np.ndarray:
        """Say which points are in view, or within about `margin` mm of it."""
        local = apply(self.view, points)
        return (np.abs(local[:, :2]) < local[:, 2:] * np.divide(self.size, 2 * self.focal) + margin).all(1)

    def ray(self, place: np.ndarray) -> np.ndarray:
        """Return the direction, per mm of depth, through a place from -1 to 1 across and down the frame."""
        return self.pose[:3, :3] @ np.append(place * self.size / (2 * self.focal), 1)


@dataclass(frozen=True, eq=False)
class Light:
    position: np.ndarray
    colour: np.ndarray  # Linear, as it arrives at `reach`.
    reach: float
    falloff: float
    focus: float
    ambient: float
    surroundings: np.ndarray  # The colour that lit tissue throws back.


@dataclass(frozen=True, eq=False)
class Labelled:
    """One instance in the labels."""

    label: str
    tool: Tool | None = None
    keypoints: dict[int, np.ndarray] = field(default_factory=dict)  # By index in SKELETON.


@dataclass(frozen=True, eq=False)
class Body:
    mesh: str  # A name in `Assets`.
    pose: np.ndarray
    palette: np.ndarray
    owner: int = 0  # Its place in `Layout.objects` counted from 1, or 0 for background.
    labels_only: bool = False


@dataclass(frozen=True, eq=False)
class Strand:
    """A needle or a thread: a tube along points."""

    points: np.ndarray
    radii: np.ndarray
    finish: int
    palette: np.ndarray
    owner: int


@dataclass(frozen=True, eq=False)
class Ground:
    mesh: str
    tint: np.ndarray  # A 3x3 matrix on linear colour.
    wetness: float
    owner: int = 0


@dataclass(eq=False)
class Layout:
    index: int
    camera: Camera
    light: Light
    ground: list[Ground] = field(default_factory=list)
    bodies: list[Body] = field(default_factory=list)
    strands: list[Strand] = field(default_factory=list)
    objects: list[Labelled] = field(default_factory=list)
    values: dict[str, Any] = field(default_factory=dict)  # What was sampled, for reports and for steering.

    def label(self, name: str, tool: Tool | None = None, keypoints: dict[int, np.ndarray] | None = None) -> int:
        """Add an instance, and return the number by which its meshes name their owner."""
        self.objects.append(Labelled(name, tool, keypoints or {}))
        return len(self.objects)

    @property
    def name(self) -> str:
        poses = [self.camera.pose, *(body.pose for body in self.bodies), *(strand.points for strand in self.strands)]
        content = repr((self.camera.size, self.values)).encode() + np.concatenate(poses, None).round(3).tobytes()
        return f"{self.index:06d}_{hashlib.sha256(content).hexdigest()[:8]}"
