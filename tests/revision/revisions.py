"""Revisions with known edits."""

import copy

import numpy as np

import detviz
from tests.scenes import draw, scene

__all__ = ["BOX", "by_hand", "edited", "generated", "reports"]

BOX = (10, 10, 40, 40)


def reports(original, revised, predictions, **options):
    return [
        detviz.evaluate(truth, predictions, **{"confidence": 0.3} | options) for truth in (original, revised)
    ]


def by_hand(before, after, predictions=((1, "cat", BOX, 0.9),), **options):
    (original, results), (revised, _) = (draw(labels, predictions, images=2) for labels in (before, after))
    return detviz.compare_revisions(*reports(original, revised, results, **options))


def edited(truth, seed=0):
    """Some labels dropped, moved, relabelled and flagged, and a few added, all under new ids."""
    rng, revised = np.random.default_rng(seed), copy.deepcopy(truth)
    labels = [label for label in revised["annotations"] if rng.random() > 0.1]
    for label in labels:
        edit = rng.integers(10)
        label["bbox"][0] += label["bbox"][2] / 10 * (edit == 0)
        label["category_id"] = label["category_id"] % 3 + 1 if edit == 1 else label["category_id"]
        label["iscrowd"] ^= int(edit == 2)
    labels += scene(seed + 100, images=len(truth["images"]), objects=1).truth["annotations"]
    order = rng.permutation(len(labels))
    return revised | {"annotations": [labels[at] | {"id": 5000 + n} for n, at in enumerate(order)]}


def generated(seed=0, **options):
    truth, predictions = scene(seed, images=18)
    return detviz.compare_revisions(*reports(truth, edited(truth, seed), predictions, **options))
