"""What a format leaves open, such as whether an id is a file stem. Each answer comes with a notice."""

from dataclasses import replace
from typing import Any

import numpy as np

from detviz._support.columns import lookup
from detviz.data.joining.images import image_keys, is_anonymous, rival_rows
from detviz.data.joining.input_pair import Conventions, InputPair
from detviz.data.readers.coco import RESULTS
from detviz.doctor.sample import Sample
from detviz.errors import InputError, a_few, remedy
from detviz.geometry.box_formats import FITS

__all__ = ["infer_class_keys", "infer_class_offset", "infer_fit", "infer_images"]

CLEARLY_CLOSER = 1.5  # in coverage
_FIT_NAMES = {
    "letterbox": "letterboxed",
    "stretch": "stretched",
    "top_left": "padded at the right and bottom",
    "shortest_side": "scaled by their shortest side",
}


def infer_images(inputs: InputPair, conventions: Conventions) -> tuple[InputPair, Conventions]:
    truth, predicted = inputs.truth.images, inputs.predicted.images
    if is_anonymous(predicted) and not is_anonymous(truth) and len(predicted):
        return _infer_order(inputs, conventions), conventions
    rows = rival_rows(truth, predicted, inputs.predicted.label, by_stem=inputs.by_stem)
    if rows is None:
        return inputs, conventions
    # With files called 1.jpg, 2.jpg and so on, an id may be the ground truth's id or the file's stem.
    rival = replace(inputs, image_rows=rows, by_stem=not inputs.by_stem)
    if Sample(rival).coverage(conventions) > CLEARLY_CLOSER * Sample(inputs).coverage(conventions):
        inputs = rival
    meaning = "file stems" if inputs.by_stem else "the ground truth's ids, not file stems"
    notice = f"Judging by overlap, the image ids in {inputs.predicted.label} are {meaning}."
    return (inputs.noting(notice) if inputs is rival or inputs.by_stem else inputs), conventions


def _infer_order(inputs: InputPair, conventions: Conventions) -> InputPair:
    """A list without image ids may follow the ground truth's order or, as many data loaders do, its ids."""
    by_id = np.argsort(image_keys(inputs.truth.images), kind="stable").astype(np.int32)
    orders = {"the ground truth's order": inputs, "order of id": replace(inputs, image_rows=by_id)}
    order = max(orders, key=lambda name: Sample(orders[name]).coverage(conventions))
    return orders[order].noting(f"The predictions name no images, and were taken to be in {order}.")


def infer_fit(inputs: InputPair, conventions: Conventions) -> tuple[InputPair, Conventions]:
    size = conventions.input_size
    if size is None or size.fit is not None:
        return inputs, conventions
    candidates = {fit: replace(conventions, input_size=replace(size, fit=fit)) for fit in FITS}
    sample = Sample(inputs)
    fit = max(FITS, key=lambda fit: sample.coverage(candidates[fit]))
    notice = f"Judging by overlap, images were {_FIT_NAMES[fit]} to {size.width:g} × {size.height:g}."
    return inputs.noting(notice), candidates[fit]


def infer_class_keys(inputs: InputPair, conventions: Conventions) -> tuple[InputPair, Conventions]:
    """Where one side has only ids and the other only names, nothing joins them but a `class_map`."""
    ours, theirs = inputs.truth.classes, inputs.predicted.classes
    comparable = any(
        a is not None and b is not None for a, b in ((ours.id, theirs.id), (ours.name, theirs.name))
    )
    if conventions.class_map is not None or not (len(ours) and len(inputs.predicted.boxes)):
        return inputs, conventions
    if comparable:
        return _infer_numerals(inputs, conventions)
    keys, names = theirs.keys(), inputs.classes.names
    if any(inputs.classes.find(key) is not None for key in keys):
        return inputs, conventions
    if len(keys) == len(names) == 1:
        notice = f"Each side has one class, so {keys[0]!r} was taken to be {names[0]!r}."
        return inputs.noting(notice), replace(conventions, class_map={keys[0]: names[0]})
    raise InputError(
        f"{inputs.predicted.label} has the classes {a_few(keys)} and {inputs.truth.label} has "
        f"{a_few(names)}: one side has only ids and the other only names. ",
        remedy(
            "Say which is which with {class_map}, as a dict from the predicted class to the true one, or "
            "as the model's list of names."
        ),
    )


