"""Where Unity, its project and its players are on disk."""

import os
import platform
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from pybridge.engines.unity.settings import UnitySettings
from pybridge.errors import BridgeError
from pybridge.files import natural_order, read_json

SERIES = "2022.3"
TESTED = "2022.3.24f1"


@dataclass(frozen=True)
class System:
    method: str  # In PlayerBuilder.cs.
    target: str
    player: str
    editor: str  # Inside the folder of one version.
    editors: str  # Where Unity Hub installs by default.
    hub_settings: str
    log: str


SYSTEMS = {
    "linux": System(
        "Linux",
        "Linux64",
        "Surgibridge.x86_64",
        "Editor/Unity",
        "~/Unity/Hub/Editor",
        "~/.config/UnityHub",
        "~/.config/unity3d/Editor.log",
    ),
    "windows": System(
        "Windows",
        "Win64",
        "Surgibridge.exe",
        "Editor/Unity.exe",
        "$ProgramFiles/Unity/Hub/Editor",
        "$APPDATA/UnityHub",
        "$LOCALAPPDATA/Unity/Editor/Editor.log",
    ),
    "mac": System(
        "Mac",
        "OSXUniversal",
        "Surgibridge.app",
        "Unity.app/Contents/MacOS/Unity",
        "/Applications/Unity/Hub/Editor",
        "~/Library/Application Support/UnityHub",
        "~/Library/Logs/Unity/Editor.log",
    ),
}


def this_system() -> str:
    return {"Windows": "windows", "Darwin": "mac"}.get(platform.system(), "linux")


def _expanded(path: str) -> Path:
    return Path(os.path.expandvars(path)).expanduser()


def editor_log() -> Path:
    return _expanded(SYSTEMS[this_system()].log)


def editor_jobs(project: Path) -> Path:
    return project.absolute() / "Library/SurgibridgeJobs"


def built_player(project: Path, system: str) -> Path:
    return project.absolute() / "Builds" / system / SYSTEMS[system].player


def require_project(project: Path) -> None:
    if not (project / "Assets/Surgibridge").is_dir():
        raise BridgeError(
            f"{project} is not surgibridge's Unity project. Give the UnityProject folder of a clone with --project."
        )


def find_editor() -> Path:
    """Return the project's version of the editor if Unity Hub has installed it, and else the newest of its series."""
    system = SYSTEMS[this_system()]
    folders = [_expanded(system.editors)]
    with suppress(BridgeError, TypeError):
        folders += [
            Path(own) for own in [read_json(_expanded(system.hub_settings) / "secondaryInstallPath.json")] if own
        ]
    found = [
        version for folder in folders for version in folder.glob(f"{SERIES}.*") if (version / system.editor).is_file()
    ]
    if not found:
        raise BridgeError(
            f"Unity {SERIES} is not in {' or '.join(map(str, folders))}. Install {TESTED} with Unity Hub, "
            "or give the editor's program with --editor."
        )
    return (
        max(found, key=lambda version: (version.name.startswith(TESTED), natural_order(version.name))) / system.editor
    )


def find_player(settings: UnitySettings) -> Path | None:
    player = settings.player or built_player(settings.project, this_system())
    if player.suffix.lower() == ".app":
        return next((player / "Contents/MacOS").glob("*"), None)
    if player.is_dir():
        raise BridgeError(f"{player} is a folder. Give the player's program, such as {SYSTEMS[this_system()].player}.")
    return player if player.exists() else None
