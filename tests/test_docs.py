"""The manual's examples run."""

import re
import shlex
import shutil
from pathlib import Path

import pytest
import yaml

from pipelines.enhance.settings import Translation
from pipelines.loop.recipe import load_recipe
from pipelines.models.settings import Training
from pybridge.generate import generate

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def blocks(kind):
    found = [
        block for page in PAGES for block in re.findall(f"```{kind}\n(.*?)```", page.read_text("utf-8"), re.DOTALL)
    ]
    assert found
    return found


@pytest.fixture(autouse=True)
def elsewhere(tmp_path, monkeypatch):
    shutil.copytree(ROOT / "datasets/sample", tmp_path / "datasets/sample")
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize("block", blocks("sh"))
def test_commands(bridge, block):
    for line in block.splitlines():
        assert "Wrote" in bridge(*shlex.split(line)[1:])


@pytest.mark.parametrize("block", blocks("python"))
def test_python(block, capsys):
    exec(block, {})
    assert "Mean Dice" in capsys.readouterr().out


def test_settings_files(tmp_path):
    (path := tmp_path / "file.yaml").write_text(*blocks("yaml scene"))
    generate("out", 1, size=(64, 48), scene=path)
    assert list(tmp_path.glob("out/*/*.exr"))
    path.write_text(*blocks("yaml recipe"))
    assert load_recipe(path).scene.tissue.setting == "bench"
    assert Translation(**yaml.safe_load(*blocks("yaml translator"))).side == 243
    assert Training(**yaml.safe_load(*blocks("yaml training"))).minutes == 30
    assert load_recipe("standard").loop.target > load_recipe("quick").loop.target == 450


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\(([^):#]+)[)#]", page.read_text("utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []
