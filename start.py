"""Make .venv, install surgibridge into it, and run a command. It needs only Python 3.11 or newer.

python start.py run --out runs/first    any bridge command
python start.py test                    the tests
python start.py install                 everything that the tests need, and no more than that
"""

import hashlib
import os
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parent
ENVIRONMENT = ROOT / ".venv"
PROGRAMS = ENVIRONMENT / ("Scripts" if os.name == "nt" else "bin")

# The tests need these too, but their own requirements would break or bloat the environment.
UNPINNED = ["pysolotools", "ultralytics", "pyiqa"]


def install(*packages: str) -> None:
    """Install at the tested versions, unless that has been done already."""
    pins = ROOT / "constraints.txt"
    wanted = repr(packages).encode() + pins.read_bytes() + (ROOT / "pyproject.toml").read_bytes()
    done = ENVIRONMENT / f"installed-{hashlib.sha256(wanted).hexdigest()[:12]}"
    if not done.exists():
        pip = [str(PROGRAMS / "python"), "-m", "pip", "install", "--disable-pip-version-check"]
        if subprocess.call([*pip, "--constraint", pins.name, *packages], cwd=ROOT):
            sys.exit("The installation failed; pip says why above. Run the same command to try again.")
        done.touch()


def main(words: list[str]) -> int:
    if sys.version_info < (3, 11):  # noqa: UP036 (this file runs before pip can check)
        sys.exit("surgibridge needs Python 3.11 or newer.")
    if not any(PROGRAMS.glob("pip*")):
        venv.create(ENVIRONMENT, with_pip=True, symlinks=os.name != "nt")
    if words[:1] not in (["test"], ["install"]):
        install("--editable", ".[learn]")
        return subprocess.call([str(PROGRAMS / "bridge"), *words])
    install("--editable", ".[learn,generative,onnx,cluster,dev]")
    install("--no-deps", "--ignore-requires-python", *UNPINNED)
    return (
        subprocess.call([str(PROGRAMS / "python"), "-m", "pytest", *words[1:]], cwd=ROOT) if words[0] == "test" else 0
    )


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
