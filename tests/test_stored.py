"""What a release wrote opens in every later one. Never write these files again; add a folder for a new version."""

from pathlib import Path

import pytest

from pipelines.gate import judge_again
from pipelines.gate.rules import GateSettings
from pipelines.loop.recipe import load_recipe
from pipelines.models.prediction import predict
from pybridge.formats import read_dataset
from pybridge.images import read_indexes


@pytest.mark.parametrize("stored", sorted(Path(__file__).with_name("stored").iterdir()), ids=lambda path: path.name)
def test_it_opens(stored, tmp_path):
    recipe = load_recipe(stored / "recipe.yaml")
    assert (recipe.labels, recipe.gate.thresholds, recipe.scene.camera.distance) == ("types", {"Needle": 0.3}, (60, 70))

    data = read_dataset(stored / "dataset", "types")
    assert data.synthetic and len(data.frames) == 2
    assert {"Cadiere-Forceps", "Tissue"} <= {one.label for one in data.frames[0].load().instances}

    predict(stored / "model", stored / "dataset/images/train", tmp_path / "out")
    (then,), (now,) = (list(folder.glob("masks/*")) for folder in (stored / "predicted", tmp_path / "out"))
    assert len(set(read_indexes(then).flat)) > 3 and (read_indexes(then) == read_indexes(now)).mean() > 0.97

    judge_again(stored / "gate", tmp_path / "gate", GateSettings())
    header = (stored / "gate/verdicts.csv").read_text("utf-8").splitlines()[0]
    assert (tmp_path / "gate/verdicts.csv").read_text("utf-8").startswith(header)
