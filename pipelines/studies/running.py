"""Run a study. It goes on where it was stopped, and reuses a run's work."""

from collections.abc import Sequence
from pathlib import Path

from pipelines.evaluation import scoring_set
from pipelines.loop.curation import curate
from pipelines.loop.folder import open_run
from pipelines.loop.recipe import DEFAULT_RECIPE, Recipe
from pipelines.loop.setup import changed_recipe, set_up
from pipelines.models.settings import PRESETS, Training
from pipelines.studies.arms import Trial, variants
from pipelines.studies.designs import DESIGNS
from pipelines.studies.findings import Findings
from pybridge.engines.unity.settings import UnitySettings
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
    seed: int | None = None,
    engine: str | None = None,
    unity: UnitySettings | None = None,
    scheduler: str | None = None,
) -> Findings:
    """Make the recipe's frames in the run folder `out`, train on each choice of them, and score on `test`.

    `name` is curation, thresholds or filters. Every arm trains for the same number of steps. `models` replaces the
    recipe's final model, and those in `scratch` start from random weights. `arms` keeps only the arms that it names.
    Check `Findings.shortfall`: if the loop missed its target, the arms have what there is.
    """
    if not (design := DESIGNS.get(name.lower())):
        raise BridgeError(f"There is no study '{name}'. {suggest(name, DESIGNS)}")
    recipe = changed_recipe(recipe, seed, engine, unity)
    trainings = variants(recipe.train.training(), models, scratch, steps)
    if any(one.epochs or one.minutes for one in trainings):
        raise BridgeError("The arms must train for equally long, so give steps, and not epochs or minutes.")
    if recipe.loop.max_minutes:
        raise BridgeError("Under loop.max_minutes, a study would get other frames each time. Use loop.max_frames.")
    chosen = _chosen(design.arms, arms)
    with set_up(recipe, out, real, test, scheduler) as setup:
        assert setup.test
        curated, trial = curate(setup, as_guest=True), Trial(setup.job.folder, setup.test)
        planned = [arm for arm in design.plan(curated, chosen) if arm.name in chosen]
        rows = trial.rows(planned, trainings, range(recipe.seed, recipe.seed + seeds))
        made = (
            f"Labels by {recipe.labels}. Enhancers: {', '.join(own for own, _ in curated.job.fitted)}. "
            f"Real frames: {len(setup.footage.frames) if setup.footage else 0}. The {recipe.gate.rule} rule accepted "
            f"{curated.rounds.accepted} of {len(curated.rounds.verdicts)} enhanced frames."
        )
        found = Findings(name.lower(), design.question, rows, [made, *trial.notes()], curated.rounds.shortfall)
        return found.write(setup.job.folder.root)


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
        trial = Trial(folder, scoring)
        rows = trial.rows([trial.supervised(frames, bool(settings.patience))], trainings, range(seeds))
        return Findings("architectures", "Which network segments best?", rows, trial.notes()).write(folder.root)


def _chosen(known: Sequence[str], wanted: Sequence[str]) -> list[str]:
    by_lower = {name.lower(): name for name in known}
    for name in wanted:
        if name.lower() not in by_lower:
            raise BridgeError(f"This study has no arm '{name}'. {suggest(name, known)}")
    return [by_lower[name.lower()] for name in wanted or known]
