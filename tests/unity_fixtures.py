"""Compiles the C# that needs no engine, with a test player round it."""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
SCRIPTS = ROOT / "UnityProject/Assets/Surgibridge"


def needed(found, what):
    if not found:
        assert not os.environ.get("CI"), f"CI must have {what}"
        pytest.skip(f"{what} is not installed")
    return found


def program(path, command):
    path.write_text(f'#!/bin/sh\nexec {command} "$@"\n')
    path.chmod(0o755)
    return path


def agents_peer(path, python, player, monkeypatch):
    """A player that speaks ML-Agents, on the channel that the C# names."""
    channel = re.search(r'Guid\("(.*?)"', (SCRIPTS / "Agents/AgentsTransport.cs").read_text())[1]
    monkeypatch.setenv("PEER_CHANNEL", channel)
    return program(path, f'"{python}" "{ROOT}/tests/unity/agents_peer.py" "{player}"')


@pytest.fixture(scope="session")
def player(tmp_path_factory):
    needed(sys.platform == "linux", "Linux")
    if not os.environ.get("DISPLAY"):
        needed(shutil.which("Xvfb"), "Xvfb")
    dotnet = Path(needed(shutil.which("dotnet"), "dotnet")).resolve()
    home, out = Path(os.environ.get("DOTNET_ROOT", dotnet.parent)), tmp_path_factory.mktemp("player")
    os.environ |= {
        "DOTNET_CLI_TELEMETRY_OPTOUT": "1",
        "DOTNET_EnableDiagnostics": "0",
        "DOTNET_SYSTEM_GLOBALIZATION_INVARIANT": "1",
    }
    sdk, runtime = max(home.glob("sdk/*")), max(home.glob("shared/Microsoft.NETCore.App/*")).name
    shutil.copy(sdk / "Newtonsoft.Json.dll", out)
    base = max(home.glob("packs/Microsoft.NETCore.App.Ref/*/ref/*")).glob("*.dll")
    references = [f"-r:{path}" for path in (*base, out / "Newtonsoft.Json.dll")]

    def build(*words):  # C# 9 is what Unity 2022.3 compiles.
        words = [
            dotnet,
            sdk / "Roslyn/bincore/csc.dll",
            "-nologo",
            "-langversion:9",
            "-warnaserror",
            "-nowarn:1701",
            "-optimize",
            *words,
        ]
        result = subprocess.run([*words, *references], capture_output=True, text=True, cwd=out)
        assert not result.returncode, result.stdout

    build("-target:library", "-out:Protocol.dll", *SCRIPTS.glob("Protocol/*.cs"))
    build("-out:Player.dll", "-r:Protocol.dll", *ROOT.glob("tests/unity/player/*.cs"))
    framework = {"name": "Microsoft.NETCore.App", "version": runtime}
    (out / "Player.runtimeconfig.json").write_text(json.dumps({"runtimeOptions": {"framework": framework}}))
    return program(out / "test player", f'"{dotnet}" "{out}/Player.dll"')
