"""Time a whole process, and take its peak memory. Linux and macOS only."""

import os
import resource
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path

BRIDGE = Path(sys.executable).with_name("bridge")


@dataclass(frozen=True)
class Timing:
    seconds: float
    megabytes: float


def timed(*command: object) -> Timing:
    os.sync()  # Or the last process's files are written during this one.
    # By way of a small process, since a child's peak memory starts at its parent's.
    return Timing(*map(float, subprocess.check_output([sys.executable, __file__, *map(str, command)]).split()))


def tenfold(source: Path, out: Path) -> Path:
    """Repeat the sequences ten times, by hard links."""
    sequences = sorted(source.glob("sequence.*"))
    for number, sequence in enumerate(sequences * 10):
        (folder := out / f"sequence.{number}").mkdir(parents=True)
        for file in sequence.iterdir():
            os.link(file, folder / file.name)
    return out


if __name__ == "__main__":
    start = time.perf_counter()
    subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL, check=True)
    peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss
    print(time.perf_counter() - start, peak / (2**20 if sys.platform == "darwin" else 2**10))
