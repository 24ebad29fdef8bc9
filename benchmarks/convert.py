"""bridge convert against pysolotools' solo2coco, as whole processes on the same cores.

Usage: python benchmarks/convert.py SOLO
SOLO needs a box labeler and an instance labeler, and all that pysolotools insists on.
"""

import json
import sys
import tempfile
import time
from pathlib import Path

from timing import BRIDGE, tenfold, timed

from pybridge.convert import convert
from pybridge.formats import WRITERS


def main(source: Path) -> None:
    frames = json.loads((source / "metadata.json").read_text())["totalFrames"]
    with tempfile.TemporaryDirectory(dir=source.parent) as scratch:
        out = Path(scratch)
        theirs = timed(BRIDGE.with_name("solo2coco"), source, out / "theirs")
        print(f"solo2coco: {theirs.seconds:.1f} s, {theirs.megabytes:.0f} MB, for {frames} frames")
        for to in WRITERS:
            ours, start = timed(BRIDGE, "convert", source, out / to, "--to", to), time.perf_counter()
            convert(source, out / f"{to} again", to)
            ratio, python = theirs.seconds / ours.seconds, time.perf_counter() - start
            print(f"{to}: {ours.seconds:.2f} s, {ours.megabytes:.0f} MB, {ratio:.1f} times; from Python {python:.2f} s")
        many = tenfold(source, out / "many")
        for to in ("coco", "yolo-seg"):
            ours = timed(BRIDGE, "convert", many, out / f"many {to}", "--to", to)
            print(f"{to}, {10 * frames} frames: {ours.seconds:.1f} s, {ours.megabytes:.0f} MB")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
