"""Following one model through the entries of a history."""

from collections import Counter
from pathlib import Path

import numpy as np
import pandas as pd

from detviz.errors import ComparisonError
from detviz.results.storage.found import read_found

__all__ = ["SAME_TEST", "found_by_version", "series_of", "version_names"]

# Entries compare only if they agree in all of these: otherwise an easier test would pass for progress.
SAME_TEST = [
    "fingerprint",
    "scope",
    "images",
    "geometry",
    "keypoint_sigmas",
    "protocol",
    "cap",
    "iou_threshold",
]


def series_of(entries: pd.DataFrame) -> list[pd.DataFrame]:
    """The rows of a history's table by model and test, the most recently recorded series first."""
    return [series.iloc[::-1] for _, series in entries.iloc[::-1].groupby(["model", *SAME_TEST], sort=False)]


def version_names(series: pd.DataFrame) -> list[str]:
    """Unique names: an entry without a version, or with another's, goes by its number in the series."""
    uses = Counter(series["version"])
    return [
        version if version and uses[version] == 1 else f"{version} #{number}".strip()
        for number, version in enumerate(series["version"], 1)
    ]


def found_by_version(series: pd.DataFrame) -> pd.DataFrame:
    """Whether each version found each object, by the objects' rows in the last entry."""
    rows, found = zip(*(read_found(Path(file)) for file in series["file"]), strict=True)
    if len(set(map(len, (*rows, *found)))) > 1:
        raise ComparisonError(
            f"The entries of {series['model'].iloc[0]} count different objects, as when their tags or image "
            "sizes differ. Evaluate every version with the same options."
        )
    order = np.argsort(rows[-1])
    index, columns = (
        pd.Index(rows[-1][order].astype(np.int64), name="object"),
        pd.Index(version_names(series), name="version"),
    )
    return pd.DataFrame(np.column_stack(found)[order], index, columns)
