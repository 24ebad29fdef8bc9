import cv2
import numpy as np
import pytest
from handmade import write_video
from PIL import Image

from pybridge.errors import BridgeError
from pybridge.footage import content_box, every_frame, sample_footage


def scene(seed, size=(96, 64)):
    return cv2.resize(np.random.default_rng(seed).integers(60, 256, (4, 6, 3), np.uint8), size)


def test_a_folder_as_users_have_it(tmp_path):
    (tmp_path / "día 1").mkdir()
    bordered = np.pad(scene(0), ((4, 4), (30, 30), (0, 0)), constant_values=16)
    bordered[8:12, 2:20] = 255  # The console's text.
    Image.fromarray(bordered).save(tmp_path / "a.PNG")
    Image.fromarray(bordered).save(tmp_path / "b repeated.png")
    Image.fromarray(scene(1)).convert("RGBA").save(tmp_path / "c.png")
    Image.fromarray(scene(2)[..., 0].astype(np.uint16) * 257).save(tmp_path / "d.tif")
    Image.new("RGB", (96, 64)).save(tmp_path / "e blank.png")
    Image.fromarray(scene(3, (200, 100))).save(tmp_path / "día 1/f.jpg")
    (tmp_path / "notes.txt").write_text("stray")
    (tmp_path / "broken.png").write_text("not a picture")
    frames = sample_footage(tmp_path, 20, 100).frames
    np.testing.assert_equal(frames[:3], [scene(0), scene(1), np.dstack([scene(2)[..., 0]] * 3)])
    assert [frame.shape for frame in frames[3:]] == [(50, 100, 3)]


@pytest.mark.parametrize("suffix", ["mp4", "avi", "mkv"])
def test_a_video_is_sampled_at_even_steps(tmp_path, suffix):
    write_video(path := tmp_path / f"my film.{suffix}", [scene(n) for n in range(40)])
    for found, expected in zip(sample_footage(path, 4, 100).frames, (5, 15, 25, 35), strict=True):
        assert cv2.absdiff(found, scene(expected)).mean() < 5
    assert [origin.stem for origin, _ in every_frame(path, [])] == [f"my film_{n:06d}" for n in range(40)]


def test_no_usable_frame(tmp_path):
    (tmp_path / "a.mp4").write_text("not a video")
    with pytest.raises(BridgeError, match="not a readable video"):
        sample_footage(tmp_path, 4, 100)


def test_text_goes_even_with_a_round_picture_and_dark_frames(tmp_path):
    outside = cv2.circle(np.ones((64, 96), np.uint8), (48, 32), 44, 0, -1) > 0
    for seed in range(12):
        pixels = scene(seed).clip(0, 250)
        pixels[outside] = pixels[:, : 15 * (seed % 5 == 0)] = 0
        pixels[2:7, 30:60:2] = 255
        Image.fromarray(pixels).save(tmp_path / f"{seed}.png")
    frames = sample_footage(tmp_path, 20, 100).frames
    assert len(frames) == 12 and max(frame.max() for frame in frames) <= 250


def test_masks_and_earlier_runs_are_no_footage(tmp_path):
    for name, pixels in {"images": scene(0), "masks": (scene(1) > 150) * np.uint8(255), "run/work": scene(2)}.items():
        (tmp_path / name).mkdir(parents=True)
        Image.fromarray(pixels).save(tmp_path / name / "a.png")
    (tmp_path / "run/run.json").write_text("{}")
    np.testing.assert_equal(sample_footage(tmp_path, 20, 100).frames, [scene(0)])


def test_dark_tissue_with_a_tool_across_it_is_no_border():
    pixels = scene(0)
    pixels[:, :30] = 10
    assert content_box(pixels)[1] == slice(30, 96)
    pixels[30:35, :30] = 200
    assert content_box(pixels)[1] == slice(0, 96)


def test_the_consoles_bar_is_cut_off(tmp_path):
    for seed in range(10):
        pixels = scene(seed)
        pixels[-7:-2, 20:70] = (200, 200, 40)
        Image.fromarray(pixels).save(tmp_path / f"{seed}.png")
    np.testing.assert_equal(sample_footage(tmp_path, 20, 100).frames, [scene(seed)[:-7] for seed in range(10)])
