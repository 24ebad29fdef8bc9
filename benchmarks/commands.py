"""Every command as a whole process, and its Python function in a warm one, on a small and a large input.

Usage: python benchmarks/commands.py SELECTOR [NAME...]
The inputs are of scenes and sizes that nothing was tuned on. NAME keeps only those rows; a row that reads a
result in KEPT needs the row before it too.
"""

import json
import shutil
import sys
import tempfile
import time
from contextlib import chdir
from pathlib import Path

from timing import BRIDGE, timed

from pipelines.enhance.applying import apply
from pipelines.enhance.fitting import fit
from pipelines.enhance.settings import Translation
from pipelines.evaluation import evaluate
from pipelines.gate import gate, judge_again
from pipelines.gate.rules import GateSettings
from pipelines.loop.run import run
from pipelines.models.exporting import export
from pipelines.models.prediction import predict
from pipelines.models.settings import Training
from pipelines.models.training import train
from pipelines.studies.running import study
from pybridge import video
from pybridge.convert import convert
from pybridge.doctor import doctor
from pybridge.engines.unity import commands as unity
from pybridge.formats import read_dataset
from pybridge.generate import generate
from pybridge.inspection import inspect

SIZES = {"small": (6, "720x576", 12), "large": (60, "1280x1024", 40)}  # Frames, their size, and steps of training.
KEPT = {"enhance fit": "enhancer", "gate": "gated", "run": "finished"}  # Results that the next row reads.


def jobs(model: Path, frames: int, size: str, steps: int) -> dict:
    """By name: the command's words, and the same work as a call. Both write to `out`."""
    return {
        "generate": (
            f"generate out --frames {frames} --size {size} --scene random",
            lambda: generate("out", frames, size=size, scene="random"),
        ),
        "convert": ("convert solo out --to coco", lambda: convert("solo", "out", "coco")),
        "inspect": ("inspect solo --out page.html", lambda: inspect("solo").write(Path("page.html"))),
        "enhance fit": (
            f"enhance fit solo --real film.mp4 --out out --steps {steps}",
            lambda: fit("solo", "film.mp4", "out", Translation(steps=steps)),
        ),
        "enhance apply": ("enhance apply enhancer solo out", lambda: apply("enhancer", "solo", "out")),
        "gate": (
            "gate solo out --images enhanced --selector model",
            lambda: gate("solo", "out", images="enhanced", selector=model),
        ),
        "gate again": ("gate gated out --rule paper", lambda: judge_again("gated", "out", GateSettings(rule="paper"))),
        "train": (f"train solo --out out --steps {steps}", lambda: train("solo", "out", Training(steps=steps))),
        "predict": ("predict model film.mp4 out", lambda: predict(model, "film.mp4", "out")),
        "evaluate": ("evaluate model solo", lambda: evaluate(model, "solo")),
        "export": (f"export model out --size {size}", lambda: export(model, "out", size=size)),
        "run": ("run recipe.yaml --out out", lambda: run("recipe.yaml", out="out")),
        "study": (
            f"study curation recipe.yaml --out out --test solo --arm M2 --steps {steps}",
            lambda: study("curation", "recipe.yaml", out="out", test="solo", arms=["M2"], steps=steps),
        ),
        "unity export": (
            f"unity export --layouts {10 * frames} --size {size}",
            lambda: unity.export(layouts=10 * frames, size=size),
        ),
        "doctor": ("doctor", doctor),
    }


def prepare(model: Path, frames: int, size: str, steps: int) -> None:
    selector, final = {"frames": 40 + frames, "steps": 80, "side": 168}, {"steps": steps, "side": 168}
    recipe = {"scene": "suturing-bench", "side": 200, "selector": selector, "loop": {"target": frames}, "train": final}
    Path("recipe.yaml").write_text(json.dumps(recipe))
    Path("model").symlink_to(model)
    Path("UnityProject/Assets/Surgibridge").mkdir(parents=True)
    generate("solo", frames, size=size, scene="random", seed=2718)
    apply("optics", "solo", "enhanced")
    with video.writing(Path("film.mp4"), 25) as add:
        for frame in read_dataset("solo").frames:
            add(frame.load().read()[..., [0, 2, 1]])


def clear(job: str) -> None:
    shutil.rmtree("out", ignore_errors=True)
    if job == "study":
        shutil.copytree(KEPT["run"], "out")


def main(model: Path, wanted: list[str]) -> None:
    for name, (frames, size, steps) in SIZES.items():
        with tempfile.TemporaryDirectory() as folder, chdir(folder):
            prepare(model, frames, size, steps)
            for job, (words, call) in jobs(model, frames, size, steps).items():
                if wanted and job not in wanted:
                    continue
                clear(job)
                command = timed(BRIDGE, *words.split())
                if job in KEPT:
                    Path("out").rename(KEPT[job])
                clear(job)
                start = time.perf_counter()
                call()
                seconds = time.perf_counter() - start
                print(
                    f"{name}, {job}: {command.seconds:.1f} s, {command.megabytes:.0f} MB; Python {seconds:.1f} s",
                    flush=True,
                )


if __name__ == "__main__":
    main(Path(sys.argv[1]).absolute(), sys.argv[2:])
