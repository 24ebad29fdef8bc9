"""What lies under the instruments: the inside of a body, or a specimen on a drape. z is up."""

from dataclasses import dataclass, replace
from functools import cached_property

import cv2
import numpy as np

from pybridge.noise import blur, mix, ramp, smooth_noise
from pybridge.scene import anatomy
from pybridge.scene.anatomy import EXTENT, SIDE, SIZE, TEXEL
from pybridge.scene.geometry import Mesh, grid_faces, surface
from pybridge.scene.materials import Finish

HALF = EXTENT / 2
WALL_REACH, WALL_SLOPE = 400.0, 2.0  # A wall round the rasters rises above any camera, so that no ray escapes.
GROOVE = np.array([-1, -0.6, -0.2, 0.2, 0.6, 1])  # The rows of vertices across a cut.


@dataclass(frozen=True, eq=False)
class Patch:
    mesh: Mesh
    colour: np.ndarray  # RGB, and wetness.
    bumps: np.ndarray  # The normal, and how much light reaches into the folds.


@dataclass(frozen=True, eq=False)
class Terrain:
    patches: dict[str, Patch]  # Of "tissue", "cut" and "drape".
    heights: np.ndarray

    def ground(self, points: np.ndarray) -> np.ndarray:
        return _height_at(self.heights, points)

    def clearance(self, points: np.ndarray) -> np.ndarray:
        return points[..., 2] - self.ground(points)

    @cached_property
    def tone(self) -> np.ndarray:
        """The mean linear colour, which steel mirrors."""
        return (self.patches["tissue"].colour[::16, ::16, :3].mean((0, 1)) / 255) ** 2


def _height_at(heights: np.ndarray, points: np.ndarray) -> np.ndarray:
    texels = ((points[..., :2] + HALF) / TEXEL).astype(int).clip(0, SIDE - 1)
    return heights[texels[..., 1], texels[..., 0]] + WALL_SLOPE * (np.abs(points[..., :2]).max(-1) - HALF).clip(0)


def _axis(count: int) -> np.ndarray:
    """Grid lines, closest together in the middle, where the camera looks."""
    even = np.linspace(-1, 1, count)
    return np.concatenate([[-HALF - WALL_REACH], HALF * (0.7 * even + 0.3 * even**3), [HALF + WALL_REACH]])


def _mesh(points: np.ndarray, faces: np.ndarray) -> Mesh:
    flat = points.reshape(-1, 3)
    # The wall shows the raster again, mirrored and stretched.
    beyond = np.sign(flat[:, :2]) * (np.abs(flat[:, :2]) - HALF).clip(0)
    return replace(surface(flat, faces, Finish.TISSUE, smooth=True), uv=(flat[:, :2] - 1.5 * beyond) / EXTENT + 0.5)


def _textures(height: np.ndarray, colour: np.ndarray, wetness: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    slopes = [cv2.Sobel(height, cv2.CV_32F, *order, scale=-1 / (8 * TEXEL)) for order in ((1, 0), (0, 1))]
    scale = 0.5 / cv2.sqrt(1 + slopes[0] ** 2 + slopes[1] ** 2)
    light = 1 - 0.55 * ramp(blur(height, 22) - height, 0, 5) - 0.3 * ramp(blur(height, 4) - height, 0, 0.8)
    bumps = cv2.merge([slopes[0] * scale + 0.5, slopes[1] * scale + 0.5, scale + 0.5, light])
    return cv2.convertScaleAbs(cv2.merge([*cv2.split(colour), wetness]), alpha=255), cv2.convertScaleAbs(
        bumps, alpha=255
    )


def build_terrain(
    rng: np.random.Generator,
    bench: bool,
    cut: float,
    relief: float,
    fat: float,
    blood: float,
    picture: np.ndarray | None,
) -> Terrain:
    """`cut` is the length of an incision along x through the origin, or 0. `picture` replaces the tissue's colours."""
    height, colour = anatomy.tissue(rng, relief, fat, blood)
    if picture is not None:
        tile = cv2.resize(picture, (SIDE // 2, SIDE // 2), interpolation=cv2.INTER_AREA).astype(np.float32) / 255
        colour = np.pad(tile, ((SIDE // 4,) * 2, (SIDE // 4,) * 2, (0, 0)), "symmetric")
    y, x = (np.indices(SIZE, np.float32) + 0.5) * TEXEL - HALF
    patches, floor = {}, None
    if bench:
        outline = np.abs(x / rng.uniform(45, 75)) ** 3 + np.abs(y / rng.uniform(22, 38)) ** 3
        dome = 1 - outline.clip(0, 2) + 0.12 * smooth_noise(rng, SIZE, 8, 2) * outline.clip(0, 1)
        height = (12 + height.clip(-8)) * np.tanh(2.5 * dome)
        floor, cloth = anatomy.drape(rng, blood)
        points = np.dstack([*np.meshgrid(_axis(32), _axis(32)), np.zeros((34, 34))])
        points[..., 2] = _height_at(floor, points)
        patches["drape"] = Patch(_mesh(points, grid_faces(34, 34)), *_textures(floor, cloth, 0 * floor))
    else:
        height += 30 * ((x * x + y * y) / HALF**2) ** 1.5
    heights = blur(height, 3.5)

    gape, depth, bend = rng.uniform(1.2, 3.2), rng.uniform(3, 6), rng.uniform(-2.5, 2.5)

    def opening(along: np.ndarray) -> np.ndarray:
        return (1 - (2 * along / cut) ** 2).clip(0) if cut else 0 * along

    # The cut's rows lie on top of one another beyond its ends, and part along it.
    columns, rows = _axis(112), _axis(112)
    middle = len(rows) // 2
    across = np.concatenate([-np.ones(middle), GROOVE, np.ones(middle)])[:, None]
    rows = np.concatenate([rows[:middle], 0 * GROOVE, rows[middle:]])[:, None]
    parted = rows + (across * gape + bend) * opening(columns) * np.exp(-np.abs(rows) / 15)
    points = np.dstack([np.broadcast_to(columns, parted.shape), parted, 0 * parted])
    points[..., 2] = _height_at(heights, points) - depth * opening(columns) * (1 - across**2)
    inside = (opening(x) * gape - np.abs(y - bend * opening(x))).astype(np.float32) * (opening(x) > 0)
    colour = mix(colour, (0.50, 0.10, 0.11), 0.85 * ramp(inside, -0.5, 0.3) * (opening(x) > 0))
    height -= (depth / gape) * inside.clip(0)
    textures = _textures(height, colour, ramp(smooth_noise(rng, SIZE, 14, 3), -2.2, 0.6))

    faces = grid_faces(*points.shape[:2]).reshape(len(rows) - 1, -1, 3)
    groove = np.isin(np.arange(len(faces)), middle + np.arange(len(GROOVE) - 1))
    outer = faces[~groove].reshape(-1, 3)
    if bench:  # Leave out what is under the drape, and the wall.
        corners = points.reshape(-1, 3)[outer]
        outer = outer[(corners[..., 2].max(1) > -1) & (np.abs(corners[..., :2]).max((1, 2)) <= HALF)]
    patches["tissue"] = Patch(_mesh(points, outer), *textures)
    if cut:
        patches["cut"] = Patch(_mesh(points, faces[groove].reshape(-1, 3)), *textures)
    return Terrain(patches, heights if floor is None else np.maximum(heights, floor))
