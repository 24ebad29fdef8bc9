import numpy as np
import pytest
import trimesh
from handmade import loaded
from PIL import Image

from pybridge.errors import BridgeError
from pybridge.formats import read_dataset
from pybridge.generate import generate
from pybridge.scene.spec import load_scene


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("camra: {}", "camra: unknown key. Did you mean 'camera'"),
        ("tools: {arms: [{chanse: 1}]}", "tools.arms.0.chanse: unknown key. Did you mean 'chance'"),
        ("tools: {arms: [{types: [needle-drivr]}]}", "tools.arms.0.types: .* Did you mean 'needle-driver'"),
        ("props: {gause: {}}", "props: .* Did you mean 'gauze'"),
        ("camera: {tilt: [40, 10]}", r"camera.tilt: the smaller number comes first, as in \[10, 40\]"),
        ("camera: {distance: 0.1}", "camera.distance: it must lie from 30 to 200"),
        ("camera: {tilt: 1}\ncamera: {roll: 2}", "line 2: 'camera' is given twice"),
        ("# nothing", "the file is empty"),
        ("extends: bench", "there is no preset 'bench'"),
        ("tissue: {textures: nowhere}", "tissue.textures: .*nowhere does not exist"),
        ("a: " + "[" * 50 + "]" * 50, "limit of 32 levels"),
    ],
)
def test_mistakes_get_the_key_and_the_cause(tmp_path, text, message):
    (path := tmp_path / "scene.yaml").write_text(text)
    with pytest.raises(BridgeError, match=message):
        load_scene(path)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_changes_only_what_it_names(tmp_path, encoding):
    text = "# Caméra\nextends: Suturing Bench\ncamera:\n  tilt: 20\ntools:\n  arms:\n    - types: [Needle_Driver]\n"
    (path := tmp_path / "ma scène.YML").write_text(text, encoding, newline="\r\n")
    scene = load_scene(path)
    assert (scene.camera.tilt, scene.camera.wander, scene.tool_types) == ((20, 20), 12, ["Needle-Driver"])


@pytest.mark.parametrize("suffix", ["obj", "glb"])
def test_an_instrument_of_ones_own(tmp_path, suffix):
    for part, (width, start, end) in {"shaft": (7, -20, 0), "wrist": (6, 0, 9), "jaw": (2, 0, 15)}.items():
        box = trimesh.creation.box(
            bounds=np.array([(-width / 2, -width / 2, start), (width / 2, width / 2, end)]) / 1000
        )
        box.export(tmp_path / f"my {part}.{suffix}")
    parts = ", ".join(f"{part}: my {part}.{suffix}" for part in ("shaft", "wrist", "jaw"))
    text = (
        f"tools: {{arms: [{{types: [hook]}}], cropped: 0}}\ninstruments:\n  hook: {{label: Hook, {parts}, scale: 1000}}"
    )
    (path := tmp_path / "scene.yaml").write_text(text)
    generate(tmp_path / "out", 3, size=(160, 120), scene=path)
    for sample in loaded(tmp_path / "out", labels="types").values():
        left, top, width, height = sample.instances[0].box
        assert sample.instances[0].label == "Hook"
        assert 0 in (left, top, 160 - left - width, 120 - top - height), "the short shaft reaches the edge"
    path.write_text(text.replace("1000", "1"))
    with pytest.raises(BridgeError, match="set scale: 1000"):
        generate(tmp_path / "again", 1, scene=path)


def test_a_texture_folder_is_used_and_marks_the_data_as_possibly_real(tmp_path):
    (tmp_path / "skins").mkdir()
    Image.new("RGB", (40, 30), (40, 200, 40)).save(tmp_path / "skins/green.JPG")
    (tmp_path / "scene.yaml").write_text("tissue: {textures: skins}")
    generate(tmp_path / "out", 1, size=(160, 120), scene=tmp_path / "scene.yaml")
    data = read_dataset(tmp_path / "out")
    assert np.median(data.frames[0].load().read(), (0, 1)).argmax() == 1
    assert not data.synthetic and (tmp_path / "out/REAL-FOOTAGE.txt").exists()
