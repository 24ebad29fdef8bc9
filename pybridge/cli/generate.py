from pathlib import Path
from typing import Any

import click

from pybridge.cli import options
from pybridge.generate import PREVIEW_FRAMES, generate, preview


@click.command()
@click.argument("out", type=options.PATH)
@click.option("--frames", type=int, help=f"How many to render. Required, except that a preview has {PREVIEW_FRAMES}.")
@options.size
@options.seed
@options.scene
@click.option("--engine", default="embedded", type=options.ENGINE, help="What draws the frames.")
@click.option("--first", default=0, type=click.IntRange(0), help="The index of the first frame, to render in batches.")
@click.option("--preview", "previewing", is_flag=True, help="Write only a contact sheet, OUT/preview.png.")
@options.workers
@options.unity
def generate_command(out: Path, frames: int | None, previewing: bool, **settings: Any) -> None:
    """Render labelled surgical scenes into the new SOLO folder OUT."""
    if previewing:
        click.echo(f"Wrote {preview(out, PREVIEW_FRAMES if frames is None else frames, **settings)}")
    elif frames is None:
        raise click.UsageError("Say how many frames to render with --frames, or look first with --preview.")
    else:
        generate(out, frames, **settings)
        click.echo(f"Wrote {frames} frames to {out}")
