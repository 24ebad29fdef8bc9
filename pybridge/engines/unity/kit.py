"""Meshes, textures and layouts in the form that Unity reads (Assets/Surgibridge/Protocol/Messages.cs)."""

import gzip
import json
import zlib
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from pybridge.errors import BridgeError
from pybridge.images import encode_jpeg
from pybridge.scene import unity_axes
from pybridge.scene.assets import Assets
from pybridge.scene.geometry import Mesh, tube
from pybridge.scene.layout import Layout
from pybridge.scene.materials import COLOUR, METALLIC, ROUGHNESS, Finish
from pybridge.scene.unity_axes import METRES, SWAP

Json = dict[str, Any]

VERSION = 1
BANK = "bank.json.gz"


def _numbers(values: Any) -> Any:
    return np.round(values, 4).tolist()


def _mesh(mesh: Mesh) -> Json:
    used, faces = np.unique(mesh.faces, return_inverse=True)
    faces, finishes = faces.reshape(-1, 3), mesh.finishes[mesh.faces[:, 0]]

    def whole(values: np.ndarray, unit: float) -> list[int]:
        return (values[used] / unit).round().astype(int).ravel().tolist()

    return {
        "vertices": whole(mesh.vertices[:, SWAP] * METRES, 1e-5),
        "normals": whole(mesh.normals[:, SWAP], 1e-2),
        "uv": None if mesh.uv is None else whole(mesh.uv, 1e-4),
        "submeshes": [faces[finishes == finish, ::-1].ravel().tolist() for finish in np.unique(finishes)],
    }


def write_zipped(path: Path, content: Json) -> None:
    path.write_bytes(gzip.compress(json.dumps(content, separators=(",", ":")).encode(), 6, mtime=0))


class Kit:
    """A folder into which each mesh and texture is written when a layout first needs it."""

    def __init__(self, assets: Assets, folder: Path) -> None:
        if assets.scene.labels.keypoints:
            raise BridgeError("labels.keypoints: only the embedded engine writes keypoints. Set it to false for Unity.")
        self.assets, self.folder, self.written = assets, folder, set[str]()

    def request(self, layouts: Sequence[Layout]) -> Json:
        scene, (width, height) = self.assets.scene, layouts[0].camera.size
        capture = {"width": width, "height": height, "depth": scene.labels.depth} | scene.views
        return {"version": VERSION, "capture": capture, "layouts": list(map(self._layout, layouts))}

    def _export(self, name: str) -> str:
        stem = f"{name.rpartition('/')[2]}-{zlib.crc32(name.encode()):08x}"  # A user's name may be no file name.
        if name not in self.written:
            write_zipped(self.folder / f"{stem}.json.gz", _mesh(self.assets.mesh(name)))
            if name.startswith("terrain/") and not name.endswith("/cut"):  # Unity's rows run upwards.
                patch = self.assets.patch(name)
                (self.folder / f"{stem}.colour.jpg").write_bytes(encode_jpeg(patch.colour[::-1, :, :3]))
                (self.folder / f"{stem}.normal.jpg").write_bytes(encode_jpeg(patch.bumps[::-1, :, SWAP]))
            self.written.add(name)
        return stem

    def _layout(self, layout: Layout) -> Json:
        def surfaces(mesh: Mesh, palette: np.ndarray) -> list[Json]:
            rows = palette[np.unique(mesh.finishes)]
            return [
                {
                    "colour": _numbers(row[COLOUR]),
                    "metallic": _numbers(row[METALLIC]),
                    "smoothness": _numbers(1 - row[ROUGHNESS]),
                }
                for row in rows
            ]

        still, bodies = unity_axes.body_pose(np.eye(4)), []
        for ground in layout.ground:
            tone = self.assets.terrain(int(ground.mesh.split("/")[1])).tone
            surface = {
                "colour": _numbers((ground.tint @ tone / tone.clip(1e-3)).clip(0)),  # HDRP's tint is a gain a channel.
                "smoothness": 0 if ground.mesh.endswith("/drape") else _numbers(0.45 + 0.45 * ground.wetness),
                "texture": self._export(ground.mesh.replace("/cut", "/tissue")),
            }
            bodies.append(still | {"mesh": self._export(ground.mesh), "owner": ground.owner, "surfaces": [surface]})
        for body in layout.bodies:
            named = {"mesh": self._export(body.mesh), "owner": body.owner, "labelsOnly": body.labels_only}
            bodies.append(
                named
                | unity_axes.body_pose(body.pose)
                | {"surfaces": surfaces(self.assets.mesh(body.mesh), body.palette)}
            )
        for strand in layout.strands:
            mesh = tube(strand.points, strand.radii, Finish(strand.finish))
            bodies.append(
                still | {"ownMesh": _mesh(mesh), "owner": strand.owner, "surfaces": surfaces(mesh, strand.palette)}
            )
        camera, light = layout.camera, layout.light
        return {
            "name": layout.name,
            "seed": zlib.crc32(layout.name.encode()),
            "camera": unity_axes.camera_pose(camera.pose)
            | {"verticalFieldOfView": _numbers(np.degrees(2 * np.arctan(camera.size[1] / 2 / camera.focal)))},
            "light": {key: _numbers(getattr(light, key)) for key in ("colour", "surroundings", "focus", "ambient")}
            | {"position": unity_axes.position(light.position), "reach": _numbers(light.reach * METRES)},
            "objects": [
                {"label": one.label} | ({"tool": one.tool.id, "toolType": one.tool.type} if one.tool else {})
                for one in layout.objects
            ],
            "bodies": bodies,
            "values": layout.values,
        }
