"""The whole job: make and gate the frames, write the data set, train, and report."""

from dataclasses import replace
from pathlib import Path

from pipelines.evaluation import evaluate
from pipelines.gate import write_verdicts
from pipelines.keys import key_of
from pipelines.loop.card import write_card
from pipelines.loop.curation import Curated, curate
from pipelines.loop.folder import stamp_of
from pipelines.loop.outcome import Outcome
from pipelines.loop.recipe import DEFAULT_RECIPE, Recipe
from pipelines.loop.setup import Setup, changed_recipe, set_up
from pipelines.loop.shards import cool, gathered
from pipelines.models.network import new_network
from pipelines.models.training import train
from pipelines.report import write_report
from pybridge.convert import write_dataset
from pybridge.engines.unity.settings import UnitySettings
from pybridge.files import PathLike
from pybridge.formats.coco import CocoWriter
from pybridge.progress import log

FIRST_HELD_OUT = 100_000


def run(
    recipe: PathLike | Recipe = DEFAULT_RECIPE,
    *,
    out: PathLike,
    real: PathLike | None = None,
    test: PathLike | None = None,
    seed: int | None = None,
    engine: str | None = None,
    unity: UnitySettings | None = None,
    scheduler: str | None = None,
) -> Outcome:
    """Run a recipe in the folder `out`, or go on with it there. Only what is missing or out of date is computed.

    `real` is unlabelled footage. `test` is labelled data that is used for the final score and for nothing else.
    Check `Outcome.shortfall`: a run that missed its target still trains on what it has.
    """
    with set_up(changed_recipe(recipe, seed, engine, unity), out, real, test, scheduler) as setup:
        job = setup.job
        if not (job.folder.root / "model").exists():  # Missing weights are better found now than in an hour.
            new_network(2, job.recipe.train, None)
        outcome = _finish(setup, curate(setup))
        if setup.test:
            log.info("Scoring on the test frames")
            outcome = replace(outcome, test=evaluate(outcome.model, setup.test))
        write_verdicts(outcome.folder / "verdicts.csv", outcome.rounds.verdicts)
        write_report(outcome.folder / "report.html", outcome)
        job.folder.record(outcome.as_json())
    return outcome


def _finish(setup: Setup, curated: Curated) -> Outcome:
    job, rounds, accepted = curated.job, curated.rounds, curated.accepted
    folder, recipe, selector = job.folder, job.recipe, job.selector
    assert selector
    held_out = list(setup.mapper(job.enhance, job.shards(range(FIRST_HELD_OUT, FIRST_HELD_OUT + recipe.held_out))))
    cool()

    def dataset(out: Path) -> None:
        write_dataset(data := curated.frames("parts", accepted), out, CocoWriter, folder.root)
        write_card(out, recipe, job.size, data, rounds)

    log.info("Writing the data set")
    key = key_of(stamp_of(selector)["key"], job.enhancers_key, sorted(accepted))
    data = folder.result("dataset", key_of(key, rounds.counts, recipe.gate.rule), dataset)
    log.info("Training the model on %d plain and %d enhanced frames", recipe.selector.frames, len(accepted))
    alike = (recipe.train.network(), recipe.labels) == (recipe.selector.network(), recipe.selector.labels)
    start = selector if alike and recipe.train.from_selector else None
    model = folder.result(
        "model",
        key_of(key, recipe.train, recipe.labels),
        lambda out: train(data, out, recipe.train.training(), labels=recipe.labels, start=start, seed=recipe.seed),
    )

    stages = [selector, data, model, *(path for _, path in job.fitted if path)]
    stages += [path for shard in (*curated.plain, *rounds.shards, *held_out) for path in vars(shard).values() if path]
    seconds: dict[str, float] = {}
    for stamp in map(stamp_of, stages):
        seconds[stamp["stage"]] = round(seconds.get(stamp["stage"], 0) + stamp["seconds"], 1)
    synthetic = evaluate(model, replace(gathered(held_out, recipe.labels), synthetic=True))
    real_frames = len(setup.footage.frames) if setup.footage else 0
    return Outcome(folder.root, recipe, job.size, real_frames, rounds, seconds, synthetic)
