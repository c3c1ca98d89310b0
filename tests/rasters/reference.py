"""The rules of docs/rasters.md, one shape at a time, sharing no code with detviz."""

import numpy as np
import shapely


def outline(row, tile=None, masks=False):
    dx, dy = (tile["x"], tile["y"]) if tile else (0, 0)
    if masks:
        polygon = shapely.make_valid(shapely.Polygon(np.reshape(row["segmentation"][0], (-1, 2))))
        polygon = shapely.union_all([part for part in shapely.get_parts(polygon) if part.area])
        return shapely.transform(polygon, lambda points: points + np.array([dx, dy]))
    x, y, width, height = row["bbox"]
    return shapely.box(x + dx, y + dy, x + dx + width, y + dy + height)


def inset(tile, tiles, band, rule):
    def frame(each):
        return each["x"], each["y"], each["x"] + each["width"], each["y"] + each["height"]

    border = shapely.total_bounds([shapely.box(*frame(each)) for each in tiles])
    sides = zip(frame(tile), border, (1, 1, -1, -1), strict=True)
    return shapely.box(
        *(
            side if rule == "covered" and side == edge else side + inwards * band * tile["width"]
            for side, edge, inwards in sides
        )
    )


def merge(
    predictions,
    tiles,
    *,
    nms="iou",
    nms_threshold=0.5,
    score_threshold=0.0,
    edge_band=0.05,
    edge_rule="covered",
    per_class=True,
    masks=False,
):
    """One raster's (shape, prediction) pairs, best first."""
    by_id = {tile["tile_id"]: tile for tile in tiles}
    insets = {key: inset(tile, tiles, edge_band, edge_rule) for key, tile in by_id.items()}
    waiting = []
    for row in sorted(predictions, key=lambda row: -row["score"]):
        if row["image_id"] not in by_id or row["score"] < score_threshold:
            continue
        shape = outline(row, by_id[row["image_id"]], masks)
        in_band = edge_band and not insets[row["image_id"]].covers(shape)
        if in_band and (edge_rule == "strict" or any(other.covers(shape) for other in insets.values())):
            continue
        waiting.append((shape, row))
    kept = []
    while waiting:
        (strong, best), *weaker = waiting
        kept.append((strong, best))
        waiting = []
        for shape, row in weaker:
            if not per_class or row["category_id"] == best["category_id"]:
                shape = give_way(shape, strong, nms, nms_threshold)
            if shape is not None:
                waiting.append((shape, row))
    return kept if masks else [(shape.envelope, row) for shape, row in kept]


def give_way(shape, strong, nms, threshold):
    shared = shape.intersection(strong).area if shape.intersects(strong) else 0
    if shared <= 1e-9 * shape.area:
        return shape
    if nms == "iou":
        return None if threshold < 1 and shared / (shape.area + strong.area - shared) > threshold else shape
    rest = shape.difference(strong)
    if shared / shape.area > threshold or rest.area <= 1e-9 * shape.area:
        return None
    if shapely.get_num_geometries(rest) <= shapely.get_num_geometries(shape):
        return rest
    largest = max(rest.geoms, key=lambda piece: piece.area)
    return largest if largest.area > rest.area / 2 else None


def within(pairs, region, masks):
    if region is None:
        return pairs
    cut = [(shape & region, row) for shape, row in pairs if (shape & region).area >= 0.4 * shape.area]
    return cut if masks else [(shape.envelope, row) for shape, row in cut]


def count(merged, objects, threshold):
    """tp, fp and fn; the (shape, annotation) pairs of `objects` may be crowds."""
    free = [pair for pair in objects if not pair[1].get("iscrowd")]
    crowds = [pair for pair in objects if pair[1].get("iscrowd")]
    tp = fp = 0
    for shape, row in merged:
        ious = [
            (shape & other).area / (shape | other).area
            if label["category_id"] == row["category_id"] and shape.intersects(other)
            else 0
            for other, label in free
        ]
        if ious and max(ious) >= threshold:
            free.pop(len(ious) - 1 - int(np.argmax(ious[::-1])))
            tp += 1
        else:
            own = [other for other, label in crowds if label["category_id"] == row["category_id"]]
            fp += not any((shape & other).area / shape.area >= threshold for other in own)
    return tp, fp, len(free)


def rf1(truth, predictions, tiles, iou_thresholds, *, region=None, masks=False, **options):
    scores, weights = [], []
    for image in truth["images"]:
        own = [tile for tile in tiles if tile["raster_image_id"] == image["id"]]
        merged = within(merge(predictions, own, masks=masks, **options), region, masks)
        labels = [row for row in truth["annotations"] if row["image_id"] == image["id"]]
        objects = within([(outline(row, None, masks), row) for row in labels], region, masks)
        counts = [count(merged, objects, threshold) for threshold in iou_thresholds]
        weights.append(counts[0][0] + counts[0][2])
        scores.append(np.mean([2 * tp / max(2 * tp + fp + fn, 1) for tp, fp, fn in counts]))
    return np.average(scores, weights=weights)
