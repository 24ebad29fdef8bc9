"""The training loop: its schedule, its budgets and its checkpoints, in one process or several."""

import math
import os
import time
from collections.abc import Callable
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

import torch

from pipelines.hardware import device, fast_numbers
from pipelines.models.model import Model
from pipelines.models.pool import Dealer
from pybridge.errors import BridgeError
from pybridge.files import replacing
from pybridge.progress import log, track

POOL_BATCHES = 48  # How many batches of augmented frames are held and shuffled at a time.
WARM_UP = 0.05
CHECKS = 20  # On the val split, over a whole training.
SECONDS_BETWEEN_SAVES = 120


class Team:
    """The processes that train together: one, or all that `accelerate launch` started."""

    def __init__(self) -> None:
        self.accelerator: Any = None
        self.rank, self.size = 0, int(os.environ.get("WORLD_SIZE", 1))
        if self.size > 1:
            from accelerate import Accelerator, DistributedDataParallelKwargs

            options = [DistributedDataParallelKwargs(find_unused_parameters=True)]
            self.accelerator = Accelerator(cpu=device().type == "cpu", mixed_precision="no", kwargs_handlers=options)
            self.rank = self.accelerator.process_index

    def shared(self, network: torch.nn.Module) -> torch.nn.Module:
        return self.accelerator.prepare(network) if self.accelerator else network

    def agreed(self, value: float) -> float:
        """The mean over the processes, so that all take the same turn."""
        return (
            float(self.accelerator.reduce(torch.tensor(value, device=device()), "mean")) if self.accelerator else value
        )


@dataclass
class Progress:
    losses: list[float] = field(default_factory=list)
    seconds: float = 0
    checks: list[float] = field(default_factory=list)
    best: dict[str, torch.Tensor] = field(default_factory=dict)


def optimise(
    model: Model, dealer: Dealer, team: Team, steps: int, checkpoint: Path, check: Callable[[], float]
) -> list[float]:
    """Train, going on from `checkpoint` if it is there, and return each step's loss. `check` scores the val split."""
    network, settings, progress = model.network, model.settings, Progress()
    optimizer = torch.optim.AdamW(
        network.parameter_groups(), weight_decay=0 if settings.constant_rate else 0.02, fused=True
    )
    rates = [group["lr"] for group in optimizer.param_groups]
    if checkpoint.exists():
        state = torch.load(checkpoint, "cpu", weights_only=True)
        network.load_state_dict(state["network"])
        optimizer.load_state_dict(state["optimizer"])
        torch.set_rng_state(state["torch"])
        dealer.rng.bit_generator.state, dealer.waiting, progress = (
            state["rng"],
            state["waiting"],
            Progress(**state["progress"]),
        )
        log.info("Going on from step %d", len(progress.losses))
    shared, losses, saved = team.shared(network), progress.losses, time.monotonic()
    start = saved - progress.seconds

    def batches() -> Any:
        nonlocal saved
        while True:
            yield from dealer.pool(
                min(math.ceil((steps - len(losses)) / dealer.reuse), POOL_BATCHES), team.rank, team.size
            )
            if (
                time.monotonic() - saved > SECONDS_BETWEEN_SAVES and not team.rank
            ):  # Between pools, so that none is stored.
                state: dict[str, Any] = {
                    "network": network.state_dict(),
                    "optimizer": optimizer.state_dict(),
                    "progress": asdict(progress),
                }
                state |= {
                    "torch": torch.get_rng_state(),
                    "rng": dealer.rng.bit_generator.state,
                    "waiting": dealer.waiting,
                }
                with replacing(checkpoint) as partial:
                    torch.save(state, partial)
                saved = time.monotonic()

    remaining = range(len(losses), steps)
    for step, (images, labels, instances, fixed) in zip(
        track(remaining, "Training", len(remaining)), batches(), strict=False
    ):
        progress.seconds = team.agreed(time.monotonic() - start)
        if (done := max(step / steps, progress.seconds / 60 / (settings.minutes or math.inf))) >= 1 and losses:
            break
        share = 1 if settings.constant_rate else max(min((done + 1 / steps) / WARM_UP, 1, 1.6 * (1 - done)), 0)
        for group, rate in zip(optimizer.param_groups, rates, strict=True):
            group["lr"] = rate * share
        network.train()
        with fast_numbers():
            output = shared(images, fixed)
        loss = network.loss(output, labels, instances)
        if not math.isfinite(value := team.agreed(loss.item())):
            raise BridgeError("The training diverged. Lower learning_rate.")
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        losses.append(round(value, 3))
        network.eval()
        if settings.patience and (len(losses) % max(steps // CHECKS, 1) == 0 or len(losses) == steps):
            progress.checks.append(team.agreed(check()))
            if (since := len(progress.checks) - 1 - progress.checks.index(max(progress.checks))) >= settings.patience:
                log.info("Stopping early at step %d. The best Dice on val was %.3f.", len(losses), max(progress.checks))
                break
            if not since:
                progress.best = {name: value.clone() for name, value in network.state_dict().items()}
    if progress.best:
        network.load_state_dict(progress.best)
    return losses
