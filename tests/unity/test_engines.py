"""One contract for every engine and transport."""

import os
from contextlib import closing

import numpy as np
import pytest
from handmade import loaded
from unity_fixtures import agents_peer, needed

from pybridge.engines import open_engine
from pybridge.engines.unity.settings import UnitySettings
from pybridge.formats import read_dataset
from pybridge.scene.assets import Assets
from pybridge.scene.sampler import sample_layout
from pybridge.scene.spec import Scene

SCENE = Scene.model_validate(
    {
        "tissue": {"variety": 1, "setting": "bench", "cut_chance": 1},
        "tools": {"arms": [{}, {}], "cropped": 0},
        "needle": {"chance": 1},
    }
)


@pytest.fixture(scope="module")
def assets():
    return Assets(SCENE, 1)


@pytest.fixture(params=["embedded", "job files", "ML-Agents"])
def engine(request, assets, tmp_path, monkeypatch):
    settings = {} if request.param == "embedded" else {"player": request.getfixturevalue("player"), "patience": 30}
    if request.param == "ML-Agents":
        python = needed(os.environ.get("MLAGENTS_PYTHON"), "mlagents-envs (named by MLAGENTS_PYTHON)")
        peer = agents_peer(tmp_path / "peer", python, settings["player"], monkeypatch)
        settings |= {"player": peer, "mlagents_python": python}
    with closing(open_engine("unity" if settings else "embedded", assets, unity=UnitySettings(**settings))) as opened:
        yield opened


def render(engine, assets, out, indexes, size=(192, 108)):
    out.mkdir()
    layouts = [sample_layout(assets, size, index) for index in indexes]
    assert list(engine.render(iter(layouts), out)) == layouts
    return layouts


def test_the_contract(engine, assets, tmp_path):
    layouts = render(engine, assets, tmp_path / "a", [5, 2, 9])
    assert {view: read_dataset(tmp_path / "a", view).classes for view in SCENE.views} == SCENE.views
    assert sorted(path.name for path in (tmp_path / "a").glob("sequence.*")) == [f"sequence.{n}" for n in range(3)]
    first = loaded(tmp_path / "a")
    assert list(first) == [layout.name for layout in layouts]
    for layout, sample in zip(layouts, first.values(), strict=True):
        assert sample.size == (192, 108) and sample.read().mean() > 10
        assert sample.scene["tools"] == layout.values["tools"]
        assert {one.tool.type for one in sample.instances if one.tool} == {
            one["type"] for one in layout.values["tools"]
        }

    render(engine, assets, tmp_path / "b", [2])
    ((name, again),) = loaded(tmp_path / "b").items()
    np.testing.assert_equal(again.read(), first[name].read())
    render(engine, assets, tmp_path / "c", [2], (64, 96))
    assert [sample.size for sample in loaded(tmp_path / "c").values()] == [(64, 96)]


def test_handedness_and_units_survive(player, assets, tmp_path):
    """The test player draws by Unity's rules, so a mirrored, scaled or inside-out scene gives other masks."""
    maps = []
    for name, settings in (("embedded", None), ("unity", UnitySettings(player=player))):
        with closing(open_engine(name, assets, unity=settings)) as opened:
            render(opened, assets, tmp_path / name, range(4), (320, 180))
        maps.append(np.stack([sample.label_map(SCENE.classes) for sample in loaded(tmp_path / name).values()]))
    for index, name in enumerate(SCENE.classes, 1):
        ours, theirs = (own == index for own in maps)
        assert (ours & theirs).sum() / (ours | theirs).sum() > 0.95, name
    colours = np.stack([sample.read() for sample in loaded(tmp_path / "unity").values()])
    assert (colours.max(3) > 0).all(), "no face is turned away"
