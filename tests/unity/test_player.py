"""A player that misbehaves, and the commands round it."""

import gzip
import json
import os
import shutil
import socket
import subprocess
import sys
import time

import psutil
import pytest
from handmade import loaded
from unity_fixtures import ROOT, needed, program

from pybridge.engines.unity.processes import Server
from pybridge.engines.unity.project import editor_jobs
from pybridge.engines.unity.settings import UnitySettings
from pybridge.errors import BridgeError
from pybridge.generate import generate
from pybridge.scene.spec import Scene, load_scene

SCENE = Scene.model_validate({"tissue": {"variety": 1}})


@pytest.fixture
def journal(tmp_path, monkeypatch):
    """What the players did. None may outlive the test."""
    monkeypatch.setenv("PLAYER_JOURNAL", str(path := tmp_path / "journal"))
    before = set(psutil.Process().children(recursive=True))
    yield lambda word: [line.split()[1:] for line in path.read_text().splitlines() if line.startswith(word)]
    assert set(psutil.Process().children(recursive=True)) <= before


def ask(out, frames=5, size=(64, 48), **settings):
    generate(out, frames, size=size, scene=SCENE, engine="unity", unity=UnitySettings(**settings))


def wait_for(condition):
    deadline = time.monotonic() + 20
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def test_one_warm_player_serves_many_requests_on_a_virtual_display(player, journal, tmp_path, monkeypatch):
    needed(shutil.which("Xvfb"), "Xvfb")
    monkeypatch.delenv("DISPLAY", raising=False)
    monkeypatch.setattr("pybridge.engines.unity.engine.REQUEST_FRAMES", 2)
    ask(tmp_path / "out é", player=player)
    ((_, display),) = journal("started")
    assert display.startswith(":") and len(loaded(tmp_path / "out é")) == 5


@pytest.mark.parametrize("fault", ["crash", "hang", "half a file"])
def test_finished_frames_are_kept_and_the_rest_is_asked_for_again(player, journal, tmp_path, monkeypatch, fault):
    monkeypatch.setenv("PLAYER_FAULT", fault)
    monkeypatch.setenv("PLAYER_FAULT_ONCE", str(tmp_path / "once"))
    ask(tmp_path / "out", player=player, patience=4)
    assert [[name] for name in loaded(tmp_path / "out")] == journal("frame")
    assert (len(journal("frame")), len(journal("started"))) == (5, 2)


@pytest.mark.parametrize(
    ("fault", "message"),
    [("crash at once", "status 134"), ("black", "frames are black"), ("no captures", "without an image")],
)
def test_lasting_faults_end_in_a_message_that_quotes_the_log(player, journal, tmp_path, monkeypatch, fault, message):
    monkeypatch.setenv("PLAYER_FAULT", fault)
    with pytest.raises(BridgeError, match=f"(?s)2 times in a row.*{message}.*Test player, fault: {fault}"):
        ask(tmp_path / "out", 1, player=player, retries=1)
    assert len(journal("started")) == 2 and not (tmp_path / "out").exists()


def test_the_player_and_its_display_end_when_their_owner_is_killed(player, journal, tmp_path):
    words = [
        "generate",
        tmp_path / "out",
        "--frames",
        "9999",
        "--size",
        "64x48",
        "--engine",
        "unity",
        "--unity-player",
        player,
    ]
    with subprocess.Popen(
        [sys.executable, "-c", "from pybridge.cli import main; main()", *words],
        env=os.environ | {"TMPDIR": str(tmp_path)},
    ) as owner:
        wait_for(lambda: (tmp_path / "journal").exists() and journal("frame"))
        children = psutil.Process(owner.pid).children()
        owner.kill()

    def running(child):
        return child.is_running() and child.status() != psutil.STATUS_ZOMBIE

    wait_for(lambda: not any(map(running, children)))


