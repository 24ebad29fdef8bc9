"""The `bridge` command. Sub-commands load by name, so that none pays for another's imports."""

import atexit
import gc
import importlib
import logging
import sys
from typing import Any

import click

from pybridge.errors import BridgeError
from pybridge.install import EXTRAS, install_line

COMMANDS = {
    "run": ("pipelines.cli", "Render, enhance, gate and train: the whole job."),
    "generate": ("pybridge.cli.generate", "Render labelled surgical scenes as SOLO."),
    "convert": ("pybridge.cli.convert", "Convert a data set to COCO, YOLO or masks."),
    "inspect": ("pybridge.cli.inspect", "Show a data set's statistics, problems and overlays."),
    "enhance": ("pipelines.cli", "Fit an enhancer to real footage, or apply one."),
    "gate": ("pipelines.cli", "Reject enhanced frames whose labels no longer fit."),
    "train": ("pipelines.cli", "Train a segmentation model on labelled data."),
    "predict": ("pipelines.cli", "Segment images or a video."),
    "evaluate": ("pipelines.cli", "Score a model against labelled frames."),
    "export": ("pipelines.cli", "Write a model as ONNX."),
    "study": ("pipelines.studies.cli", "Repeat the papers' experiments on your own data."),
    "unity": ("pybridge.cli.unity", "Export to, build and check the Unity project."),
    "doctor": ("pybridge.cli.doctor", "Say what is installed, what is missing and how to get it."),
}


class Bridge(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        return getattr(importlib.import_module(COMMANDS[cmd_name][0]), f"{cmd_name}_command")

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Commands"):
            formatter.write_dl([(name, summary) for name, (_, summary) in COMMANDS.items()])

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except BridgeError as error:
            raise click.ClickException(str(error)) from None
        except BrokenPipeError:
            raise
        except OSError as error:
            where = f"{error.filename}: " if error.filename else ""
            raise click.ClickException(f"{where}{error.strerror or error}.") from None
        except ModuleNotFoundError as error:
            if not (extra := next((name for name, (_, modules) in EXTRAS.items() if error.name in modules), None)):
                raise
            raise click.ClickException(
                f"bridge {ctx.invoked_subcommand} needs the '{extra}' extra ({error.name} is missing). "
                f"Install it with: {install_line(extra)}"
            ) from None


@click.group(cls=Bridge, context_settings={"help_option_names": ["-h", "--help"], "show_default": True})
@click.version_option(package_name="surgibridge")
def main() -> None:
    """Segmentation models and labelled data for robotic surgery, without labelling a frame."""
    # torch and transformers make very many lasting objects. Sweeping those took a quarter of a short command's time.
    gc.set_threshold(*gc.get_threshold()[:2], 200)
    atexit.register(gc.freeze)
    for stream in (sys.stdout, sys.stderr):  # A Windows pipe cannot encode every class name.
        getattr(stream, "reconfigure", dict)(errors="backslashreplace")
    log = logging.getLogger("surgibridge")
    log.handlers = [logging.StreamHandler()]
    log.setLevel(logging.INFO)
