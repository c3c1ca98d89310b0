"""One class under two names: a class that is only predicted sits on one that is never predicted."""

from collections import Counter
from dataclasses import replace
from typing import Any

import numpy as np

from detviz.data.joining.input_pair import Conventions, InputPair
from detviz.doctor.sample import Sample
from detviz.engine.matcher import match
from detviz.errors import InputError, Option, remedy

__all__ = ["check_synonyms"]

FEWEST_OBJECTS = 3
LEAST_SHARE = 0.3  # of the true class's objects, found by as many of the other class's best predictions


def check_synonyms(inputs: InputPair, conventions: Conventions, wanted: list[Any] | None) -> None:
    """Raises an InputError that gives the `class_map`. Only the `wanted` classes matter, if any are."""
    truth, predicted = inputs.classes, inputs.predicted
    rows = inputs.joined_classes(conventions).rows
    keys = predicted.classes.keys()
    stated = conventions.class_map if isinstance(conventions.class_map, dict) else {}
    unknown = (rows >= len(truth.names)) & np.array([key not in stated for key in keys], bool)
    if not unknown.any():
        return
    unpredicted = np.ones(len(truth.names), bool)
    used = rows[np.unique(predicted.boxes.label)]
    unpredicted[used[(used >= 0) & (used < len(unpredicted))]] = False
    if wanted is not None:
        unpredicted &= np.isin(
            np.arange(len(unpredicted)), np.array([truth.find(key) for key in wanted], float)
        )
    objects = unpredicted[truth.rows[inputs.truth.boxes.label]]
    sample = Sample(inputs, objects=objects, predictions=unknown[predicted.boxes.label])
    pairs = _pairs(sample, conventions)
    if max(pairs.values(), default=0) < FEWEST_OBJECTS:
        return
    renames = {keys[label]: truth.names[true_label] for label, true_label in sorted(pairs)}
    kept = {key: truth.names[row] for key, row in zip(keys, rows, strict=True) if 0 <= row < len(truth.names)}
    class_map = {**(kept if isinstance(conventions.class_map, str) else stated), **renames}
    as_read, better = (
        sample.evaluate(each).map for each in (conventions, replace(conventions, class_map=class_map))
    )
    key, name = next(iter(renames.items()))
    raise InputError(
        f"{predicted.label} seems to call classes by other names: its {key!r} boxes sit on {name!r}. On a "
        f"sample of the classes that it never predicts, mAP is {as_read:.3f} as read and {better:.3f} with ",
        Option("class_map", class_map),
        ". ",
        remedy("Pass that, or {class_map} if they are different classes.", class_map={}),
    )


def _pairs(sample: Sample, conventions: Conventions) -> dict[tuple[int, int], int]:
    """Returns, by predicted class and the true class that it mostly lies on, the objects found there."""
    overlaps = sample.overlaps(conventions)
    matched = overlaps.where(match(overlaps, [0.5]).pair > 0)
    labels, true_labels = sample.label[matched.query], sample.object_label[matched.target]
    pairs: dict[tuple[int, int], int] = {}
    for (label, true_label), _ in Counter(
        zip(labels.tolist(), true_labels.tolist(), strict=True)
    ).most_common():
        objects = int((sample.object_label == true_label).sum())
        own = np.flatnonzero(sample.label == label)
        best = own[np.argsort(-sample.score[own], kind="stable")[:objects]]
        found = int(np.isin(best, matched.query[true_labels == true_label]).sum())
        if found >= LEAST_SHARE * objects and all(label != taken for taken, _ in pairs):
            pairs[label, true_label] = found
    return pairs
