"""Seeded COCO files with the statistics of public data sets. The scores mean nothing.

Published figures name their seed, so the order of the random draws here must never change.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd
from pycocotools.mask import frPyObjects

WIDTH, HEIGHT = SIZE = 640, 480
JOINTS = 17


@dataclass(frozen=True)
class Workload:
    images: int
    classes: int
    objects_per_image: float
    predictions_per_image: int
    object_scale: float = 0.17  # the median side of a box, as a share of the image's
    polygons: bool = False  # whether the objects are outlined
    geometry: str = "box"


WORKLOADS = {
    "small": Workload(200, 10, 6, 40),
    "coco": Workload(5_000, 80, 7.4, 100, polygons=True),  # COCO val2017
    "dense": Workload(3_000, 1, 147, 300, object_scale=0.04),  # SKU-110K
    "longtail": Workload(20_000, 1_203, 12.4, 100),  # LVIS val
    "coco10x": Workload(50_000, 80, 7.4, 100, polygons=True),
    "masks": Workload(5_000, 80, 7.4, 50, polygons=True, geometry="mask"),  # COCO's instances
    "poses": Workload(5_000, 1, 2.2, 20, geometry="keypoints"),  # COCO's people
    "oriented": Workload(5_000, 15, 25, 100, object_scale=0.05, geometry="oriented"),  # DOTA val, in tiles
}


class Boxes(NamedTuple):
    image: np.ndarray
    label: np.ndarray
    xywh: np.ndarray


def generate(workload, seed=0, model=0):
    """(ground truth, results), ready for JSON. `model` changes only the predicted boxes and scores."""
    rng = np.random.default_rng(seed)
    objects = _objects(workload, rng)
    ids = np.sort(rng.choice(100 * workload.images, workload.images, replace=False)) + 1
    truth = {
        "info": {},
        "images": list(map(_image, ids.tolist())),
        "annotations": list(_annotations(workload, objects, ids, rng)),
        "categories": [{"id": n, "name": f"class_{n}"} for n in range(1, workload.classes + 1)],
    }
    found, score = _predictions(workload, objects, np.random.default_rng([seed, model + 1]))
    if model % 2:  # as Ultralytics writes them
        xywh, score = found.xywh.round(3), score.round(5)
    else:  # as Detectron2 does
        xywh, score = found.xywh.astype(np.float32), score.astype(np.float32)
    columns = (column.tolist() for column in (ids[found.image], found.label + 1, xywh, score))
    keys = "image_id", "category_id", "bbox", "score"
    results = [dict(zip(keys, row, strict=True)) for row in zip(*columns, strict=True)]
    if add_shapes := _SHAPES.get(workload.geometry):
        add_shapes(truth, results, np.random.default_rng(seed))
    return truth, results


def tables(workload, seed=0):
    """(ground truth, predictions) as tables of boxes, with predictions in float32 as networks give them."""
    rng = np.random.default_rng(seed)
    objects = _objects(workload, rng)
    found, score = _predictions(workload, objects, rng)

    def table(boxes, kind):
        columns = dict(zip(("x", "y", "w", "h"), boxes.xywh.astype(kind).T, strict=True))
        return pd.DataFrame({"image_id": boxes.image, "category_id": boxes.label + 1, **columns})

    truth, predictions = (
        table(objects, float),
        table(found, np.float32).assign(score=score.astype(np.float32)),
    )
    # A row without a box lists an image without objects.
    empty = pd.DataFrame({"image_id": np.setdiff1d(np.arange(workload.images), objects.image)})
    return pd.concat([truth, empty], ignore_index=True).assign(
        image_width=WIDTH, image_height=HEIGHT
    ), predictions


def _image(id_):
    tags = {"weather": ("clear", "rain", "fog")[id_ % 3], "camera": f"cam{id_ % 5}"}
    return {"id": id_, "file_name": f"{id_:012d}.jpg", "width": WIDTH, "height": HEIGHT} | tags


def _annotations(workload, objects, image_ids, rng):
    for row in rng.permutation(len(objects.image)).tolist():
        xywh = objects.xywh[row]
        yield ({"segmentation": _ellipse(xywh, rng)} if workload.polygons else {}) | {
            "area": float(xywh[2] * xywh[3] * 0.785),
            "iscrowd": int(rng.random() < 0.012),
            "image_id": int(image_ids[objects.image[row]]),
            "bbox": xywh.tolist(),
            "category_id": int(objects.label[row]) + 1,
            "id": row + 1,
        }


def _anywhere(count, scale, rng):
    side = np.exp(rng.normal(np.log(scale), 0.9 if scale > 0.1 else 0.3, count))
    aspect = np.exp(rng.normal(0, 0.4, count))
    size = np.column_stack([side * aspect, side / aspect]).clip(0.005, 0.98) * SIZE
    return np.hstack([rng.random((count, 2)) * (SIZE - size), size])


def _objects(workload, rng):
    """Classes follow Zipf's law, and an image holds at most four of them."""
    counts = rng.negative_binomial(2, 2 / (2 + workload.objects_per_image), workload.images)
    image = np.arange(workload.images).repeat(counts)
    frequency = 1 / np.arange(1, workload.classes + 1)
    present = rng.choice(workload.classes, (workload.images, 4), p=frequency / frequency.sum())
    label = present[image, rng.integers(0, 4, len(image))]
    return Boxes(image, label, _anywhere(len(image), workload.object_scale, rng).round(2))


