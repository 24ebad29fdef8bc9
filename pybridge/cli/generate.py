from pathlib import Path
from typing import Any

import click

from pybridge.cli import options
from pybridge.engines import ENGINES
from pybridge.generate import PREVIEW_FRAMES, generate, preview
from pybridge.scene.spec import DEFAULT_SCENE


@click.command()
@click.argument("out", type=options.PATH)
@click.option("--frames", type=int, help=f"How many to render. Required, except that a preview has {PREVIEW_FRAMES}.")
@click.option("--size", default="1920x1080", metavar="WxH", help="In pixels.")
@options.seed
@click.option(
    "--scene", default=DEFAULT_SCENE, metavar="NAME_OR_FILE", help="in-vivo, suturing-bench, random or a file."
)
@click.option(
    "--engine", default="embedded", type=click.Choice(list(ENGINES), case_sensitive=False), help="What draws."
)
@click.option("--first", default=0, type=click.IntRange(0), help="The index of the first frame, to render in batches.")
@click.option("--preview", "previewing", is_flag=True, help="Write only a contact sheet, OUT/preview.png.")
@options.workers
def generate_command(out: Path, frames: int | None, previewing: bool, **settings: Any) -> None:
    """Render labelled surgical scenes into the new SOLO folder OUT."""
    if previewing:
        click.echo(f"Wrote {preview(out, PREVIEW_FRAMES if frames is None else frames, **settings)}")
    elif frames is None:
        raise click.UsageError("Say how many frames to render with --frames, or look first with --preview.")
    else:
        generate(out, frames, **settings)
        click.echo(f"Wrote {frames} frames to {out}")
