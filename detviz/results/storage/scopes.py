"""A scope as an evaluation of its own, so that its saved file holds nothing of the other images."""

from dataclasses import replace

import numpy as np

from detviz.matching.matches import Matching
from detviz.matching.operating_point import OperatingPoint, View
from detviz.matching.settings import Confidence

__all__ = ["scope_alone"]

NOTICES_LEFT_OUT = "Only this scope was saved. The notices from reading the whole data set were left out."


def scope_alone(view: View) -> View:
    """The same scores from the scope's images only. The cap and the confidence stay those of the whole."""
    if view.scope.key is None:
        return view
    whole = view.matching
    measured = whole.measured.take_images(view.scope.includes)
    data = replace(
        measured.data,
        tags={tag: values.remove_unused_categories() for tag, values in measured.data.tags.items()},
        notices=(NOTICES_LEFT_OUT,) if whole.data.notices else (),  # they may name other images
    )
    # A cap that one crowded image lifted must not come back without that image.
    settings = replace(whole.settings, max_detections=None) if whole.cap is None else whole.settings
    matching = Matching(replace(measured, data=data), settings)
    return View.of(matching, view.assignment.iou_threshold, _fixed_confidence(view.point), view.scope.key)


def _fixed_confidence(point: OperatingPoint) -> Confidence:
    """The numbers that a setting such as "auto" came to on all images."""
    if np.isnan(point.confidence).any():  # there are no predictions to choose by
        return point.setting
    if isinstance(point.confidence, np.ndarray):
        return dict(zip(point.matching.data.class_names, point.confidence.tolist(), strict=True))
    return point.confidence
