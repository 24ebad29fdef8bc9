"""Networks that turn a small render into a realistic picture, learnt from unpaired real frames."""

from importlib import import_module

from torch import Tensor, nn

from pipelines.enhance.adversarial import Contest
from pipelines.enhance.settings import Translation

TRANSLATORS = {"compact": "Compact", "turbo": "Turbo"}  # The module of each, and its class.
MULTIPLE = 8  # Of each side of the input.


class Translator(nn.Module):
    def __init__(self, settings: Translation) -> None:
        super().__init__()
        self.settings = settings

    def forward(self, renders: Tensor, objects: Tensor, noise: Tensor) -> Tensor:
        """Colours run from 0 to 1. `objects` and `noise` have one channel."""
        raise NotImplementedError

    def contest(self) -> Contest:
        """Get ready to train."""
        raise NotImplementedError

    def learnt(self) -> dict[str, Tensor]:
        """All that is needed, beside pretrained weights, to get the same output again."""
        return self.state_dict()


def new_translator(settings: Translation) -> Translator:
    module = import_module(f"{__name__}.{settings.translator}")
    return getattr(module, TRANSLATORS[settings.translator])(settings)
