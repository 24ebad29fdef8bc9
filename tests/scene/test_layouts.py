import itertools

import numpy as np
import pytest

from pybridge.scene.assets import Assets
from pybridge.scene.geometry import apply
from pybridge.scene.instruments import INSTRUMENTS, SHAFT_LENGTH
from pybridge.scene.sampler import sample_layout
from pybridge.scene.spec import load_scene


@pytest.fixture(scope="module", params=["in-vivo", "suturing-bench", "random"])
def sampled(request):
    scene = load_scene(request.param)
    assets = Assets(scene.model_copy(update={"tissue": scene.tissue.model_copy(update={"variety": 2})}), 0)
    return assets, [sample_layout(assets, (640, 360), index) for index in range(150)]


def test_every_class_and_mode_is_drawn(sampled):
    assets, layouts = sampled
    objects = [one for layout in layouts for one in layout.objects]
    assert {one.label for one in objects} == set(assets.scene.classes)
    assert {one.tool.type for one in objects if one.tool} == set(assets.scene.tool_types)
    assert {layout.values.get("needle") for layout in layouts} >= {"free", "held", "piercing"}
    assert {layout.values.get("thread") for layout in layouts} >= {"slack", "loops", "taut"}


def test_shafts_end_out_of_view_and_joints_keep_their_limits(sampled):
    assets, layouts = sampled
    for layout in layouts:
        for body in (body for body in layout.bodies if body.mesh.endswith("shaft")):
            assert not layout.camera.sees(apply(body.pose, [(0, 0, -SHAFT_LENGTH)]), 5).any()
        for values in layout.values["tools"]:
            tool = assets.instrument(values["instrument"])
            assert abs(values["pitch"]) <= tool.max_pitch and abs(values["yaw"]) <= tool.max_yaw
            assert 0 <= values["grip"] <= tool.max_grip


def test_no_tool_enters_another_shaft(sampled):
    """Checked on the meshes, and not on the spheres that the sampler uses."""
    assets, layouts = sampled
    for layout in layouts:
        parts = [body for body in layout.bodies if body.mesh.startswith("instrument")]
        for shaft, other in itertools.permutations(parts, 2):
            if (
                shaft.mesh.endswith("shaft")
                and layout.objects[shaft.owner - 1].tool != layout.objects[other.owner - 1].tool
            ):
                points = apply(other.pose, assets.mesh(other.mesh).vertices[::7])
                local = apply(np.linalg.inv(shaft.pose), points[layout.camera.sees(points)])
                assert not ((np.hypot(local[:, 0], local[:, 1]) < 4) & (local[:, 2] < 0)).any()


def test_a_held_needle_lies_between_the_jaws_and_its_thread_leaves_its_end(sampled):
    assets, layouts = sampled
    for layout in (layout for layout in layouts if layout.values.get("needle") == "held"):
        needle, *thread = layout.strands
        jaws = [body for body in layout.bodies if "/jaw" in body.mesh]
        gaps = [
            np.linalg.norm(apply(jaw.pose, assets.mesh(jaw.mesh).vertices)[:, None] - needle.points, axis=2).min()
            for jaw in jaws
        ]
        assert sorted(gaps)[1] < 1.5
        assert all(np.allclose(own.points[0], needle.points[0]) for own in thread)


@pytest.mark.parametrize("name", INSTRUMENTS)
def test_instruments_are_to_scale_and_face_outwards(name):
    tool = Assets(load_scene(), 0).instrument(name)
    assert 8 <= 2 * tool.radius <= 9.4 and 10 <= tool.jaw_length <= 40
    for mesh in (tool.shaft, tool.wrist, *tool.jaws):
        assert np.linalg.det(mesh.vertices[mesh.faces]).sum() > 0
