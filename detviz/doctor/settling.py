"""Questions that a format leaves open. They are settled here, and a notice says how."""

from dataclasses import replace

import numpy as np

from detviz.data.box_formats import FITS
from detviz.data.columns import lookup
from detviz.data.image_join import image_keys, is_anonymous
from detviz.data.readers.coco import RESULTS
from detviz.data.sides import Reading, Sides
from detviz.doctor.sample import Sample
from detviz.errors import InputError, a_few

__all__ = ["settle_class_keys", "settle_class_offset", "settle_fit", "settle_order"]

_FIT_NAMES = {
    "letterbox": "letterboxed",
    "stretch": "stretched",
    "top_left": "padded at the right and bottom",
}


def settle_order(sides: Sides, reading: Reading) -> tuple[Sides, Reading]:
    """A list without image ids may follow the ground truth's order or, as many data loaders do, its ids."""
    if (
        not is_anonymous(sides.predicted.images)
        or is_anonymous(sides.truth.images)
        or not len(sides.image_rows)
    ):
        return sides, reading
    by_id = np.argsort(image_keys(sides.truth.images), kind="stable").astype(np.int32)
    orders = {"the ground truth's order": sides, "order of id": replace(sides, image_rows=by_id)}
    order = max(orders, key=lambda name: Sample(orders[name]).closeness(reading))
    return orders[order].noting(f"The predictions name no images, and were taken to be in {order}."), reading


def settle_fit(sides: Sides, reading: Reading) -> tuple[Sides, Reading]:
    canvas = reading.input_size
    if canvas is None or canvas.fit is not None:
        return sides, reading
    readings = {fit: replace(reading, input_size=replace(canvas, fit=fit)) for fit in FITS}
    sample = Sample(sides)
    fit = max(FITS, key=lambda fit: sample.closeness(readings[fit]))
    notice = f"Judging by overlap, images were {_FIT_NAMES[fit]} to {canvas.width:g} × {canvas.height:g}."
    return sides.noting(notice), readings[fit]


def settle_class_keys(sides: Sides, reading: Reading) -> tuple[Sides, Reading]:
    """Where one side has only ids and the other only names, nothing joins them but a `class_map`."""
    ours, theirs = sides.truth.classes, sides.predicted.classes
    comparable = any(
        a is not None and b is not None for a, b in ((ours.id, theirs.id), (ours.name, theirs.name))
    )
    if comparable or reading.class_map is not None or not (len(ours) and len(sides.predicted.boxes)):
        return sides, reading
    keys, names = theirs.keys(), sides.classes.names
    if any(sides.classes.find(key) is not None for key in keys):
        return sides, reading
    if len(keys) == len(names) == 1:
        notice = f"Each side has one class, so {keys[0]!r} was taken to be {names[0]!r}."
        return sides.noting(notice), replace(reading, class_map={keys[0]: names[0]})
    raise InputError(
        f"{sides.predicted.label} has the classes {a_few(keys)} and {sides.truth.label} has {a_few(names)}: "
        "one side has only ids and the other only names. Say which is which with class_map, as a dict from "
        "the predicted class to the true one, or as the model's list of names."
    )


def settle_class_offset(sides: Sides, reading: Reading) -> tuple[Sides, Reading]:
    """Ultralytics writes the class index in predictions.json; some of its versions add 1."""
    names_files = sides.by_stem or sides.predicted.images.file_name is not None
    ours, theirs = sides.truth.classes.id, sides.predicted.classes.id
    from_ultralytics = (
        names_files and sides.predicted.format == RESULTS and sides.predicted.classes.name is None
    )
    if not from_ultralytics or reading.class_map is not None or ours is None or theirs is None:
        return sides, reading
    if not ours.dtype.kind == theirs.dtype.kind == "i" or not len(ours):
        return sides, reading
    # The index 0 means the ground truth's first id, which is 0 in YOLO's files and usually 1 in COCO's.
    first = 0 if sides.truth.format == "YOLO" else int(ours.min() > 0)
    shifts = {offset: first - offset for offset in ((0, 1) if first == 0 else (1, 0))}
    readings = {
        offset: replace(reading, class_map=f"{shift:+}" if shift else None)
        for offset, shift in shifts.items()
    }
    in_range = [offset for offset, shift in shifts.items() if (lookup(ours, theirs + shift) >= 0).all()]
    if len(in_range) == 1 and sides.classes.named:  # without names, the range of true ids is unknown
        offset, evidence = in_range[0], "the range of ids"
    else:
        sample = Sample(sides)
        offset, evidence = max(readings, key=lambda offset: sample.trial(readings[offset]).map), "overlap"
    notice = f"Judging by {evidence}, category_id in {sides.predicted.label} is the class index + {offset}."
    return sides.noting(notice), readings[offset]
