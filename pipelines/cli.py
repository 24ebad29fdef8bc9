"""The commands that need torch. Each imports it only when it runs, so that help is quick and works without it."""

from pathlib import Path
from typing import Any

import click

from pipelines.models.settings import MODELS, PRESETS, Training
from pybridge.cli import options
from pybridge.errors import BridgeError
from pybridge.files import read_yaml
from pybridge.settings import load_settings, validate


def _given(values: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in values.items() if value is not None}


@click.command()
@click.argument("recipe", default="quick")
@click.option("--out", required=True, type=options.PATH, metavar="RUN", help="A new folder, or a run to go on with.")
@click.option("--test", type=options.PATH, metavar="DATA", help="Labelled frames, used for the final score alone.")
@options.loop
def run_command(recipe: str, **settings: Any) -> None:
    """Render, enhance, gate and train. RECIPE is quick, standard, paper or a YAML file."""
    from pipelines.loop.run import run

    click.echo(outcome := run(recipe, **settings))
    if outcome.shortfall:
        raise BridgeError(outcome.shortfall)


@click.group()
def enhance_command() -> None:
    """Make renders look real."""


UPSCALER = click.Choice(["detail", "real-esrgan", "bicubic"], case_sensitive=False)


@enhance_command.command()
@click.argument("data", type=options.PATH)
@click.option("--real", required=True, type=options.PATH, metavar="FOLDER_OR_VIDEO", help="Unlabelled footage.")
@click.option("--out", required=True, type=options.PATH, metavar="ENHANCER", help="A new folder, or one to go on with.")
@click.option(
    "--settings", "file", type=options.PATH, metavar="YAML", help="The keys of a recipe's translator section."
)
@click.option("--translator", type=click.Choice(["compact", "turbo"], case_sensitive=False), help="[default: compact]")
@click.option("--steps", type=int, help="[default: 1000, or 25000 for turbo]")
@options.seed
def fit(data: Path, real: Path, out: Path, file: Path | None, seed: int, **settings: Any) -> None:
    """Fit an enhancer that makes the renders in DATA look like the footage."""
    from pipelines.enhance import fitting
    from pipelines.enhance.settings import Translation

    content = (read_yaml(file) if file else {}) | _given(settings)
    fitting.fit(
        data, real, out, validate(Translation, content, str(file or "fit"), file.parent if file else Path()), seed=seed
    )
    click.echo(f"Wrote {out}. Look at {out / 'sheets'} before you use it.")


@enhance_command.command()
@click.argument("enhancer", type=options.PATH)
@click.argument("data", type=options.PATH)
@click.argument("out", type=options.PATH)
@click.option("--upscaler", type=UPSCALER, help="[default: the enhancer's]")
@options.seed
def apply(enhancer: Path, data: Path, out: Path, **settings: Any) -> None:
    """Write an enhanced copy of each frame of DATA into OUT, for bridge gate. ENHANCER is a folder, or optics."""
    from pipelines.enhance import applying

    _report(applying.apply(enhancer, data, out, **settings), "frames", out)


def _report(result: Any, what: str, out: Path) -> None:
    click.echo(
        "\n".join([*(f"Skipped {reason}" for reason in result.skipped), f"Wrote {result.frames} {what} to {out}"])
    )


def _thresholds(_context: click.Context, _option: click.Parameter, values: tuple[str, ...]) -> dict[str, str]:
    return {name.strip(): limit for name, _, limit in (value.rpartition("=") for value in values)}


@click.command()
@click.argument("data", type=options.PATH)
@click.argument("out", type=options.PATH)
@click.option("--images", type=options.PATH, metavar="FOLDER", help="Enhanced copies of DATA's images, by stem.")
@click.option("--selector", type=options.PATH, metavar="MODEL", help="A model trained on other plain renders.")
@click.option("--rule", type=click.Choice(["twin", "paper", "maniqa"], case_sensitive=False), help="[default: twin]")
@click.option("--max-drop", type=float, help="How far Dice may fall below the twin's. [default: 0.12]")
@click.option("--max-new-area", type=float, help="The share of the frame that a new object may cover. [default: 0.005]")
@click.option("--threshold", "thresholds", multiple=True, metavar="CLASS=DICE", callback=_thresholds, help="For paper.")
@click.option("--min-quality", type=float, help="For maniqa. [default: the median]")
@click.option("--maniqa-weights", type=options.PATH, metavar="FILE", help="[default: pyiqa's, from the hub]")
def gate_command(data: Path, out: Path, images: Path | None, selector: Path | None, **limits: Any) -> None:
    """Judge enhanced frames against DATA's labels, and write OUT/verdicts.csv.

    If DATA is the output of an earlier gate, its scores are judged again under the new limits.
    """
    from pipelines.gate import gate, judge_again
    from pipelines.gate.rules import GateSettings
    from pipelines.gate.scores import SCORES

    settings = validate(GateSettings, _given(limits), "gate")
    if images and selector:
        click.echo(gate(data, out, images=images, selector=selector, settings=settings))
    elif not (images or selector) and (data / SCORES).is_file():
        click.echo(judge_again(data, out, settings))
    else:
        raise click.UsageError("Give both --images and --selector.")
    click.echo(f"Wrote {out / 'verdicts.csv'}")


