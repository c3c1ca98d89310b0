"""The dark, flat, blurred and noisy ends of the measures of appearance, as candidates for weak slices."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from detviz.analysis.query import Condition, between
from detviz.appearance.stored import image_measures, object_measures
from detviz.matching.matches import Matching

__all__ = ["Extreme", "extremes"]

# By measure, the word for its low end and for its high end, where that end can trouble a detector.
ENDS = {
    "brightness": ("dark", "bright"),
    "contrast": ("low-contrast", ""),
    "sharpness": ("blurred", ""),
    "noise": ("", "noisy"),
    "saturation": ("colourless", "vivid"),
}
# Blur also lowers contrast, and low contrast lowers saturation. In a near tie, the cause should be named.
DISCOUNTS = {"contrast": 0.9, "saturation": 0.8}
SHARES = (0.05, 0.1, 0.15, 0.2, 0.25, 0.3, 0.4)  # of the images or objects, at which an end is cut off


class Extreme(NamedTuple):
    condition: Condition  # its label is a phrase such as "blurred objects (sharpness under 0.2)"
    inside: NDArray[np.bool_]

    @property
    def discount(self) -> float:
        return DISCOUNTS.get(self.condition.column.removeprefix("image_"), 1)


def extremes(matching: Matching, objects: NDArray[np.int64]) -> list[Extreme]:
    """Each end of each measure at several cuts. `inside` follows `objects`."""
    image, found = matching.objects.image[objects], []
    for name, values in image_measures(matching.data).items():
        found += _ends(name, values[image], values[np.unique(image)], "objects in {} images")
    for name, values in object_measures(matching.data).items():
        found += _ends(name, values[objects], values[objects], "{} objects")
    return found


def _ends(name: str, values: NDArray[np.float64], spread: NDArray[np.float64], phrase: str) -> list[Extreme]:
    if np.isnan(spread).all():
        return []
    measure = name.removeprefix("image_")
    (low_word, high_word), found = ENDS[measure], []
    for cut in _cuts(spread, np.array(SHARES)) if low_word else ():
        label = f"{phrase.format(low_word)} ({measure} under {cut:g})"
        found.append(Extreme(between(name, None, cut, label=label), values < cut))
    for cut in _cuts(spread, 1 - np.array(SHARES)) if high_word else ():
        label = f"{phrase.format(high_word)} ({measure} from {cut:g})"
        found.append(Extreme(between(name, cut, label=label), values >= cut))
    return found


def _cuts(values: NDArray[np.float64], shares: NDArray[np.float64]) -> list[float]:
    return list(dict.fromkeys(float(f"{cut:.2g}") for cut in np.nanquantile(values, shares)))
