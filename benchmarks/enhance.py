"""Each path from a render to an enhanced frame at 1920x1080: speed, memory and acceptance by the gate.

Usage: python benchmarks/enhance.py ENHANCER SELECTOR [REAL_ESRGAN_X2_WEIGHTS]
Without weights, the RRDB network is the full-size one with random weights. That gives its speed, but no acceptance.
"""

import shutil
import sys
import tempfile
from pathlib import Path

import torch
from spandrel.architectures.ESRGAN import ESRGAN
from timing import BRIDGE, timed

from pipelines.enhance.learnt import UPSCALER
from pipelines.enhance.upscalers.esrgan import upstream_keys
from pipelines.gate import gate
from pybridge.generate import generate

FRAMES, SLOW_FRAMES = 60, 4


def main(source: str, selector: str, weights: str | None) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        enhancer = shutil.copytree(source, Path(scratch, "enhancer"))
        if weights:
            shutil.copy(weights, enhancer / UPSCALER)
        else:
            torch.save({"params": upstream_keys(ESRGAN(in_nc=12, shuffle_factor=2).state_dict())}, enhancer / UPSCALER)
        for count in (FRAMES, SLOW_FRAMES):
            generate(Path(scratch, str(count)), count, seed=4242)
        for path in ("optics", "bicubic", "detail", "real-esrgan"):
            count, out = SLOW_FRAMES if path == "real-esrgan" else FRAMES, Path(scratch, path)
            words = ["optics"] if path == "optics" else [enhancer, "--upscaler", path]
            took = timed(BRIDGE, "enhance", "apply", *words, solo := Path(scratch, str(count)), out)
            line = f"{path}: {count / took.seconds:.3f} frames/s, {took.megabytes:.0f} MB"
            if weights or path != "real-esrgan":
                verdicts = gate(solo, Path(scratch, f"{path} gate"), images=out, selector=selector).verdicts
                line += f", {sum(verdict.accepted for verdict in verdicts)} of {count} accepted"
            print(line, flush=True)


if __name__ == "__main__":
    main(sys.argv[1], sys.argv[2], sys.argv[3] if len(sys.argv) > 3 else None)