def _infer_numerals(inputs: InputPair, conventions: Conventions) -> tuple[InputPair, Conventions]:
    """Where classes are called 0 to 9, as digits and dice are, a number may be a name or an id."""
    theirs = inputs.predicted.classes
    if theirs.id is None or (theirs.name is not None and inputs.classes.named):
        return inputs, conventions
    names = [str(key) for key in theirs.keys()]  # noqa: SIM118
    if not all(name in inputs.classes.by_name for name in names):
        return inputs, conventions
    by_name = replace(conventions, class_map=dict(zip(theirs.id.tolist(), names, strict=True)))
    if np.array_equal(inputs.joined_classes(by_name).rows, inputs.joined_classes(conventions).rows):
        return inputs, conventions
    sample = Sample(inputs)
    if sample.evaluate(by_name).map <= sample.evaluate(conventions).map:
        return inputs, conventions
    return inputs.noting(
        f"Judging by overlap, the classes of {inputs.predicted.label} are names, not ids."
    ), by_name


def infer_class_offset(inputs: InputPair, conventions: Conventions) -> tuple[InputPair, Conventions]:
    """Ultralytics writes the class index in predictions.json; some of its versions add 1."""
    names_files = inputs.by_stem or inputs.predicted.images.file_name is not None
    ours, theirs = inputs.truth.classes.id, inputs.predicted.classes.id
    from_ultralytics = (
        names_files and inputs.predicted.format == RESULTS and inputs.predicted.classes.name is None
    )
    if not from_ultralytics or theirs is None or theirs.dtype.kind != "i":
        return inputs, conventions
    if (
        isinstance(stated := conventions.class_map, dict)
        and stated
        and list(stated) == list(range(len(stated)))
    ):
        # The model's own list of names, which counts from 0 whatever the file does.
        maps: dict[int, Any] = {n: {index + n: name for index, name in stated.items()} for n in (0, 1)}
        in_range = [offset for offset, class_map in maps.items() if set(theirs.tolist()) <= class_map.keys()]
    elif (stated is None or _renames(stated)) and ours is not None and ours.dtype.kind == "i" and len(ours):
        # The index 0 is the id 0 in YOLO's files. In COCO's, that id is usually absent or an unused parent.
        first = int(inputs.truth.format != "YOLO" and not (ours[inputs.truth.boxes.label] == 0).any())
        shifts = {offset: first - offset for offset in ((0, 1) if first == 0 else (1, 0))}
        maps = {offset: f"{shift:+}" if shift else None for offset, shift in shifts.items()}
        if isinstance(stated, dict):
            maps = {offset: _renamed(theirs, shift, stated, inputs) for offset, shift in shifts.items()}
        in_range = [offset for offset, shift in shifts.items() if (lookup(ours, theirs + shift) >= 0).all()]
    else:
        return inputs, conventions
    candidates = {offset: replace(conventions, class_map=class_map) for offset, class_map in maps.items()}
    if len(in_range) == 1 and inputs.classes.named:  # without names, the range of true ids is unknown
        offset, evidence = in_range[0], "the range of ids"
    else:
        sample = Sample(inputs)
        offset, evidence = (
            max(candidates, key=lambda offset: sample.evaluate(candidates[offset]).map),
            "overlap",
        )
    notice = f"Judging by {evidence}, category_id in {inputs.predicted.label} is the class index + {offset}."
    return inputs.noting(notice), candidates[offset]


def _renames(class_map: Any) -> bool:
    return isinstance(class_map, dict) and bool(class_map) and all(isinstance(key, str) for key in class_map)


def _renamed(ids: Any, shift: int, renames: dict[Any, Any], inputs: InputPair) -> dict[Any, Any]:
    """Returns one class map that first shifts these ids and then renames the classes that they stand for."""
    names = {id_: inputs.classes.name_of(id_ + shift) for id_ in ids.tolist()}
    unused = {name: target for name, target in renames.items() if name not in names.values()}
    return unused | {id_: renames.get(name, id_ + shift) for id_, name in names.items()}
