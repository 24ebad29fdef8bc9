"""How to reach Unity."""

from pathlib import Path

from pydantic import Field

from pybridge.settings import LocalPath, Settings


class UnitySettings(Settings):
    player: LocalPath | None = None  # By default an editor that is serving, or else the project's built player.
    project: Path = Path("UnityProject")
    mlagents_python: LocalPath | None = None  # A Python with mlagents-envs. Requests then go over a side channel.
    patience: float = Field(default=180, gt=0)  # Seconds without a new frame that count as a hang.
    retries: int = Field(default=2, ge=0, le=20)  # How often in a row a request may fail without giving a frame.
