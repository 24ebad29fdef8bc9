"""Render a scene into a SOLO data set."""

import tempfile
from contextlib import closing
from pathlib import Path
from typing import Any

from pybridge.engines import open_engine
from pybridge.engines.unity.settings import UnitySettings
from pybridge.errors import BridgeError
from pybridge.files import PathLike, new_folder
from pybridge.formats import manifest, read_dataset
from pybridge.images import Size, shrink_to, write_png
from pybridge.pictures import draw_sample, sheet
from pybridge.progress import track
from pybridge.scene.assets import Assets
from pybridge.scene.sampler import sample_layout
from pybridge.scene.spec import DEFAULT_SCENE, Scene, load_scene
from pybridge.settings import parse_size

DEFAULT_SIZE = (1920, 1080)
MAX_FRAMES = 1_000_000
PREVIEW_FRAMES, MAX_PREVIEW_FRAMES, PREVIEW_WIDTH = 12, 200, 480


def checked_size(frames: int, most: int, size: Size | str) -> Size:
    if not 1 <= frames <= most:
        raise BridgeError(f"The number of frames must be from 1 to {most:,}, not {frames:,}.")
    try:
        return parse_size(size)
    except ValueError as error:
        raise BridgeError(f"The size {size} cannot be used: {error}.") from None


def generate(
    out: PathLike,
    frames: int,
    *,
    size: Size | str = DEFAULT_SIZE,
    seed: int = 0,
    scene: PathLike | Scene = DEFAULT_SCENE,
    engine: str = "embedded",
    unity: UnitySettings | None = None,
    first: int = 0,
    workers: int | None = None,
) -> None:
    """Render `frames` frames of a preset or scene file into the new SOLO root `out`.

    A frame depends only on the scene, size, seed and its index, which counts from `first`. So a large set can be
    rendered in batches, or on several machines.
    """
    size, assets = checked_size(frames, MAX_FRAMES, size), Assets(load_scene(scene), seed)
    layouts = (sample_layout(assets, size, index) for index in range(first, first + frames))
    with new_folder(Path(out)) as folder, closing(open_engine(engine, assets, workers, unity)) as renderer:
        for _ in track(renderer.render(layouts, folder), "Rendering", frames):
            pass
        if assets.pictures:
            manifest.write_notice(folder)


def preview(out: PathLike, frames: int = PREVIEW_FRAMES, *, size: Size | str = DEFAULT_SIZE, **options: Any) -> Path:
    """Write `out/preview.png`: small frames, each with both label views. `options` are those of `generate`."""
    width, height = checked_size(frames, MAX_PREVIEW_FRAMES, size)
    scale = min(1, PREVIEW_WIDTH / min(width, height) * 9 / 16)
    small = round(width * scale), round(height * scale)
    with new_folder(Path(out)) as folder, tempfile.TemporaryDirectory() as scratch:
        generate(scratch, frames, size=small, **options)
        tiles = []
        for parts, types in zip(
            read_dataset(scratch, "parts").frames, read_dataset(scratch, "types").frames, strict=True
        ):
            sample = parts.load()
            tiles += [
                shrink_to(sample.read(), PREVIEW_WIDTH),
                *(draw_sample(one, PREVIEW_WIDTH) for one in (sample, types.load())),
            ]
        write_png(folder / "preview.png", sheet(tiles, 3 if frames < 6 else 6))
    return Path(out) / "preview.png"
