"""Questions that a format leaves open. They are settled here, and a notice says how."""

from dataclasses import replace
from typing import Any

import numpy as np

from detviz.data.box_formats import FITS
from detviz.data.columns import lookup
from detviz.data.image_join import image_keys, is_anonymous, rival_rows
from detviz.data.readers.coco import RESULTS
from detviz.data.sides import Reading, Sides
from detviz.doctor.sample import Sample
from detviz.errors import InputError, a_few

__all__ = ["settle_class_keys", "settle_class_offset", "settle_fit", "settle_images"]

CLEARLY_CLOSER = 1.5
_FIT_NAMES = {
    "letterbox": "letterboxed",
    "stretch": "stretched",
    "top_left": "padded at the right and bottom",
    "shortest_side": "scaled by their shortest side",
}


def settle_images(sides: Sides, reading: Reading) -> tuple[Sides, Reading]:
    truth, predicted = sides.truth.images, sides.predicted.images
    if is_anonymous(predicted) and not is_anonymous(truth) and len(predicted):
        return _settle_order(sides, reading), reading
    rows = rival_rows(truth, predicted, sides.predicted.label, by_stem=sides.by_stem)
    if rows is None:
        return sides, reading
    # With files called 1.jpg, 2.jpg and so on, an id may be the ground truth's id or the file's stem.
    rival = replace(sides, image_rows=rows, by_stem=not sides.by_stem)
    if Sample(rival).closeness(reading) > CLEARLY_CLOSER * Sample(sides).closeness(reading):
        sides = rival
    meaning = "file stems" if sides.by_stem else "the ground truth's ids, not file stems"
    notice = f"Judging by overlap, the image ids in {sides.predicted.label} are {meaning}."
    return (sides.noting(notice) if sides is rival or sides.by_stem else sides), reading


def _settle_order(sides: Sides, reading: Reading) -> Sides:
    """A list without image ids may follow the ground truth's order or, as many data loaders do, its ids."""
    by_id = np.argsort(image_keys(sides.truth.images), kind="stable").astype(np.int32)
    orders = {"the ground truth's order": sides, "order of id": replace(sides, image_rows=by_id)}
    order = max(orders, key=lambda name: Sample(orders[name]).closeness(reading))
    return orders[order].noting(f"The predictions name no images, and were taken to be in {order}.")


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
    if reading.class_map is not None or not (len(ours) and len(sides.predicted.boxes)):
        return sides, reading
    if comparable:
        return _settle_numerals(sides, reading)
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


def _settle_numerals(sides: Sides, reading: Reading) -> tuple[Sides, Reading]:
    """Where classes are called 0 to 9, as digits and dice are, a number may be a name or an id."""
    theirs = sides.predicted.classes
    if theirs.id is None or (theirs.name is not None and sides.classes.named):
        return sides, reading
    names = [str(key) for key in theirs.keys()]  # noqa: SIM118
    if not all(name in sides.classes.by_name for name in names):
        return sides, reading
    by_name = replace(reading, class_map=dict(zip(theirs.id.tolist(), names, strict=True)))
    if np.array_equal(sides.joined_classes(by_name).rows, sides.joined_classes(reading).rows):
        return sides, reading
    sample = Sample(sides)
    if sample.trial(by_name).map <= sample.trial(reading).map:
        return sides, reading
    return sides.noting(
        f"Judging by overlap, the classes of {sides.predicted.label} are names, not ids."
    ), by_name


def settle_class_offset(sides: Sides, reading: Reading) -> tuple[Sides, Reading]:
    """Ultralytics writes the class index in predictions.json; some of its versions add 1."""
    names_files = sides.by_stem or sides.predicted.images.file_name is not None
    ours, theirs = sides.truth.classes.id, sides.predicted.classes.id
    from_ultralytics = (
        names_files and sides.predicted.format == RESULTS and sides.predicted.classes.name is None
    )
    if not from_ultralytics or theirs is None or theirs.dtype.kind != "i":
        return sides, reading
    if isinstance(stated := reading.class_map, dict) and stated and list(stated) == list(range(len(stated))):
        # The model's own list of names, which counts from 0 whatever the file does.
        maps: dict[int, Any] = {n: {index + n: name for index, name in stated.items()} for n in (0, 1)}
        in_range = [offset for offset, class_map in maps.items() if set(theirs.tolist()) <= class_map.keys()]
    elif stated is None and ours is not None and ours.dtype.kind == "i" and len(ours):
        # The index 0 is the id 0 in YOLO's files. In COCO's, that id is usually absent or an unused parent.
        first = int(sides.truth.format != "YOLO" and not (ours[sides.truth.boxes.label] == 0).any())
        shifts = {offset: first - offset for offset in ((0, 1) if first == 0 else (1, 0))}
        maps = {offset: f"{shift:+}" if shift else None for offset, shift in shifts.items()}
        in_range = [offset for offset, shift in shifts.items() if (lookup(ours, theirs + shift) >= 0).all()]
    else:
        return sides, reading
    readings = {offset: replace(reading, class_map=class_map) for offset, class_map in maps.items()}
    if len(in_range) == 1 and sides.classes.named:  # without names, the range of true ids is unknown
        offset, evidence = in_range[0], "the range of ids"
    else:
        sample = Sample(sides)
        offset, evidence = max(readings, key=lambda offset: sample.trial(readings[offset]).map), "overlap"
    notice = f"Judging by {evidence}, category_id in {sides.predicted.label} is the class index + {offset}."
    return sides.noting(notice), readings[offset]
