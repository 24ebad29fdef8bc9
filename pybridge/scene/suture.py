"""Placing a needle and its thread."""

import cv2
import numpy as np

from pybridge.labels import NEEDLE, THREAD
from pybridge.scene.geometry import X, Y, Z, apply, move, turn, unit
from pybridge.scene.layout import Layout, Strand
from pybridge.scene.materials import COLOUR, Finish, sample_palette
from pybridge.scene.props import needle_path
from pybridge.scene.space import Space
from pybridge.scene.spec import Scene

STEP = 1.0  # Between the points of a thread.
THREADS = {
    "violet": (0.07, 0.02, 0.16),
    "blue": (0.02, 0.09, 0.42),
    "black": (0.01, 0.01, 0.012),
    "green": (0.02, 0.20, 0.11),
    "undyed": (0.70, 0.62, 0.48),
}


def add_suture(
    rng: np.random.Generator, layout: Layout, space: Space, scene: Scene, mode: str, jaws: np.ndarray | None
) -> None:
    """`jaws` is the pose between the jaws that hold the needle, if any do."""
    radius = rng.uniform(*scene.needle.radius)
    path, spot = needle_path(radius, rng.uniform(*scene.needle.arc)), space.surface_at(rng.uniform(-0.55, 0.55, 2))
    if jaws is not None:  # Gripped a third of the way along, at right angles to the jaws.
        pose = jaws @ turn(Y, rng.uniform(-25, 25) + rng.choice([0, 180])) @ turn(Z, rng.choice([0, 180]))
        gripped = path[rng.integers(5, 12)]
        points = apply(pose @ turn(Z, -np.degrees(np.arctan2(gripped[Y], gripped[X]))) @ move(*-gripped), path)
    elif mode == "piercing":  # Its middle is under the surface, and one end or both stand out.
        if scene.tissue.setting == "bench":  # Beside the cut, and not through the drape.
            spot[:2] = rng.uniform(-1, 1, 2) * (12, 4)
            spot[2] = space.terrain.ground(spot)
        upright = turn(Z, rng.uniform(0, 360)) @ turn(X, rng.uniform(-30, 30)) @ turn(Y, 90 + rng.uniform(-50, 50))
        points = apply(move(*spot) @ move(z=0.55 * radius) @ upright @ turn(X, 90), path)
    else:
        mode, points = "free", apply(move(*spot) @ turn(Z, rng.uniform(0, 360)) @ turn(X, rng.uniform(-20, 20)), path)
        points[:, 2] += 0.6 - np.quantile(space.terrain.clearance(points), 0.15)
    palette = sample_palette(rng, scene.tools.variation, 0.2, rng.uniform(*scene.tools.blood) / 2)
    radii = rng.uniform(*scene.needle.thickness) / 2 * np.linspace(6, 0.15, len(points)).clip(0, 1)
    layout.strands.append(Strand(points, radii, Finish.STEEL, palette, layout.label(NEEDLE)))
    layout.values["needle"] = mode
    if rng.random() < scene.thread.chance:
        style, dye = str(rng.choice(scene.thread.modes)), str(rng.choice(list(THREADS)))
        palette[Finish.SOFT, COLOUR] = THREADS[dye]
        thread = _thread(rng, space, points, style, rng.uniform(*scene.thread.length))
        radii = np.full(len(thread), rng.uniform(*scene.thread.thickness) / 2)
        layout.strands.append(Strand(thread, radii, Finish.SOFT, palette, layout.label(THREAD)))
        layout.values |= {"thread": style, "thread_colour": dye}


def _thread(rng: np.random.Generator, space: Space, needle: np.ndarray, style: str, length: float) -> np.ndarray:
    start, leaving = needle[0], unit(needle[0] - needle[1])
    along = np.arange(0, length, STEP)
    if style == "taut":  # Pulled straight from a stitch.
        points = np.linspace(start, space.surface_at(rng.uniform(-0.9, 0.9, 2)) - (0, 0, 2), len(along))
    else:
        bends = np.interp(along, np.arange(0, length + 15, 15), rng.normal(0, 0.06, len(np.arange(0, length + 15, 15))))
        bends += rng.choice([-1, 1]) * (rng.uniform(0.09, 0.2) if style == "loops" else 0.02)
        headings = np.arctan2(leaving[Y], leaving[X]) + STEP * bends.cumsum()
        points = start + STEP * np.stack([np.cos(headings), np.sin(headings), 0 * along], 1).cumsum(0)
        ground = _smooth(cv2.dilate(space.terrain.ground(points)[:, None], np.ones((9, 1))), 3)[:, 0]
        arches = rng.uniform(0, 6) * np.sin(along / rng.uniform(8, 20)) ** 2
        falling = np.exp(-((along / rng.uniform(15, 35)) ** 2))
        points[:, 2] = falling * start[Z] + (1 - falling) * (ground + 0.5 + arches)
        points = _smooth(space.skirt(points), 1.5)
    stiff = np.exp(-((along[:, None] / 4) ** 2))  # It leaves the needle in line with it.
    return stiff * (start + along[:, None] * leaving * 0.7) + (1 - stiff) * points


def _smooth(points: np.ndarray, sigma: float) -> np.ndarray:
    return cv2.GaussianBlur(points.astype(float), (1, 0), sigmaX=1, sigmaY=sigma, borderType=cv2.BORDER_REPLICATE)
