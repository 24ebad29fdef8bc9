"""The recipe: every setting of a run."""

from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, ValidationInfo, model_validator

from pipelines.enhance.settings import Translation
from pipelines.gate.rules import GateSettings
from pipelines.models.settings import Training
from pybridge.engines.unity.settings import UnitySettings
from pybridge.files import PathLike
from pybridge.scene.spec import DEFAULT_SCENE, Scene, load_scene
from pybridge.settings import FrameSize, Settings, SettingsFile, load_settings

PRESETS = Path(__file__).parent / "recipes"
DEFAULT_RECIPE = "quick"


def _scene(value: Any, info: ValidationInfo) -> Any:
    if isinstance(value, Scene):
        return value
    if not isinstance(value, str):
        raise ValueError("give the name of a preset, or the path of a scene file")
    beside = (info.context or {}).get("folder", Path()) / Path(value.replace("\\", "/")).expanduser()
    return load_scene(beside if beside.is_file() else value)


class FootageSettings(Settings):
    frames: int = Field(default=240, ge=1, le=20_000)  # How many are read, at even steps.


class SelectorSettings(Training):
    frames: int = Field(default=600, ge=2, le=100_000)  # Plain renders. They are part of the data set too.
    labels: Literal["parts", "types"] = "parts"  # Parts are learnt sooner, and show more of a tool's shape.
    close_ups: float = Field(default=0, ge=0, le=1)  # It judges frames as they were rendered.


class LoopSettings(Settings):
    target: int = Field(default=500, ge=1, le=1_000_000)  # Accepted frames.
    min_frames: int = Field(default=0, ge=0, le=1_000_000)  # So many are gated even if fewer reach the target.
    max_frames: int | None = Field(default=None, ge=1)  # By default, ten times the target.
    max_rounds: int = Field(default=8, ge=1)
    max_minutes: float | None = Field(default=None, gt=0)
    shard: int = Field(default=100, ge=1, le=10_000)  # Frames in one piece of work that can be restarted or handed out.
    steer: bool = True

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.min_frames > (self.max_frames or self.min_frames):
            raise ValueError("min_frames is above max_frames")
        return self


class FinalSettings(Training):
    from_selector: bool = True  # Go on from the selector's weights, if it is the same kind of model.


class Recipe(SettingsFile):
    scene: Annotated[Scene, BeforeValidator(_scene)] = Field(default_factory=lambda: load_scene(DEFAULT_SCENE))
    engine: Literal["embedded", "unity"] = "embedded"
    unity: UnitySettings = UnitySettings()
    labels: Literal["parts", "types"] = "parts"
    size: FrameSize | None = None  # By default, `side` in the shape of the footage.
    side: int = Field(default=376, ge=32, le=2048)
    seed: int = Field(default=0, ge=0, lt=2**32)
    footage: FootageSettings = FootageSettings()
    selector: SelectorSettings = SelectorSettings()
    enhancers: list[Literal["backgrounds", "translator", "optics"]] = Field(
        default=["backgrounds", "translator", "optics"], min_length=1
    )
    translator: Translation = Translation()
    gate: GateSettings = GateSettings()
    loop: LoopSettings = LoopSettings()
    train: FinalSettings = FinalSettings()
    held_out: int = Field(
        default=48, ge=1, le=10_000
    )  # Enhanced renders that nothing trains on, for a synthetic score.


def load_recipe(source: PathLike | Recipe = DEFAULT_RECIPE) -> Recipe:
    """Load a preset by name, or a recipe file."""
    return source if isinstance(source, Recipe) else load_settings(Recipe, source, PRESETS, DEFAULT_RECIPE)
