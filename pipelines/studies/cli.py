"""The study commands."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from pybridge.cli import options
from pybridge.errors import BridgeError

SUMMARIES = {
    "curation": "Train on plain, enhanced and accepted frames: M1 to M6.",
    "thresholds": "Loosen and tighten the gate: acceptance against Dice.",
    "filters": "Compare the twin, paper and maniqa rules with chance.",
}


@click.group(context_settings={"token_normalize_func": str.lower})
def study_command() -> None:
    """Repeat the papers' experiments. Each writes a page and a CSV file to RUN/studies."""


def _shared(command: Callable[..., None]) -> Callable[..., None]:
    for option in (
        click.option("--seeds", type=click.IntRange(1, 100), default=1, help="How often each arm is trained."),
        click.option("--steps", type=click.IntRange(1), help="In each arm. [default: the settings']"),
        click.option("--scratch", multiple=True, metavar="NAME", help="Start this model from random weights."),
        click.option("--model", "models", multiple=True, metavar="NAME", help="Give it once for each network."),
        click.option("--test", required=True, type=options.PATH, metavar="DATA", help="Labelled frames to score on."),
        click.option("--out", required=True, type=options.PATH, metavar="RUN", help="A new folder, or a run."),
    ):
        command = option(command)
    return command


def _show(findings: Any, out: Path) -> None:
    click.echo(f"{findings}\nWrote {out / 'studies' / findings.name}.html and .csv")
    if findings.shortfall:
        raise BridgeError(findings.shortfall)


def _add(name: str, summary: str) -> None:
    @study_command.command(name, help=f"{summary} RECIPE is as for bridge run.", short_help=summary)
    @click.argument("recipe", default="quick")
    @_shared
    @click.option("--arm", "arms", multiple=True, metavar="NAME", help="Run only these. [default: all]")
    @options.loop
    def command(recipe: str, **settings: Any) -> None:
        from pipelines.studies.running import study

        _show(study(name, recipe, **settings), settings["out"])


for pair in SUMMARIES.items():
    _add(*pair)


@study_command.command("architectures")
@click.argument("data", type=options.PATH)
@_shared
@click.option("--settings", default="ameli", metavar="NAME_OR_FILE", help="As for bridge train.")
@options.labels
def architectures_command(data: Path, **settings: Any) -> None:
    """Train five networks on the labelled frames in DATA."""
    from pipelines.studies.running import architectures

    _show(architectures(data, **settings), settings["out"])
