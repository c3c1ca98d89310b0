"""Seeded COCO ground truth and results for tests, from tidy to full of ties, crowds and empty images."""

from typing import NamedTuple

import numpy as np

__all__ = ["Scene", "draw", "scene"]

WIDTH, HEIGHT = 640, 480


class Scene(NamedTuple):
    """Unpacks into `detviz.evaluate(*scene)`."""

    truth: dict
    predictions: list

    def of_images(self, ids):
        ids = set(ids)
        images = [image for image in self.truth["images"] if image["id"] in ids]
        annotations = [a for a in self.truth["annotations"] if a["image_id"] in ids]
        return Scene(
            self.truth | {"images": images, "annotations": annotations},
            [p for p in self.predictions if p["image_id"] in ids],
        )


def draw(objects=(), predictions=(), *, images=1, classes=("cat", "dog")):
    """A scene by hand, from (image id, class, xywh) and (image id, class, xywh, score). Ids start at 1."""
    category = {name: number for number, name in enumerate(classes, 1)}
    truth = {
        "images": [
            {"id": n, "file_name": f"{n}.jpg", "width": WIDTH, "height": HEIGHT} for n in range(1, images + 1)
        ],
        "categories": [{"id": number, "name": name} for name, number in category.items()],
        "annotations": [
            {"id": n, "image_id": image, "category_id": category[name], "bbox": [*map(float, box)]}
            | {"area": float(box[2] * box[3]), "iscrowd": 0}
            for n, (image, name, box) in enumerate(objects, 1)
        ],
    }
    results = [
        {"image_id": image, "category_id": category[name], "bbox": [*map(float, box)], "score": float(score)}
        for image, name, box, score in predictions
    ]
    return Scene(truth, results)


def scene(seed=0, *, images=12, classes=3, objects=6, ties=True, crowds=True, empty_images=True):
    """Up to `objects` objects an image, and predictions with every type of error, in no particular order.

    Images have the field `weather`, sun or rain. With `ties`, scores and overlaps often repeat exactly.
    """
    rng = np.random.default_rng(seed)
    names = [f"class {number}" for number in range(classes)]
    labelled, predicted = [], []

    def snapped(box):
        return np.maximum(np.round(box / 8) * 8, [0, 0, 8, 8]) if ties else box

    def anywhere():
        size = np.exp(rng.uniform(np.log(12), np.log(260))) * rng.uniform(0.6, 1.4, 2)
        return snapped(np.array([*rng.uniform(0, np.array([WIDTH, HEIGHT]) - size), *size]))

    def near(box, spread):
        shift, scale = rng.normal(0, spread, 2) * box[2:], np.exp(rng.normal(0, spread, 2))
        return snapped(np.array([*(box[:2] + shift), *(box[2:] * scale)]))

    def any_name():
        return names[rng.integers(classes)]

    def predict(image, name, box, quality):
        score = rng.beta(1 + 3 * quality, 4 - 3 * quality)
        predicted.append((image, name, box, round(score, 1) if ties else score))

    for image in range(1, images + 1):
        has_objects, has_predictions = (not empty_images or image == 1) | (rng.random(2) > 0.15)
        box = anywhere()
        for _ in range(rng.integers(1, objects + 1) * has_objects):
            name, box = any_name(), near(box, 0.15) if rng.random() < 0.3 else anywhere()
            labelled.append((image, name, box))
            for _ in range(rng.choice([0, 1, 1, 2, 3]) * has_predictions):
                spread = rng.choice([0.02, 0.08, 0.3])
                predict(image, name if rng.random() < 0.8 else any_name(), near(box, spread), 1 - 2 * spread)
        for _ in range(rng.integers(1, 4) * has_predictions):
            predict(image, any_name(), anywhere(), 0.1)

    shuffled = ([rows[i] for i in rng.permutation(len(rows))] for rows in (labelled, predicted))
    drawn = draw(*shuffled, images=images, classes=names)
    for image in drawn.truth["images"]:
        image["weather"] = "rain" if image["id"] % 3 == 0 else "sun"
    for annotation in drawn.truth["annotations"]:
        annotation["iscrowd"] = int(crowds and rng.random() < 0.1)
        annotation["area"] *= float(rng.choice([1, 0.6]))  # a mask's area is smaller than its box's
    return drawn
