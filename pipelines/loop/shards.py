"""The work on one shard of frames. It needs only the shared folder, so any process can do it."""

import threading
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, TypeVar, cast

from pipelines.enhance.applying import ENHANCERS
from pipelines.enhance.chain import Enhancer, enhanced, write_pictures
from pipelines.gate.measuring import score_frames, with_quality
from pipelines.gate.quality import Maniqa
from pipelines.gate.scores import read_scores, write_scores
from pipelines.keys import key_of
from pipelines.loop.folder import RunFolder, stamp_of
from pipelines.loop.recipe import Recipe
from pipelines.models.model import load_model
from pybridge.engines import open_engine
from pybridge.formats import read_dataset
from pybridge.images import ImageRef, Size
from pybridge.parallel import batched
from pybridge.sample import Dataset, Frame
from pybridge.scene.assets import Assets
from pybridge.scene.sampler import sample_layout

T = TypeVar("T")

_warm = threading.local()


def warm(kind: str, key: str, make: Callable[[], T]) -> T:
    """Keep one of each costly thing ready between shards."""
    kept = vars(_warm)
    if kept.get(kind, (None,))[0] != key:
        getattr(kept.pop(kind, (None, None))[1], "close", dict)()
        kept[kind] = key, make()
    return cast(T, kept[kind][1])


def cool() -> None:
    for _, kept in vars(_warm).values():
        getattr(kept, "close", dict)()
    vars(_warm).clear()


@dataclass(frozen=True)
class Shard:
    renders: Path
    enhanced: Path | None = None
    scores: Path | None = None

    def frames(self, labels: Any) -> Dataset:
        """Return the shard's frames, with their enhanced images if it has them."""
        data = read_dataset(self.renders, labels, need="masks")

        def swapped(frame: Frame, folder: Path) -> Frame:
            return frame.then(lambda sample: replace(sample, image=ImageRef(folder / f"{frame.name}.png")))

        return replace(data, frames=[swapped(frame, self.enhanced) for frame in data.frames]) if self.enhanced else data


def gathered(shards: Sequence[Shard], labels: str) -> Dataset:
    sets = [shard.frames(labels) for shard in shards]
    return replace(sets[0], frames=[frame for one in sets for frame in one.frames])


@dataclass(frozen=True)
class Job:
    folder: RunFolder
    recipe: Recipe
    size: Size
    scene_key: str
    selector: Path | None = None
    fitted: Sequence[tuple[str, Path | None]] = ()  # Each enhancer's name, and what it learnt from the footage.

    @property
    def assets(self) -> Assets:
        return warm("assets", self.scene_key, lambda: Assets(self.recipe.scene, self.recipe.seed))

    @property
    def enhancers_key(self) -> str:
        return key_of([(name, folder and folder.name) for name, folder in self.fitted])

    @property
    def enhancers(self) -> list[Enhancer]:
        return warm("enhancers", self.enhancers_key, lambda: [ENHANCERS[name](folder) for name, folder in self.fitted])

    @property
    def maniqa(self) -> Maniqa:
        weights = self.recipe.gate.maniqa_weights
        return warm("maniqa", str(weights), lambda: Maniqa(weights))

    def shards(self, indexes: Iterable[int]) -> list[list[int]]:
        return list(batched(indexes, self.recipe.loop.shard))

    def render(self, indexes: list[int]) -> Shard:
        def make(out: Path) -> None:
            engine = warm(
                "engine", self.scene_key, lambda: open_engine(self.recipe.engine, self.assets, unity=self.recipe.unity)
            )
            for _ in engine.render((sample_layout(self.assets, self.size, index) for index in indexes), out):
                pass

        return Shard(self.folder.stage("render", key_of(self.scene_key, indexes), make))

    def enhance(self, indexes: list[int]) -> Shard:
        shard = self.render(indexes)

        def make(out: Path) -> None:
            write_pictures(enhanced(shard.frames(None), self.enhancers, self.recipe.seed), out)

        key = key_of(shard.renders.name, self.enhancers_key)
        return replace(shard, enhanced=self.folder.stage("enhance", key, make))

    def gate(self, indexes: list[int]) -> Shard:
        shard, selector = self.enhance(indexes), self.selector
        assert selector and shard.enhanced
        images, selector_key = shard.enhanced, stamp_of(selector)["key"]

        def make(out: Path) -> None:
            model = warm("selector", selector_key, lambda: load_model(selector).quickened())
            write_scores(
                out, list(score_frames(Shard(shard.renders).frames(self.recipe.selector.labels), images, model))
            )

        shard = replace(shard, scores=self.folder.stage("gate", key_of(images.name, selector_key), make))
        return self.measure_quality(shard) if self.recipe.gate.rule == "maniqa" else shard

    def measure_quality(self, shard: Shard) -> Shard:
        scores, images = shard.scores, shard.enhanced
        assert scores and images
        if stamp_of(scores)["stage"] == "quality":
            return shard

        def make(out: Path) -> None:
            write_scores(out, with_quality(read_scores(scores), images, self.maniqa))

        key = key_of(scores.name, self.recipe.gate.maniqa_weights)
        return replace(shard, scores=self.folder.stage("quality", key, make))
