"""Options that several commands share."""

from pathlib import Path

import click

PATH = click.Path(path_type=Path)

labels = click.option(
    "--labels",
    type=click.Choice(["parts", "types"], case_sensitive=False),
    help="Label tools by part or by type. Without it, classes stay as the source names them.",
)
labeler = click.option("--labeler", metavar="ID", help="Which of several SOLO labelers or mask folders to read.")
seed = click.option("--seed", type=click.IntRange(0, 2**32 - 1), default=0, help="The same seed gives the same result.")
workers = click.option("--workers", type=click.IntRange(1, 256), help="Threads to use. [default: one a core]")
