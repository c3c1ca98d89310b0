"""A small COCO data set with masks, a crowd and fields of its own. The stored journal belongs to it."""

__all__ = ["PREDICTIONS", "boxes_of", "edit", "truth"]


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


def boxes_of(table):
    """The classes and boxes of a table, whatever its order and ids."""
    rows = table[table["change"] != "deleted"] if "change" in table else table
    return sorted(rows[["class", "x1", "y1", "x2", "y2"]].round(4).itertuples(index=False, name=None))