def test_a_serving_editor_is_used_and_left_running(player, journal, tmp_path):
    with subprocess.Popen([player, "--surgibridge-jobs", editor_jobs(tmp_path)]) as editor:
        try:
            wait_for((editor_jobs(tmp_path) / "alive").exists)
            ask(tmp_path / "a", 1, project=tmp_path)
            with pytest.raises(BridgeError, match="Leave Play mode"):
                ask(tmp_path / "b", 1, (96, 48), project=tmp_path)
            ask(tmp_path / "c", 2, project=tmp_path)
            assert editor.poll() is None and len(journal("frame")) == 3
        finally:
            editor.kill()


def test_the_sidecar_listens_on_loopback_alone(tmp_path):
    python = needed(os.environ.get("MLAGENTS_PYTHON"), "mlagents-envs (named by MLAGENTS_PYTHON)")
    server = Server(UnitySettings(player=program(tmp_path / "idle", "sleep 30 #"), mlagents_python=python), tmp_path)
    try:
        server.start()
        sockets = psutil.Process(server.children["ML-Agents sidecar"].pid).net_connections()
        assert [own.laddr.ip.removeprefix("::ffff:") for own in sockets if own.type == socket.SOCK_STREAM] == [
            "127.0.0.1"
        ]
    finally:
        server.stop()


def test_verify(bridge, player, monkeypatch):
    assert bridge("unity", "verify", "--unity-player", player).count("ok ") == 5
    monkeypatch.setenv("PLAYER_FAULT", "frames upside down")
    assert "FAILED  masks lie on the tools" in bridge("unity", "verify", "--unity-player", player, fails=True)


@pytest.mark.skipif(sys.platform != "linux", reason="the stand-in editor is a shell script in Unity Hub's Linux folder")
def test_build_finds_the_editor_and_quotes_its_log(bridge, tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    (project := tmp_path / "my project").joinpath("Assets/Surgibridge").mkdir(parents=True)
    assert "Install 2022.3.24f1" in bridge("unity", "build", "--project", project, fails=True)
    for version in ("2021.3.5f1", "2022.3.9f1", "2022.3.10f1"):
        (folder := tmp_path / "Unity/Hub/Editor" / version / "Editor").mkdir(parents=True)
        program(folder / "Unity", f'echo > "{project}/Logs/build.log" error in {version}')
    said = bridge("unity", "build", "--project", project, "--system", "windows", fails=True)
    assert (
        "error in 2022.3.10f1 -batchmode" in said and "Win64 -executeMethod Surgibridge.PlayerBuilder.Windows" in said
    )
    assert "bridge unity build" in bridge(
        "generate", tmp_path / "out", "--frames", 1, "--engine", "unity", "--unity-project", project, fails=True
    )


def test_export_keeps_the_last_kit(bridge, tmp_path):
    project = shutil.copytree(ROOT / "UnityProject/Assets", tmp_path / "Assets").parent
    bridge("unity", "export", "--project", project, "--scene", "suturing-bench", "--layouts", 2)
    (replaced,) = project.glob("Library/SurgibridgeKits/*")
    for kit, scene in ((project / "Assets/StreamingAssets/Kit", "suturing-bench"), (replaced, "in-vivo")):
        bank = json.loads(gzip.decompress((kit / "bank.json.gz").read_bytes()))
        assert (bank["version"], bank["capture"]["types"]) == (1, load_scene(scene).views["types"])
        for body in (body for layout in bank["layouts"] for body in layout["bodies"] if "mesh" in body):
            assert (kit / f"{body['mesh']}.json.gz").is_file()


def test_every_script_has_its_meta_file():
    scripts = list((ROOT / "UnityProject/Assets/Surgibridge").rglob("*"))
    metas = {path for path in scripts if path.suffix == ".meta"}
    assert metas == {path.with_name(f"{path.name}.meta") for path in scripts if path not in metas}
    assert len({path.read_text() for path in metas}) == len(metas)
