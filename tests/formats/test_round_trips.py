"""Seeded properties of random masks."""

import cv2
import numpy as np
import pytest
from handmade import arrays, loaded, solo_frame
from pycocotools import mask as coco_mask

from pybridge.convert import convert
from pybridge.masks import Mask


def random_masks(seed):
    rng = np.random.default_rng(seed)
    size = tuple(rng.integers(12, 90, 2).tolist())
    fields = [cv2.resize(rng.random(rng.integers(2, 9, 2)), size, interpolation=cv2.INTER_CUBIC) for _ in range(4)]
    labels = np.argmax(fields, 0)
    return {f"class {index}": (labels == index).astype(np.uint8) for index in (1, 2, 3) if (labels == index).any()}


@pytest.mark.parametrize("seed", range(30))
def test_runs_agree_with_pixels(seed):
    rng = np.random.default_rng(seed)
    first, second = (rng.random((2, *rng.integers(1, 40, 2))) < rng.choice([0.03, 0.5, 0.97])).astype(np.uint8)
    mask = Mask.from_array(first)
    assert (mask.area, mask.box) == (first.sum(), cv2.boundingRect(first))
    assert mask.to_coco()["counts"] == coco_mask.encode(np.asfortranarray(first))["counts"].decode()
    np.testing.assert_equal(Mask.from_coco(mask.to_coco()).to_array(), first)
    np.testing.assert_equal(Mask.union([mask, Mask.from_array(second)]).to_array(), first | second)
    size = tuple((2 * rng.integers(1, 30, 2)).tolist())
    rows, columns = (
        ((np.arange(new) + 0.5) * old / new).astype(int) for new, old in zip(size[::-1], first.shape, strict=True)
    )
    np.testing.assert_equal(mask.resized(size).to_array(), first[np.ix_(rows, columns)])


@pytest.mark.parametrize("seed", range(12))
@pytest.mark.parametrize("to", ["coco", "masks", "yolo-seg", "yolo-detect"])
def test_random_masks_survive(tmp_path, to, seed):
    solo_frame(tmp_path / "solo", 0, masks := random_masks(seed))
    convert(tmp_path / "solo", tmp_path / "out", to)
    (sample,) = loaded(tmp_path / "out").values()
    assert {one.label: one.box for one in sample.instances} == {
        name: cv2.boundingRect(own) for name, own in masks.items()
    }
    if to in ("coco", "masks"):
        np.testing.assert_equal(arrays(sample), masks)
    for name, back in arrays(sample).items():
        # A polygon loses nothing, and gains only the one-pixel bridges between separate pieces.
        assert (back >= masks[name]).all()
        assert (back - masks[name]).sum() <= (cv2.connectedComponents(masks[name])[0] - 2) * max(back.shape)
