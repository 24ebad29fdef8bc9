"""Small data sets, written here without the product's writers."""

import json

import cv2
import numpy as np
from PIL import Image
from pycocotools import mask as coco_mask

from pybridge.formats import read_dataset

WIDTH, HEIGHT = 96, 64
KIND = "type.unity.com/unity.solo."


def shapes(shift=0):
    """A ring, a one-pixel thread, an object in two pieces and a speck, none overlapping."""
    ring, thread, pieces, speck = np.zeros((4, HEIGHT, WIDTH), np.uint8)
    cv2.circle(ring, (20 + shift, 20), 12, 1, 5)
    cv2.polylines(thread, [np.array([(2, 60), (40, 44 + shift), (90, 58)])], False, 1)
    pieces[4:30, 50:62] = pieces[4:30, 66 : 80 + shift] = 1
    speck[38, 90] = 1
    return {"Ring": ring, "Thread": thread, "Pieces": pieces, "Speck": speck}


def picture(path, seed=0, size=(WIDTH, HEIGHT)):
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(np.random.default_rng(seed).integers(0, 256, (*size[::-1], 3), np.uint8)).save(path)


def solo_frame(root, sequence, masks, step=0, colours=None):
    folder = root / f"sequence.{sequence}"
    height, width = next(iter(masks.values())).shape
    picture(folder / f"step{step}.camera.png", sequence * 100 + step, (width, height))
    painted, instances, boxes = np.full((height, width, 4), (0, 0, 0, 255), np.uint8), [], []
    for number, (name, mask) in enumerate(masks.items(), 1):
        painted[mask > 0] = colour = colours[number - 1] if colours else [40 * number, 255 - number, 7, 255]
        entry, box = {"instanceId": number, "labelId": number, "labelName": name}, cv2.boundingRect(mask)
        instances.append(entry | {"color": colour})
        boxes.append(entry | {"origin": box[:2], "dimension": box[2:]})
    Image.fromarray(painted).save(folder / (filename := f"step{step}.camera.instance segmentation.png"))
    annotations = [
        {"@type": KIND + "BoundingBox2DAnnotation", "id": "bounding box", "values": boxes},
        {"@type": KIND + "InstanceSegmentationAnnotation", "id": "masks", "filename": filename, "instances": instances},
    ]
    capture = {"@type": KIND + "RGBCamera", "id": "camera", "filename": f"step{step}.camera.png"}
    frame = {"sequence": sequence, "step": step, "captures": [capture | {"annotations": annotations}]}
    (folder / f"step{step}.frame_data.json").write_text(json.dumps(frame))


def solo_set(root, frames=3):
    for sequence in range(frames):
        solo_frame(root, sequence, shapes(sequence))
    return root


def edit_json(path, change):
    change(content := json.loads(path.read_text("utf-8")))
    path.write_text(json.dumps(content))


def edit_capture(root, change, sequence=1):
    edit_json(root / f"sequence.{sequence}/step0.frame_data.json", lambda frame: change(frame["captures"][0]))


def coco_masks(out):
    """Read our COCO with pycocotools: {stem: {class: pixels}}."""
    found = {}
    for path in out.glob("annotations/*.json"):
        content = json.loads(path.read_text())
        names = {category["id"]: category["name"] for category in content["categories"]}
        for image in content["images"]:
            own = [one for one in content["annotations"] if one["image_id"] == image["id"]]
            found[image["file_name"].rpartition(".")[0]] = {
                names[one["category_id"]]: coco_mask.decode(one["segmentation"]) for one in own
            }
    return found


def loaded(path, **options):
    return {frame.name: frame.load() for frame in read_dataset(path, **options).frames}


def arrays(sample):
    return {label: mask.to_array() for label, mask in sample.masks}


def write_video(path, frames):
    import av

    with av.open(str(path), "w") as file:
        stream = file.add_stream("mpeg4", 25, {"qmin": "2", "qmax": "2", "g": "5"})
        stream.codec_context.height, stream.codec_context.width = frames[0].shape[:2]
        for pixels in frames:
            file.mux(stream.encode(av.VideoFrame.from_ndarray(pixels, "rgb24")))
        file.mux(stream.encode())
