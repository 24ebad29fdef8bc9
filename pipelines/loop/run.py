"""The whole job: render, train a selector, enhance, gate, ask for more, train, and report."""

import shutil
from dataclasses import replace
from pathlib import Path

from pipelines.enhance.backgrounds import cut_backgrounds
from pipelines.enhance.fitting import fit
from pipelines.evaluation import evaluate, scoring_set
from pipelines.gate import write_verdicts
from pipelines.gate.rules import check_thresholds
from pipelines.keys import key_of
from pipelines.loop.card import write_card
from pipelines.loop.cluster import open_mapper
from pipelines.loop.folder import open_run, stamp_of
from pipelines.loop.outcome import Outcome
from pipelines.loop.recipe import DEFAULT_RECIPE, Recipe, load_recipe
from pipelines.loop.rounds import Mapper, run_rounds
from pipelines.loop.shards import Job, Shard, cool
from pipelines.models.model import load_model
from pipelines.models.settings import Training
from pipelines.models.training import train
from pipelines.report import write_report
from pybridge.convert import write_dataset
from pybridge.engines.unity.project import find_player
from pybridge.engines.unity.settings import UnitySettings
from pybridge.errors import BridgeError
from pybridge.files import PathLike
from pybridge.footage import Footage, sample_footage
from pybridge.formats.coco import CocoWriter
from pybridge.formats.manifest import write_notice
from pybridge.images import Size, digest, size_like
from pybridge.parallel import batched
from pybridge.progress import log
from pybridge.sample import Dataset

FIRST_HELD_OUT = 100_000
BYTES_PER_PIXEL = 7  # Of a frame on disk: its render, masks, enhanced copy and copy in the data set.
MODEL_BYTES = 400_000_000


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
    recipe = load_recipe(recipe)
    given = {
        "seed": seed,
        "engine": engine,
        "unity": unity and recipe.unity.model_copy(update=unity.model_dump(exclude_unset=True)),
    }
    recipe = recipe.model_copy(update={name: value for name, value in given.items() if value is not None})
    scene = recipe.scene
    classes = scene.views[recipe.labels]
    check_thresholds(recipe.gate, scene.views[recipe.selector.labels])
    if recipe.selector.patience or recipe.train.patience:
        raise BridgeError("A run has no val split to stop early on. Leave out patience, or set minutes.")
    if not real and "optics" not in recipe.enhancers:
        raise BridgeError("The recipe's enhancers all need real footage. Give --real, or add optics to them.")
    footage = sample_footage(real, recipe.footage.frames, 2 * recipe.side) if real else None
    scoring = _test_set(test, classes, footage) if test else None
    size = recipe.size or size_like(footage.shape if footage else (4, 3), recipe.side, 4)
    with open_run(Path(out).absolute()) as folder, open_mapper(scheduler) as mapper:
        _check_disk(folder.root, recipe, size)
        if footage:
            write_notice(folder.root)
        try:
            outcome = _stages(
                Job(folder, recipe, size, key_of(scene, _engine(recipe), recipe.seed, size)), mapper, footage
            )
        finally:
            cool()
        if scoring:
            log.info("Scoring on the test frames")
            outcome = replace(outcome, test=evaluate(outcome.model, scoring))
        write_verdicts(folder.root / "verdicts.csv", outcome.rounds.verdicts)
        write_report(folder.root / "report.html", outcome)
        folder.record(outcome.as_json())
    return outcome


def _stages(job: Job, mapper: Mapper, footage: Footage | None) -> Outcome:
    folder, recipe = job.folder, job.recipe

    def shards(first: int, count: int) -> list[list[int]]:
        return list(batched(range(first, first + count), recipe.loop.shard))

    log.info("Rendering %d frames at %dx%d for the selector", recipe.selector.frames, *job.size)
    plain = list(mapper(job.render, shards(0, recipe.selector.frames)))
    log.info("Training the selector")
    settings = _training(recipe.selector)
    key = key_of(job.scene_key, recipe.selector)
    selector = folder.result(
        "selector",
        key,
        lambda out: train(_gathered(plain, recipe, recipe.selector.labels), out, settings, seed=recipe.seed),
    )

    job = replace(job, selector=selector)
    for name in recipe.enhancers:
        if name == "optics" or footage:
            job = replace(job, fitted=[*job.fitted, (name, _learn(name, job, plain, footage) if footage else None)])
    fitted = job.fitted
    rounds = run_rounds(job, mapper)
    held_out = list(mapper(job.enhance, shards(FIRST_HELD_OUT, recipe.held_out)))

    log.info("Writing the data set")
    accepted = {verdict.score.image for verdict in rounds.verdicts if verdict.accepted}
    real = footage.digests if footage and any(learnt for _, learnt in fitted) else []

    def dataset(out: Path) -> None:
        data = _gathered([*plain, *rounds.shards], recipe, "parts")
        data.frames = [
            frame for index, frame in enumerate(data.frames) if index < recipe.selector.frames or frame.name in accepted
        ]
        data = replace(data, synthetic=data.synthetic and not real, derived_from=real)
        write_dataset(data, out, CocoWriter, folder.root)
        write_card(out, recipe, job.size, data, rounds)

    key = key_of(key, job.enhancers_key, sorted(accepted))
    data = folder.result("dataset", key_of(key, rounds.counts, recipe.gate.rule), dataset)
    log.info("Training the model on %d plain and %d enhanced frames", recipe.selector.frames, len(accepted))
    final = _training(recipe.train)
    alike = (final.network(), recipe.labels) == (settings.network(), recipe.selector.labels)
    start = selector if alike and recipe.train.from_selector else None
    key = key_of(key, recipe.train, recipe.labels)
    model = folder.result(
        "model", key, lambda out: train(data, out, final, labels=recipe.labels, start=start, seed=recipe.seed)
    )

    stages = [selector, data, model, *(path for _, path in fitted if path)]
    stages += [path for shard in (*plain, *rounds.shards, *held_out) for path in vars(shard).values() if path]
    seconds: dict[str, float] = {}
    for stamp in map(stamp_of, stages):
        seconds[stamp["stage"]] = round(seconds.get(stamp["stage"], 0) + stamp["seconds"], 1)
    synthetic = evaluate(model, replace(_gathered(held_out, recipe), synthetic=True))
    return Outcome(folder.root, recipe, job.size, len(footage.frames) if footage else 0, rounds, seconds, synthetic)


def _learn(name: str, job: Job, plain: list[Shard], footage: Footage) -> Path | None:
    """Fit one enhancer, which follows those that `job` has so far."""
    recipe, selector = job.recipe, job.selector
    assert selector
    if name == "backgrounds":
        log.info("Cutting backgrounds from %d real frames", len(footage.frames))
        key = key_of(stamp_of(selector)["key"], footage.digests, recipe.side)
        return job.folder.stage(name, key, lambda out: cut_backgrounds(load_model(selector), footage.frames, out))
    if name == "translator":
        key = key_of(
            job.scene_key, recipe.selector.frames, job.enhancers_key, footage.digests, recipe.side, recipe.translator
        )
        renders = _gathered(plain, recipe)
        return job.folder.resumable(
            name, key, lambda out: fit(renders, footage, out, recipe.translator, seed=recipe.seed, before=job.enhancers)
        )
    return None


def _engine(recipe: Recipe) -> list[object]:
    """A player's randomizers are in its data folder, so a rebuilt one gives other frames."""
    if recipe.engine != "unity" or not (player := find_player(recipe.unity)):
        return [recipe.engine]
    return [player, player.with_name(f"{player.stem}_Data"), player.parent.parent / "Resources/Data"]


def _training(settings: Training) -> Training:
    return Training(**{name: getattr(settings, name) for name in Training.model_fields})


def _gathered(shards: list[Shard], recipe: Recipe, labels: str | None = None) -> Dataset:
    sets = [shard.frames(labels or recipe.labels) for shard in shards]
    return replace(sets[0], frames=[frame for one in sets for frame in one.frames])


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
    frames = recipe.selector.frames + recipe.held_out + 2 * recipe.loop.target
    needed = frames * size[0] * size[1] * BYTES_PER_PIXEL + MODEL_BYTES
    free = shutil.disk_usage(root).free + sum(file.stat().st_size for file in root.rglob("*") if file.is_file())
    if needed > free:
        raise BridgeError(f"{root}: the run needs about {needed / 1e9:.1f} GB, and {free / 1e9:.1f} GB is free.")
