"""A scene's meshes and textures by name, each built when it is first wanted."""

from functools import cache
from pathlib import Path

import numpy as np

from pybridge.errors import BridgeError
from pybridge.files import MEGABYTE, walk
from pybridge.images import is_image, read_image
from pybridge.scene.geometry import Mesh, Z, join, lathe, surface, turn
from pybridge.scene.instruments import INSTRUMENTS, SHAFT_LENGTH, Instrument
from pybridge.scene.materials import Finish
from pybridge.scene.props import PROPS
from pybridge.scene.spec import InstrumentSpec, Scene
from pybridge.scene.terrain import Patch, Terrain, build_terrain

MESH_SUFFIXES = (".obj", ".glb", ".gltf")
MAX_MESH_BYTES = 100 * MEGABYTE
MAX_FACES = 500_000


class Assets:
    """Names are `instrument/NAME/PART`, `prop/NAME` and `terrain/NUMBER/PATCH`."""

    def __init__(self, scene: Scene, seed: int) -> None:
        self.scene, self.seed = scene, seed
        self.own = {name: _own_instrument(spec) for name, spec in scene.instruments.items()}
        self.pictures = _pictures(scene.tissue.textures) if scene.tissue.textures else []
        self.terrains: dict[int, Terrain] = {}

    def instrument(self, name: str) -> Instrument:
        return self.own.get(name) or _built_in(name)

    def terrain(self, number: int) -> Terrain:
        if number not in self.terrains:
            spec, rng = self.scene.tissue, np.random.default_rng([self.seed, number, 1])
            cut = rng.uniform(*spec.cut_length) * (rng.random() < spec.cut_chance)
            relief, fat, blood = (rng.uniform(*span) for span in (spec.relief, spec.fat, spec.blood))
            picture = read_image(self.pictures[(self.seed + number) % len(self.pictures)]) if self.pictures else None
            self.terrains[number] = build_terrain(rng, spec.setting == "bench", cut, relief, fat, blood, picture)
        return self.terrains[number]

    def patch(self, name: str) -> Patch:
        _, number, part = name.split("/")
        return self.terrain(int(number)).patches[part]

    def mesh(self, name: str) -> Mesh:
        kind, _, rest = name.partition("/")
        if kind == "terrain":
            return self.patch(name).mesh
        if kind == "prop":
            return prop_mesh(rest)
        which, _, part = rest.rpartition("/")
        tool = self.instrument(which)
        found = {
            "shaft": tool.shaft,
            "wrist": tool.wrist,
            "jaw0": tool.jaws[0],
            "jaw1": tool.jaws[1],
            "window": tool.window,
        }[part]
        assert found
        return found


@cache
def _built_in(name: str) -> Instrument:
    return INSTRUMENTS[name][1](name)


@cache
def prop_mesh(name: str) -> Mesh:
    return PROPS[name].build()


def _pictures(folder: Path) -> list[Path]:
    if not (found := [place / name for place, names in walk(folder) for name in names if is_image(name)]):
        raise BridgeError(f"tissue.textures: {folder} is not a folder with pictures in it. Use PNG or JPEG files.")
    return found


def _own_instrument(spec: InstrumentSpec) -> Instrument:
    shaft = _read_mesh(spec.shaft, spec.scale, Finish.COMPOSITE)
    wrist, jaw = (_read_mesh(path, spec.scale, Finish.STEEL) for path in (spec.wrist, spec.jaw))
    other = _read_mesh(spec.other_jaw, spec.scale, Finish.STEEL) if spec.other_jaw else jaw.placed(turn(Z, 180))
    radius, end = np.hypot(*shaft.vertices[:, :2].T), shaft.vertices[:, Z].min()
    if not 1 <= radius.max() <= 10 or end >= 0:
        raise BridgeError(
            f"{spec.shaft}: a shaft runs along -z from the origin and is 2 to 20 mm wide, but this one is "
            f"{2 * radius.max():.3g} mm wide about z and starts at z = {end:.3g}. For files in metres, set scale: 1000."
        )
    if end > -SHAFT_LENGTH:  # Models often stop short, and the end would float in view.
        width = radius[shaft.vertices[:, Z] < end + 1].max()
        shaft = join(shaft, lathe([(-SHAFT_LENGTH, width), (end, width)], Finish.COMPOSITE))
    return Instrument(shaft, wrist, (jaw, other), None, spec.wrist_length, spec.max_grip)


def _read_mesh(path: Path, scale: float, finish: Finish) -> Mesh:
    import trimesh

    if path.suffix.lower() not in MESH_SUFFIXES or path.stat().st_size > MAX_MESH_BYTES:
        raise BridgeError(f"{path}: a part must be an OBJ or glTF file of at most {MAX_MESH_BYTES // MEGABYTE} MB.")
    try:
        if path.suffix.lower() == ".obj":  # Only comments and names can be other than ASCII, and neither is used.
            text = trimesh.util.wrap_as_stream(path.read_text("utf-8-sig", "replace"))
            loaded = trimesh.load_mesh(text, "obj", skip_materials=True)
        else:
            loaded = trimesh.load_mesh(path, skip_materials=True)
    except Exception as error:  # trimesh's parsers raise whatever they run into.
        raise BridgeError(f"{path}: not a readable mesh ({error}).") from None
    if not 0 < len(loaded.faces) <= MAX_FACES:
        raise BridgeError(f"{path}: it has {len(loaded.faces):,} triangles, and a part needs from 1 to {MAX_FACES:,}.")
    return surface(np.array(loaded.vertices) * scale, np.array(loaded.faces), finish)
