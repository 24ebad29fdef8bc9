"""The scene file: what may appear, and the range of every randomized value. Lengths are mm, angles degrees."""

from collections.abc import Iterable
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from pybridge.errors import suggest
from pybridge.files import PathLike
from pybridge.labels import CUT, NEEDLE, PARTS, THREAD, TISSUE, is_part, standard_name, unique
from pybridge.scene.instruments import INSTRUMENTS
from pybridge.scene.props import PROPS
from pybridge.settings import LocalPath, Settings, SettingsFile, load_settings

PRESETS = Path(__file__).parent / "presets"
DEFAULT_SCENE = "in-vivo"


def _pair(value: Any) -> Any:
    if isinstance(value, list | tuple) and len(value) != 2:
        raise ValueError("write one number, or a range such as [1, 2]")
    return value if isinstance(value, list | tuple) else (value, value)


def within(least: float, most: float) -> AfterValidator:
    def check(span: tuple[float, float]) -> tuple[float, float]:
        if span[0] > span[1]:
            raise ValueError(f"the smaller number comes first, as in [{span[1]:g}, {span[0]:g}]")
        if span[0] < least or span[1] > most:
            raise ValueError(f"it must lie from {least:g} to {most:g}")
        return span

    return AfterValidator(check)


def _slug(name: Any) -> Any:
    return "-".join(name.lower().replace("_", " ").split()) if isinstance(name, str) else name


def _known(key: str, name: str, choices: Iterable[str]) -> None:
    if name not in choices:
        raise ValueError(f"{key}: there is no '{name}'. {suggest(name, choices)}")


Span = Annotated[tuple[float, float], BeforeValidator(_pair)]  # Drawn uniformly for each frame.
Share = Annotated[Span, within(0, 1)]
Chance = Annotated[float, Field(ge=0, le=1)]
Name = Annotated[str, BeforeValidator(_slug)]
Slug = BeforeValidator(_slug)


class CameraSpec(Settings):
    field_of_view: Annotated[Span, within(15, 100)] = (58, 82)  # Across the frame's longer side.
    distance: Annotated[Span, within(30, 200)] = (55, 130)  # To the tissue in the middle of the view.
    tilt: Annotated[Span, within(0, 60)] = (5, 48)  # From straight down.
    roll: Annotated[Span, within(-180, 180)] = (-20, 20)
    wander: float = Field(default=40, ge=0, le=60)  # How far from the middle of the tissue it may look.


class LightSpec(Settings):
    brightness: Annotated[Span, within(0.05, 5)] = (0.5, 1.15)
    falloff: Annotated[Span, within(0, 2)] = (1.2, 2)  # The power of distance that light fades with.
    focus: Annotated[Span, within(0, 8)] = (0.5, 4)  # How fast it fades towards the corners.
    warmth: Annotated[Span, within(-1, 1)] = (-0.2, 0.2)
    offset: Annotated[Span, within(0, 40)] = (2, 6)  # From the lens; it makes the shadows.
    ambient: Share = (0.03, 0.12)


class TissueSpec(Settings):
    setting: Annotated[Literal["cavity", "bench"], Slug] = "cavity"  # On a bench, Tissue and Cut are labelled.
    variety: int = Field(default=24, ge=1, le=64)  # How many different pieces of tissue are made.
    relief: Annotated[Span, within(0, 1.5)] = (0.5, 1.2)
    fat: Share = (0.05, 0.65)
    blood: Share = (0.1, 0.8)
    wetness: Share = (0.4, 1)
    tint: Chance = 0.15  # How far its colours stray from life.
    cut_chance: Chance = 0.4
    cut_length: Annotated[Span, within(10, 60)] = (20, 40)
    textures: LocalPath | None = None  # A folder of pictures to use instead of the painted colours.


class ArmSpec(Settings):
    chance: Chance = 1
    entry: Annotated[Span, within(-360, 360)] = (0, 360)  # Where the shaft comes from: 0 is right and 90 is up.
    types: list[Name] | None = Field(default=None, min_length=1, max_length=100)  # By default, every instrument.


class ToolsSpec(Settings):
    arms: list[ArmSpec] = Field(default=[ArmSpec()], min_length=1, max_length=4)
    depth: Annotated[Span, within(0.2, 1)] = (0.5, 0.97)  # Of the wrist, as a share of the way to the tissue.
    slope: Annotated[Span, within(-20, 75)] = (0, 55)  # How steeply the shaft points away from the camera.
    spread: float = Field(default=0.75, ge=0, le=1)  # How far from the middle of the view a wrist may be.
    cropped: Chance = 0.22  # That only a tip or only a shaft shows.
    bend: Share = (0, 0.85)  # Of pitch and yaw, as a share of their limits.
    grip: Share = (0, 1)
    blood: Share = (0, 0.55)
    wear: Share = (0.1, 1)
    variation: Chance = 0.3  # How far materials stray from life.


