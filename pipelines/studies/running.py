"""Run a study. It goes on where it was stopped, and reuses a run's work."""

from collections.abc import Sequence
from pathlib import Path

from pipelines.evaluation import scoring_set
from pipelines.loop.curation import curate
from pipelines.loop.folder import open_run
from pipelines.loop.recipe import DEFAULT_RECIPE, Recipe, load_recipe
from pipelines.loop.setup import set_up
from pipelines.models.settings import PRESETS, Training
from pipelines.studies.arms import Arm, Trial, variants
from pipelines.studies.designs import DESIGNS
from pipelines.studies.findings import Findings
from pybridge.errors import BridgeError, suggest
from pybridge.files import PathLike
from pybridge.formats import read_dataset
from pybridge.formats.manifest import write_notice
from pybridge.labels import View, with_standard_names
from pybridge.settings import load_settings

ARCHITECTURES = ("unet", "unet++", "attention-unet", "deeplabv3+", "segformer")


def study(
    name: str,
    recipe: PathLike | Recipe = DEFAULT_RECIPE,
    *,
    out: PathLike,
    test: PathLike,
    real: PathLike | None = None,
    models: Sequence[str] = (),
    scratch: Sequence[str] = (),
    steps: int | None = None,
    seeds: int = 1,
    arms: Sequence[str] = (),
    scheduler: str | None = None,
) -> Findings:
    """Make the recipe's frames in the run folder `out`, train on each choice of them, and score on `test`.

    `name` is curation, thresholds or filters. Every arm trains for the same number of steps. `models` replaces the
    recipe's final model, and those in `scratch` start from random weights. `arms` keeps only the arms that it names.
    """
    if not (design := DESIGNS.get(name.lower())):
        raise BridgeError(f"There is no study '{name}'. {suggest(name, DESIGNS)}")
    recipe = load_recipe(recipe)
    trainings = variants(recipe.train.training(), models, scratch, steps)
    if any(one.epochs or one.minutes for one in trainings):
        raise BridgeError("The arms must train for equally long, so give steps, and not epochs or minutes.")
    chosen = _chosen(design.arms, arms)
    with set_up(recipe, out, real, test, scheduler) as setup:
        assert setup.test
        planned = [arm for arm in design.plan(curate(setup), chosen) if arm.name in chosen]
        rows = Trial(setup.job.folder, setup.test).rows(planned, trainings, range(recipe.seed, recipe.seed + seeds))
        return Findings(name.lower(), design.question, rows, setup.test.synthetic).write(setup.job.folder.root)


def architectures(
    data: PathLike,
    *,
    out: PathLike,
    test: PathLike,
    settings: PathLike | Training = "ameli",
    labels: View | None = None,
    models: Sequence[str] = (),
    scratch: Sequence[str] = (),
    steps: int | None = None,
    seeds: int = 1,
) -> Findings:
    """Train each network on the labelled frames in `data`, and score it on `test`."""
    settings = settings if isinstance(settings, Training) else load_settings(Training, settings, PRESETS, "default")
    trainings = variants(settings, models or ARCHITECTURES, scratch, steps)
    frames = with_standard_names(read_dataset(data, labels, need="masks"))
    scoring = scoring_set(test, frames.classes)
    with open_run(Path(out).absolute()) as folder:
        if not frames.synthetic:
            write_notice(folder.root)
        rows = Trial(folder, scoring).rows([Arm.of_data("supervised", frames)], trainings, range(seeds))
        return Findings("architectures", "Which network segments best?", rows, scoring.synthetic).write(folder.root)


def _chosen(known: Sequence[str], wanted: Sequence[str]) -> list[str]:
    by_lower = {name.lower(): name for name in known}
    for name in wanted:
        if name.lower() not in by_lower:
            raise BridgeError(f"This study has no arm '{name}'. {suggest(name, known)}")
    return [by_lower[name.lower()] for name in wanted or known]
