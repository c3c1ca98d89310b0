"""From rows of a result's tables to the images that they lie on."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from detviz.data.tables import EvaluationData
from detviz.errors import InputError

__all__ = ["images_of"]


def images_of(data: EvaluationData, rows: Any) -> NDArray[np.intp]:
    """The image row of each row of a table with `image_id`, or of each of some ids or file names."""
    if isinstance(rows, pd.DataFrame):
        if rows.empty:  # as a widget's selection is before any click
            return np.empty(0, np.intp)
        if "image_id" not in rows.columns and rows.index.name != "image_id":
            raise InputError(
                "These rows have no image_id. Take them from objects, detections, per_image, "
                "annotation_issues or a widget's selection."
            )
        rows = rows["image_id"] if "image_id" in rows.columns else rows.index
    if isinstance(rows, pd.Series) and rows.dtype == bool:
        raise InputError("This is a mask. Pass the rows that it selects, as in report.objects[mask].")
    wanted = list(rows) if isinstance(rows, Iterable) and not isinstance(rows, str) else [rows]
    known = {str(id_): row for row, id_ in enumerate(data.image_ids.tolist())}
    if data.images.file_name is not None:
        names = pd.Series(data.images.file_name).drop_duplicates(keep=False)
        known = dict(zip(names, names.index, strict=True)) | known
    if unknown := [name for name in wanted if str(name) not in known]:
        raise InputError(f"There is no image {unknown[0]!r}. per_image lists the ids and file names.")
    return np.array([known[str(name)] for name in wanted], np.intp)