class InstrumentSpec(Settings):
    """A user's own instrument, from OBJ or glTF files in the axes of `pybridge.scene.instruments`."""

    label: str = Field(min_length=1, max_length=100)
    shaft: LocalPath
    wrist: LocalPath
    jaw: LocalPath
    other_jaw: LocalPath | None = None  # By default the first, turned over.
    scale: float = Field(default=1, gt=0)  # Millimetres in one unit of the files.
    wrist_length: float = Field(default=9, gt=0, le=40)
    max_grip: float = Field(default=35, ge=0, le=120)


class NeedleSpec(Settings):
    chance: Chance = 0.45
    radius: Annotated[Span, within(2, 20)] = (5, 11)
    arc: Annotated[Span, within(60, 240)] = (135, 185)
    thickness: Annotated[Span, within(0.2, 2)] = (0.6, 1.0)
    modes: list[Annotated[Literal["free", "held", "piercing"], Slug]] = Field(
        default=["free", "held", "piercing"], min_length=1
    )


class ThreadSpec(Settings):
    chance: Chance = 0.9  # That a needle has one.
    length: Annotated[Span, within(10, 300)] = (60, 170)
    thickness: Annotated[Span, within(0.1, 2)] = (0.3, 0.55)
    modes: list[Annotated[Literal["slack", "loops", "taut"], Slug]] = Field(
        default=["slack", "loops", "taut"], min_length=1
    )


class PropSpec(Settings):
    chance: Chance = 0.1
    labelled: bool = False  # Otherwise it is a distractor, and counts as background.


class LabelsSpec(Settings):
    fill_jaw_windows: bool = True
    depth: bool = False
    keypoints: bool = False


class Scene(SettingsFile):
    camera: CameraSpec = CameraSpec()
    light: LightSpec = LightSpec()
    tissue: TissueSpec = TissueSpec()
    tools: ToolsSpec = ToolsSpec()
    instruments: dict[Name, InstrumentSpec] = Field(default={}, max_length=50)
    needle: NeedleSpec = NeedleSpec()
    thread: ThreadSpec = ThreadSpec()
    props: dict[Name, PropSpec] = {}
    labels: LabelsSpec = LabelsSpec()

    @model_validator(mode="after")
    def _check_names(self) -> Self:
        for name in self.props:
            _known("props", name, PROPS)
        for index, arm in enumerate(self.tools.arms):
            for name in arm.types or []:
                _known(f"tools.arms.{index}.types", name, [*INSTRUMENTS, *self.instruments])
        for name, own in self.instruments.items():
            if not any(name in self.types_of(arm) for arm in self.tools.arms):
                raise ValueError(f"instruments.{name}: no arm uses it. Add it to the types of an arm in tools.arms")
            if is_part(own.label) or standard_name(own.label) in self.classes:
                raise ValueError(f"instruments.{name}.label: '{own.label}' is another class. Name the type of tool")
        return self

    def types_of(self, arm: ArmSpec) -> list[str]:
        return arm.types or unique([*INSTRUMENTS, *self.instruments])

    def label_of(self, instrument: str) -> str:
        own = self.instruments.get(instrument)
        return standard_name(own.label) if own else INSTRUMENTS[instrument][0]

    @property
    def tool_types(self) -> list[str]:
        return unique(self.label_of(name) for arm in self.tools.arms if arm.chance for name in self.types_of(arm))

    @property
    def classes(self) -> list[str]:
        """The classes of the parts view."""
        bench, needle = self.tissue.setting == "bench", self.needle.chance > 0
        present = {
            NEEDLE: needle,
            THREAD: needle and self.thread.chance,
            TISSUE: bench,
            CUT: bench and self.tissue.cut_chance,
        }
        props = (PROPS[name].label for name, prop in self.props.items() if prop.labelled and prop.chance)
        return [*PARTS, *filter(present.get, present), *props]

    @property
    def views(self) -> dict[str, list[str]]:
        return {"parts": self.classes, "types": [*self.tool_types, *self.classes[len(PARTS) :]]}


def load_scene(source: PathLike | Scene = DEFAULT_SCENE) -> Scene:
    """Load a preset by name, or a scene file."""
    return source if isinstance(source, Scene) else load_settings(Scene, source, PRESETS, DEFAULT_SCENE)
