"""The images of some rows of a report, written as a data set."""

import os
from dataclasses import replace
from typing import Any

import numpy as np

from detviz._support.files import PathLike
from detviz.data.writers import Exported
from detviz.data.writers.selection import export_selection
from detviz.errors import InputError
from detviz.matching.operating_point import View
from detviz.results.selections import images_of

__all__ = ["export_rows"]


def export_rows(view: View, rows: Any, path: PathLike, format: str | None, *, overwrite: bool) -> Exported:
    """Each image has all its labels, whichever rows named it, and the predictions kept at the confidence."""
    if not isinstance(path, str | os.PathLike):
        raise InputError(f"export takes the rows and then a path; got a {type(path).__name__} as the path.")
    if not len(images := np.unique(images_of(view.data, rows))):
        raise InputError("There are no rows to export. Select some first.")
    kept = view.matching.predictions.take(np.flatnonzero(view.point.active))
    data = replace(view.data, objects=view.matching.objects, predictions=kept).take_images(images)
    return export_selection(data, path, format, overwrite=overwrite)
