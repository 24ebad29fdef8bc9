"""How a model is trained."""

from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import AfterValidator, Field, ValidationInfo, model_validator

from pybridge.errors import suggest
from pybridge.settings import Settings

PRESETS = Path(__file__).parent / "presets"

# By name: the module and class of its network.
MODELS = {
    "dinov2": ("dinov2", "Dinov2"),
    **dict.fromkeys(("unet", "unet++", "attention-unet", "deeplabv3+", "segformer"), ("classic", "Classic")),
    **{f"yolo11{scale}": ("yolo", "Yolo") for scale in "nsmlx"},
}


def model_name(name: str) -> str:
    if (found := name.lower().replace("_", "-").removesuffix("-seg")) not in MODELS:
        raise ValueError(f"there is no model '{name}'. {suggest(name, MODELS)}")
    return found


def _name_or_path(value: str, info: ValidationInfo) -> str:
    beside = (info.context or {}).get("folder", Path()) / Path(value).expanduser()
    return str(beside.absolute()) if beside.exists() else value


Pretrained = Annotated[str, AfterValidator(_name_or_path)]


class Training(Settings):
    model: Annotated[str, AfterValidator(model_name)] = "dinov2"
    encoder: str | None = None  # Any of segmentation-models-pytorch's, for its models.
    weights: Pretrained | None = None  # A hub name or a path. By default, the encoder's own.
    scratch: bool = False  # Start from random weights.
    side: int = Field(default=290, ge=28, le=2048)  # The input has about side x side pixels, in the frames' shape.
    square: bool = False  # Stretch frames to a square instead.
    steps: int = Field(default=1000, ge=1)
    epochs: float | None = Field(default=None, gt=0)  # Instead of `steps`.
    minutes: float | None = Field(default=None, gt=0)  # It ends after this long, with its schedule completed.
    patience: int | None = Field(default=None, ge=1)  # Checks on the val split without a gain that end it.
    batch: int = Field(default=4, ge=2, le=512)
    learning_rate: float = Field(default=2e-3, gt=0)
    constant_rate: bool = False  # Plain Adam, with no warm-up, no decay of the rate and none of the weights.
    tuned_blocks: int = Field(default=3, ge=0)  # How many of DINOv2's last blocks learn.
    encoder_rate: float = Field(
        default=0.05, ge=0
    )  # A pretrained encoder's learning rate, as a share of the decoder's.
    reuse: int = Field(
        default=4, ge=1, le=100
    )  # Steps that an augmented frame serves, if the network has fixed layers.
    augment: float = Field(default=1, ge=0, le=2)
    close_ups: float = Field(default=0.12, ge=0, le=1)  # The share of views that get a tool right at the lens.
    skip_empty: bool = False  # Leave out frames that have no object.

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.encoder and MODELS[self.model][0] != "classic":
            raise ValueError(f"{self.model} has no choice of encoder. Give other pretrained weights with 'weights'")
        if self.scratch and (self.weights or self.model == "dinov2"):
            raise ValueError("'scratch' goes with neither 'weights' nor dinov2")
        return self

    def training(self) -> "Training":
        """These settings alone, without those that a recipe's section adds."""
        return Training(**{name: getattr(self, name) for name in Training.model_fields})

    def network(self) -> tuple[Any, ...]:
        """Models that agree in this can start from one another's weights."""
        return self.model, self.encoder, self.weights
