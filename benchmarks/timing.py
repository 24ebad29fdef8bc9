"""Time a whole process, and take its peak memory. Linux and macOS only."""

import os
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
    start = time.perf_counter()
    with subprocess.Popen(list(map(str, command)), stdout=subprocess.DEVNULL) as process:
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise SystemExit(f"{command[:2]} failed.")
    return Timing(time.perf_counter() - start, usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10))
