"""The settings of an evaluation, checked on entry."""

from collections.abc import Mapping
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any

import numpy as np
import pandas as pd

from detviz._support.columns import plain
from detviz.engine.matcher import COCO_THRESHOLDS
from detviz.errors import InputError, unknown_name
from detviz.geometry.keypoints import COCO_SIGMAS
from detviz.matching.geometries import GEOMETRIES, OVERLAP_FLOOR

__all__ = ["OVERLAP_FLOOR", "Confidence", "Settings", "checked_confidence", "checked_iou"]

ERROR_ORDERS = ("classification_first", "tide")

Confidence = str | float | dict[str, float]  # "auto", one number, or a number per class name


@dataclass(frozen=True)
class Settings:
    """What is fixed for the life of an evaluation, unlike its IoU threshold and confidence."""

    max_detections: int | str | None = "auto"
    geometry: str = "box"
    error_order: str = "classification_first"
    keypoint_sigmas: tuple[float, ...] | None = None  # None for COCO's

    def __post_init__(self) -> None:
        for name, known in (("geometry", GEOMETRIES), ("error_order", ERROR_ORDERS)):
            if not isinstance(value := getattr(self, name), str) or value not in known:
                raise unknown_name(name, value, known)
        cap: Any = self.max_detections
        if _is_number(cap) and isinstance(cap, Integral) and int(cap) >= 1:
            object.__setattr__(self, "max_detections", int(cap))
        elif not (cap is None or _is_auto(cap)):
            raise InputError(f"max_detections must be 'auto', a whole number from 1, or None; got {cap!r}.")
        if self.keypoint_sigmas is not None:
            object.__setattr__(self, "keypoint_sigmas", _checked_sigmas(self.keypoint_sigmas, self.geometry))


def checked_iou(threshold: Any) -> float:
    """The threshold as a float; one of COCO's takes COCO's rounding, so that 0.9 means one thing."""
    if not _is_number(threshold) or not OVERLAP_FLOOR <= threshold <= 1:
        raise InputError(f"iou_threshold must be a number from {OVERLAP_FLOOR} to 1; got {threshold!r}.")
    on_grid = COCO_THRESHOLDS[np.abs(COCO_THRESHOLDS - threshold) < 1e-12]
    return float(on_grid[0] if on_grid.size else threshold)


def checked_confidence(confidence: Any) -> Confidence:
    """A plain copy of the setting. In a table of classes, NaN is the same as leaving a class out."""
    if _is_auto(confidence):
        return "auto"
    if isinstance(confidence, Mapping | pd.Series):
        return {
            str(name): _checked_score(value, f"confidence for class {name!r} must be")
            for name, value in confidence.items()
            if not (_is_number(value) and pd.isna(value))
        }
    return _checked_score(confidence, "confidence must be 'auto', a dict by class name, or")


def _checked_sigmas(sigmas: Any, geometry: str) -> tuple[float, ...] | None:
    """COCO's own become None, so that reports compare equal however they came by them."""
    if geometry != "keypoints":
        raise InputError(f"keypoint_sigmas needs geometry='keypoints'; the geometry is {geometry!r}.")
    listed = plain(sigmas)
    if not (
        isinstance(listed, list | tuple) and listed and all(_is_number(s) and 0 < s <= 1 for s in listed)
    ):
        raise InputError(
            "keypoint_sigmas must list one number above 0 and up to 1 for each keypoint, such as 0.025 for "
            f"an eye (COCO's are often printed ten times too large); got {sigmas!r}."
        )
    is_coco = len(listed) == len(COCO_SIGMAS) and np.allclose(listed, COCO_SIGMAS, rtol=1e-14, atol=0)
    return None if is_coco else tuple(map(float, listed))


def _checked_score(value: Any, requirement: str) -> float:
    if not _is_number(value) or not 0 <= value <= 1:
        raise InputError(f"{requirement} a number from 0 to 1; got {value!r}.")
    return float(value)


def _is_number(value: Any) -> bool:
    return isinstance(value, Real) and not isinstance(value, bool)


def _is_auto(value: Any) -> bool:
    return isinstance(value, str) and value == "auto"
