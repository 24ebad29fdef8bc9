"""The manual's examples run, with tiny networks, a few steps and frames, and stand-ins for Unity and SLURM."""

import os
import re
import shlex
import shutil
import subprocess
import sys
from functools import partialmethod
from itertools import pairwise
from pathlib import Path

import dask
import pytest
import trimesh
import yaml
from distributed import Future
from handmade import loaded
from unity_fixtures import ROOT, agents_peer, needed, program

from pipelines.enhance.settings import Translation
from pipelines.loop.recipe import load_recipe
from pipelines.models.settings import Training
from pybridge import video
from pybridge.engines.unity.project import built_player
from pybridge.formats import read_dataset
from pybridge.generate import generate

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
AT_MOST = {"--steps": 12, "--frames": 3, "--layouts": 3}


def blocks(kind, pages=PAGES):
    return [block for page in pages for block in re.findall(f"```{kind}\n(.*?)```", page.read_text("utf-8"), re.DOTALL)]


def page(name):
    return [ROOT / "docs" / name]


@pytest.fixture(scope="module")
def belongings(tmp_path_factory, easy_scene, easy_frames, finished):
    """What the manual takes a reader to have."""
    folder = tmp_path_factory.mktemp("reader")
    shutil.copytree(ROOT / "datasets/sample", folder / "datasets/sample")
    shutil.copytree(easy_frames, folder / "renders")
    shutil.copytree(finished.folder, folder / "runs/first")
    generate(folder / "labelled", 3, size=(80, 60), scene=easy_scene, seed=78)
    generate(filmed := tmp_path_factory.mktemp("filmed"), 8, size=(160, 120), scene=easy_scene, seed=79)
    (folder / "footage").mkdir()
    with video.writing(folder / "footage/operation.mp4", 5) as add:
        for sample in loaded(filmed).values():
            add(sample.read()[..., [0, 2, 1]])
    return folder


@pytest.fixture
def desk(belongings, recipe, encoder, resnet, tmp_path, monkeypatch):
    """Work in a copy of those, with the presets and the pretrained networks turned down."""
    monkeypatch.chdir(shutil.copytree(belongings, tmp_path / "desk"))
    (presets := tmp_path / "presets").mkdir()
    for name in ("quick", "standard"):
        shutil.copy(recipe(), presets / f"{name}.yaml")
    (presets / "default.yaml").write_text("side: 56")
    (presets / "ameli.yaml").write_text("{side: 64, model: unet, encoder: tu-resnet10t, scratch: true}")
    Path("training.yaml").write_text(yaml.safe_dump({"weights": encoder, "side": 56, "steps": 2}))
    for module in ("loop.recipe", "cli", "studies.running"):
        monkeypatch.setattr(f"pipelines.{module}.PRESETS", presets)
    hub = {"facebook/dinov2-small": Path(encoder), "timm/resnet18.a1_in1k": Path(resnet)}
    monkeypatch.setattr("pipelines.pretrained.cached_folder", lambda name, _: hub.get(name))
    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}")


@pytest.fixture
def type_in(bridge, desk, tmp_path):
    alone = {"HF_HOME": str(tmp_path), "CUDA_VISIBLE_DEVICES": ""}  # So that accelerate looks for no other process.

    def call(block):
        for line in block.replace("python3 start.py", "bridge").splitlines():
            words = shlex.split(line)
            words[1:] = (
                str(min(int(word), AT_MOST[option])) if option in AT_MOST else word for option, word in pairwise(words)
            )
            said = (
                bridge(*words[1:])
                if words[0] == "bridge"
                else subprocess.check_output(words, text=True, env=os.environ | alone, timeout=300)
            )
            assert re.search("Wrote|Built|Mean part Dice|ok ", said), line

    return call


@pytest.mark.parametrize(
    "path", [own for own in PAGES if blocks("sh", [own]) and own.name != "unity.md"], ids=lambda path: path.name
)
def test_commands(type_in, path):
    if made := {"README.md": "runs", "scenes.md": "renders"}.get(path.name):
        shutil.rmtree(made)
    type_in("".join(blocks("sh", [path])))


