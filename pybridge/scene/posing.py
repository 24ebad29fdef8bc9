"""Placing instruments and props."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from pybridge.labels import CLASPER, SHAFT, WRIST
from pybridge.sample import Tool
from pybridge.scene.assets import Assets, prop_mesh
from pybridge.scene.geometry import X, Y, Z, aim, apply, move, turn
from pybridge.scene.instruments import SHAFT_LENGTH, Instrument
from pybridge.scene.layout import Body, Layout
from pybridge.scene.materials import COLOUR, Finish, sample_palette
from pybridge.scene.props import PROPS
from pybridge.scene.space import Space, beads
from pybridge.scene.spec import ArmSpec, ToolsSpec

ATTEMPTS = 40
HOLDING_GRIP = 5.0
_RUBBERS = [(0.75, 0.50, 0.10), (0.60, 0.16, 0.06), (0.70, 0.68, 0.60), (0.15, 0.35, 0.55)]


@dataclass(frozen=True, eq=False)
class Joints:
    shaft: np.ndarray
    wrist: np.ndarray
    jaws: tuple[np.ndarray, np.ndarray]
    tips: tuple[np.ndarray, np.ndarray]
    between: np.ndarray  # The pose midway between the jaws, near their tips.


def articulate(tool: Instrument, shaft: np.ndarray, pitch: float, yaw: float, grip: float) -> Joints:
    wrist = shaft @ turn(X, pitch)
    pivot = wrist @ move(z=tool.wrist_length) @ turn(Y, yaw)
    jaws = pivot @ turn(Y, grip / 2), pivot @ turn(Y, -grip / 2)
    first, second = (
        apply(pose, mesh.vertices[mesh.vertices[:, Z].argmax()]) for pose, mesh in zip(jaws, tool.jaws, strict=True)
    )
    return Joints(shaft, wrist, jaws, (first, second), pivot @ move(z=0.85 * tool.jaw_length))


def _reach_in(
    rng: np.random.Generator, space: Space, spec: ToolsSpec, entry: float, cropped: bool
) -> np.ndarray | None:
    """Draw the pose of a shaft's inner end. Return None if its outer end would show."""
    towards = np.array([np.cos(np.radians(entry)), -np.sin(np.radians(entry))])
    place = rng.uniform(-1, 1, 2) * spec.spread * (0.8, 1) + 0.25 * towards
    if cropped:  # The wrist is just outside the edge that the shaft comes from, or the one that it points to.
        step = towards if rng.random() < 0.75 else -towards
        place = place + step * ((np.sign(step) - place) / (step + 1e-9))[np.abs(step) > 1e-6].min() * rng.uniform(
            0.9, 1.3
        )
    camera, slope = space.camera, np.radians(rng.uniform(*spec.slope))
    origin = camera.position + (space.surface_at(place) - camera.position) * rng.uniform(*spec.depth)
    direction = camera.pose[:3, :3] @ np.append(-towards * np.cos(slope), np.sin(slope))
    if camera.sees(origin - direction * np.array([[SHAFT_LENGTH / 2], [SHAFT_LENGTH]]), 10).any():
        return None
    return aim(origin, direction) @ turn(Z, rng.uniform(0, 360))


def _palette(rng: np.random.Generator, spec: ToolsSpec) -> np.ndarray:
    blood = float(np.interp(rng.random() ** 2, (0, 1), spec.blood))  # Most are nearly clean.
    return sample_palette(rng, spec.variation, rng.uniform(*spec.wear), blood)


