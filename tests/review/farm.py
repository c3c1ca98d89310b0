"""A small COCO data set with masks, a crowd and fields of its own. The stored journals belong to it."""

import json

import pandas as pd
from PIL import Image

NAMES = ["cat", "dog", "hen"]


def annotation(id_, image, category, x, y, width, height, **more):
    outline = [x, y, x + width, y, x, y + height]
    return {"id": id_, "image_id": image, "category_id": category, "bbox": [x, y, width, height]} | {
        "area": width * height / 2,
        "iscrowd": 0,
        "segmentation": [outline],
        "attributes": {"checked": "ja, später"},
        **more,
    }


def truth():
    sizes = {"width": 640, "height": 480}
    return {
        "info": {"description": "a farm"},
        "images": [
            {"id": id_, "file_name": f"{name}.jpg", **sizes, "weather": weather}
            for id_, name, weather in [(30, "yard", "sun"), (10, "barn", "rain"), (20, "field", "sun")]
        ],
        "categories": [{"id": 7, "name": "cat"}, {"id": 3, "name": "dog"}, {"id": 9, "name": "hen"}],
        "annotations": [
            annotation(11, 30, 7, 10, 10, 100, 80),
            annotation(12, 10, 3, 200, 100, 120, 90),
            annotation(13, 30, 3, 300, 200, 60, 60),
            annotation(14, 10, 9, 400, 300, 40, 30),
            annotation(15, 30, 9, 450, 20, 150, 100, iscrowd=1),
        ],
    }


PREDICTIONS = [
    {"image_id": 30, "category_id": 7, "bbox": [14, 12, 100, 80], "score": 0.9},
    {"image_id": 10, "category_id": 3, "bbox": [200, 100, 120, 90], "score": 0.8},
    {"image_id": 20, "category_id": 7, "bbox": [50, 60, 70, 80], "score": 0.7},
    {"image_id": 30, "category_id": 7, "bbox": [300, 200, 60, 60], "score": 0.6},
]


def edit(review):
    """One edit of each kind."""
    review.move(11, (14.1, 12.2, 114.3, 92.4))
    review.relabel(13, "cat")
    review.delete(14)
    return review.add(20, "cat", (50, 60, 120, 140))


def boxes_of(table, decimals=4):
    """The classes and boxes of a table, whatever its order and ids."""
    rows = table[table["change"] != "deleted"] if "change" in table else table
    return sorted(rows[["class", "x1", "y1", "x2", "y2"]].round(decimals).itertuples(index=False, name=None))


def as_table():
    names = {
        one["id"]: one.get("file_name", one.get("name")) for one in truth()["images"] + truth()["categories"]
    }
    rows = [
        (names[one["image_id"]], names[one["category_id"]], x, y, x + width, y + height)
        for one in truth()["annotations"]
        for x, y, width, height in [one["bbox"]]
    ]
    return pd.DataFrame(rows, columns=["file_name", "class", "x1", "y1", "x2", "y2"])


def pictures(folder, size=(640, 480)):
    folder.mkdir(parents=True, exist_ok=True)
    for name in ("yard", "barn", "field"):
        Image.new("L", size).save(folder / f"{name}.jpg")
    return folder


def as_yolo(home):
    """With the farm as `val`, and one other label as `train`. Returns its data.yaml."""
    for split in ("train", "val"):
        pictures(home / "images" / split)
        (home / "labels" / split).mkdir(parents=True)
    (home / "labels/train/yard.txt").write_text("1 .25 .25 .125 .125\n")
    for name, rows in as_table().groupby("file_name"):
        lines = [
            f"{NAMES.index(label)} {(x1 + x2) / 1280:f} {(y1 + y2) / 960:f} "
            f"{(x2 - x1) / 640:f} {(y2 - y1) / 480:f}\n"
            for _, label, x1, y1, x2, y2 in rows.itertuples(index=False)
        ]
        (home / "labels/val" / name).with_suffix(".txt").write_text("".join(lines))
    (home / "data.yaml").write_text(f"train: images/train\nval: images/val\nnames: {NAMES}")
    return home / "data.yaml"


def as_voc(home):
    home.mkdir()
    for name, rows in as_table().groupby("file_name"):
        objects = "".join(
            f"<object><name>{label}</name><bndbox><xmin>{x1}</xmin><ymin>{y1}</ymin><xmax>{x2}</xmax>"
            f"<ymax>{y2}</ymax></bndbox></object>"
            for _, label, x1, y1, x2, y2 in rows.itertuples(index=False)
        )
        size = "<size><width>640</width><height>480</height></size>"
        text = f"<annotation><filename>{name}</filename>{size}{objects}</annotation>"
        (home / name).with_suffix(".xml").write_text(text)
    return home


def as_coco(home):
    home.mkdir(exist_ok=True)
    (home / "farm.json").write_text(json.dumps(truth()))
    return home / "farm.json"


FORMS = {"coco": as_coco, "yolo": as_yolo, "voc": as_voc, "table": lambda _: as_table()}


def edit_in_any_form(review):
    """What fixtures/journals-0.2.0 holds for each of FORMS, as that release wrote it."""
    labels = review.labels.sort_values("x1")
    cat, dog, other_dog, hen = labels.head(4).itertuples()
    review.move(cat.annotation_id, (14, 12, 114, 92))
    review.delete(dog.annotation_id)
    review.undo()
    review.relabel(other_dog.annotation_id, "cat")
    review.move(other_dog.annotation_id, (302, 200, 362, 260))
    review.delete(hen.annotation_id)
    added = review.add(hen.image_id, "dog", (50, 60, 120, 140))
    review.relabel(added, "hen")
    review.move(added, (500, 60, 600, 140))


EDITED = [
    ("cat", 14, 12, 114, 92),
    ("cat", 302, 200, 362, 260),
    ("dog", 200, 100, 320, 190),
    ("hen", 450, 20, 600, 120),
    ("hen", 500, 60, 600, 140),
]
