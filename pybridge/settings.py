"""Validated YAML settings, such as scene files and recipes, which build on presets."""

from pathlib import Path
from typing import Annotated, Any, Literal, TypeVar, get_args

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, ValidationError, ValidationInfo

from pybridge.errors import BridgeError, suggest
from pybridge.files import PathLike, read_yaml
from pybridge.images import Size

MIN_SIDE, MAX_SIDE = 32, 4096


class Settings(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)


class SettingsFile(Settings):
    version: Literal[1] = 1


S = TypeVar("S", bound=Settings)


def parse_size(value: Any) -> Size:
    """Read 1920x1080, or a pair of numbers."""
    try:
        width, height = map(int, value.lower().replace("\u00d7", "x").split("x") if isinstance(value, str) else value)
    except (TypeError, ValueError):
        raise ValueError("a size is written WIDTHxHEIGHT, such as 1920x1080") from None
    if not (MIN_SIDE <= width <= MAX_SIDE and MIN_SIDE <= height <= MAX_SIDE):
        raise ValueError(f"each side must be from {MIN_SIDE} to {MAX_SIDE} pixels")
    return width, height


def _beside_file(path: Path, info: ValidationInfo) -> Path:
    found = (info.context or {}).get("folder", Path()) / Path(str(path).replace("\\", "/")).expanduser()
    if not found.exists():
        raise ValueError(f"{found} does not exist")
    return found.absolute()


FrameSize = Annotated[Size, BeforeValidator(parse_size)]
LocalPath = Annotated[Path, AfterValidator(_beside_file)]


def load_settings(kind: type[S], source: PathLike, presets: Path, default: str) -> S:
    """Load a preset by name, or a YAML file. A file changes the preset that its `extends` key names."""
    known = {path.stem: path for path in sorted(presets.glob("*.yaml"))}

    def preset(name: str) -> Path | None:
        return known.get("-".join(name.lower().replace("_", " ").split()))

    def content(path: Path) -> dict[str, Any]:
        own = read_yaml(path)
        if not own and path not in known.values():
            raise BridgeError(f"{path}: the file is empty. To use a preset as it is, give its name.")
        base = own.pop("extends", None if path in known.values() else default)
        if base is None:
            return own
        if not (base_path := preset(str(base))):
            raise BridgeError(f"{path}: extends: there is no preset '{base}'. {suggest(str(base), known)}")
        return _overlay(content(base_path), own)

    path = (isinstance(source, str) and preset(source)) or Path(source)
    if not path.is_file():
        raise BridgeError(f"'{source}' is neither a file nor a preset. {suggest(str(source), known)}")
    if path in known.values():  # The files that a preset names are the user's.
        return validate(kind, content(path), path.stem)
    return validate(kind, content(path), str(path), path.parent)


def validate(kind: type[S], content: dict[str, Any], where: str, folder: Path = Path()) -> S:
    try:
        return kind.model_validate(content, context={"folder": folder})
    except ValidationError as error:
        lines = dict.fromkeys(f"{where}: {_explain(kind, problem)}" for problem in error.errors()[:10])
        raise BridgeError("\n".join(lines)) from None


def _overlay(base: dict[str, Any], changes: dict[str, Any]) -> dict[str, Any]:
    nested = {
        k: _overlay(base[k], v) for k, v in changes.items() if isinstance(v, dict) and isinstance(base.get(k), dict)
    }
    return base | changes | nested


def _explain(kind: type[BaseModel], problem: Any) -> str:
    key = ".".join(map(str, problem["loc"]))
    if problem["type"] == "extra_forbidden":
        cause = f"unknown key. {suggest(str(problem['loc'][-1]), _keys_at(kind, problem['loc'][:-1]))}"
    elif problem["type"] == "missing":
        cause = "this is required. Add it."
    elif problem["type"] in ("model_type", "dict_type"):
        cause = "expected indented lines of the form 'key: value' under it."
    else:
        cause = problem["msg"].removeprefix("Value error, ")
        cause += "" if cause.endswith((".", "?")) else "."
    return f"{key}: {cause}" if key else cause


def _keys_at(model: type[BaseModel], location: tuple[str | int, ...]) -> list[str]:
    def model_in(annotation: Any) -> type[BaseModel] | None:
        if isinstance(annotation, type) and issubclass(annotation, BaseModel):
            return annotation
        return next(filter(None, map(model_in, get_args(annotation))), None)

    for step in location:
        if field := model.model_fields.get(str(step)):
            model = model_in(field.annotation) or model
    return list(model.model_fields)
