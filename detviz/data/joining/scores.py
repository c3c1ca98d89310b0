"""Finding the scores of predictions that hold them under a key that no reader knows."""

import re
from dataclasses import replace

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from detviz.data.annotations import Annotations
from detviz.data.fields import Fields
from detviz.errors import InputError, a_few

__all__ = ["with_scores_from_fields"]

_SOUNDS_LIKE_A_SCORE = re.compile("score|conf(?!ig)|prob|certain|likelihood|objectness|logit", re.IGNORECASE)
_IS_NO_SCORE = re.compile("occlu|trunc|visib|area|iou|time|angle|alpha|ratio|scale|thresh", re.IGNORECASE)


def with_scores_from_fields(predicted: Annotations, truth: Annotations) -> Annotations:
    """The one field that is plainly a score is used. Where that is in doubt, no score is made up."""
    if predicted.boxes.score is not None or not len(predicted.boxes):
        return predicted
    # A table's column counts as the image's if it is the same on all rows of each.
    of_images = predicted.images.fields.take(predicted.boxes.image) if predicted.format == "table" else {}
    numbers = {
        name: values
        for name, column in {**of_images, **predicted.boxes.fields}.items()
        if name not in truth.boxes.fields
        and name not in truth.images.fields
        and not _IS_NO_SCORE.search(name)
        if (values := _as_floats(column)) is not None
    }
    named = [name for name in numbers if _SOUNDS_LIKE_A_SCORE.search(name)]
    in_range = [name for name, values in numbers.items() if ((values >= 0) & (values <= 1)).all()]
    if len(named) == 1 and named[0] in in_range:
        notice = f"The scores of {predicted.label} were taken from {named[0]!r}."
        others = Fields({name: values for name, values in predicted.boxes.fields.items() if name != named[0]})
        boxes = replace(predicted.boxes, score=numbers[named[0]], fields=others)
        return replace(predicted, boxes=boxes, notices=(*predicted.notices, notice))
    if doubtful := named or [name for name in in_range if (numbers[name] % 1).any()]:
        raise InputError(
            f"{predicted.label} has no score, and {a_few(doubtful)} could hold it. Name the scores, which "
            "run from 0 to 1, score; if there are none, give every prediction the score 1."
        )
    return predicted


def _as_floats(column: NDArray[np.generic]) -> NDArray[np.float64] | None:
    if pd.api.types.infer_dtype(column) not in ("floating", "integer", "mixed-integer-float", "string"):
        return None
    try:
        return np.array([cell.replace(",", ".") if isinstance(cell, str) else cell for cell in column], float)
    except (ValueError, OverflowError):
        return None
