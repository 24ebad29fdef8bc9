"""Wristed 8 mm instruments.

z runs along the shaft towards the tip. The wrist pitches about x at the shaft's origin. The jaws turn about y at
`wrist_length` from there, and open towards +x and -x. As in the public benchmarks, the steel collar that holds the
wrist belongs to the shaft.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial

import cv2
import numpy as np

from pybridge.masks import Mask
from pybridge.scene import jaws
from pybridge.scene.geometry import Mesh, X, Y, Z, bar, disc, grid_faces, join, lathe, move, surface, tube, turn
from pybridge.scene.materials import Finish

RADIUS = 4.2
SHAFT_LENGTH = 450.0


@dataclass(frozen=True, eq=False)
class Instrument:
    shaft: Mesh
    wrist: Mesh
    jaws: tuple[Mesh, Mesh]
    window: Mesh | None  # Fills the first jaw's window in the labels; turned over, the second's.
    wrist_length: float
    max_grip: float  # Degrees between the open jaws.
    max_pitch: float = 70
    max_yaw: float = 80
    grasps: bool = True

    @cached_property
    def jaw_length(self) -> float:
        return float(self.jaws[0].vertices[:, Z].max())

    @cached_property
    def radius(self) -> float:
        return float(np.hypot(*self.shaft.vertices[:, :2].T).max())


def _lettering(text: str, end: float) -> Mesh:
    """Print along the shaft, as one small patch for each run of inked pixels."""
    pixel, ink = 0.2, np.zeros((20, 14 * len(text)), np.uint8)
    cv2.putText(ink, text, (0, 15), cv2.FONT_HERSHEY_SIMPLEX, 0.55, 255, 2)
    runs = Mask.from_array(ink > 100)
    angles = np.stack([runs.tops, runs.bottoms] * 2, 1) * pixel / RADIUS
    along = end + (runs.columns[:, None] + [0, 0, 1, 1] - runs.columns.max()) * pixel
    corners = np.dstack([(RADIUS + 0.08) * np.cos(angles), (RADIUS + 0.08) * np.sin(angles), along])
    faces = (grid_faces(2, 2) + 4 * np.arange(len(corners))[:, None, None]).reshape(-1, 3)
    return surface(corners.reshape(-1, 3), faces, Finish.PRINT, smooth=True)


def _shaft(name: str, collar: float) -> Mesh:
    ear = [(-5.5, 2.9, 0, 1.15, 3.0), (-3, 3.35, 0, 0.7, 2.4), (0.5, 3.4, 0, 0.6, 2.2), (2.2, 3.4, 0, 0.5, 1.0)]
    side = join(
        bar(ear, Finish.SATIN, 0.6),
        disc(X, (3.9, 0, 0), 1.0, 0.35, Finish.CREVICE),
        disc(X, (4.0, 0, 0), 0.7, 0.4, Finish.STEEL),
        disc(X, (4.0, 0, -collar + 2.2), 0.55, 0.4, Finish.CREVICE),
        *(tube([(x, 2.4, -5), (x, 2.55, -2), (x, 2.55, 0)], 0.26, Finish.CABLE) for x in (-2.2, -1.4, 1.4, 2.2)),
    )
    seam = [(-collar - 0.3, 4.1), (-collar, 4.1)]
    return join(
        lathe([(z, RADIUS) for z in (-SHAFT_LENGTH, -150, -60, -collar - 0.3)], Finish.COMPOSITE, 28),
        lathe(seam, Finish.CREVICE),
        lathe([(-collar, RADIUS), (-5.2, RADIUS), (-4.3, 3.9), (-4.0, 3.3)], Finish.SATIN, 28),
        lathe([(-4.2, 3.1), (-3.6, 2.9)], Finish.CREVICE, 12),
        side.paired(),
        _lettering(name.upper().replace("-", " "), -collar - 8),
    )


def _wrist(length: float, insulated: bool) -> Mesh:
    waist = length * 0.45
    ear = [
        (waist - 1.6, 0, 2.1, 1.5, 0.7),
        (waist, 0, 2.7, 2.5, 0.8),
        (length - 2.5, 0, 2.9, 2.1, 0.6),
        (length + 0.4, 0, 2.85, 2.15, 0.55),
        (length + 2.0, 0, 2.75, 1.0, 0.4),
    ]
    side = join(
        bar(ear, Finish.STEEL, 0.6),
        disc(Y, (0, 3.35, length), 1.15, 0.3, Finish.CREVICE),
        disc(Y, (0, 3.45, length), 0.8, 0.35, Finish.SATIN),
        disc(Y, (0, 3.4, waist + 1), 0.5, 0.3, Finish.CREVICE),
        *(disc(X, (x, 0, 0), 2.45, 0.6, Finish.STEEL) for x in (1.4, 2.2)),
        *(disc(X, (x, y, waist - 0.8), 1.35, 0.55, Finish.SATIN) for x, y in ((2.3, 0.9), (3.0, -0.7))),
        *(
            tube([(x, 2.55 * y, 0), (x + 0.7, 1.7 * y, waist), (2.6, 0.9 * y, length)], 0.26, Finish.CABLE)
            for x, y in ((1.5, 1), (2.1, -1))
        ),
        *(
            [tube([(0.6, 2.9, -1), (2.2, 2.6, 2), (3.1, 1.6, waist + 1), (2.7, 0, length)], 0.42, Finish.BLACK)]
            * insulated
        ),
    )
    spine = [(-2.6, 0, 0, 0.7, 1.4), (-1, 0, 0, 0.8, 2.9), (1.5, 0, 0, 0.9, 2.9), (waist, 0, 0, 2.0, 2.6)]
    core = [(-1.5, 0, 0, 2.3, 1.6), (length - 1, 0, 0, 2.0, 2.2)]
    return join(side.paired(), bar(spine, Finish.STEEL), bar(core, Finish.CREVICE))


def _wristed(
    jaw: Callable[[], jaws.Jaw], grip: float, length: float, collar: float, name: str, insulated: bool = False
) -> Instrument:
    shape = jaw()
    pair = shape.mesh, shape.opposite or shape.mesh.placed(turn(Z, 180))
    return Instrument(
        _shaft(name, collar), _wrist(length, insulated), pair, shape.window, length, grip, grasps=shape.grasps
    )


def _curved_scissors(name: str) -> Instrument:
    """A silicone cover hides the wrist. The benchmarks label its straight part as shaft."""
    sleeve = [(-24, 4.25), (-23, 4.65), (-8, 4.65), (-6, 4.5), (0, 4.3), (2.2, 3.6), (3.6, 2.2)]
    shaft = join(
        lathe([(z, RADIUS) for z in (-SHAFT_LENGTH, -150, -60)], Finish.COMPOSITE, 28),
        lathe([(-60, 4.3), (-23, 4.3)], Finish.COVER, 28),
        lathe(sleeve, Finish.COVER, 28),
    )
    wrist = lathe([(-3.4, 2.2), (-2, 3.6), (0, 4.15), (3, 3.9), (6.5, 3.3), (8.6, 2.6), (9.2, 2.0)], Finish.COVER)
    blades = jaws.curved_blades()
    assert blades.opposite
    return Instrument(shaft, wrist, (blades.mesh, blades.opposite), None, 7, 38, 45, 45, grasps=False)


def _vessel_sealer(name: str) -> Instrument:
    """Its wrist is a stack of short links, not a clevis with pulleys."""
    links = [
        lathe([(0, 3.3), (0.4, 4.0), (2.0, 4.0), (2.4, 3.3)], Finish.STEEL).placed(move(z=z)) for z in (0, 2.9, 5.8)
    ]
    pins = [
        disc(axis, (3.9 * (axis == X), 3.9 * (axis == Y), z), 1.0, 0.5, Finish.SATIN)
        for axis, z in ((X, 2.6), (Y, 5.5))
    ]
    cuff = lathe([(8.5, 3.6), (9, 4.1), (13, 4.1), (14, 3.5)], Finish.SATIN)
    wrist = join(*links, join(*pins).paired(), lathe([(-2, 2.9), (9, 2.9)], Finish.CREVICE, 12), cuff)
    jaw = jaws.sealer().mesh
    return Instrument(_shaft(name, 9), wrist, (jaw, jaw.placed(turn(Z, 180))), None, 13, 30, 55, 25, grasps=False)


# By name: the class in the types view, and the builder.
INSTRUMENTS: dict[str, tuple[str, Callable[[str], Instrument]]] = {
    "cadiere-forceps": ("Cadiere-Forceps", partial(_wristed, partial(jaws.fenestrated, 20, 2.5, 9), 35, 9.5, 10)),
    "needle-driver": ("Needle-Driver", partial(_wristed, jaws.driver, 35, 9, 9)),
    "potts-scissors": ("Potts-Scissors", partial(_wristed, jaws.straight_blades, 28, 9, 9)),
    "prograsp-forceps": ("Prograsp-Forceps", partial(_wristed, jaws.prograsp, 38, 11, 10)),
    "fenestrated-bipolar": ("Bipolar-Forceps", partial(_wristed, jaws.bipolar, 45, 9, 9, insulated=True)),
    "maryland-bipolar": ("Bipolar-Forceps", partial(_wristed, jaws.maryland, 45, 9, 9, insulated=True)),
    "curved-scissors": ("Curved-Scissors", _curved_scissors),
    "vessel-sealer": ("Vessel-Sealer", _vessel_sealer),
    "grasping-retractor": ("Grasping-Retractor", partial(_wristed, partial(jaws.fenestrated, 38, 2.9, 12), 55, 10, 10)),
}
