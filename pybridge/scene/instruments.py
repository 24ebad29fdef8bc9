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
from pybridge.scene.geometry import Mesh, X, Y, Z, bar, disc, grid_faces, join, lathe, surface, tube, turn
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
    covered: bool = False  # A cover hides its wrist. As in EndoVis, the cover counts as shaft.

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
    ear = [(-5.5, 2.7, 0, 1.4, 3.3), (-3, 3.1, 0, 0.95, 2.9), (0.3, 3.35, 0, 0.65, 2.3), (2.0, 3.4, 0, 0.5, 1.1)]
    side = join(
        bar(ear, Finish.SATIN, 0.7),
        disc(X, (3.9, 0, 0), 0.85, 0.35, Finish.CABLE),
        disc(X, (4.0, 0, 0), 0.65, 0.4, Finish.STEEL),
        disc(X, (4.0, 0, -collar + 2.2), 0.4, 0.4, Finish.CABLE),
        *(tube([(x, 2.4, -5), (x, 2.55, -2), (x, 2.55, 0)], 0.26, Finish.CABLE) for x in (-2.2, -1.4, 1.4, 2.2)),
    )
    seam = [(-collar - 0.3, 4.1), (-collar, 4.1)]
    return join(
        lathe([(z, RADIUS) for z in (-SHAFT_LENGTH, -150, -60, -collar - 0.3)], Finish.COMPOSITE, 28),
        lathe(seam, Finish.CABLE),
        lathe([(-collar, RADIUS), (-4.6, RADIUS), (-3.3, 3.9), (-2.9, 3.3)], Finish.SATIN, 28),
        lathe([(-3.1, 3.1), (-2.5, 2.9)], Finish.CREVICE, 12),
        side.paired(),
        _lettering(name.upper().replace("-", " "), -collar - 8),
    )


def _wrist(length: float, cheek: float, insulated: bool) -> Mesh:
    """`cheek` is half the width of the two plates that the jaws turn between."""
    waist = length * 0.45
    plate = [
        (waist - cheek, 0, 2.3, 0.55 * cheek, 0.7),
        (waist - 0.4 * cheek, 0, 2.6, 0.95 * cheek, 0.9),
        (waist + 1.5, 0, 2.7, cheek, 0.85),
        (length + 0.2, 0, 2.8, 0.75 * cheek, 0.6),
        (length + 1.6, 0, 2.75, 0.5 * cheek, 0.5),
        (length + 2.3, 0, 2.7, 0.2 * cheek, 0.4),
    ]
    side = join(
        bar(plate, Finish.STEEL, 0.7),
        disc(Y, (0, 3.3, length), 1.0, 0.3, Finish.CABLE),
        disc(Y, (0, 3.4, length), 0.8, 0.35, Finish.STEEL),
        *(disc(Y, (x, 3.4, waist + 1), 0.45, 0.3, Finish.CABLE) for x in (-0.9, 0.9)),
        *(disc(X, (x, 0, 0), 2.6, 0.6, Finish.STEEL) for x in (1.4, 2.2)),
        *(disc(X, (x, y, waist - 0.8), 1.6, 0.6, Finish.STEEL) for x, y in ((2.6, 0.8), (3.4, -0.6))),
        *(
            tube([(x, 2.55 * y, 0), (x + 1.1, 1.7 * y, waist), (2.6, 0.9 * y, length)], 0.26, Finish.CABLE)
            for x, y in ((1.5, 1), (2.1, -1))
        ),
        *(
            [tube([(0.6, 2.9, -1), (2.2, 2.6, 2), (3.1, 1.6, waist + 1), (2.7, 0, length)], 0.42, Finish.BLACK)]
            * insulated
        ),
    )
    spine = [(-2.6, 0, 0, 0.7, 1.4), (-1, 0, 0, 0.8, 3.1), (1.5, 0, 0, 1.0, 3.2), (waist, 0, 0, 2.0, 2.6)]
    core = [(-1.5, 0, 0, 2.3, 1.6), (length - 2.5, 0, 0, 2.3, 2.2)]
    return join(side.paired(), bar(spine, Finish.STEEL), bar(core, Finish.CREVICE))


def _wristed(
    jaw: Callable[[], jaws.Jaw],
    name: str,
    *,
    grip: float,
    length: float = 9.5,
    collar: float = 10,
    cheek: float = 3.0,
    insulated: bool = False,
) -> Instrument:
    shape = jaw()
    pair = shape.mesh, shape.opposite or shape.mesh.placed(turn(Z, 180))
    wrist = _wrist(length, cheek, insulated)
    return Instrument(_shaft(name, collar), wrist, pair, shape.window, length, grip, grasps=shape.grasps)


