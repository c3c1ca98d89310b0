"""Classes or images that the two sides number differently, where no named renumbering mends it."""

from collections import Counter
from dataclasses import replace

import numpy as np

from detviz._support.columns import lookup
from detviz.data.joining.input_pair import Conventions
from detviz.doctor.sample import Sample, SampleScore
from detviz.engine.matcher import match
from detviz.errors import InputError, remedy

__all__ = ["FEWEST_FOUND", "check_class_order", "check_image_offset"]

FEWEST_FOUND = 20  # objects that must bear out an accusation
FEWEST_PER_CLASS = 3
LEAST_SHARE = 0.6  # of what a predicted class sits on, and of what sits on the true class
BEYOND_CHANCE = 3  # standard deviations
MANY_CLASSES = 5
FAR_BETTER = 5


def check_class_order(quick: Sample, conventions: Conventions) -> list[str]:
    """Raises InputError if predicted ids each lie on another class, as with the same names in another order.

    A model that is merely confused mixes its classes, or merges several into one. Returns a notice where bad
    luck or a few wrong names could explain it.
    """
    inputs, ids = quick.inputs, quick.inputs.predicted.classes.id
    if (
        ids is None
        or inputs.predicted.classes.name is not None
        or len(_swapped_classes(quick, conventions)[0]) < 2
    ):
        return []
    swapped, involved = _swapped_classes(Sample(inputs), conventions)
    if len(swapped) < 2 or (found := sum(swapped.values())) < FEWEST_FOUND:
        return []
    seen = [f"{ids[label]} on {inputs.classes.names[true_label]!r}" for label, true_label in swapped]
    finding = f"on a sample, it puts class {', '.join(seen[:4])}"
    meant = inputs.joined_classes(conventions).rows
    displaced = {meant[label] for label, _ in swapped} & {true_label for _, true_label in swapped}
    could_be_guessed = 2 * found - involved < BEYOND_CHANCE * involved**0.5  # as by tossing a coin
    if could_be_guessed or (len(displaced) < 2 and len(swapped) < MANY_CLASSES):
        return [f"{inputs.predicted.label} confuses whole classes, or numbers them otherwise: {finding}."]
    raise InputError(
        f"{inputs.predicted.label} seems to number its classes in another order than {inputs.truth.label}: "
        f"{finding}. ",
        remedy("Pass the model's own list of names as {class_map}, "),
        remedy("or {class_map} to score it as it is.", class_map={}),
    )


def _swapped_classes(sample: Sample, conventions: Conventions) -> tuple[dict[tuple[int, int], int], int]:
    """Returns the number of objects for each (predicted, true) pair of unlike classes that go together.

    The second value counts all the objects that those predicted classes sit on.
    """
    overlaps, meant = sample.overlaps(conventions), sample.inputs.joined_classes(conventions).rows
    best = overlaps.where(match(overlaps, [0.5]).pair > 0)
    labels, true_labels = sample.label[best.query].tolist(), sample.object_label[best.target].tolist()
    predicted, true = Counter(labels), Counter(true_labels)
    swapped = {
        (label, true_label): count
        for (label, true_label), count in Counter(zip(labels, true_labels, strict=True)).most_common()
        if meant[label] != true_label
        and count >= max(FEWEST_PER_CLASS, LEAST_SHARE * predicted[label], LEAST_SHARE * true[true_label])
    }
    return swapped, sum(predicted[label] for label, _ in swapped)


def check_image_offset(sample: Sample, conventions: Conventions, as_read: SampleScore) -> None:
    """Raises InputError if image ids count from 0 on one side and from 1 on the other."""
    inputs = sample.inputs
    ours, theirs = inputs.truth.images.id, inputs.predicted.images.id
    if ours is None or theirs is None or not ours.dtype == theirs.dtype == np.int64:
        return
    for offset, fault in ((1, "low"), (-1, "high")):
        rows = lookup(ours, theirs + offset)
        if np.count_nonzero(rows >= 0) <= len(rows) / 2:
            continue
        scored = Sample(replace(inputs, image_rows=rows), class_agnostic=sample.class_agnostic).evaluate(
            conventions
        )
        if scored.is_near_zero() or np.count_nonzero(scored.hits) < FEWEST_FOUND:
            continue
        # One lucky hit on a rare class lifts mAP, so the objects must bear it out too.
        if scored.map > FAR_BETTER * as_read.map and scored.hits.mean() > 2 * as_read.hits.mean():
            raise InputError(
                f"{inputs.predicted.label} seems to hold image ids one too {fault}: on a sample, mAP is "
                f"{as_read.map:.3f} as read and {scored.map:.3f} with {offset:+} on each. ",
                remedy(
                    "Correct them, or pass {box_format} to score both sides as they are.",
                    box_format=inputs.predicted.box_format,
                ),
            )
