"""How a model is trained."""

from pydantic import Field

from pybridge.settings import Settings


class Training(Settings):
    model: str = "dinov2"
    encoder: str | None = None  # A hub name or a folder. By default, the model's own.
    side: int = Field(
        default=290, ge=28, le=2048
    )  # The input has about side x side pixels, in the shape of the frames.
    steps: int = Field(default=1000, ge=1)
    batch: int = Field(default=4, ge=2, le=512)
    learning_rate: float = Field(default=2e-3, gt=0)
    tuned_blocks: int = Field(default=3, ge=0)  # How many of a transformer's last blocks learn.
    encoder_rate: float = Field(default=0.05, ge=0)  # Their learning rate, as a share of the decoder's.
    reuse: int = Field(
        default=4, ge=1, le=100
    )  # Steps that each augmented frame serves, once the fixed blocks have seen it.
    augment: float = Field(default=1, ge=0, le=2)
