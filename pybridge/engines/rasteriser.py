"""Draws a layout with OpenGL: a shadow map, anti-aliased colour, and unblended ids."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import cv2
import moderngl
import numpy as np

from pybridge.engines.context import open_context
from pybridge.formats.solo_writer import id_colour
from pybridge.images import Size
from pybridge.scene.assets import Assets
from pybridge.scene.geometry import Mesh, move, tube
from pybridge.scene.layout import Body, Camera, Layout
from pybridge.scene.materials import Finish

SHADERS = Path(__file__).parent / "shaders"
NEAR, FAR = 3.0, 2000.0
SHADOW_SIDE = 384
SAMPLES = 4
ATTRIBUTES = {"position": "3f", "normal": "3f", "uv": "2f", "finish": "1f"}


@dataclass(frozen=True, eq=False)
class Picture:
    colour: np.ndarray  # RGB, and how much of each pixel is other than backdrop.
    ids: np.ndarray  # The `id_colour` of each pixel's owner.
    depth: np.ndarray | None  # In mm.


def _projection(camera: Camera) -> np.ndarray:
    """The camera's y points down, so OpenGL's bottom-up rows come out in the order of an image file."""
    across, down = 2 * camera.focal / np.array(camera.size)
    depth = [0, 0, (FAR + NEAR) / (FAR - NEAR), -2 * FAR * NEAR / (FAR - NEAR)]
    return np.array([[across, 0, 0, 0], [0, down, 0, 0], depth, [0, 0, 1, 0]]) @ camera.view


def _grain() -> np.ndarray:
    """Tiling noise: fine in red, green and blue, and coarse in alpha."""
    rng = np.random.default_rng(0)
    fields = []
    for slope, widest in ((2.2, 12), (2.2, 12), (1.2, 10), (1.7, 5)):
        frequency = np.hypot(np.fft.fftfreq(256)[:, None], np.fft.rfftfreq(256)) * 256
        field = np.fft.irfft2(np.fft.rfft2(rng.normal(size=(256, 256))) / np.hypot(frequency, widest) ** slope)
        fields.append((field - field.mean()) / field.std())
    return cv2.convertScaleAbs(np.dstack(fields).clip(-3, 3), None, 42, 128)


class Rasteriser:
    def __init__(self, assets: Assets) -> None:
        self.assets, self.gl = assets, open_context()
        source = {path.name: path.read_text("utf-8") for path in SHADERS.iterdir()}
        self.tissue, self.instrument = (
            self.gl.program(source["mesh.vert"], source["light.glsl"] + source[name])
            for name in ("tissue.frag", "instrument.frag")
        )
        self.ids = self.gl.program(source["mesh.vert"], source["ids.frag"])
        self.shadows = self.gl.depth_texture((SHADOW_SIDE, SHADOW_SIDE))
        self.shadows.repeat_x = self.shadows.repeat_y = False
        self.shadow_target = self.gl.framebuffer(depth_attachment=self.shadows)
        self.grain = self.gl.texture((256, 256), 4, _grain())
        self.meshes: dict[str, dict[moderngl.Program, moderngl.VertexArray]] = {}
        self.buffers: dict[str, list[moderngl.Buffer]] = {}
        self.textures: dict[int, moderngl.Texture] = {}
        self.targets: dict[Size, list[moderngl.Framebuffer]] = {}

    def close(self) -> None:
        self.gl.release()

    def draw(self, layout: Layout) -> Picture:
        with self.gl:
            strands = []
            for index, strand in enumerate(layout.strands):
                self._upload(name := f"strand/{index}", tube(strand.points, strand.radii, Finish(strand.finish)))
                strands.append(Body(name, np.eye(4), strand.palette, strand.owner))
            solids = [*(body for body in layout.bodies if not body.labels_only), *strands]
            smooth, resolved, exact = self._targets(layout.camera.size)
            self.gl.enable_only(moderngl.DEPTH_TEST)
            light_projection = self._draw_shadows(layout, solids)
            self._clear(smooth)
            self._draw_colour(layout, solids, light_projection)
            self.gl.copy_framebuffer(resolved, smooth)
            self._clear(exact)
            _set(self.ids, projection=_projection(layout.camera))
            self._draw_ids([*solids, *(Body(one.mesh, np.eye(4), one.tint, one.owner) for one in layout.ground)])
            depth = self._read_depth(exact) if self.assets.scene.labels.depth else None
            self._draw_ids([body for body in layout.bodies if body.labels_only])
            return Picture(_read(resolved), _read(exact), depth)

    def _draw_shadows(self, layout: Layout, solids: list[Body]) -> np.ndarray:
        camera = layout.camera
        lamp = replace(
            camera, pose=move(*layout.light.position - camera.position) @ camera.pose, focal=camera.focal * 0.7
        )
        self._clear(self.shadow_target)
        _set(self.ids, projection=_projection(lamp))
        self._draw_ids(solids)
        return _projection(lamp)

    def _draw_colour(self, layout: Layout, solids: list[Body], light_projection: np.ndarray) -> None:
        camera, light = layout.camera, layout.light
        self.shadows.use(0)
        self.grain.use(1)
        for program in (self.instrument, self.tissue):
            _set(program, projection=_projection(camera), light_projection=light_projection, eye=camera.position)
            _set(program, lamp=light.position - camera.position, forward=camera.pose[:3, 2], lamp_colour=light.colour)
            _set(program, beam=(light.reach, light.falloff, light.focus, light.ambient), shadows=0, grain=1)
        _set(self.instrument, surroundings=light.surroundings)
        for body in solids:  # Before the tissue, so that what they hide is never shaded.
            _set(self.instrument, model=body.pose, palette=body.palette.ravel())
            self._render(body.mesh, self.instrument)
        for ground in layout.ground:
            patch = self.assets.patch(ground.mesh)
            self._texture(patch.colour).use(2)
            self._texture(patch.bumps).use(3)
            _set(self.tissue, model=np.eye(4), tint=ground.tint, wetness=ground.wetness, colours=2, bumps=3)
            _set(self.tissue, matte=float(ground.owner > 0))
            self._render(ground.mesh, self.tissue)

    def _draw_ids(self, bodies: list[Body]) -> None:
        for body in bodies:
            _set(self.ids, model=body.pose, id_colour=np.divide(id_colour(body.owner), 255))
            self._render(body.mesh, self.ids)

    def _render(self, name: str, program: moderngl.Program) -> None:
        if name not in self.buffers:
            self._upload(name, self.assets.mesh(name))
        if program not in self.meshes[name]:
            vertices, faces = self.buffers[name]
            used = [key for key in ATTRIBUTES if program.get(key, None) is not None]
            layout = " ".join(kind if key in used else f"{kind[0]}x4" for key, kind in ATTRIBUTES.items())
            self.meshes[name][program] = self.gl.vertex_array(program, [(vertices, layout, *used)], faces)
        self.meshes[name][program].render()

    def _upload(self, name: str, mesh: Mesh) -> None:
        stale: list[Any] = [*self.meshes.get(name, {}).values(), *self.buffers.get(name, [])]
        for old in stale:
            old.release()
        uv = mesh.vertices[:, :2] if mesh.uv is None else mesh.uv
        vertices = np.column_stack([mesh.vertices, mesh.normals, uv, mesh.finishes]).astype("f4")
        self.buffers[name], self.meshes[name] = (
            [self.gl.buffer(vertices), self.gl.buffer(mesh.faces.astype("i4").tobytes())],
            {},
        )

    def _texture(self, pixels: np.ndarray) -> moderngl.Texture:
        if id(pixels) not in self.textures:  # The assets keep the pixels alive, so their id is not reused.
            self.textures[id(pixels)] = self.gl.texture(pixels.shape[1::-1], 4, pixels)
        return self.textures[id(pixels)]

    def _targets(self, size: Size) -> list[moderngl.Framebuffer]:
        if size not in self.targets:
            self.targets[size] = [
                self.gl.framebuffer(
                    self.gl.renderbuffer(size, samples=samples), self.gl.depth_renderbuffer(size, samples=samples)
                )
                for samples in (min(SAMPLES, self.gl.max_samples), 0)
            ]
            self.targets[size].insert(1, self.gl.framebuffer(self.gl.renderbuffer(size)))
        return self.targets[size]

    @staticmethod
    def _clear(target: moderngl.Framebuffer) -> None:
        target.use()
        target.clear()

    @staticmethod
    def _read_depth(target: moderngl.Framebuffer) -> np.ndarray:
        stored = np.frombuffer(target.read(components=1, attachment=-1, dtype="f4"), "f4").reshape(target.size[::-1])
        return NEAR * FAR / (FAR - stored * (FAR - NEAR))


def _read(target: moderngl.Framebuffer) -> np.ndarray:
    target.read_into(pixels := np.empty((*target.size[::-1], 4), np.uint8), components=4)
    return pixels


def _set(program: moderngl.Program, **values: Any) -> None:
    for name, value in values.items():
        uniform: Any = program[name]
        uniform.write(np.asarray(value, "i4" if isinstance(value, int) else "f4").tobytes("F"))
