"""Scenes as a data loader and a detector give them."""

import numpy as np
import pandas as pd

TABLES = ("summary", "coco_stats", "per_class", "confusion")


def per_image(scene):
    """Returns (predictions, targets), as torchvision's dicts of arrays."""

    def arrays(rows, id_, **keys):
        rows = [row for row in rows if row["image_id"] == id_]
        boxes = np.array([row["bbox"] for row in rows]).reshape(-1, 4)
        boxes[:, 2:] += boxes[:, :2]
        labels = np.array([row["category_id"] for row in rows], int)
        return {"boxes": boxes, "labels": labels} | {
            k: np.array([r[v] for r in rows]) for k, v in keys.items()
        }

    ids = [image["id"] for image in scene.truth["images"]]
    facts = {"orig_size": np.array([480, 640])}
    return (
        [arrays(scene.predictions, id_, scores="score") for id_ in ids],
        [
            arrays(scene.truth["annotations"], i, iscrowd="iscrowd", area="area") | facts | {"image_id": i}
            for i in ids
        ],
    )


def names_of(scene):
    return {category["id"]: category["name"] for category in scene.truth["categories"]}


def assert_same(ours, theirs, tables=TABLES):
    for name in tables:
        table = pd.DataFrame(getattr(ours, name))
        pd.testing.assert_frame_equal(
            table, pd.DataFrame(getattr(theirs, name)), rtol=0, atol=1e-12, obj=name
        )
