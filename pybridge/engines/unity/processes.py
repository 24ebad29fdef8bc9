"""The processes that serve requests: a player, and perhaps a virtual display and the ML-Agents sidecar."""

import os
import shutil
import socket
import subprocess
import sys
import time
from pathlib import Path
from typing import IO, Any

from pybridge.engines.unity.project import editor_jobs, editor_log, find_player
from pybridge.engines.unity.settings import UnitySettings
from pybridge.errors import BridgeError
from pybridge.progress import log

SIDECAR = Path(__file__).with_name("sidecar.py")
EDITOR_PORT = 5004
FRESH_SECONDS = 10
QUOTED_LINES = 15
X11_GREETING = b"l\0\x0b" + bytes(9)


def quote_log(path: Path) -> str:
    """Return the errors in a log and its last lines."""
    if not path.is_file() or not (size := path.stat().st_size):
        return f"Unity's log, {path}, is empty."
    with path.open("rb") as file:
        file.seek(max(size - 200_000, 0))
        lines = [line[:300] for line in file.read().decode(errors="replace").splitlines() if line.strip()]
    errors = [line for line in lines[:-QUOTED_LINES] if "error" in line.lower() or "exception" in line.lower()]
    return "\n  ".join(["Unity's log says:", *list(dict.fromkeys(errors))[:5], *lines[-QUOTED_LINES:]])


class Server:
    """Whatever answers the requests in `jobs`. An editor is the user's, and is never started or stopped."""

    def __init__(self, settings: UnitySettings, scratch: Path) -> None:
        self.settings, self.scratch = settings, scratch
        self.children: dict[str, subprocess.Popen[bytes]] = {}
        self.tether: socket.socket | None = None
        self.jobs, self.log = scratch / "jobs", scratch / "player.log"
        beat = editor_jobs(settings.project) / "alive"
        serving = not settings.player and beat.is_file() and time.time() - beat.stat().st_mtime < FRESH_SECONDS
        self.player = None if serving else find_player(settings)
        if self.player is None:
            self.log = editor_log()
            if serving:
                self.jobs = beat.parent
            elif not settings.mlagents_python:
                raise BridgeError(
                    f"No Unity editor is serving {settings.project}, and no player is built there. Either run "
                    "`bridge unity build`, or set the Scenario's mode to Serve Job Files and press Play. "
                    "Give another project with --unity-project, or a player with --unity-player."
                )

    def start(self) -> None:
        if self.children or self.jobs.parent != self.scratch:
            return
        shutil.rmtree(self.jobs, ignore_errors=True)
        self.jobs.mkdir()
        transport, owner = ["--surgibridge-jobs", str(self.jobs)], str(os.getpid())
        with (self.scratch / "output.log").open("wb") as output:
            if python := self.settings.mlagents_python:
                port = str(_free_port() if self.player else EDITOR_PORT)
                words = [str(python), "-I", str(SIDECAR), str(self.jobs), port]
                # It says when it listens, and it ends when its input closes, as it does if we are killed.
                sidecar = self._spawn("ML-Agents sidecar", words, output, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
                if not (sidecar.stdout and sidecar.stdout.readline()):
                    raise BridgeError(f"{python} could not start mlagents-envs. {self.quote()}")
                transport = ["--mlagents-port", port]
            if not self.player:
                log.info("Set the Scenario's mode to Serve ML Agents, and press Play in Unity.")
                return
            window = ["-screen-fullscreen", "0", "-screen-width", "320", "-screen-height", "200"]
            words = [str(self.player), "-logFile", str(self.log), *window, *transport, "--surgibridge-owner", owner]
            self._spawn("Unity player", words, output, env=os.environ | self._display(output))

    def _spawn(self, name: str, words: list[str], output: IO[bytes], **options: Any) -> subprocess.Popen[bytes]:
        usual: dict[str, Any] = {"stdin": subprocess.DEVNULL, "stdout": output, "stderr": output}
        self.children[name] = subprocess.Popen(words, **usual | options)
        return self.children[name]

    def _display(self, output: IO[bytes]) -> dict[str, str]:
        """Perception captures nothing under -nographics or -batchmode, so a server needs a virtual display."""
        if sys.platform != "linux" or os.environ.get("DISPLAY"):
            return {}
        if not shutil.which("Xvfb"):
            raise BridgeError(
                "Unity needs a display, and there is none. Install a virtual one: sudo apt-get install -y xvfb"
            )
        words = ["Xvfb", "-displayfd", "1", "-nolisten", "tcp", "-terminate", "-screen", "0", "640x480x24"]
        display = self._spawn("virtual display", words, output, stdout=subprocess.PIPE)
        if not (number := display.stdout and display.stdout.readline().decode().strip()):
            raise BridgeError(f"Xvfb did not start. {self.quote()}")
        # It ends when its last client has gone. We are its first, so it cannot outlive both us and the player.
        self.tether = socket.socket(socket.AF_UNIX)
        self.tether.connect(f"\0/tmp/.X11-unix/X{number}")
        self.tether.sendall(X11_GREETING)
        return {"DISPLAY": f":{number}"}

    def fault(self) -> str:
        ended = {name: child.returncode for name, child in self.children.items() if child.poll() is not None}
        return " and ".join(f"the {name} ended with status {status}" for name, status in ended.items())

    def quote(self) -> str:
        output = self.scratch / "output.log"
        printed = output.read_bytes()[-1500:].decode(errors="replace").strip() if output.is_file() else ""
        return quote_log(self.log) + f"\nIts processes printed:\n{printed}" * bool(printed)

    def stop(self) -> None:
        while self.children:
            with self.children.popitem()[1] as child:
                child.terminate()
                try:
                    child.wait(3)
                except subprocess.TimeoutExpired:
                    child.kill()
        if self.tether:
            self.tether.close()


def _free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]
