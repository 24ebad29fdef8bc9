"""Needles, and the other things that turn up beside the instruments."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from pybridge.scene.geometry import Mesh, X, Y, bar, disc, join, lathe, loft, tube
from pybridge.scene.instruments import SHAFT_LENGTH
from pybridge.scene.materials import Finish


def needle_path(radius: float, arc: float) -> np.ndarray:
    """From the thread's end to the point, round the origin in the xy plane, with its middle on +x."""
    angles = np.radians(np.linspace(-arc / 2, arc / 2, 24))
    return radius * np.stack([np.cos(angles), np.sin(angles), 0 * angles], 1)


def _suction() -> Mesh:
    holes = (disc(axis, (0, 0, z), 0.65, 5.1, Finish.CREVICE) for axis, z in ((X, -3), (Y, -5.5), (X, -8)))
    pipe = lathe([(-SHAFT_LENGTH, 2.5), (-100, 2.5), (-0.5, 2.5), (0, 2.2)], Finish.SATIN)
    return join(pipe, lathe([(-1, 1.9), (0.05, 1.9)], Finish.CREVICE), *holes)


def _needle_holder() -> Mesh:
    jaw = bar([(-12, 1.1, 0, 1.1, 1.9), (-7, 0.9, 0, 0.85, 1.4), (0, 0.7, 0, 0.45, 0.7)], Finish.STEEL)
    return join(
        lathe([(-SHAFT_LENGTH, 2.5), (-100, 2.5), (-13, 2.5), (-11, 2.1)], Finish.STEEL),
        disc(Y, (0, 0, -13.5), 0.6, 5.1, Finish.CREVICE),
        jaw.paired(),
    )


def _probe() -> Mesh:
    """A drop-in ultrasound probe on its cable."""
    head = [
        (-42, 0, 0, 3.6, 3.6),
        (-36, 0, 0, 4.6, 4.3),
        (-3, 0, 0, 4.6, 4.3),
        (-0.8, 0, 0, 3.9, 3.6),
        (0, 0, 0, 2.5, 2.2),
    ]
    return join(
        lathe([(-SHAFT_LENGTH, 3.0), (-100, 3.0), (-62, 3.2), (-41, 4.0)], Finish.BLACK),
        bar(head, Finish.STEEL, 0.8, 20),
        bar([(-30, 0, 2.6, 3.9, 2.1), (-2, 0, 2.6, 3.9, 2.1)], Finish.BLACK),
    )


def _clip() -> Mesh:
    arm = [(0.1, 0, -6), (0.9, 0, -5), (1.3, 0, -1), (1.0, 0, 3.5), (0.3, 0, 5.5)]
    return join(tube(arm, 0.65, Finish.PLASTIC, 8), disc(Y, (0.6, 0, 4.6), 0.6, 2.6, Finish.PLASTIC)).paired()


def _clamp() -> Mesh:
    arm = [(-20, 3.4, 0, 0.5, 2.4), (-9, 2.0, 0, 0.7, 2.4), (-3, 1.1, 0, 1.0, 2.0), (20, 0.55, 0, 0.5, 1.2)]
    coils = (disc(X, (x, 0, -13), 1.6, 0.6, Finish.CABLE) for x in (0.4, 1.2, 2.0))
    return join(bar(arm, Finish.SATIN), *coils, disc(Y, (0, 1.2, -4), 1.4, 2.6, Finish.STEEL)).paired()


def _catheter() -> Mesh:
    body = lathe([(-SHAFT_LENGTH, 2.8), (-100, 2.8), (-4, 2.8), (-1.5, 2.2), (-0.3, 1.2), (0, 0.3)], Finish.SOFT)
    return join(
        body, bar([(-13, 2.5, 0, 0.2, 0.4), (-10, 2.5, 0, 0.4, 1.1), (-7, 2.5, 0, 0.2, 0.4)], Finish.CREVICE, 1)
    )


def _gauze() -> Mesh:
    """A loosely twisted roll."""
    along, around = np.meshgrid(np.linspace(-1, 1, 40), np.linspace(0, 2 * np.pi, 24, endpoint=False), indexing="ij")
    creases = 1 + 0.22 * np.abs(np.sin(1.5 * around + 4 * along)) + 0.1 * np.sin(9 * along + 2 * np.cos(around))
    radius = 5.5 * (1.02 - along**6) ** 0.5 * creases
    rings = np.dstack([1.3 * radius * np.cos(around) + 3 * np.sin(3 * along), radius * np.sin(around), 24 * along])
    return loft(rings, Finish.GAUZE, smooth=True)


@dataclass(frozen=True)
class Prop:
    label: str
    build: Callable[[], Mesh]
    radius: float
    enters: bool  # It reaches in from outside the view, tip at its origin. Otherwise it lies on the tissue, y up.


PROPS = {
    "suction": Prop("Suction", _suction, 2.5, True),
    "needle-holder": Prop("Needle-Holder", _needle_holder, 2.5, True),
    "catheter": Prop("Catheter", _catheter, 2.8, True),
    "probe": Prop("Probe", _probe, 4.6, True),
    "clip": Prop("Clip", _clip, 1.5, False),
    "clamp": Prop("Clamp", _clamp, 3.0, False),
    "gauze": Prop("Gauze", _gauze, 6.0, False),
}
