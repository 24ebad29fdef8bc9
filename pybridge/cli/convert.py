from pathlib import Path
from typing import Any

import click

from pybridge.cli import options
from pybridge.convert import convert
from pybridge.formats import WRITERS


def _renames(_context: click.Context, _option: click.Parameter, values: tuple[str, ...]) -> dict[str, str]:
    pairs = [(old.strip(), new.strip()) for old, _, new in (value.partition("=") for value in values)]
    if not all(old and new for old, new in pairs) or len(dict(pairs)) < len(pairs):
        raise click.BadParameter("write OLD=NEW, and name each old class once.")
    return dict(pairs)


def _shares(_context: click.Context, _option: click.Parameter, value: str | None) -> dict[str, float] | None:
    if value is None:
        return None
    try:
        pairs = (part.split("=") for part in value.split(","))
        return {name.strip().lower(): float(share.strip().removesuffix("%")) for name, share in pairs}
    except ValueError:
        raise click.BadParameter("write shares such as train=0.8,val=0.1,test=0.1.") from None


@click.command()
@click.argument("source", metavar="SRC", type=options.PATH)
@click.argument("out", type=options.PATH)
@click.option("--to", required=True, type=click.Choice(list(WRITERS), case_sensitive=False), help="The target format.")
@options.labels
@options.labeler
@click.option(
    "--rename", multiple=True, metavar="OLD=NEW", callback=_renames, help="Repeat it; one NEW merges classes."
)
@click.option("--drop", multiple=True, metavar="CLASS", help="Leave out a class. Repeat it for more.")
@click.option("--split", metavar="SHARES", callback=_shares, help="[default: the source's, or train=0.8,val=0.2]")
@click.option("--by-frame", is_flag=True, help="Split single frames, not whole sequences.")
@options.seed
@click.option("--strict", is_flag=True, help="Fail on a damaged frame instead of skipping it.")
@options.workers
def convert_command(source: Path, out: Path, to: str, **settings: Any) -> None:
    """Convert SRC (SOLO, COCO, YOLO, masks, SAR-RARP50 or EndoVis) into the new folder OUT."""
    click.echo(convert(source, out, to, **settings))
    click.echo(f"Wrote {out}")
