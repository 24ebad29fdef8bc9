"""A small residual generator that learns in minutes on a CPU."""

import itertools

import torch
from torch import Tensor, nn
from torch.nn import functional

from pipelines.enhance.adversarial import Batch, Contest
from pipelines.enhance.critic import Critic
from pipelines.enhance.features import Pyramid
from pipelines.enhance.settings import Translation
from pipelines.enhance.translators import Translator
from pipelines.hardware import device, fast_numbers

WIDTHS = (32, 48, 64)  # At a half, a quarter and an eighth of the size.
ADVERSARIAL, SPREAD, STRUCTURE, KEEP = 0.25, 3.0, 3.0, 12.0  # The weights of the losses.
DIRECTIONS = 64
FREE_CHANGE = 0.02  # Of an object's colour.


def _layer(inputs: int, outputs: int, stride: int = 1) -> nn.Sequential:
    convolution = nn.Conv2d(inputs, outputs, 2 + stride, stride, 1, padding_mode="replicate")
    nn.init.kaiming_normal_(convolution.weight, 0.2)
    return nn.Sequential(convolution, nn.LeakyReLU(0.2, inplace=True))


class Compact(Translator):
    """It has no normalisation, so what it learns on crops holds on whole frames."""

    def __init__(self, settings: Translation) -> None:
        super().__init__(settings)
        self.down = nn.ModuleList(_layer(a, b, 2) for a, b in zip((5, *WIDTHS), WIDTHS, strict=False))
        self.middle = nn.Sequential(_layer(WIDTHS[-1], WIDTHS[-1]), _layer(WIDTHS[-1], WIDTHS[-1]))
        self.narrow = nn.ModuleList(nn.Conv2d(b, a, 1) for a, b in itertools.pairwise(WIDTHS))
        self.up = nn.ModuleList(_layer(width, width) for width in WIDTHS[:-1])
        self.out = nn.Conv2d(WIDTHS[0], 6, 1)
        nn.init.zeros_(self.out.weight)  # It starts as a copy.
        nn.init.zeros_(self.out.bias)  # type: ignore[arg-type]

    def forward(self, renders: Tensor, objects: Tensor, noise: Tensor) -> Tensor:
        with fast_numbers():
            levels = [
                torch.cat([4 * renders - 1.6, objects, 0.3 * noise], 1).contiguous(memory_format=torch.channels_last)
            ]
            for layer in self.down:
                levels.append(layer(levels[-1]))
            hidden = levels.pop()
            hidden = hidden + self.middle(hidden)
            for narrow, layer in zip(reversed(self.narrow), reversed(self.up), strict=True):
                hidden = layer(_doubled(narrow(hidden)) + levels.pop())
            change, sharpness = _doubled(self.out(hidden)).float().chunk(2, 1)
        # The finest detail is the render's own, made stronger or weaker, so no edge can move.
        fine = renders - functional.avg_pool2d(renders, 3, 1, 1, count_include_pad=False)
        return renders + 0.25 * change + sharpness.tanh() * fine

    def contest(self) -> Contest:
        return CompactContest(self)


def _doubled(images: Tensor) -> Tensor:
    return functional.interpolate(images, scale_factor=2, mode="bilinear")


class CompactContest(Contest):
    def __init__(self, generator: Compact) -> None:
        super().__init__()
        self.generator, self.features = generator, Pyramid(generator.settings.critic).eval()
        self.critic = Critic(self.features.widths[1:], 64, 1)
        self.to(device(), memory_format=torch.channels_last)  # type: ignore[call-overload]
        self.optimizers = {
            name: torch.optim.Adam(part.parameters(), generator.settings.learning_rate / 10, (0.5, 0.99))
            for name, part in (("generator", generator), ("critic", self.critic))
        }
        self.phases = [("generator", self._generate), ("critic", self._criticise)]

    def _generate(self, batch: Batch) -> Tensor:
        made = self.generator(batch.renders, batch.objects, batch.noise)
        with fast_numbers():
            false, true = self.features(made), self.features(batch.targets)
            adversarial = self.critic(false[1:], real=True)
        batch.made = {"false": [own.detach() for own in false[1:]], "true": true[1:]}
        spread = sum(_sliced_distance(a, b) for a, b in zip([made, *false], [batch.targets, *true], strict=True))
        beyond = (made - made.clamp(0, 1)).abs().mean()
        # Renders hold more tools than footage does, and the cheapest way to match it would be to paint them as tissue.
        repainted = (((made - batch.renders).abs() - FREE_CHANGE).relu() * batch.objects).mean() / (
            batch.objects.mean() + 0.02
        )
        kept = STRUCTURE * _lost_structure(made, batch) + KEEP * (repainted + beyond)
        return ADVERSARIAL * adversarial + SPREAD * spread + kept

    def _criticise(self, batch: Batch) -> Tensor:
        with fast_numbers():
            return self.critic(batch.made["false"], real=False) + self.critic(batch.made["true"], real=True)

    def after_step(self, step: int, steps: int) -> None:
        for optimizer in self.optimizers.values():
            optimizer.param_groups[0]["lr"] = self.generator.settings.learning_rate * min(
                0.1 + step / 30, 1, 2 * (1 - step / steps)
            )


def _sliced_distance(first: Tensor, second: Tensor) -> Tensor:
    """How differently two sets of features are spread along random directions. It steadies the discriminator."""
    step = max(first.shape[2] // 16, 1)
    top, left = torch.randint(step, (2,)).tolist()
    directions = functional.normalize(torch.randn(DIRECTIONS, first.shape[1], device=first.device), dim=1)
    ours, theirs = (
        (directions @ own[..., top::step, left::step].transpose(0, 1).flatten(1).float()).sort().values
        for own in (first, second)
    )
    return (ours - theirs).abs().mean() / (theirs.std() + 1e-4)


def _lost_structure(made: Tensor, batch: Batch) -> Tensor:
    """One less the local correlation with the render. It counts most on and round labelled objects."""

    def local(values: Tensor) -> Tensor:
        return functional.avg_pool2d(values, 8, 4)

    ours, theirs = made.mean(1, keepdim=True), batch.renders.mean(1, keepdim=True)
    covariance, *variances = (
        local(a * b) - local(a) * local(b) for a, b in ((ours, theirs), (ours, ours), (theirs, theirs))
    )
    correlation = (covariance + 1e-4) / ((variances[0] + 1e-4) * (variances[1] + 1e-4)).sqrt()
    return ((1 - correlation) * (0.15 + 2 * (local(batch.objects) > 0))).mean()
