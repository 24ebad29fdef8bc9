"""Tiny networks with random weights, so that no test downloads any."""

import json

import pytest
import timm
import torch
import transformers
import yaml
from safetensors.torch import save_file

from pipelines.loop.run import run
from pybridge.generate import generate

EASY = {
    "tissue": {"variety": 2, "fat": 0, "blood": 0, "tint": 0},
    "camera": {"distance": 70, "field_of_view": 60},
    "light": {"brightness": 1},
    "tools": {
        "arms": [{"types": ["needle-driver", "cadiere-forceps"]}],
        "depth": [0.5, 0.6],
        "cropped": 0,
        "variation": 0,
        "blood": 0,
    },
    "needle": {"chance": 0},
    "props": {
        name: {"chance": 0} for name in ("suction", "needle-holder", "catheter", "probe", "clip", "clamp", "gauze")
    },
}


@pytest.fixture(scope="session")
def encoder(tmp_path_factory):
    torch.manual_seed(0)
    config = transformers.Dinov2Config(
        hidden_size=32, num_hidden_layers=4, num_attention_heads=2, patch_size=8, image_size=64
    )
    transformers.Dinov2Model(config).save_pretrained(folder := tmp_path_factory.mktemp("encoder"))
    return str(folder)


@pytest.fixture(scope="session")
def resnet(tmp_path_factory):
    torch.manual_seed(0)
    save_file(
        timm.create_model("resnet10t").state_dict(), (folder := tmp_path_factory.mktemp("resnet")) / "model.safetensors"
    )
    (folder / "config.json").write_text(json.dumps({"architecture": "resnet10t"}))
    return str(folder)


@pytest.fixture(scope="session")
def easy_scene(tmp_path_factory):
    (path := tmp_path_factory.mktemp("scene") / "easy.yaml").write_text(yaml.safe_dump(EASY))
    return path


@pytest.fixture(scope="session")
def easy_frames(tmp_path_factory, easy_scene):
    """Frames that no run of the recipe has seen."""
    generate(out := tmp_path_factory.mktemp("easy"), 16, size=(160, 120), scene=easy_scene, seed=77)
    return out


@pytest.fixture(scope="session")
def recipe(tmp_path_factory, encoder, resnet, easy_scene):
    """Return a function that writes a tiny recipe, with changes to its sections."""

    def write(**changes):
        training = {"weights": encoder, "side": 56, "tuned_blocks": 1, "augment": 0.3, "learning_rate": 0.01}
        content = {
            "scene": str(easy_scene),
            "size": "80x60",
            "selector": training | {"frames": 48, "steps": 200},
            "enhancers": ["optics"],
            "translator": {"critic": resnet, "side": 56, "crop": 32, "steps": 12, "learning_rate": 0.01},
            "gate": {"max_drop": 0.3, "max_new_area": 0.05},
            "loop": {"target": 12, "shard": 8},
            "train": training | {"steps": 8, "close_ups": 0},
            "held_out": 4,
        }
        for key, value in changes.items():
            content[key] = content.get(key, {}) | value if isinstance(value, dict) else value
        (path := tmp_path_factory.mktemp("recipe") / "recipe.yaml").write_text(yaml.safe_dump(content))
        return path

    return write


@pytest.fixture(scope="session")
def finished(tmp_path_factory, recipe):
    """A finished run. Tests that change it work on a copy."""
    return run(recipe(), out=tmp_path_factory.mktemp("run"))