def test_unity_commands(type_in, player, tmp_path, monkeypatch):
    *by_job_files, by_agents = blocks("sh", page("unity.md"))
    shutil.copytree(ROOT / "UnityProject/Assets", "UnityProject/Assets")
    (built := built_player(Path("UnityProject"), "linux")).parent.mkdir(parents=True)
    monkeypatch.setenv("HOME", str(tmp_path))
    (editor := tmp_path / "Unity/Hub/Editor/2022.3.24f1/Editor").mkdir(parents=True)
    program(editor / "Unity", f'cp "{player}" "{built}" #')
    type_in("".join(by_job_files))

    python = needed(os.environ.get("MLAGENTS_PYTHON"), "mlagents-envs (named by MLAGENTS_PYTHON)")
    (packages,) = re.findall("agents/bin/pip install (.*)", page("unity.md")[0].read_text("utf-8"))
    assert packages in (ROOT / ".ci/run").read_text("utf-8")
    Path("agents").symlink_to(Path(python).parents[1])
    agents_peer(built, python, player, monkeypatch)
    type_in(by_agents)


def test_python(desk, capsys):
    exec(*blocks("python", page("python.md")), {})
    assert "Mean Dice" in capsys.readouterr().out


@pytest.mark.skipif(sys.platform != "linux", reason="the stand-ins for SLURM are shell scripts")
def test_slurm(desk, tmp_path, monkeypatch):
    """The first job starts, and the others wait in the queue."""
    started = tmp_path / "started"
    (tmp_path / "sbatch.sh").write_text(
        f'mkdir "{started}" 2>/dev/null || {{ echo 0; exit; }}\n'
        f'setsid bash "$(cp "$1" "{started}/job"; echo "{started}/job")" >"{started}/log" 2>&1 &\necho $!\n'
    )
    (tmp_path / "scancel.sh").write_text('[ "$1" = 0 ] || kill -- "-$1"\n')
    for name in ("sbatch", "scancel"):
        program(tmp_path / name, f'bash "{tmp_path / name}.sh"')
    monkeypatch.setenv("PATH", f"{tmp_path}{os.pathsep}{os.environ['PATH']}")
    monkeypatch.setenv("SLURM_CPUS_PER_TASK", "2")
    monkeypatch.setattr("dask.config.PATH", str(tmp_path))
    monkeypatch.setattr("distributed.Future.result", partialmethod(Future.result, timeout=300))
    loopback = {
        "jobqueue.slurm.scheduler-options": {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"},
        "jobqueue.slurm.worker-extra-args": ["--host 127.0.0.1", "--no-dashboard", "--dashboard-address 127.0.0.1:0"],
    }
    with dask.config.set(loopback):
        exec(*blocks("python", page("scaling.md")), {})
    assert Path("runs/cluster/report.html").is_file() and "--cpus-per-task=8" in (started / "job").read_text()


def test_settings_files(tmp_path):
    (path := tmp_path / "file.yaml").write_text(*blocks("yaml scene"))
    generate(tmp_path / "out", 1, size=(64, 48), scene=path)
    assert list(tmp_path.glob("out/*/*.exr"))

    (tmp_path / "hook").mkdir()
    for name in ("shaft.obj", "wrist.obj", "jaw.glb"):
        trimesh.creation.box([0.005, 0.005, 0.01]).export(tmp_path / "hook" / name)
    path.write_text(*blocks("yaml instrument"))
    generate(tmp_path / "hooked", 1, size=(64, 48), scene=path)
    assert "Cautery-Hook" in read_dataset(tmp_path / "hooked", "types").classes

    path.write_text(*blocks("yaml recipe"))
    assert load_recipe(path).scene.tissue.setting == "bench"
    assert Translation(**yaml.safe_load(*blocks("yaml translator"))).side == 243
    assert Training(**yaml.safe_load(*blocks("yaml training"))).minutes == 30
    assert load_recipe("standard").loop.target > load_recipe("quick").loop.target == 450


def test_no_example_is_left_out():
    text = "".join(own.read_text("utf-8") for own in PAGES)
    assert not re.findall(r"^    (?:bridge|accelerate) .*", text, re.MULTILINE)
    assert len(blocks("python")) == 2 and len(blocks("yaml.*?")) == 5


@pytest.mark.parametrize("path", PAGES, ids=lambda path: path.name)
def test_links_lead_somewhere(path):
    targets = re.findall(r"\]\(([^):#]+)[)#]", path.read_text("utf-8"))
    assert [target for target in targets if not (path.parent / target).exists()] == []
