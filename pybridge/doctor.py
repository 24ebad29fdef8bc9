"""What is installed, what is missing, and how to get it."""

import platform
from dataclasses import dataclass
from importlib import import_module, metadata
from importlib.util import find_spec

from pybridge.engines.context import is_software, open_context
from pybridge.errors import BridgeError
from pybridge.install import EXTRAS, install_line
from pybridge.parallel import cores


@dataclass(frozen=True)
class Finding:
    topic: str
    present: bool
    detail: str  # What it is, or how to get it.
    needed: bool = True  # By a default run.


def doctor() -> list[Finding]:
    """Check this machine. Nothing is downloaded, and no host is contacted."""
    about = (
        f"{metadata.version('surgibridge')}, Python {platform.python_version()}, {platform.system()}, {cores()} cores"
    )
    findings = [Finding("surgibridge", True, about), _opengl()]
    for extra, (purpose, modules) in EXTRAS.items():
        present = all(map(find_spec, modules))
        detail = f"for {purpose}" + f". Run: {install_line(extra)}" * (not present)
        findings.append(Finding(f"{extra} extra", present, detail, extra == "learn"))
        if present and extra == "learn":  # By name, since this package must stand without the learning code.
            findings += import_module("pipelines.doctor").findings()
    return findings


def _opengl() -> Finding:
    try:
        context = open_context()
    except BridgeError as error:
        return Finding("OpenGL", False, str(error))
    detail = f"{context.info['GL_RENDERER']}, on the {'CPU' if is_software(context) else 'GPU'}"
    context.release()
    return Finding("OpenGL", True, detail)
