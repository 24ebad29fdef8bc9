"""Check a run's inputs and open its folder, so that a mistake comes to light before the long part."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from pipelines.evaluation import scoring_set
from pipelines.gate.rules import check_thresholds
from pipelines.keys import key_of
from pipelines.loop.cluster import open_mapper
from pipelines.loop.folder import open_run
from pipelines.loop.recipe import Recipe, load_recipe
from pipelines.loop.rounds import Mapper
from pipelines.loop.shards import Job, cool
from pybridge.engines.unity.project import find_player
from pybridge.engines.unity.settings import UnitySettings
from pybridge.errors import BridgeError
from pybridge.files import PathLike
from pybridge.footage import Footage, sample_footage
from pybridge.formats.manifest import write_notice
from pybridge.images import Size, digest, size_like
from pybridge.sample import Dataset

BYTES_PER_PIXEL = 7  # Of a frame on disk: its render, masks, enhanced copy and copy in the data set.
MODEL_BYTES = 400_000_000


@dataclass(frozen=True)
class Setup:
    job: Job
    mapper: Mapper
    footage: Footage | None
    test: Dataset | None


def changed_recipe(
    source: PathLike | Recipe, seed: int | None, engine: str | None, unity: UnitySettings | None
) -> Recipe:
    recipe = load_recipe(source)
    given = {
        "seed": seed,
        "engine": engine,
        "unity": unity and recipe.unity.model_copy(update=unity.model_dump(exclude_unset=True)),
    }
    return recipe.model_copy(update={name: value for name, value in given.items() if value is not None})


@contextmanager
def set_up(
    recipe: Recipe, out: PathLike, real: PathLike | None, test: PathLike | None, scheduler: str | None
) -> Iterator[Setup]:
    check_thresholds(recipe.gate, recipe.scene.views[recipe.selector.labels])
    if recipe.selector.patience or recipe.train.patience:
        raise BridgeError("A run has no val split to stop early on. Leave out patience, or set minutes.")
    if not real and "optics" not in recipe.enhancers:
        raise BridgeError("The recipe's enhancers all need real footage. Give --real, or add optics to them.")
    footage = sample_footage(real, recipe.footage.frames, 2 * recipe.side) if real else None
    scoring = _test_set(test, recipe.scene.views[recipe.labels], footage) if test else None
    size = recipe.size or size_like(footage.shape if footage else (4, 3), recipe.side, 4)
    with open_run(Path(out).absolute()) as folder, open_mapper(scheduler) as mapper:
        _check_disk(folder.root, recipe, size)
        if footage:
            write_notice(folder.root)
        job = Job(folder, recipe, size, key_of(recipe.scene, _engine(recipe), recipe.seed, size))
        try:
            yield Setup(job, mapper, footage, scoring)
        finally:
            cool()


def _engine(recipe: Recipe) -> list[object]:
    """A player's randomizers are in its data folder, so a rebuilt one gives other frames."""
    if recipe.engine != "unity" or not (player := find_player(recipe.unity)):
        return [recipe.engine]
    return [player, player.with_name(f"{player.stem}_Data"), player.parent.parent / "Resources/Data"]


def _test_set(source: PathLike, classes: list[str], footage: Footage | None) -> Dataset:
    """Open the test set now, so that a mistake in it does not come to light after the training."""
    data = scoring_set(source, classes)
    known = set(footage.digests if footage else ())
    for frame, overlaps in data.map(
        lambda frame, sample: (frame, digest(sample.read()) in known), "Checking the test set", []
    ):
        if overlaps:
            raise BridgeError(f"{frame.source}: this test frame is in the --real footage too. Keep the two apart.")
    return data


def _check_disk(root: Path, recipe: Recipe, size: Size) -> None:
    frames = recipe.selector.frames + recipe.held_out + max(2 * recipe.loop.target, recipe.loop.min_frames)
    needed = frames * size[0] * size[1] * BYTES_PER_PIXEL + MODEL_BYTES
    free = shutil.disk_usage(root).free + sum(file.stat().st_size for file in root.rglob("*") if file.is_file())
    if needed > free:
        raise BridgeError(f"{root}: the run needs about {needed / 1e9:.1f} GB, and {free / 1e9:.1f} GB is free.")
