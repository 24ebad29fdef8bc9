"""Blender's side of render.py: one sample a pixel, no denoising, and data kept between frames."""

import json
import sys
from functools import cache
from pathlib import Path

import bpy
import numpy as np
from mathutils import Matrix

folder = Path(sys.argv[1])


@cache
def load(name: str) -> "bpy.types.Mesh":
    arrays, mesh, material = np.load(folder / f"{name}.npz"), bpy.data.meshes.new(name), bpy.data.materials.new(name)
    mesh.from_pydata(arrays["vertices"].tolist(), [], arrays["faces"].tolist())
    mesh.shade_smooth()
    shader = material.node_tree.nodes["Principled BSDF"]
    shader.inputs["Roughness"].default_value = 0.3
    if "uv" in arrays:
        mesh.uv_layers.new().data.foreach_set("uv", arrays["uv"][arrays["faces"]].ravel())
        texture = material.node_tree.nodes.new("ShaderNodeTexImage")
        texture.image = bpy.data.images.load(str(folder / f"{name}.png"))
        material.node_tree.links.new(texture.outputs["Color"], shader.inputs["Base Color"])
    else:
        shader.inputs["Metallic"].default_value = 1
    mesh.materials.append(material)
    return mesh


scene = bpy.context.scene
bpy.data.objects.remove(bpy.data.objects["Cube"])
camera, lamp = bpy.data.objects["Camera"], bpy.data.objects["Light"]
camera.data.clip_end, lamp.data.energy = 2000, 3e5
scene.render.engine, scene.render.use_persistent_data = "CYCLES", True
scene.cycles.samples, scene.cycles.use_denoising, scene.cycles.use_adaptive_sampling = 1, False, False
scene.render.image_settings.color_mode, scene.view_settings.view_transform = "RGB", "Standard"
for index, frame in enumerate(json.loads((folder / "frames.json").read_text())):
    scene.render.resolution_x, scene.render.resolution_y = frame["size"]
    camera.matrix_world = lamp.matrix_world = Matrix(np.array(frame["camera"]) * (1, -1, -1, 1))
    camera.data.lens = frame["focal"] * camera.data.sensor_width / frame["size"][0]
    placed = [bpy.data.objects.new(name, load(name)) for name, _ in frame["objects"]]
    for one, (_, pose) in zip(placed, frame["objects"], strict=True):
        one.matrix_world = Matrix(pose)
        scene.collection.objects.link(one)
    scene.render.filepath = str(folder / f"cycles{index}.png")
    bpy.ops.render.render(write_still=True)
    for one in placed:
        bpy.data.objects.remove(one)