def _predictions(workload, objects, rng):
    """(boxes, scores): a close box on most objects, then loose duplicates and clutter to fill the image."""
    total = workload.images * workload.predictions_per_image
    image, slot = np.divmod(np.arange(total), workload.predictions_per_image)
    counts = np.bincount(objects.image, minlength=workload.images)
    available, first = counts[image], (counts.cumsum() - counts)[image]
    is_hit = (slot < available) & (rng.random(total) < 0.88)
    is_near = is_hit | ((available > 0) & (rng.random(total) < 0.6))
    target = first + np.where(is_hit, slot, (rng.random(total) * available).astype(int))
    target = target.clip(max=len(objects.image) - 1)
    error = np.where(is_hit, rng.gamma(2, 0.03, total), rng.gamma(3, 0.09, total))
    xywh = objects.xywh[target]
    xywh = xywh + rng.normal(0, 1, (total, 4)) * error[:, None] * xywh[:, [2, 3, 2, 3]]
    xywh = np.where(is_near[:, None], xywh, _anywhere(total, workload.object_scale, rng))
    xywh[:, 2:] = xywh[:, 2:].clip(min=1)
    is_named_right = rng.random(total) < np.select([is_hit, is_near], [0.93, 0.6], 0.4)
    label = np.where(is_named_right, objects.label[target], rng.integers(0, workload.classes, total))
    score = np.where(is_hit, rng.beta(3, 1.6, total) * np.exp(-2 * error), rng.beta(0.7, 8, total))
    order = np.lexsort((-score, image))
    return Boxes(image[order], label[order], xywh[order]), score[order]


def _ellipse(xywh, rng):
    angle = np.linspace(0, 2 * np.pi, rng.integers(8, 40), endpoint=False)
    rim = xywh[:2] + xywh[2:] / 2 * (1 + np.column_stack([np.cos(angle), np.sin(angle)]))
    return [rim.ravel().round(2).tolist()]


def _add_masks(_truth, results, rng):
    """The objects are polygons already. Predictions are run lengths, as Detectron2 writes them."""
    for result in results:
        (rle,) = frPyObjects(_ellipse(np.array(result["bbox"]), rng), HEIGHT, WIDTH)
        result["segmentation"] = {"size": rle["size"], "counts": rle["counts"].decode()}


def _add_keypoints(truth, results, rng):
    """An image's people share one stance, so a prediction's joints are as far off as its box."""
    stance = {image["id"]: rng.uniform(0.1, 0.9, (JOINTS, 2)) for image in truth["images"]}

    def joints(row, third):
        return np.column_stack([row["bbox"][:2] + stance[row["image_id"]] * row["bbox"][2:], third])

    truth["categories"][0] |= {"keypoints": [f"joint_{n}" for n in range(JOINTS)], "skeleton": []}
    for row in truth["annotations"]:
        labelled = rng.random((JOINTS, 1)) < 0.7
        row["keypoints"] = (joints(row, np.full(JOINTS, 2)) * labelled).astype(int).ravel().tolist()
        row["num_keypoints"] = int(labelled.sum())
    for row in results:
        row["keypoints"] = joints(row, rng.random(JOINTS)).astype(np.float32).ravel().tolist()


def _add_angles(truth, results, rng):
    """`obb` is centre, size and radians. An image's objects share a heading, like ships in a harbour."""
    heading = {image["id"]: rng.uniform(-1.5, 1.5) for image in truth["images"]}
    for row in truth["annotations"]:
        row |= {"iscrowd": 0, "area": row["bbox"][2] * row["bbox"][3]}
    for row in [*truth["annotations"], *results]:
        x, y, width, height = row["bbox"]
        angle = heading[row["image_id"]] + rng.normal(0, 0.05)
        cos, sin = abs(np.cos(angle)), abs(np.sin(angle))
        across, down = width * cos + height * sin, width * sin + height * cos
        upright = x + (width - across) / 2, y + (height - down) / 2, across, down
        row["obb"] = [round(value, 3) for value in (x + width / 2, y + height / 2, width, height, angle)]
        row["bbox"] = [round(value, 3) for value in upright]


_SHAPES = {"mask": _add_masks, "keypoints": _add_keypoints, "oriented": _add_angles}
