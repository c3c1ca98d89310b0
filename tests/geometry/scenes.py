"""Seeded scenes with masks or keypoints, and pycocotools' verdict on them."""

import contextlib
import copy
import io

import numpy as np
from pycocotools import mask as coco_mask
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval

from tests.scenes import HEIGHT, WIDTH, Scene, scene

__all__ = ["as_rle", "loaded", "mask_scene", "pose_scene", "reference_stats", "square", "uncompressed"]


def square(x, y, side):
    return [[x, y, x + side, y, x + side, y + side, x, y + side]]


def as_rle(polygons, height=HEIGHT, width=WIDTH):
    rle = coco_mask.merge(coco_mask.frPyObjects(polygons, height, width))
    return {"size": [height, width], "counts": rle["counts"].decode()}


def uncompressed(pixels):
    flat = np.concatenate([[False], pixels.ravel(order="F")])
    edges = np.flatnonzero(flat[1:] != flat[:-1])
    return {"size": list(pixels.shape), "counts": np.diff([0, *edges, pixels.size]).tolist()}


def blob(box, rng):
    """One or two polygons in about this box, with corners between pixels."""
    x, y, width, height = box
    angles = np.linspace(0, 2 * np.pi, 9)[:-1]
    reach = rng.uniform(0.42, 0.55, (8, 1)) * (width, height)
    points = (x + width / 2, y + height / 2) + reach * np.column_stack([np.cos(angles), np.sin(angles)])
    return [points.round(1).ravel().tolist(), *(square(x, y, width / 3) if rng.random() < 0.3 else [])]


def mask_scene(seed=0, *, boxes="true", polygons=False, **options):
    """Predictions are RLE unless `polygons`; their `boxes` are "true", "wrong" or "absent"."""
    truth, predictions = scene(seed, **options)
    rng = np.random.default_rng(seed)
    for annotation in truth["annotations"]:
        shape = blob(annotation["bbox"], rng)
        if annotation["iscrowd"]:
            x, y, width, height = np.array(annotation["bbox"]).clip(0).astype(int)
            pixels = np.zeros((HEIGHT, WIDTH), bool)
            pixels[y : y + height, x : x + width] = True
            annotation["segmentation"] = uncompressed(pixels)
        else:
            annotation["segmentation"] = as_rle(shape) if rng.random() < 0.3 else shape
    for prediction in predictions:
        shape = blob(prediction["bbox"], rng)
        prediction["segmentation"] = shape if polygons else as_rle(shape)
    for entry in (*predictions, *truth["annotations"]) if boxes == "wrong" else ():
        entry["bbox"] = rng.uniform(0, 150, 4).tolist()
    for prediction in predictions if boxes == "absent" else ():
        del prediction["bbox"]
    return Scene(truth, predictions)


def pose_scene(seed=0, *, joints=17, boxes=False, **options):
    """A pose lies in its box as every other does, so near boxes make near poses."""
    truth, predictions = scene(seed, **options)
    rng = np.random.default_rng(seed)
    figure = rng.random((joints, 2))
    for annotation in truth["annotations"]:
        labelled = rng.integers(1, 3, (joints, 1)) * (rng.random((joints, 1)) < rng.choice([0, 0.1, 0.7, 1]))
        points = (annotation["bbox"][:2] + figure * annotation["bbox"][2:]).round() * (labelled > 0)
        annotation["keypoints"] = np.hstack([points, labelled]).ravel().tolist()
        annotation["num_keypoints"] = int(np.count_nonzero(labelled))
    for prediction in predictions:
        box = prediction["bbox"] if boxes else prediction.pop("bbox")
        points = box[:2] + (figure + rng.normal(0, 0.02, (joints, 2))) * box[2:]
        prediction["keypoints"] = np.hstack([points, rng.random((joints, 1))]).ravel().tolist()
    return Scene(truth, predictions)


def loaded(truth, predictions):
    """pycocotools' objects, on copies."""
    with contextlib.redirect_stdout(io.StringIO()):
        labels = COCO()
        labels.dataset = copy.deepcopy(truth)
        labels.createIndex()
        return labels, labels.loadRes(copy.deepcopy(predictions))


def reference_stats(truth, predictions, kind, sigmas=None):
    evaluation = COCOeval(*loaded(truth, predictions), kind)
    if sigmas is not None:
        evaluation.params.kpt_oks_sigmas = np.array(sigmas)
    with contextlib.redirect_stdout(io.StringIO()):
        evaluation.evaluate()
        evaluation.accumulate()
        evaluation.summarize()
    return np.where(evaluation.stats < 0, np.nan, evaluation.stats)
