"""Options that several commands share."""

from collections.abc import Callable
from functools import wraps
from pathlib import Path
from typing import Any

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
scene = click.option(
    "--scene", default="in-vivo", metavar="NAME_OR_FILE", help="in-vivo, suturing-bench, random or a file."
)
size = click.option("--size", default="1920x1080", metavar="WxH", help="In pixels.")
ENGINE = click.Choice(["embedded", "unity"], case_sensitive=False)


def unity(command: Callable[..., None]) -> Callable[..., None]:
    """Add the options that say how to reach Unity, and pass them on as one argument, `unity`."""

    @click.option(
        "--unity-player", type=PATH, metavar="PROGRAM", help="[default: a serving editor, or the built player]"
    )
    @click.option("--unity-project", type=PATH, metavar="FOLDER", help="[default: UnityProject]")
    @click.option(
        "--mlagents-python", type=PATH, metavar="PROGRAM", help="Reach Unity through this Python's mlagents-envs."
    )
    @wraps(command)
    def gathered(
        unity_player: Path | None, unity_project: Path | None, mlagents_python: Path | None, **rest: Any
    ) -> None:
        from pybridge.engines.unity.settings import UnitySettings
        from pybridge.settings import validate

        values = {"player": unity_player, "project": unity_project, "mlagents_python": mlagents_python}
        given = {name: value for name, value in values.items() if value}
        command(unity=validate(UnitySettings, given, "Unity") if given else None, **rest)

    return gathered


def loop(command: Callable[..., None]) -> Callable[..., None]:
    """Add the options of the commands that make a recipe's frames."""
    for option in (
        unity,
        click.option("--scheduler", metavar="ADDRESS", help="A Dask cluster that shares the run's folder."),
        click.option("--engine", type=ENGINE, help="[default: the recipe's]"),
        click.option("--seed", type=click.IntRange(0, 2**32 - 1), help="[default: the recipe's]"),
        click.option("--real", type=PATH, metavar="FOLDER_OR_VIDEO", help="Unlabelled footage."),
    ):
        command = option(command)
    return command
