"""The settings of an evaluation, checked on entry."""

from collections.abc import Mapping
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any

import numpy as np
import pandas as pd

from detviz.engine.matcher import COCO_THRESHOLDS
from detviz.errors import InputError, Message, Option, Phrase, unknown_name
from detviz.matching.measuring import OVERLAP_FLOOR
from detviz.matching.protocols import COCO, Cap, Protocol

__all__ = ["OVERLAP_FLOOR", "Confidence", "Settings", "checked_confidence", "checked_iou"]

_AUTO = Phrase("'auto'", "auto")

ERROR_ORDERS = ("classification_first", "tide")

Confidence = str | float | dict[str, float]  # "auto", one number, or a number per class name


@dataclass(frozen=True)
class Settings:
    """What is fixed for the life of an evaluation, unlike its IoU threshold and confidence."""

    max_detections: int | Cap | str | None = "auto"
    error_order: str = "classification_first"
    protocol: Protocol = COCO

    def __post_init__(self) -> None:
        if not isinstance(self.error_order, str) or self.error_order not in ERROR_ORDERS:
            raise unknown_name("error_order", self.error_order, ERROR_ORDERS)
        cap: Any = self.max_detections
        if _is_number(cap) and isinstance(cap, Integral) and int(cap) >= 1:
            object.__setattr__(self, "max_detections", int(cap))
        elif not (cap is None or isinstance(cap, Cap) or _is_auto(cap)):
            raise InputError(
                Option("max_detections"),
                " must be ",
                _AUTO,
                ", a whole number from 1, or ",
                Phrase("None", "none"),
                f"; got {cap!r}.",
            )


def checked_iou(threshold: Any) -> float:
    """The threshold as a float; one of COCO's takes COCO's rounding, so that 0.9 means one thing."""
    if not _is_number(threshold) or not OVERLAP_FLOOR <= threshold <= 1:
        raise InputError(
            Option("iou_threshold"), f" must be a number from {OVERLAP_FLOOR} to 1; got {threshold!r}."
        )
    on_grid = COCO_THRESHOLDS[np.abs(COCO_THRESHOLDS - threshold) < 1e-12]
    return float(on_grid[0] if on_grid.size else threshold)


def checked_confidence(confidence: Any) -> Confidence:
    """A plain copy of the setting. In a table of classes, NaN is the same as leaving a class out."""
    if _is_auto(confidence):
        return "auto"
    if isinstance(confidence, pd.DataFrame):
        raise InputError(Option("confidence"), ' got a whole table. Pass its column: table["confidence"].')
    if isinstance(confidence, pd.Series) and confidence.index.tolist() == ["all"]:  # of `thresholds()`
        return _checked_score(confidence.item(), "must be")
    if isinstance(confidence, Mapping | pd.Series):
        return {
            str(name): _checked_score(value, f"for class {name!r} must be")
            for name, value in confidence.items()
            if not (_is_number(value) and pd.isna(value))
        }
    return _checked_score(confidence, Message("must be ", _AUTO, ", a mapping by class name, or"))


def _checked_score(value: Any, requirement: str) -> float:
    if not _is_number(value) or not 0 <= value <= 1:
        raise InputError(Option("confidence"), " ", requirement, f" a number from 0 to 1; got {value!r}.")
    return float(value)


def _is_number(value: Any) -> bool:
    return isinstance(value, Real) and not isinstance(value, bool)


def _is_auto(value: Any) -> bool:
    return isinstance(value, str) and value == "auto"
