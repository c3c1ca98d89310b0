"""How later splits differ from the first. Images are the units, since their objects are not independent."""

import math

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from detviz.auditing.splits import AllSplits

__all__ = ["MEASURES", "drift"]

MEASURES = {
    "labels": "labels per image",
    "size": "relative size",
    "x": "position from the left",
    "y": "position from the top",
}
CHANCE = 0.05  # that any difference is reported between splits that were drawn at random
LEAST_RATIO = 1.5  # between the shares of images that hold a class
LEAST_SHIFT = 0.1  # from 0.5, in how often an image of one split ranks above an image of the other
COLUMNS = ("split", "measure", "class", "value", "reference", "p_value")


def drift(data: AllSplits, labels: pd.DataFrame) -> pd.DataFrame:
    """The differences that are both large and beyond chance, the surest first."""
    images, classes = np.bincount(data.split, minlength=len(data.names)), len(data.class_names)
    held = labels.loc[labels["class"].notna(), ["image", "class"]].drop_duplicates()
    holding = np.zeros((len(images), classes), np.int64)
    np.add.at(holding, (data.split[held["image"]], held["class"].cat.codes.to_numpy()), 1)
    per_image = labels.groupby("image")[["size", "x", "y"]].median().reindex(range(len(data.split))).round(3)
    per_image["labels"] = np.bincount(labels["image"], minlength=len(data.split))
    log_factorial = np.append(0, np.log(np.arange(1, images.sum() + 1)).cumsum())

    rows: list[tuple[object, ...]] = []
    for split in np.flatnonzero(images[1:] * images[0]) + 1:
        for name, own, first in zip(data.class_names, holding[split], holding[0], strict=True):
            shares = own / images[split], first / images[0]
            if max(shares) > LEAST_RATIO * min(shares):
                chance = _fisher(own, images[split], first, images[0], log_factorial)
                rows.append((data.names[split], "share of images", name, *shares, chance))
        for key, measure in MEASURES.items():
            values, reference = (per_image.loc[data.split == one, key].dropna() for one in (split, 0))
            above, chance = _rank_sum(values, reference)
            if abs(above - 0.5) >= LEAST_SHIFT:
                rows.append((data.names[split], measure, None, values.median(), reference.median(), chance))
    table = pd.DataFrame(rows, columns=list(COLUMNS)).astype(dict.fromkeys(COLUMNS[3:], float))
    tests = max((len(images) - 1) * (classes + len(MEASURES)), 1)
    return table[table["p_value"] < CHANCE / tests].sort_values("p_value", kind="stable", ignore_index=True)


def _fisher(own: int, of: int, other: int, other_of: int, log_factorial: NDArray[np.float64]) -> float:
    """The two-sided p-value of Fisher's exact test, for `own` in `of` against `other` in `other_of`."""
    both = own + other
    counts = np.arange(max(both - other_of, 0), min(both, of) + 1)
    logs = -log_factorial[[counts, of - counts, both - counts, other_of - both + counts]].sum(axis=0)
    weights = np.exp(logs - logs.max())
    return float(weights[logs <= logs[own - counts[0]] + 1e-7].sum() / weights.sum())


def _rank_sum(values: pd.Series, reference: pd.Series) -> tuple[float, float]:
    """Returns (how often a value is above a reference, the p-value), by the Mann-Whitney test."""
    ranks, pairs = pd.concat([values, reference]).rank(), len(values) * len(reference)
    if not pairs or not ranks.var():
        return 0.5, 1.0
    excess = ranks.iloc[: len(values)].sum() - len(values) * (len(ranks) + 1) / 2
    return 0.5 + excess / pairs, math.erfc(abs(excess) / math.sqrt(2 * ranks.var() * pairs / len(ranks)))