def _curved_scissors(name: str) -> Instrument:
    """A silicone cover hides the wrist."""
    sleeve = [(-24, 4.25), (-23, 4.65), (-8, 4.65), (-6, 4.5), (0, 4.3), (2.2, 3.6), (3.6, 2.2)]
    shaft = join(
        lathe([(z, RADIUS) for z in (-SHAFT_LENGTH, -150, -60)], Finish.COMPOSITE, 28),
        lathe([(-60, 4.3), (-23, 4.3)], Finish.COVER, 28),
        lathe(sleeve, Finish.COVER, 28),
    )
    wrist = lathe([(-3.4, 2.2), (-2, 3.6), (0, 4.15), (3, 3.9), (6.5, 3.3), (8.6, 2.6), (9.2, 2.0)], Finish.COVER)
    blades = jaws.curved_blades()
    assert blades.opposite
    return Instrument(shaft, wrist, (blades.mesh, blades.opposite), None, 7, 38, 45, 45, grasps=False, covered=True)


def _vessel_sealer(name: str) -> Instrument:
    """Short links bend it, and a slotted steel housing beyond them holds the drive of its knife."""
    shaft = join(
        lathe([(z, RADIUS) for z in (-SHAFT_LENGTH, -150, -60, -8)], Finish.COVER, 28),
        lathe([(-8, 4.1), (-1.5, 4.1), (-0.5, 3.5)], Finish.STEEL, 28),
    )
    links = (lathe([(z, 3.5), (z + 0.4, 4.0), (z + 3, 4.0), (z + 3.4, 3.5)], Finish.STEEL) for z in (0, 4))
    rails = (
        bar([(11, 3.1, 0, 0.8, 1.2), (24, 3.0, 0, 0.8, 1.2), (27, 2.7, 0, 0.6, 0.8)], Finish.STEEL).placed(turn(Z, by))
        for by in (0, 55, 125)
    )
    side = join(
        *rails,
        tube([(0, 3.1, 9), (0.2, 3.3, 17), (0, 3.0, 25)], 0.4, Finish.SATIN),
        disc(X, (3.9, 0, 3.7), 1.0, 0.5, Finish.SATIN),
        disc(Y, (0, 3.9, 7.7), 1.0, 0.5, Finish.SATIN),
        *(disc(X, (3.8, 0, z), 0.5, 0.4, Finish.CREVICE) for z in (16, 22)),
    )
    cuff = lathe([(8, 3.5), (8.4, 4.0), (12.5, 4.0), (13, 3.5)], Finish.STEEL)
    wrist = join(*links, cuff, side.paired(), lathe([(-2, 3.1), (25, 3.1)], Finish.CREVICE, 12))
    jaw = jaws.sealer().mesh
    return Instrument(shaft, wrist, (jaw, jaw.placed(turn(Z, 180))), None, 25, 30, 55, 6, grasps=False)


# By name: the class in the types view, and the builder.
INSTRUMENTS: dict[str, tuple[str, Callable[[str], Instrument]]] = {
    "cadiere-forceps": ("Cadiere-Forceps", partial(_wristed, partial(jaws.fenestrated, 20, 2.5, 9), grip=35)),
    "needle-driver": ("Needle-Driver", partial(_wristed, jaws.driver, grip=35, collar=11, cheek=3.6)),
    "potts-scissors": ("Potts-Scissors", partial(_wristed, jaws.straight_blades, grip=28, length=9, cheek=3.3)),
    "prograsp-forceps": ("Prograsp-Forceps", partial(_wristed, jaws.prograsp, grip=38, length=11, cheek=3.2)),
    "fenestrated-bipolar": (
        "Bipolar-Forceps",
        partial(_wristed, jaws.bipolar, grip=45, length=8, cheek=2.4, insulated=True),
    ),
    "maryland-bipolar": (
        "Bipolar-Forceps",
        partial(_wristed, jaws.maryland, grip=45, length=8, cheek=2.4, insulated=True),
    ),
    "curved-scissors": ("Curved-Scissors", _curved_scissors),
    "vessel-sealer": ("Vessel-Sealer", _vessel_sealer),
    "grasping-retractor": (
        "Grasping-Retractor",
        partial(_wristed, partial(jaws.fenestrated, 39, 2.9, 22), grip=55, collar=32),
    ),
}
