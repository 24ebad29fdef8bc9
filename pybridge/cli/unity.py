from pathlib import Path
from typing import Any

import click

from pybridge.cli import options
from pybridge.engines.unity import commands
from pybridge.engines.unity.project import SYSTEMS
from pybridge.errors import BridgeError

project = click.option("--project", default="UnityProject", type=options.PATH, help="The Unity project's folder.")


@click.group()
def unity_command() -> None:
    """Prepare and check the Unity Perception project."""


@unity_command.command()
@project
@options.scene
@click.option("--layouts", default=1000, help="How many layouts a fixed batch draws from.")
@options.size
@options.seed
def export(project: Path, **settings: Any) -> None:
    """Write a scene's meshes, textures and layouts into the project, for batches from the editor."""
    click.echo(f"Wrote {commands.export(project, **settings)}")


@unity_command.command()
@project
@click.option("--system", type=click.Choice(list(SYSTEMS), case_sensitive=False), help="[default: this one]")
@click.option("--editor", type=options.PATH, metavar="PROGRAM", help="[default: where Unity Hub puts it]")
def build(project: Path, **settings: Any) -> None:
    """Build the player. The first build imports HDRP and compiles its shaders, and takes long."""
    click.echo(f"Built {commands.build(project, **settings)}")


@unity_command.command()
@options.unity
def verify(unity: Any) -> None:
    """Render a few frames with Unity, and check them."""
    results = commands.verify(unity)
    for check, passed in results.items():
        click.echo(f"{'ok' if passed else 'FAILED':<8}{check}")
    if not all(results.values()):
        raise BridgeError("This Unity installation does not give usable frames. Do not train on them.")