@click.command()
@click.argument("data", nargs=-1, required=True, type=options.PATH)
@click.option("--out", required=True, type=options.PATH, metavar="MODEL", help="A new folder.")
@click.option("--settings", "source", default="default", metavar="NAME_OR_FILE", help="ameli, or a YAML file.")
@click.option("--model", metavar="NAME", help=f"{', '.join(MODELS)}. [default: dinov2]")
@click.option("--encoder", metavar="NAME", help="One of segmentation-models-pytorch's. [default: the model's own]")
@click.option("--weights", metavar="NAME_OR_PATH", help="Pretrained weights. [default: the encoder's own]")
@click.option("--scratch", is_flag=True, default=None, help="Start from random weights.")
@click.option("--start", type=options.PATH, metavar="MODEL", help="Go on from this model's weights.")
@click.option("--share", "shares", type=float, multiple=True, help="One for each data set: how often it is drawn from.")
@click.option("--steps", type=int, help="[default: 1000]")
@click.option("--minutes", type=float, help="End after this long.")
@click.option("--patience", type=int, help="End after this many checks on the val split without a gain.")
@click.option("--batch", type=int, help="[default: 4]")
@click.option("--side", type=int, help="The network sees about SIDE x SIDE pixels. [default: 290]")
@click.option("--learning-rate", type=float, help="[default: 0.002]")
@options.labels
@options.seed
def train_command(data: tuple[Path, ...], out: Path, source: str, **given: Any) -> None:
    """Train a segmentation model on one or more data sets, in any format."""
    from pipelines.models.training import train

    rest = {name: given.pop(name) for name in ("labels", "shares", "start", "seed")}
    base = load_settings(Training, source, PRESETS, "default").model_dump(exclude_unset=True)
    if given["steps"]:
        base.pop("epochs", None)
    model = train(data, out, validate(Training, base | _given(given), "train"), **rest)
    click.echo(f"Wrote {out}, with the classes {', '.join(model.classes)}")


@click.command()
@click.argument("model", type=options.PATH)
@click.argument("source", metavar="INPUT", type=options.PATH)
@click.argument("out", type=options.PATH)
@click.option(
    "--prelabels", type=click.Choice(["coco", "yolo-seg"], case_sensitive=False), help="Also write these, to correct."
)
def predict_command(model: Path, source: Path, out: Path, prelabels: str | None) -> None:
    """Segment the images or videos at INPUT into OUT/masks, with the class names in OUT/classes.json."""
    from pipelines.models.prediction import predict

    _report(predict(model, source, out, prelabels=prelabels), "masks", out)


@click.command()
@click.argument("model", type=options.PATH)
@click.argument("data", type=options.PATH)
@click.option("--split", metavar="NAME", help="train, val, test or all. [default: test, else val, else all]")
@click.option(
    "--protocol",
    "protocols",
    multiple=True,
    type=click.Choice(["sar-rarp50", "endovis"], case_sensitive=False),
    help="Also give this benchmark's own score.",
)
def evaluate_command(model: Path, data: Path, **settings: Any) -> None:
    """Score MODEL against the labelled frames in DATA."""
    from pipelines.evaluation import evaluate

    click.echo(evaluate(model, data, **settings))


@click.command()
@click.argument("model", type=options.PATH)
@click.argument("out", type=options.PATH)
@click.option("--size", default="1920x1080", metavar="WxH", help="Of your frames. The input gets their shape.")
def export_command(model: Path, out: Path, size: str) -> None:
    """Write MODEL as OUT/model.onnx, having checked it against torch."""
    from pipelines.models.exporting import export

    gap = export(model, out, size=size)
    click.echo(f"Wrote {out / 'model.onnx'}. Its output is within {gap:.1e} of torch's.")
