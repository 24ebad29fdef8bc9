"""The card that travels with a run's data set."""

from pathlib import Path

from pipelines.loop.recipe import Recipe
from pipelines.loop.rounds import Rounds
from pybridge.formats.manifest import REAL_FOOTAGE_NOTICE
from pybridge.images import Size
from pybridge.sample import Dataset


def write_card(out: Path, recipe: Recipe, size: Size, data: Dataset, rounds: Rounds) -> None:
    origin = "It is wholly synthetic." if data.synthetic else f"**{REAL_FOOTAGE_NOTICE}**"
    paragraphs = [
        "# Rendered surgical scenes",
        origin,
        f"{len(data.frames)} frames of {size[0]}x{size[1]}, made by surgibridge with seed {recipe.seed}: "
        f"{recipe.selector.frames} plain renders, and the {rounds.accepted} of {len(rounds.verdicts)} enhanced renders "
        f"that passed the gate's `{recipe.gate.rule}` rule. {rounds.shortfall}".strip(),
        "The labels come from the renderer. Nobody has checked them by eye.",
        f"Classes: {', '.join(data.classes)}. Each part also names its type of tool: {', '.join(data.tool_types)}.",
        "The format is COCO, with exact masks. For another format, or for labels by type:",
        "    bridge convert THIS_FOLDER OUT --to yolo-seg --labels types --split train=0.8,val=0.2",
        "Scores on these frames say little about real ones. Test on labelled real footage before you rely on a model.",
    ]
    (out / "README.md").write_text("\n\n".join(paragraphs) + "\n", "utf-8")
