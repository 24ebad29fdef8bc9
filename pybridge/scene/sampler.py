"""Resolve a scene into the layout of each frame. A layout depends on the scene, seed, size and index alone."""

import cv2
import numpy as np

from pybridge.errors import BridgeError
from pybridge.images import Size
from pybridge.labels import CUT, TISSUE
from pybridge.scene.assets import Assets
from pybridge.scene.geometry import X, Z, apply, move, turn
from pybridge.scene.layout import Camera, Ground, Layout, Light
from pybridge.scene.posing import ATTEMPTS, add_prop, add_tool
from pybridge.scene.space import Space
from pybridge.scene.spec import CameraSpec, LightSpec
from pybridge.scene.suture import add_suture
from pybridge.scene.terrain import Terrain

_PLACES = np.array([(x, y) for x in (-0.6, 0, 0.6) for y in (-0.6, 0, 0.6)])


def sample_layout(assets: Assets, size: Size, index: int) -> Layout:
    scene, rng = assets.scene, np.random.default_rng([assets.seed, index])
    number = index // 4 % scene.tissue.variety  # In runs, so that a short job builds few of them.
    terrain = assets.terrain(number)
    camera, values = _camera(rng, scene.camera, terrain, size)
    space = Space(camera, terrain)
    tint = _tint(rng, scene.tissue.tint)
    layout = Layout(index, camera, _light(rng, scene.light, space, tint @ terrain.tone, values))
    layout.values = {key: round(float(value), 2) for key, value in values.items()} | {"tools": [], "props": []}
    if assets.pictures:
        layout.values["own_textures"] = True

    wetness = rng.uniform(*scene.tissue.wetness)
    labels = {"tissue": TISSUE, "cut": CUT} if scene.tissue.setting == "bench" else {}
    for patch in sorted(terrain.patches, key=lambda patch: patch == "drape"):
        owner = layout.label(labels[patch]) if patch in labels else 0
        layout.ground.append(Ground(f"terrain/{number}/{patch}", tint, wetness, owner))

    mode = str(rng.choice(scene.needle.modes)) if rng.random() < scene.needle.chance else None
    arms = [(arm, str(rng.choice(scene.types_of(arm)))) for arm in scene.tools.arms if rng.random() < arm.chance]
    jaws = None
    for arm, name in sorted(arms, key=lambda pair: pair[1] != "needle-driver"):  # It has first claim on the needle.
        holding = mode == "held" and jaws is None and assets.instrument(name).grasps
        if (joints := add_tool(rng, layout, space, assets, arm, name, holding)) and holding:
            jaws = joints.between
    for name, prop in scene.props.items():
        if rng.random() < prop.chance:
            add_prop(rng, layout, space, assets, name)
    if mode:
        add_suture(rng, layout, space, scene, mode, jaws)
    return layout


def _camera(
    rng: np.random.Generator, spec: CameraSpec, terrain: Terrain, size: Size
) -> tuple[Camera, dict[str, float]]:
    for _ in range(10 * ATTEMPTS):
        values = {key: rng.uniform(*getattr(spec, key)) for key in ("field_of_view", "distance", "tilt", "roll")}
        target = rng.uniform(-spec.wander, spec.wander, 2)
        pose = (
            move(*np.append(target, terrain.ground(target)))
            @ turn(Z, rng.uniform(0, 360))
            @ turn(X, 180 + values["tilt"])
        )
        pose = pose @ move(z=-values["distance"]) @ turn(Z, values["roll"])
        if (terrain.clearance(apply(pose, np.outer(np.linspace(0, 0.6, 12), (0, 0, values["distance"])))) > 5).all():
            return Camera(pose, max(size) / 2 / np.tan(np.radians(values["field_of_view"] / 2)), size), values
    raise BridgeError("camera: the tissue blocks every view. Lower camera.tilt or tissue.relief.")


def _light(
    rng: np.random.Generator, spec: LightSpec, space: Space, tone: np.ndarray, values: dict[str, float]
) -> Light:
    drawn = {key: rng.uniform(*span) for key, span in spec}
    values["brightness"] = drawn["brightness"]
    position = apply(space.camera.pose @ turn(Z, rng.uniform(0, 360)), (drawn["offset"], 0, -2))
    # An endoscope sets its exposure by the nearer tissue.
    reach = np.quantile([np.linalg.norm(space.surface_at(place) - position) for place in _PLACES], 0.3)
    colour = drawn["brightness"] * np.exp(drawn["warmth"] * np.array([0.5, 0, -0.6]))
    return Light(
        position, colour, float(reach), drawn["falloff"], drawn["focus"], drawn["ambient"], tone * rng.uniform(0.5, 1.8)
    )


def _tint(rng: np.random.Generator, strength: float) -> np.ndarray:
    """Turn the hue, and change the saturation and each channel's gain."""
    hue = cv2.Rodrigues(np.full(3, rng.uniform(-np.pi, np.pi) * strength**2 / np.sqrt(3)))[0]
    grey = np.full((3, 3), 1 / 3)
    return np.exp(rng.normal(0, 0.4 * strength, (3, 1))) * (grey + np.exp(rng.normal(0, 0.5 * strength)) * (hue - grey))
