"""Which objects a history's entry found. It is stored apart, so that a hundred entries need no matching."""

from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from detviz.matching.fingerprints import canonical_objects
from detviz.matching.operating_point import View
from detviz.results.storage.archive import open_archive
from detviz.results.storage.reports import restore

__all__ = ["found_members", "read_found"]

_ROWS, _FOUND = "entry/objects.bin", "entry/found.bin"


def found_members(view: View) -> dict[str, Any]:
    """The objects that count, in the order that every listing of this ground truth shares."""
    rows = canonical_objects(view.matching)
    rows = view.objects(rows[view.matching.regular[rows]])
    return {_ROWS: rows.astype("<i4"), _FOUND: view.point.found[rows]}


def read_found(path: Path) -> tuple[NDArray[np.int32], NDArray[np.bool_]]:
    """Returns (rows of the entry's objects, whether each was found). Format 1 has to be matched again."""
    with open_archive(path) as archive:
        if _FOUND in archive:
            return archive.numbers(_ROWS, "<i4"), archive.numbers(_FOUND, "?")
    members = found_members(restore(path, None)[0])
    return members[_ROWS], members[_FOUND]