def add_tool(
    rng: np.random.Generator, layout: Layout, space: Space, assets: Assets, arm: ArmSpec, name: str, holding: bool
) -> Joints | None:
    """Pose an instrument where it touches nothing. Return None if there is no room for it."""
    spec, tool = assets.scene.tools, assets.instrument(name)
    cropped = rng.random() < spec.cropped and not holding
    for _ in range(ATTEMPTS):
        entry = rng.uniform(*arm.entry)
        if (shaft := _reach_in(rng, space, spec, entry, cropped)) is None:
            continue
        # Slight bends and closed jaws are the most common.
        low, high = spec.bend
        pitch, yaw = (
            (low + (high - low) * rng.random(2) ** 1.5) * rng.choice([-1, 1], 2) * (tool.max_pitch, tool.max_yaw)
        )
        grip = HOLDING_GRIP if holding else tool.max_grip * np.interp(rng.uniform(-0.6, 1), (0, 1), spec.grip)
        joints = articulate(tool, shaft, pitch, yaw, grip)
        origin, pivot = shaft[:3, 3], joints.jaws[0][:3, 3]
        rods = [beads(apply(shaft, (0, 0, -SHAFT_LENGTH / 2)), origin, tool.radius), beads(origin, pivot, tool.radius)]
        spheres = np.vstack([*rods, *(beads(pivot, tip, 3.0) for tip in joints.tips)])
        if space.camera.sees(spheres[:, :3]).sum() > 6 and space.take(spheres):
            break
    else:
        return None

    owner = Tool(assets.scene.label_of(name), len(layout.values["tools"]) + 1)
    palette, prefix = _palette(rng, spec), f"instrument/{name}"
    clasper = layout.label(CLASPER, owner, {3: joints.tips[0], 4: joints.tips[1]})
    along, pivots = {0: apply(shaft, (0, 0, -15))}, {1: origin, 2: pivot}
    outer = layout.label(SHAFT, owner, along | pivots if tool.covered else along)
    layout.bodies += [
        Body(f"{prefix}/shaft", shaft, palette, outer),
        Body(f"{prefix}/wrist", joints.wrist, palette, outer if tool.covered else layout.label(WRIST, owner, pivots)),
        *(Body(f"{prefix}/jaw{side}", joints.jaws[side], palette, clasper) for side in (0, 1)),
    ]
    if tool.window and assets.scene.labels.fill_jaw_windows:
        poses = (joints.jaws[side] @ turn(Z, 180 * side) for side in (0, 1))
        layout.bodies += [Body(f"{prefix}/window", pose, palette, clasper, labels_only=True) for pose in poses]
    depth = space.camera.project(origin[None])[0, 2]
    numbers = {"entry": entry, "pitch": pitch, "yaw": yaw, "grip": grip, "depth": depth}
    values: dict[str, Any] = {"instrument": name, "type": owner.type, "cropped": bool(cropped)}
    layout.values["tools"].append(values | {key: round(float(value), 1) for key, value in numbers.items()})
    return joints


def add_prop(rng: np.random.Generator, layout: Layout, space: Space, assets: Assets, name: str) -> None:
    prop, spec = PROPS[name], assets.scene.tools
    along = prop_mesh(name).vertices[:, Z]
    for _ in range(ATTEMPTS):
        if prop.enters:
            pose = _reach_in(rng, space, spec, rng.uniform(0, 360), False)
        else:
            pose = _lying(rng, space, along.max(), prop.radius)
        if pose is None:
            continue
        ends = apply(pose, [(0, 0, max(along.min(), -SHAFT_LENGTH / 2)), (0, 0, along.max())])
        if space.take(beads(ends[0], ends[1], prop.radius * (1 if prop.enters else 1.5)), resting=not prop.enters):
            palette = _palette(rng, spec)
            palette[Finish.SOFT, COLOUR] = _RUBBERS[rng.integers(len(_RUBBERS))]
            if prop.enters and rng.random() < 0.35:  # Many have a black sheath.
                palette[Finish.SATIN] = palette[Finish.BLACK]
            owner = layout.label(prop.label) if assets.scene.props[name].labelled else 0
            layout.bodies.append(Body(f"prop/{name}", pose, palette, owner))
            layout.values["props"].append(name)
            return


def _lying(rng: np.random.Generator, space: Space, half_length: float, radius: float) -> np.ndarray:
    centre, heading = space.surface_at(rng.uniform(-0.85, 0.85, 2)), rng.uniform(0, 2 * np.pi)
    ends = centre + np.outer([-half_length, half_length], [np.cos(heading), np.sin(heading), 0])
    ends[:, 2] = space.terrain.ground(ends)
    centre[2] = max(centre[2], ends[:, 2].mean()) + 0.5 * radius
    return aim(centre, ends[1] - ends[0]) @ turn(Z, 90)
