import subprocess
import sys
from pathlib import Path

import pytest

from pybridge.cli import COMMANDS

WITHOUT_TORCH = "import sys; sys.modules['torch'] = None; from pybridge.cli import main; main()"


def without_torch(*words):
    return subprocess.run([sys.executable, "-c", WITHOUT_TORCH, *map(str, words)], capture_output=True, text=True)


def test_judging_again_needs_no_torch(tmp_path):
    stored = Path(__file__).with_name("stored") / "1/gate"
    assert "Accepted" in without_torch("gate", stored, tmp_path / "out").stdout


def test_the_base_install_generates_and_converts(tmp_path):
    assert "convert" in without_torch("--help").stdout
    assert "Wrote 1 frames" in without_torch("generate", tmp_path / "solo", "--frames", 1, "--size", "64X48").stdout
    assert "1 in, 1 out" in without_torch("convert", tmp_path / "solo", tmp_path / "out", "--to", "coco").stdout


@pytest.mark.parametrize(
    "words", ["run --out a", "train a --out b", "predict a b c", "evaluate a b", "gate a b --images c --selector d"]
)
def test_the_other_commands_name_the_extra(words):
    result = without_torch(*words.split())
    assert result.returncode == 1 and "'learn' extra" in result.stderr and "pip install" in result.stderr
    assert "Traceback" not in result.stderr


@pytest.mark.parametrize("command", COMMANDS)
def test_each_command_has_help(bridge, command):
    assert f"{command} [OPTIONS]" in bridge(command, "--help")


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("generate out", "--frames"),
        ("generate out --frames 0", "from 1 to"),
        ("generate out --frames 1 --size 9000x10", "each side must be"),
        ("generate out --frames 1 --scene invivo", "Did you mean 'in-vivo'"),
        ("convert nowhere out --to coco", "does not exist"),
        ("predict . . out", "not a model folder"),
        ("run quik --out out", "Did you mean 'quick'"),
        ("run --out out --real .", "no images or videos"),
    ],
)
def test_mistakes_get_a_message_and_leave_nothing(bridge, tmp_path, monkeypatch, words, message):
    monkeypatch.chdir(tmp_path)
    assert message in bridge(*words.split(), fails=True)
    assert not list(tmp_path.iterdir())


def test_doctor_gives_the_remedy_for_missing_opengl(bridge, monkeypatch):
    assert "ok       OpenGL" in bridge("doctor")

    def missing(*_, **__):
        raise Exception("libEGL.so.1 not found")

    monkeypatch.setattr("moderngl.create_context", missing)
    monkeypatch.setattr("platform.system", lambda: "Linux")
    monkeypatch.setattr("platform.freedesktop_os_release", lambda: {"ID": "ubuntu", "ID_LIKE": "debian"})
    assert "MISSING  OpenGL" in (said := bridge("doctor")) and "apt-get install -y libegl1" in said


def test_doctor_tells_a_needed_extra_from_an_optional_one(bridge, monkeypatch):
    monkeypatch.setattr("pybridge.doctor.find_spec", lambda _: None)
    assert "MISSING  learn extra" in (said := bridge("doctor")) and "optional yolo extra" in said


def test_torch_can_be_loaded_after_rendering(tmp_path):
    program = "from pybridge.generate import generate; generate('out', 1, size='64x48'); import torch._dynamo"
    assert subprocess.run([sys.executable, "-c", program], cwd=tmp_path).returncode == 0
