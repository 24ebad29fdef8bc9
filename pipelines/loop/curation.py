"""Make a run's frames: render, train the selector, fit the enhancers, and gate until enough have passed."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from pipelines.enhance.backgrounds import cut_backgrounds
from pipelines.enhance.fitting import fit
from pipelines.keys import key_of
from pipelines.loop.folder import stamp_of
from pipelines.loop.rounds import Rounds, run_rounds
from pipelines.loop.setup import Setup
from pipelines.loop.shards import Job, Shard, gathered
from pipelines.models.model import load_model
from pipelines.models.network import new_network
from pipelines.models.training import train
from pybridge.footage import Footage
from pybridge.progress import log
from pybridge.sample import Dataset


@dataclass(frozen=True)
class Curated:
    job: Job  # With its selector and enhancers.
    plain: list[Shard]
    rounds: Rounds
    derived_from: list[str]  # Digests of the real frames that the enhancers learnt from.

    @cached_property
    def accepted(self) -> set[str]:
        return {verdict.score.image for verdict in self.rounds.verdicts if verdict.accepted}

    def frames(self, labels: str, enhanced: Collection[str], plain: bool = True) -> Dataset:
        """Return the plain renders if `plain`, and the enhanced frames that are named."""
        data, wanted = gathered(self.plain, labels), set(enhanced)
        chosen = [frame for frame in gathered(self.rounds.shards, labels).frames if frame.name in wanted]
        real = self.derived_from if chosen else []
        return replace(
            data, frames=data.frames * plain + chosen, synthetic=data.synthetic and not real, derived_from=real
        )


def curate(setup: Setup, as_guest: bool = False) -> Curated:
    """A guest in a run's folder uses its selector if that is the right one, and never replaces it."""
    job, footage, recipe = setup.job, setup.footage, setup.job.recipe
    key = key_of(job.scene_key, recipe.selector)
    if stamp_of(job.folder.root / "selector").get("key") != key:  # Missing weights are better found now.
        new_network(2, recipe.selector, None)
        if recipe.gate.rule == "maniqa":
            job.maniqa  # noqa: B018 (this loads it)
    log.info("Rendering %d frames at %dx%d for the selector", recipe.selector.frames, *job.size)
    plain = list(setup.mapper(job.render, job.shards(range(recipe.selector.frames))))
    log.info("Training the selector")
    selector = (job.folder.borrowed if as_guest else job.folder.result)(
        "selector",
        key,
        lambda out: train(gathered(plain, recipe.selector.labels), out, recipe.selector.training(), seed=recipe.seed),
    )
    job = replace(job, selector=selector)
    for name in recipe.enhancers:
        if name == "optics" or footage:
            job = replace(job, fitted=[*job.fitted, (name, _learn(name, job, plain, footage) if footage else None)])
    real = footage.digests if footage and any(learnt for _, learnt in job.fitted) else []
    return Curated(job, plain, run_rounds(job, setup.mapper), real)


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
        renders = gathered(plain, recipe.labels)
        return job.folder.resumable(
            name, key, lambda out: fit(renders, footage, out, recipe.translator, seed=recipe.seed, before=job.enhancers)
        )
    return None
