"""The search for the box layout, input size and class numbering under which a sample scores best."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from detviz.data.joining.classes import RENUMBERINGS
from detviz.data.joining.input_pair import Conventions
from detviz.doctor.input_size import candidate_input_sizes, refine_input_size
from detviz.doctor.sample import GOOD_MAP, Sample, SampleScore
from detviz.engine.overlaps import Overlaps
from detviz.errors import Message, Option, option_list
from detviz.geometry.box_formats import LAYOUTS, is_normalized, to_xywh

__all__ = [
    "CLEAR_GAIN",
    "MEANINGS",
    "best_conventions",
    "candidate_layouts",
    "describe",
    "differing_options",
    "unbiased_coverage",
]

CLEAR_GAIN = 1.08  # in coverage
MOST_SCALE_BIAS, MOST_SHIFT_BIAS = 2, 0.3  # of a model's own boxes; a shift is a share of the object's side

MEANINGS = {
    "xywh": "left, top, width and height",
    "xyxy": "corners",
    "cxcywh": "centres with width and height",
    "yxyx": "corners with y before x",
    "yxhw": "top, left, height and width",
    "+1": "class ids one too low",
    "-1": "class ids one too high",
    "coco80_from_0": "COCO's 80 classes numbered from 0, where the ground truth has its 91 ids",
    "coco80_from_1": "COCO's 80 classes numbered from 1, where the ground truth has its 91 ids",
    "coco91_to_80": "COCO's 91 ids, where the ground truth numbers its 80 classes from 0",
}


def best_conventions(
    sample: Sample, conventions: Conventions, given: Conventions, as_read: SampleScore
) -> tuple[Conventions, SampleScore]:
    """Returns the conventions that fit the sample best, and their score. What is `given` is not varied."""
    # Boxes first, whatever their classes, so that two mistakes at once cannot hide each other.
    best = conventions if given.box_format else _best_box_conventions(sample, conventions, as_read)
    # An input size is fitted to the sample, as a bias is. A layout is not, so it wins a close call.
    margin = CLEAR_GAIN if best.input_size != conventions.input_size else 1 / CLEAR_GAIN
    if best != conventions and sample.coverage(best) < margin * unbiased_coverage(
        sample, conventions, sample.overlaps(best)
    ):
        best = conventions
    scored = as_read if best == conventions else sample.evaluate(best)
    others = _candidate_class_maps(sample, best, scored) if given.class_map is None else ()
    renumbered = max(
        ((other, sample.evaluate(other)) for other in others), key=lambda pair: pair[1].map, default=None
    )
    return renumbered if renumbered is not None and renumbered[1].beats(scored) else (best, scored)


def _best_box_conventions(sample: Sample, conventions: Conventions, as_read: SampleScore) -> Conventions:
    """Returns the layout and input size that cover the objects best. A higher score tries fewer."""
    layouts = candidate_layouts(sample, conventions, as_read)
    best, coverage = conventions, sample.coverage(conventions)
    # Simpler candidates come first, and only a clear gain replaces one.
    for other in layouts:
        if (gained := sample.coverage(other)) > CLEAR_GAIN * coverage:
            best, coverage = other, gained
    if conventions.input_size is not None or as_read.is_good():
        return best
    least = CLEAR_GAIN * coverage
    for layout in layouts if as_read.is_near_zero() else [conventions]:
        for rough in candidate_input_sizes(sample, layout):
            if sample.coverage(rough) > least:
                gained, other = refine_input_size(sample, rough)
                if gained > CLEAR_GAIN * coverage:
                    best, coverage = other, gained
    return best


def unbiased_coverage(sample: Sample, conventions: Conventions, overlaps: Overlaps) -> float:
    """Returns the coverage once boxes that are all too small, too large or shifted are corrected for that.

    A model errs in proportion to each object, while a wrong input size errs by the place in the image.
    A mistake is therefore only named if it explains more. `overlaps` pairs predictions with their objects.
    """
    pairs, boxes = overlaps.best_queries().row, sample.boxes(conventions)
    found, true = boxes[pairs[pairs >= 0]], sample.objects(conventions)[pairs >= 0]
    if not (len(found) and found[:, 2:].any() and true[:, 2:].all()):
        return 0.0
    offset = found[:, :2] - true[:, :2] + (found[:, 2:] - true[:, 2:]) / 2
    scale = np.median(found[:, 2:] / true[:, 2:], axis=0).clip(1 / MOST_SCALE_BIAS, MOST_SCALE_BIAS)
    shift = np.median(offset / true[:, 2:], axis=0).clip(-MOST_SHIFT_BIAS, MOST_SHIFT_BIAS)
    sides = boxes[:, 2:] / scale
    unbiased = sample.with_boxes(
        np.hstack([boxes[:, :2] + (boxes[:, 2:] - sides) / 2 - shift * sides, sides])
    )
    return unbiased.coverage(conventions)


def candidate_layouts(sample: Sample, given: Conventions, as_read: SampleScore) -> list[Conventions]:
    """Returns the layouts without negative sizes."""
    # Even a good score leaves two: near the origin, corners can pass for sizes.
    numbers, most = sample.numbers, 0.94 * len(sample)  # a model may write a few impossible boxes
    unit = "_normalized" if np.count_nonzero(numbers > 1.5) < len(sample) / 2 else ""
    possible = [
        layout + unit
        for layout in (("xywh", "xyxy") if as_read.is_good() else LAYOUTS)
        for xywh in [to_xywh(numbers, layout)]
        if np.count_nonzero(np.minimum(xywh[:, 2], xywh[:, 3]) >= 0) > most
    ]
    current = sample.inputs.box_format(given)
    return [given if name == current else replace(given, box_format=name) for name in possible]


def _candidate_class_maps(sample: Sample, given: Conventions, as_read: SampleScore) -> Iterator[Conventions]:
    """Yields renumberings; unless the ids look wrong already, only those that give every id a class."""
    ids, known = sample.inputs.predicted.classes.id, sample.inputs.classes.by_id
    if ids is None or ids.dtype.kind != "i" or not known or sample.class_agnostic:
        return
    is_doubtful = as_read.is_near_zero() or as_read.has_unknown_classes
    if not is_doubtful and as_read.map >= GOOD_MAP:
        return
    for name, renumber in RENUMBERINGS.items():
        applies = not name.startswith("coco") or ids.max() <= 91
        if applies and (is_doubtful or all(str(renumber(id_)) in known for id_ in ids.tolist())):
            yield replace(given, class_map=name)
    if given.class_map is not None:  # it was inferred from the range of ids, which can mislead
        yield replace(given, class_map={})


def describe(better: Conventions, current: Conventions) -> str:
    """Returns in words what the predictions hold, if the better conventions are right."""
    found = []
    if better.box_format and better.box_format != current.box_format:
        unit = " as fractions of the image" if is_normalized(better.box_format) else ""
        found.append(MEANINGS[better.box_format.removesuffix("_normalized")] + unit)
    if better.input_size != current.input_size:
        found.append("boxes at the network's input scale")
    if better.class_map != current.class_map:
        found.append(MEANINGS.get(str(better.class_map), "other class ids"))
    return " and ".join(found)


def differing_options(better: Conventions, current: Conventions) -> Message:
    """Returns the options that ask for the better conventions."""
    options = []
    if better.box_format != current.box_format:
        options.append(Option("box_format", better.box_format))
    if (size := better.input_size) is not None and size != current.input_size:
        options.append(Option("input_size", size.as_option()))
    if better.class_map != current.class_map:
        options.append(Option("class_map", better.class_map))
    return option_list(options)
