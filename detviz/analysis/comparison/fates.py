"""What became of each object over the versions of a model."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from numpy.typing import NDArray

__all__ = ["FATES", "fates"]

FATES = ("never_learned", "forgotten", "unstable", "learned")


def fates(found: NDArray[np.bool_], versions: Sequence[str]) -> pd.DataFrame:
    """From objects by versions: each one's `fate`, `times_found`, `times_lost` and the version `last_found`.

    An object that the last version misses is forgotten if an earlier one found it. One that it finds is
    unstable if it was lost in the later half of the versions; early losses are part of any training.

    >>> fates(np.array([[0, 0, 0], [1, 1, 0], [1, 0, 1], [0, 1, 1]], bool), "abc")["fate"].tolist()
    ['never_learned', 'forgotten', 'unstable', 'learned']
    """
    lost, ever = found[:, :-1] & ~found[:, 1:], found.any(axis=1)
    lost_late = lost[:, max(len(versions) // 2 - 1, 0) :].any(axis=1)
    fate = np.select([~ever, ~found[:, -1], lost_late], [0, 1, 2], 3)
    last = np.where(ever, len(versions) - 1 - found[:, ::-1].argmax(axis=1), -1)
    return pd.DataFrame(
        {
            "fate": pd.Categorical.from_codes(fate, pd.Index(FATES)),
            "times_found": found.sum(axis=1),
            "times_lost": lost.sum(axis=1),
            "last_found": pd.Categorical.from_codes(last, pd.Index(list(versions))),
        }
    )
