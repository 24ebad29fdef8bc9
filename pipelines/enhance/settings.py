"""How a learnt enhancer is fitted and applied."""

from typing import Annotated, Any, Literal, Self

from pydantic import Field, ValidationError, ValidatorFunctionWrapHandler, WrapValidator, model_validator

from pipelines.models.settings import Pretrained
from pybridge.settings import LocalPath, Settings

_RELEASES = "Download RealESRGAN_x2plus.pth from github.com/xinntao/Real-ESRGAN/releases."

# What differs from `compact` unless it is given. These are CycleGAN-Turbo's published values, at 320x184.
_TURBO = {
    "side": 243,
    "crop": 184,
    "steps": 25_000,
    "batch": 1,
    "learning_rate": 5e-6,
    "critic": "openai/clip-vit-base-patch32",
}


def _released(value: Any, validate: ValidatorFunctionWrapHandler) -> Any:
    try:
        return validate(value)
    except ValidationError:
        raise ValueError(f"there is no file '{value}'. {_RELEASES}") from None


class TurboSettings(Settings):
    base: Pretrained = "stabilityai/sd-turbo"
    perceptual: Pretrained = "timm/vgg16.tv_in1k"
    render_caption: str = "a computer rendering of robotic surgery"
    real_caption: str = "an endoscopic photograph of robotic surgery"
    unet_rank: int = Field(default=128, ge=1)
    vae_rank: int = Field(default=4, ge=1)
    checkpointing: bool = True  # Compute activations twice instead of keeping them.
    upstream: LocalPath | None = None  # A checkpoint of img2img-turbo to start from.


class EsrganSettings(Settings):
    weights: Annotated[LocalPath, WrapValidator(_released)] | None = None
    critic: LocalPath | None = None  # The released discriminator, to fine-tune from.
    perceptual: Pretrained = "timm/vgg19.tv_in1k"
    steps: int = Field(default=0, ge=0)  # Of fine-tuning on the renders.
    batch: int = Field(default=12, ge=1)
    crop: int = Field(default=256, ge=32, multiple_of=8)
    learning_rate: float = Field(default=1e-4, gt=0)


class Translation(Settings):
    translator: Literal["compact", "turbo"] = "compact"
    side: int = Field(default=290, ge=32, le=2048)  # It works on about side x side pixels, in the frame's shape.
    crop: int = Field(default=128, ge=32, multiple_of=8)
    steps: int = Field(default=1000, ge=0)
    batch: int = Field(default=4, ge=1)
    accumulate: int = Field(default=1, ge=1)  # Batches in a step.
    learning_rate: float = Field(default=2e-3, gt=0)
    critic: Pretrained = "timm/resnet18.a1_in1k"  # The frozen network under the discriminator.
    turbo: TurboSettings = TurboSettings()
    upscaler: Literal["detail", "real-esrgan", "bicubic"] = "detail"
    esrgan: EsrganSettings = EsrganSettings()

    @model_validator(mode="before")
    @classmethod
    def _defaults(cls, values: Any) -> Any:
        return _TURBO | values if isinstance(values, dict) and values.get("translator") == "turbo" else values

    @model_validator(mode="after")
    def _complete(self) -> Self:
        if self.upscaler == "real-esrgan" and not self.esrgan.weights:
            raise ValueError(f"real-esrgan needs esrgan.weights. {_RELEASES}")
        if self.turbo.upstream and self.translator != "turbo":
            raise ValueError("turbo.upstream is given, so set translator to turbo")
        return self
