"""bridge generate against Blender Cycles on the same geometry, textures and cameras.

Usage: python benchmarks/render.py PYTHON_WITH_BPY [FRAMES]
Both are timed as whole processes that write their files. Cycles writes colour only, and no labels.
"""

import json
import sys
import tempfile
from pathlib import Path

import numpy as np
from timing import BRIDGE, timed

from pybridge.images import Size, write_png
from pybridge.scene.assets import Assets
from pybridge.scene.geometry import Mesh, tube
from pybridge.scene.materials import Finish
from pybridge.scene.sampler import sample_layout
from pybridge.scene.spec import load_scene

SEED = 7


def export(folder: Path, size: Size, frames: int) -> None:
    assets, listed = Assets(load_scene(), SEED), []

    def save(name: str, mesh: Mesh) -> str:
        if not (path := folder / f"{name.replace('/', '_')}.npz").exists():
            np.savez(path, **{key: value for key, value in vars(mesh).items() if value is not None})
            if name.startswith("terrain"):
                write_png(path.with_suffix(".png"), np.ascontiguousarray(assets.patch(name).colour[::-1, :, :3]))
        return path.stem

    for index in range(frames):
        layout = sample_layout(assets, size, index)
        placed = [(body.mesh, assets.mesh(body.mesh), body.pose) for body in layout.bodies if not body.labels_only]
        placed += [(ground.mesh, assets.mesh(ground.mesh), np.eye(4)) for ground in layout.ground]
        for number, strand in enumerate(layout.strands):
            placed.append((f"strand/{index}/{number}", tube(strand.points, strand.radii, Finish.STEEL), np.eye(4)))
        frame = {"camera": layout.camera.pose.tolist(), "focal": layout.camera.focal, "size": size}
        listed.append(frame | {"objects": [(save(name, mesh), pose.tolist()) for name, mesh, pose in placed]})
    (folder / "frames.json").write_text(json.dumps(listed))


def main(blender: str, frames: int) -> None:
    for width, height in ((1920, 1080), (448, 336)):
        with tempfile.TemporaryDirectory() as scratch:
            export(Path(scratch), (width, height), frames)
            size = f"{width}x{height}"
            ours = timed(BRIDGE, "generate", f"{scratch}/solo", "--frames", frames, "--size", size, "--seed", SEED)
            theirs = timed(blender, Path(__file__).with_name("render_cycles.py"), scratch)
        rates = f"surgibridge {frames / ours.seconds:.2f} frames/s, Cycles {frames / theirs.seconds:.2f}"
        print(f"{size}: {rates}, {theirs.seconds / ours.seconds:.1f} times", flush=True)
    for count in (100, 1000):
        with tempfile.TemporaryDirectory() as scratch:
            ours = timed(BRIDGE, "generate", scratch, "--frames", count)
        print(f"{count} frames of 1920x1080: {count / ours.seconds:.2f} frames/s, {ours.megabytes:.0f} MB", flush=True)


if __name__ == "__main__":
    main(sys.argv[1], int(sys.argv[2]) if len(sys.argv) > 2 else 60)
