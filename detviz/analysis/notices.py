"""What the evaluation itself skipped or assumed; reading and joining add their own notices."""

import numpy as np

from detviz.analysis.matching import Matching
from detviz.analysis.outcomes import OperatingPoint
from detviz.errors import a_few

__all__ = ["describe_cap", "notices"]


def describe_cap(matching: Matching) -> str:
    if matching.cap is None:
        return "none"
    if matching.cap == "coco":
        return f"{matching.geometry.cap} per image and class"
    return f"{matching.cap} per image"


def notices(point: OperatingPoint) -> list[str]:
    matching = point.matching
    said = list(matching.paired.notices)
    if dropped := np.count_nonzero(~matching.kept):
        said.append(
            f"The cap of {describe_cap(matching)} drops {dropped:,} of {len(matching.kept):,} predictions. "
            "Pass max_detections=None to keep them all."
        )
    if matching.cap is None and matching.settings.max_detections == "auto":
        cap = matching.geometry.cap
        said.append(
            f"An image holds more than {cap} objects of one class, so predictions are not capped. "
            f"coco_stats keeps COCO's cap of {cap}, and can be lower than mAP."
        )
    if sizeless := np.count_nonzero(~(matching.paired.images.size.prod(axis=1) > 0)):
        said.append(
            f"{sizeless:,} of {matching.images:,} images have no size and are left out of the size views."
        )
    if isinstance(point.setting, dict) and matching.kept.any():
        predicted = matching.paired.class_names[np.unique(matching.predictions.label)]
        if unset := [name for name in predicted if name not in point.setting]:
            best = point.assignment.best_confidence
            said.append(
                f"No confidence was given for {a_few(unset)}: they use {best:.3f}, the best for pooled F1."
            )
    return said
