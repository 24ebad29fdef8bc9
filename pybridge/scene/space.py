"""The free space in front of the camera, and where things fit in it."""

import numpy as np

from pybridge.scene.geometry import unit
from pybridge.scene.layout import Camera
from pybridge.scene.terrain import Terrain

LENS_CLEARANCE = 12.0
_DEPTHS = np.arange(4.0, 420.0, 1.5)[:, None]


def beads(start: np.ndarray, end: np.ndarray, radius: float) -> np.ndarray:
    """Return overlapping spheres, as rows of x, y, z and radius, that stand for a rod."""
    shares = np.linspace(0, 1, int(np.linalg.norm(end - start) / max(radius * 0.7, 1)) + 2)[:, None]
    return np.hstack([start + shares * (end - start), np.full_like(shares, radius)])


class Space:
    def __init__(self, camera: Camera, terrain: Terrain) -> None:
        self.camera, self.terrain = camera, terrain
        self.taken = np.append(camera.position, LENS_CLEARANCE)[None]

    def surface_at(self, place: np.ndarray) -> np.ndarray:
        """Return the point of tissue that is seen at a place from -1 to 1 across and down the frame."""
        points = self.camera.position + _DEPTHS * self.camera.ray(place)
        points[-1, 2] = -1e3
        found = points[(self.terrain.clearance(points) < 0).argmax()]
        return np.append(found[:2], self.terrain.ground(found))

    def take(self, spheres: np.ndarray, resting: bool = False) -> bool:
        """Reserve room if it is free. Only what is in view matters; out of it, shafts pass through the body wall."""
        near = spheres[self.camera.sees(spheres[:, :3], LENS_CLEARANCE + 8)]
        if not resting and (self.terrain.clearance(near) < 0.7 * near[:, 3]).any():
            return False
        offsets = near[:, None, :3] - self.taken[:, :3]
        if (np.einsum("ijk,ijk->ij", offsets, offsets) < (near[:, 3:] + self.taken[:, 3]) ** 2).any():
            return False
        self.taken = np.vstack([self.taken, near])
        return True

    def skirt(self, points: np.ndarray) -> np.ndarray:
        """Push points out of whatever has taken room."""
        offsets = points[:, None] - self.taken[:, :3]
        overlaps = self.taken[:, 3] - np.linalg.norm(offsets, axis=2)
        rows, worst = np.arange(len(points)), overlaps.argmax(1)
        return points + unit(offsets[rows, worst]) * overlaps[rows, worst].clip(0)[:, None]
