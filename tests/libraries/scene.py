"""A few noisy pictures with objects in them, and helpers to compare boxes."""

import numpy as np
from PIL import Image

import detviz

NAMES = ["cat", "dog", "traffic light"]
SIZES = [(128, 96), (96, 128), (128, 96), (160, 96)]


def objects(number):
    """Corners and class indices for one image."""
    rng, (width, height) = np.random.default_rng(number), SIZES[number]
    corner = np.array([[4, 6], [width / 2 + 2, height / 2 + 3]]) + rng.integers(0, 6, (2, 2))
    return np.hstack([corner, corner + rng.integers(20, 36, (2, 2))]), np.array(
        [number % 3, (number + 1) % 3]
    )


def picture(number):
    width, height = SIZES[number]
    return Image.fromarray(np.random.default_rng(number).integers(0, 256, (height, width, 3), np.uint8))


def save_pictures(folder, suffix=".png"):
    folder.mkdir(parents=True, exist_ok=True)
    paths = [folder / f"im{number}{suffix}" for number in range(len(SIZES))]
    for number, path in enumerate(paths):
        picture(number).save(path)
    return paths


def document():
    """As COCO. Ids are not positions, and each area is half its box's."""
    images = [
        {"id": 10 + n, "file_name": f"im{n}.png", "width": w, "height": h} for n, (w, h) in enumerate(SIZES)
    ]
    annotations = [
        {"id": 2 * n + k + 1, "image_id": 10 + n, "category_id": int(label), "iscrowd": 0}
        | {"bbox": [x1, y1, x2 - x1, y2 - y1], "area": (x2 - x1) * (y2 - y1) / 2}
        for n in range(len(SIZES))
        for k, ((x1, y1, x2, y2), label) in enumerate(zip(objects(n)[0].tolist(), objects(n)[1], strict=True))
    ]
    categories = [{"id": id_, "name": name} for id_, name in enumerate(NAMES)]
    return {"images": images, "annotations": annotations, "categories": categories}


def perfect():
    return [each | {"score": 0.9 - each["id"] / 20} for each in document()["annotations"]]


def corners(source, **options):
    xywh = detviz.Dataset.read(source, **options).boxes.xywh
    return np.hstack([xywh[:, :2], xywh[:, :2] + xywh[:, 2:]])


def mean_ap(*sides, **options):
    return round(detviz.evaluate(*sides, **options).summary["map"], 6)
