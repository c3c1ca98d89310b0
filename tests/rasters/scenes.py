"""Small inputs, as plain lists and dicts."""

import numpy as np

from detviz import rasters

XYWH = ["x", "y", "width", "height"]


def tile(tile_id, x, y=0, size=100, raster=1, **more):
    return {
        "tile_id": tile_id,
        "raster_image_id": raster,
        "x": x,
        "y": y,
        "width": size,
        "height": size,
    } | more


def box(tile_id, bbox, score=0.9, category=1, **more):
    return {"image_id": tile_id, "category_id": category, "bbox": list(bbox), "score": score} | more


def truth_of(*boxes, size=(150, 100)):
    rows = [
        {"id": n + 1, "image_id": 1, "category_id": 1, "bbox": list(each)} for n, each in enumerate(boxes)
    ]
    image = {"id": 1, "file_name": "plot.png", "width": size[0], "height": size[1]}
    return {"images": [image], "categories": [{"id": 1, "name": "tree"}], "annotations": rows}


def records(table):
    return table.assign(bbox=table[XYWH].to_numpy().tolist()).drop(columns=XYWH).to_dict("records")


def mixed_forest(seed, *, masks=False, trees=9):
    """Two rasters with unequal numbers of objects, two classes, a crowd and tied scores."""
    made = rasters.synthetic(trees=trees, rasters=2, masks=masks, seed=seed)
    random = np.random.default_rng(seed)
    truth, predictions = made.ground_truth, records(made.tile_predictions)
    truth["categories"].append({"id": 2, "name": "shrub"})
    del truth["annotations"][:3]
    truth["annotations"][-1]["iscrowd"] = 1
    for row in truth["annotations"] + predictions:
        row["category_id"] = 1 + int(random.random() < 0.15)
    # The same sightings again on a second, shifted tile of each raster.
    tiles = made.tiles.to_dict("records")
    tiles += [each | {"tile_id": each["tile_id"] + 100, "x": 130, "y": 70} for each in tiles]
    again = records(
        rasters.synthetic(trees=trees, rasters=2, masks=masks, seed=seed, model_seed=1).tile_predictions
    )
    for row in again:
        row["image_id"] += 100
        row["bbox"][:2] = np.subtract(row["bbox"][:2], [130, 70]).tolist()
        if masks:
            row["segmentation"] = [(np.reshape(row["segmentation"], (-1, 2)) - [130, 70]).ravel().tolist()]
    predictions += [row for row in again if min(row["bbox"][:2]) >= 0]
    for row in predictions:
        row["score"] = round(row["score"], 1)
    return truth, predictions, tiles


def forest(**options):
    made = rasters.synthetic(**options)
    return made.ground_truth, made.tile_predictions, made.tiles
