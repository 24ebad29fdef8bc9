"""From our millimetres, right-handed with z up, to Unity's metres, left-handed with y up."""

import cv2
import numpy as np

METRES = 0.001
SWAP = [0, 2, 1]  # Exchanging y and z is a mirror image, which is what changes the handedness.
CAMERA_AXES = np.array([1, -1, 1])  # Our camera's y points down; Unity's up.


def position(point: np.ndarray) -> list[float]:
    return (point[SWAP] * METRES).round(7).tolist()


def _quaternion(rotation: np.ndarray) -> list[float]:
    turn = cv2.Rodrigues(np.ascontiguousarray(rotation))[0].ravel()
    angle = np.linalg.norm(turn)
    return np.append(turn * 0.5 * np.sinc(angle / 2 / np.pi), np.cos(angle / 2)).round(7).tolist()


def body_pose(pose: np.ndarray) -> dict[str, list[float]]:
    """For a mesh whose own y and z are exchanged too."""
    return {"position": position(pose[:3, 3]), "rotation": _quaternion(pose[np.ix_(SWAP, SWAP)])}


def camera_pose(pose: np.ndarray) -> dict[str, list[float]]:
    return {"position": position(pose[:3, 3]), "rotation": _quaternion(pose[SWAP, :3] * CAMERA_AXES)}
