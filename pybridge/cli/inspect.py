from pathlib import Path
from typing import Any

import click

from pybridge.cli import options
from pybridge.inspection import TRAINING_WIDTH, inspect


@click.command()
@click.argument("data", type=options.PATH)
@click.option("--out", type=options.PATH, metavar="PAGE", help="[default: NAME-inspection.html in this folder]")
@options.labels
@options.labeler
@click.option("--width", default=TRAINING_WIDTH, type=click.IntRange(1), help="The width that you will train at.")
def inspect_command(data: Path, out: Path | None, **settings: Any) -> None:
    """Show the statistics and problems of DATA, and write them with heat maps and overlays to an HTML page."""
    click.echo(found := inspect(data, **settings))
    found.write(out := out or Path(f"{data.resolve().stem}-inspection.html"))
    click.echo(f"Wrote {out}")
