"""A map of the embedded boxes, on which those that look alike lie near each other."""

import numpy as np
import pandas as pd

from detviz._support.caching import cached
from detviz.appearance.stored import Side, embeddings_of
from detviz.matching.matches import Matching

__all__ = ["projection"]


@cached
def projection(matching: Matching, side: Side) -> pd.DataFrame:
    """By row, `x` and `y` from 0 to 1: the first two principal components of the vectors.

    It holds every embedded row, so that no scope or threshold moves a point.
    """
    held = embeddings_of(matching.data, side)
    places = np.zeros((len(held.rows), 2))
    if len(held.rows):
        centred = held.vectors - held.vectors.mean(axis=0)
        # The smaller of the two products gives the same components.
        is_tall = len(centred) >= centred.shape[1]
        axes = np.linalg.eigh(centred.T @ centred if is_tall else centred @ centred.T)[1][:, :-3:-1]
        places[:, : axes.shape[1]] = centred @ axes if is_tall else axes
        places *= np.where((places**3).sum(axis=0) < 0, -1, 1)  # a component's sign is arbitrary
        spread = np.ptp(places, axis=0)
        places = np.where(spread > 1e-5, (places - places.min(axis=0)) / spread.clip(1e-5), 0.5)
    return pd.DataFrame(places, held.rows, ["x", "y"])
