"""Classes or images that the two sides number differently, where no named renumbering mends it."""

from collections import Counter
from dataclasses import replace

import numpy as np

from detviz.data.columns import lookup
from detviz.data.sides import Reading
from detviz.doctor.sample import Sample, Trial
from detviz.engine.matcher import match
from detviz.errors import InputError

__all__ = ["FEWEST_FOUND", "check_class_order", "check_image_offset"]

FEWEST_FOUND = 20  # objects that must bear out an accusation
FEWEST_PER_CLASS = 3
LEAST_SHARE = 0.6  # of what a predicted class sits on, and of what sits on the true class
FAR_BETTER = 5


def check_class_order(sample: Sample, reading: Reading) -> None:
    """Predicted ids that each sit on another class, as when the model lists the same names in another order.

    A model that is merely confused mixes its classes, or pours several into one.
    """
    sides, overlaps = sample.sides, sample.overlaps(reading)
    ids = sides.predicted.classes.id
    if ids is None or sides.predicted.classes.name is not None:
        return
    best = overlaps.where(match(overlaps, [0.5]).pair > 0)
    labels, true_labels = sample.label[best.query].tolist(), sample.object_label[best.target].tolist()
    predicted, true, meant = Counter(labels), Counter(true_labels), sides.joined_classes(reading).rows
    exchanged = {
        (label, true_label): count
        for (label, true_label), count in Counter(zip(labels, true_labels, strict=True)).most_common()
        if meant[label] != true_label
        and count >= max(FEWEST_PER_CLASS, LEAST_SHARE * predicted[label], LEAST_SHARE * true[true_label])
    }
    if len(exchanged) < 2 or sum(exchanged.values()) < FEWEST_FOUND:
        return
    seen = [f"{ids[label]} on {sides.classes.names[true_label]!r}" for label, true_label in exchanged]
    raise InputError(
        f"{sides.predicted.label} seems to number its classes in another order than {sides.truth.label}: on "
        f"a sample, it puts class {', '.join(seen[:4])}. Pass the model's own list of names as class_map, or "
        "class_map={} to score it as it is."
    )


def check_image_offset(sample: Sample, reading: Reading, as_read: Trial) -> None:
    """Image ids counted from 0 on one side and from 1 on the other."""
    sides = sample.sides
    ours, theirs = sides.truth.images.id, sides.predicted.images.id
    if ours is None or theirs is None or not ours.dtype == theirs.dtype == np.int64:
        return
    for offset, fault in ((1, "low"), (-1, "high")):
        rows = lookup(ours, theirs + offset)
        if np.count_nonzero(rows >= 0) <= len(rows) / 2:
            continue
        trial = Sample(replace(sides, image_rows=rows), pooled=sample.pooled).trial(reading)
        is_decisive = not trial.is_broken() and trial.map > FAR_BETTER * as_read.map
        if is_decisive and np.count_nonzero(trial.quality) >= FEWEST_FOUND:
            raise InputError(
                f"{sides.predicted.label} seems to hold image ids one too {fault}: on a sample, mAP is "
                f"{as_read.map:.3f} as read and {trial.map:.3f} with {offset:+} on each. Correct them, or "
                f'pass box_format="{sides.predicted.box_format}" to score both sides as they are.'
            )
