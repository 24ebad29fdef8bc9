"""Export a scene to the Unity project, build its player, and check an installation."""

import subprocess
import tempfile
import time
from contextlib import closing
from pathlib import Path

import cv2
import numpy as np

from pybridge.engines import open_engine
from pybridge.engines.unity.kit import BANK, Kit, write_zipped
from pybridge.engines.unity.processes import quote_log
from pybridge.engines.unity.project import SYSTEMS, built_player, find_editor, require_project, this_system
from pybridge.engines.unity.settings import UnitySettings
from pybridge.errors import BridgeError
from pybridge.files import PathLike, new_folder
from pybridge.formats import read_dataset
from pybridge.generate import DEFAULT_SIZE, checked_size
from pybridge.images import Size
from pybridge.labels import PARTS
from pybridge.progress import track
from pybridge.sample import Sample
from pybridge.scene.assets import Assets
from pybridge.scene.sampler import sample_layout
from pybridge.scene.spec import DEFAULT_SCENE, Scene, load_scene

KIT = "Assets/StreamingAssets/Kit"
MAX_LAYOUTS = 10_000
VERIFY_SIZE = (640, 360)


def export(
    project: PathLike = "UnityProject",
    *,
    scene: PathLike | Scene = DEFAULT_SCENE,
    layouts: int = 1000,
    size: Size | str = DEFAULT_SIZE,
    seed: int = 0,
) -> Path:
    """Write a scene's meshes, textures and a bank of layouts for fixed batches. The last kit moves to `Library`."""
    require_project(project := Path(project))
    size, assets = checked_size(layouts, MAX_LAYOUTS, size), Assets(load_scene(scene), seed)
    fresh, target = project / f"Library/SurgibridgeKits/{time.time_ns()}", project / KIT
    with new_folder(fresh) as folder:
        sampled = [sample_layout(assets, size, index) for index in track(range(layouts), "Laying out", layouts)]
        write_zipped(folder / BANK, Kit(assets, folder).request(sampled))
    if target.exists():
        target.rename(fresh.with_name(f"{fresh.name}-replaced"))
    target.parent.mkdir(exist_ok=True)
    return fresh.rename(target)


def build(project: PathLike = "UnityProject", *, system: str | None = None, editor: PathLike | None = None) -> Path:
    """Build the player for `system` (linux, windows or mac; by default this one), and return its path."""
    require_project(project := Path(project).absolute())
    system, log = system or this_system(), project / "Logs/build.log"
    log.parent.mkdir(exist_ok=True)
    words = [str(editor or find_editor()), "-batchmode", "-quit", "-projectPath", str(project), "-logFile", str(log)]
    words += [
        "-buildTarget",
        SYSTEMS[system].target,
        "-executeMethod",
        f"Surgibridge.PlayerBuilder.{SYSTEMS[system].method}",
    ]
    if subprocess.run(words, stdin=subprocess.DEVNULL).returncode or not built_player(project, system).exists():
        raise BridgeError(
            f"Unity did not build the player. Close the project in the editor if it is open. {quote_log(log)}"
        )
    return built_player(project, system)


def _overlap(first: np.ndarray, second: np.ndarray) -> float:
    return float((first & second).sum() / max((first | second).sum(), 1))


def verify(settings: UnitySettings | None = None) -> dict[str, bool]:
    """Render a few frames in two requests, and hold them against the embedded engine's. Return each check's result."""
    scene = Scene.model_validate(
        {"tissue": {"variety": 1}, "tools": {"arms": [{}, {}], "cropped": 0, "variation": 0, "blood": 0}}
    )
    assets = Assets(scene, 0)
    layouts = [sample_layout(assets, VERIFY_SIZE, index) for index in range(6)]
    with tempfile.TemporaryDirectory() as scratch:
        for name, batches in (("unity", [layouts[:3], layouts[3:]]), ("embedded", [layouts])):
            with closing(open_engine(name, assets, unity=settings if name == "unity" else None)) as engine:
                for number, batch in enumerate(batches):
                    (folder := Path(scratch, name, str(number))).mkdir(parents=True)
                    list(engine.render(batch, folder))
        theirs, ours = (
            [frame.load() for frame in read_dataset(Path(scratch, name)).frames] for name in ("unity", "embedded")
        )
        masks, expected = (np.stack([sample.label_map(PARTS) > 0 for sample in own]) for own in (theirs, ours))
        return {
            "frames are not black": all(sample.read().mean() > 10 for sample in theirs),
            "masks are the right way up": _overlap(masks, expected) > max(0.4, _overlap(masks[:, ::-1], expected)),
            "masks lie on the tools in the frames": _aligned(theirs, masks),
            "both label views are present": all(
                one.tool for sample in theirs for one in sample.instances if one.label in PARTS
            )
            and masks.any().item(),
            "a second request is served": len(theirs) == len(layouts),
        }


def _aligned(samples: list[Sample], masks: np.ndarray) -> bool:
    """Tools are greyer than tissue, so the masks must part the two better than when they are moved or flipped."""
    saturation = np.stack([cv2.cvtColor(sample.read(), cv2.COLOR_RGB2HSV)[..., 1] for sample in samples])

    def contrast(tools: np.ndarray) -> float:
        return float(saturation[~tools].mean() - saturation[tools].mean()) if tools.any() else 0

    moved = [masks[:, ::-1], masks[:, :, ::-1], *(np.roll(masks, step, axis) for step in (-4, 4) for axis in (1, 2))]
    return contrast(masks) > max(map(contrast, moved))
