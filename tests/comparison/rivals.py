"""Several models on one generated scene."""

import numpy as np

import detviz
from tests.scenes import scene

__all__ = ["garbled", "rivals", "shuffled"]


def garbled(predictions, seed):
    """Another model: it drops some predictions, moves the rest and scores them afresh, without ties."""
    rng = np.random.default_rng(seed)
    return [
        p
        | {"bbox": (p["bbox"] * rng.uniform(0.97, 1.03, 4)).tolist()}
        | {"score": 0.7 * p["score"] + 0.3 * rng.random()}
        for p in predictions
        if rng.random() < 0.85
    ]


def shuffled(truth, seed=0):
    """The same ground truth with everything listed in another order, and other annotation ids."""
    rng = np.random.default_rng(seed)
    lists = {key: [rows[i] for i in rng.permutation(len(rows))] for key, rows in truth.items()}
    return lists | {"annotations": [a | {"id": n} for n, a in enumerate(lists["annotations"], 1000)]}


def rivals(count=2, *, seed=0, images=24, **options):
    truth, predictions = scene(seed, images=images, ties=False)
    return [
        detviz.evaluate(truth, garbled(predictions, n), model=f"model {n}", **options) for n in range(count)
    ]
