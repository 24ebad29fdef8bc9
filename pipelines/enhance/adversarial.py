"""The one loop that trains translators and the upscaler. It is seeded by step, and so resumes exactly."""

import math
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn

from pipelines.hardware import device
from pybridge.errors import BridgeError
from pybridge.files import replacing
from pybridge.progress import track

SECONDS_BETWEEN_SAVES = 120
SHEETS = 8
MAX_GRADIENT = 10


@dataclass
class Batch:
    renders: Tensor
    objects: Tensor  # 1 on labelled objects.
    noise: Tensor
    targets: Tensor  # Unpaired real crops for a translator, and the full-size renders for an upscaler.
    made: dict[str, list[Tensor]] = field(default_factory=dict)  # What one phase leaves for a later one.


Phase = tuple[str, Callable[[Batch], Tensor]]  # The optimizer that it steps, and its loss.


class Contest(nn.Module):
    """A generator with its discriminators and losses."""

    optimizers: dict[str, torch.optim.Optimizer]
    phases: list[Phase]

    def after_step(self, step: int, steps: int) -> None:
        """For schedules and averages."""

    def progress(self) -> dict[str, Tensor]:
        """All that training changes, which leaves out the frozen weights."""
        frozen = {name for name, weights in self.named_parameters(remove_duplicate=False) if not weights.requires_grad}
        return {name: value for name, value in self.state_dict().items() if name not in frozen}


def _learning(optimizer: torch.optim.Optimizer) -> list[Tensor]:
    return [weights for group in optimizer.param_groups for weights in group["params"]]


def run_contest(
    contest: Contest,
    steps: int,
    draw: Callable[[np.random.Generator], list[Batch]],
    checkpoint: Path,
    seed: int,
    show: Callable[[int], None],
) -> list[list[float]]:
    """Train, going on from `checkpoint` if it is there. Return each step's loss in each phase."""
    losses: list[list[float]] = []
    if checkpoint.exists():
        state = torch.load(checkpoint, device(), weights_only=True)
        contest.load_state_dict(state["weights"], strict=False)
        for name, optimizer in contest.optimizers.items():
            optimizer.load_state_dict(state[name])
        losses = state["losses"]
    saved = time.monotonic()
    for step in track(range(len(losses), steps), "Fitting", steps - len(losses)):
        rng = np.random.default_rng([seed, step])
        torch.manual_seed(int(rng.integers(2**63)))
        batches, values = draw(rng), []
        contest.train()
        for name, loss_of in contest.phases:
            (optimizer := contest.optimizers[name]).zero_grad()
            values.append(0.0)
            for batch in batches:
                (loss := loss_of(batch) / len(batches)).backward(inputs=_learning(optimizer))
                values[-1] += loss.item()
            nn.utils.clip_grad_norm_(_learning(optimizer), MAX_GRADIENT)
            optimizer.step()
        if not math.isfinite(sum(values)):
            raise BridgeError("The training diverged. Lower learning_rate, and fit into a new folder.")
        losses.append([round(value, 4) for value in values])
        contest.eval().after_step(step + 1, steps)
        if len(losses) % -(-steps // SHEETS) == 0:
            show(len(losses))
        if time.monotonic() - saved > SECONDS_BETWEEN_SAVES or len(losses) == steps:
            optimizers = {name: optimizer.state_dict() for name, optimizer in contest.optimizers.items()}
            with replacing(checkpoint) as partial:
                torch.save({"weights": contest.progress(), "losses": losses} | optimizers, partial)
            saved = time.monotonic()
    return losses


def memory_needed(contest: Contest, sample: Batch, scale: float) -> float:
    """Estimate the bytes that training takes, from what the first phase keeps of a batch `scale` times as small."""
    kept, weights = {}, {own.untyped_storage().data_ptr(): own.nbytes for own in contest.parameters()}

    def note(tensor: Tensor) -> Tensor:
        kept[tensor.untyped_storage().data_ptr()] = tensor.untyped_storage().nbytes()
        return tensor.detach()

    with torch.autograd.graph.saved_tensors_hooks(note, lambda tensor: tensor):
        contest.eval().phases[0][1](sample)
    learning = sum(own.nbytes for optimizer in contest.optimizers.values() for own in _learning(optimizer))
    # A weight that learns also has a gradient and Adam's two moments.
    return (
        sum(weights.values()) + 3 * learning + scale * sum(size for place, size in kept.items() if place not in weights)
    )
