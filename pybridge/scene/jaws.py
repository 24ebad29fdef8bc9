"""The jaws of each instrument. A jaw turns about y at its origin, and grips with its face at x = 0."""

from dataclasses import dataclass, replace

import numpy as np

from pybridge.scene.geometry import Mesh, Y, bar, disc, join, tube
from pybridge.scene.materials import Finish


@dataclass(frozen=True, eq=False)
class Jaw:
    mesh: Mesh
    window: Mesh | None = None
    opposite: Mesh | None = None  # For curved jaws, which are mirror images and not turned copies.
    grasps: bool = True


def _hub(finish: Finish = Finish.STEEL) -> Mesh:
    """The pulley that a cable turns the jaw by."""
    rims = (disc(Y, (0, y, 0), 2.7, 0.7, finish) for y in (0.45, 1.75))
    return join(*rims, disc(Y, (0, 1.1, 0), 2.4, 0.8, Finish.CABLE))


def _teeth(start: float, end: float, y: float, half_width: float) -> Mesh:
    steps = np.arange(start, end, 0.45)
    stations = [(z, 0.2, y, 0.1 + 0.22 * (index % 2), half_width) for index, z in enumerate(steps)]
    return bar(stations, Finish.SATIN, 0.1, 4)


def _neck(end: float, half_width: float, finish: Finish = Finish.STEEL) -> Mesh:
    return bar([(0.8, 1.0, 0.7, 1.5, 1.3), (3.2, 1.25, 0.1, 1.2, 2.1), (end, 0.85, 0, 0.8, half_width)], finish)


def _curved(jaw: Mesh, length: float, sweep: float) -> Jaw:
    """Bend a jaw and its opposite the same way along y."""

    def bent(side: int) -> Mesh:
        vertices, normals = jaw.vertices * (side, side, 1), jaw.normals * (side, side, 1)
        share = (vertices[:, 2] / length).clip(0)
        vertices[:, 1] += sweep * share**2.5
        normals[:, 2] -= normals[:, 1] * 2.5 * sweep / length * share**1.5
        return replace(jaw, vertices=vertices, normals=normals)

    return Jaw(bent(1), opposite=bent(-1))


def fenestrated(length: float, half_width: float, window_start: float, base: Finish = Finish.STEEL) -> Jaw:
    rail = 0.62
    reach, shoulder = half_width - rail, length - half_width
    arc = [(0.72, reach * np.cos(angle), shoulder + reach * np.sin(angle)) for angle in np.linspace(0, np.pi, 9)]
    root = [(0.72, reach * 0.8, window_start - 2), (0.72, reach, window_start + 0.5), (0.72, reach, shoulder - 0.5)]
    loop = [*root, *arc, *((x, -y, z) for x, y, z in reversed(root))]
    teeth = (_teeth(window_start, shoulder, y, rail * 0.9) for y in (-reach, reach))
    mesh = join(_hub(base), _neck(window_start, half_width * 0.9, base), tube(loop, 0.7, Finish.STEEL, 8), *teeth)
    pane = [
        (window_start - 1, 0.7, 0, 0.3, reach),
        (shoulder, 0.7, 0, 0.3, reach),
        (length - rail, 0.7, 0, 0.3, reach / 2),
    ]
    return Jaw(mesh, bar(pane, Finish.STEEL, 0.1, 4))


def prograsp() -> Jaw:
    """A linkage behind the jaws multiplies their force."""
    jaw = fenestrated(24, 2.55, 11)
    link = bar([(1, 2.3, -0.9, 0.5, 0.6), (4.5, 2.5, -0.6, 0.6, 0.7), (8, 1.5, -0.3, 0.4, 0.6)], Finish.SATIN)
    return replace(jaw, mesh=join(jaw.mesh, link, disc(Y, (1.1, 0, 5.5), 0.6, 4.6, Finish.CREVICE)))


def bipolar() -> Jaw:
    jaw = fenestrated(21, 2.3, 8.5)
    return replace(jaw, mesh=join(jaw.mesh, _insulator()))


def _insulator() -> Mesh:
    block = bar([(0.5, 1.0, 0.5, 1.75, 1.7), (3.2, 1.3, 0, 1.4, 2.35), (5.6, 1.1, 0, 1.15, 2.3)], Finish.INSULATOR, 0.6)
    return join(block, disc(Y, (0, 1.15, 0), 2.85, 2.1, Finish.INSULATOR))


def maryland() -> Jaw:
    taper = [(z, 0.95 - z * 0.03, 0, 0.95 - z * 0.03, 2.3 - z * 0.092) for z in np.linspace(4, 20, 8)]
    return _curved(join(_insulator(), bar(taper, Finish.STEEL, 0.6), _teeth(8, 18, 0, 0.7)), 20, 4)


def driver() -> Jaw:
    taper = [(0.8, 1.0, 0.7, 1.5, 1.3), (3, 1.25, 0, 1.2, 1.9), (5, 1.0, 0, 0.95, 1.45), (10.2, 0.55, 0, 0.5, 0.8)]
    return Jaw(join(_hub(), bar([*taper, (10.8, 0.4, 0, 0.3, 0.45)], Finish.STEEL), _teeth(4.5, 10.2, 0, 0.9)))


def _blade(length: float) -> Mesh:
    shares = np.linspace(0.05, 1, 8)
    stations = [
        (length * s, 1.1 * (1 - s) + 0.1, 0.45 - 0.3 * s, 1.7 * (1 - s**2) + 0.2, 0.5 - 0.3 * s) for s in shares
    ]
    return bar(stations, Finish.STEEL, 0.7)


def straight_blades() -> Jaw:
    return Jaw(join(_hub(), _blade(12)), grasps=False)


def curved_blades() -> Jaw:
    return _curved(_blade(14), 14, 2.6)


def sealer() -> Jaw:
    shell = [
        (-1, 1.7, 0, 1.5, 2.4),
        (1.5, 1.9, 0, 1.85, 3.5),
        (7, 1.8, 0, 1.75, 3.4),
        (14, 1.35, 0, 1.25, 2.7),
        (19, 0.95, 0, 0.8, 1.9),
        (21, 0.7, 0, 0.4, 0.9),
    ]
    plate = [(3, 0.15, 0, 0.15, 2.8), (19, 0.15, 0, 0.15, 1.7)]
    return Jaw(join(bar(shell, Finish.COVER, 0.75), bar(plate, Finish.STEEL, 0.2)))
