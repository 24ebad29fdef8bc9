"""Meshes and transforms, in millimetres and right-handed axes."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike

from pybridge.scene.materials import Finish

X, Y, Z = 0, 1, 2
CREASE = np.cos(np.radians(38))  # A face that turns further than this from its corner's normal keeps a hard edge.


def unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.sqrt((vectors * vectors).sum(-1, keepdims=True)).clip(1e-12)


def move(x: float = 0, y: float = 0, z: float = 0) -> np.ndarray:
    matrix = np.eye(4)
    matrix[:3, 3] = x, y, z
    return matrix


def turn(axis: int, degrees: float) -> np.ndarray:
    matrix, first, second = np.eye(4), (axis + 1) % 3, (axis + 2) % 3
    matrix[first, first] = matrix[second, second] = np.cos(np.radians(degrees))
    matrix[second, first] = np.sin(np.radians(degrees))
    matrix[first, second] = -matrix[second, first]
    return matrix


def aim(origin: np.ndarray, direction: np.ndarray) -> np.ndarray:
    """Return a pose at `origin` whose z axis is `direction`."""
    heading, slope = np.arctan2(direction[Y], direction[X]), np.arctan2(np.hypot(*direction[:2]), direction[Z])
    return move(*origin) @ turn(Z, np.degrees(heading)) @ turn(Y, np.degrees(slope))


def apply(matrix: np.ndarray, points: ArrayLike) -> np.ndarray:
    return np.asarray(points) @ matrix[:3, :3].T + matrix[:3, 3]


@dataclass(frozen=True, eq=False)
class Mesh:
    vertices: np.ndarray
    normals: np.ndarray
    faces: np.ndarray
    finishes: np.ndarray  # A `Finish` for each vertex.
    uv: np.ndarray | None = None

    def placed(self, matrix: np.ndarray) -> Mesh:
        return replace(self, vertices=apply(matrix, self.vertices), normals=self.normals @ matrix[:3, :3].T)

    def paired(self) -> Mesh:
        """Add a copy on the opposite side of the z axis."""
        return join(self, self.placed(turn(Z, 180)))


def join(*meshes: Mesh) -> Mesh:
    offsets = np.cumsum([0, *(len(mesh.vertices) for mesh in meshes)])
    return Mesh(
        np.concatenate([mesh.vertices for mesh in meshes]),
        np.concatenate([mesh.normals for mesh in meshes]),
        np.concatenate([mesh.faces + offset for mesh, offset in zip(meshes, offsets, strict=False)]),
        np.concatenate([mesh.finishes for mesh in meshes]),
    )


def surface(vertices: np.ndarray, faces: np.ndarray, finish: Finish, smooth: bool = False) -> Mesh:
    """Give triangles their normals, with hard edges at creases unless `smooth`."""
    corners = vertices[faces]
    areas = np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0])
    solid = np.abs(areas).sum(1) > 1e-9
    faces, areas = faces[solid], areas[solid]
    normals = unit(np.stack([np.bincount(faces.ravel(), np.repeat(own, 3), len(vertices)) for own in areas.T], 1))
    if not smooth:
        face, corner = np.nonzero((normals[faces] * unit(areas)[:, None]).sum(2) < CREASE)
        vertices = np.concatenate([vertices, vertices[faces[face, corner]]])
        faces[face, corner] = len(normals) + np.arange(len(face))
        normals = np.concatenate([normals, unit(areas[face])])
    return Mesh(vertices, normals, faces, np.full(len(vertices), finish, np.uint8))


def grid_faces(rows: int, columns: int, closed: bool = False) -> np.ndarray:
    """Return two triangles for each cell of a grid of vertices, row by row. `closed` joins each row's ends."""
    index = np.arange(rows * columns).reshape(rows, columns)
    index = np.hstack([index, index[:, :1]]) if closed else index
    a, b, c, d = index[:-1, :-1], index[:-1, 1:], index[1:, 1:], index[1:, :-1]
    return np.stack([a, b, c, a, c, d], -1).reshape(-1, 3)


def loft(rings: np.ndarray, finish: Finish, smooth: bool = False) -> Mesh:
    """Skin a row of rings, each running anticlockwise about the direction of the row, and close its ends."""
    ends = np.broadcast_to(rings[[0, -1]].mean(1, keepdims=True), (2, *rings.shape[1:]))
    rings = np.concatenate([ends[:1], rings, ends[1:]])
    return surface(rings.reshape(-1, 3), grid_faces(len(rings), rings.shape[1], closed=True), finish, smooth)


def _section(sides: int, roundness: float) -> np.ndarray:
    """A circle at a roundness of 1, and nearly a square at 0.3."""
    angles = (np.arange(sides) + 0.5) * 2 * np.pi / sides
    circle = np.stack([np.cos(angles), np.sin(angles)], 1)
    return np.sign(circle) * np.abs(circle) ** roundness


def bar(stations: Sequence[Sequence[float]], finish: Finish, roundness: float = 0.45, sides: int = 12) -> Mesh:
    """A solid along z. Each station is z, the centre's x and y, and the half sizes in x and y."""
    table = np.array(stations, float)[:, None]
    across = table[..., 1:3] + table[..., 3:5] * _section(sides, roundness)
    return loft(np.dstack([across, np.broadcast_to(table[..., 0], across.shape[:2])]), finish)


def lathe(profile: Sequence[tuple[float, float]], finish: Finish, sides: int = 24) -> Mesh:
    """A solid of revolution about z, from pairs of z and radius."""
    return bar([(z, 0, 0, radius, radius) for z, radius in profile], finish, 1, sides)


def disc(axis: int, centre: Sequence[float], radius: float, thickness: float, finish: Finish) -> Mesh:
    """A bevelled wheel or pin that turns about x or y."""
    half, bevel = thickness / 2, min(thickness, radius) / 4
    profile = [(-half, radius - bevel), (bevel - half, radius), (half - bevel, radius), (half, radius - bevel)]
    return lathe(profile, finish, 14 if radius > 1 else 8).placed(move(*centre) @ turn(1 - axis, 90))


def tube(path: ArrayLike, radius: ArrayLike, finish: Finish, sides: int = 6) -> Mesh:
    """A round solid along a curve."""
    points = np.asarray(path, float)
    along = unit(np.gradient(points, axis=0))
    # Rings are turned against the axis that the curve follows least, so that they do not twist.
    side = unit(np.cross(along, np.eye(3)[np.abs(along).max(0).argmin()] + 1e-3))
    circle = _section(sides, 1)
    spokes = circle[:, :1] * side[:, None] + circle[:, 1:] * np.cross(along, side)[:, None]
    return loft(points[:, None] + spokes * np.reshape(radius, (-1, 1, 1)), finish, smooth=True)
