"""What the evaluation itself skipped or assumed; reading and joining add their own notices."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from detviz.analysis.caching import cached
from detviz.analysis.matching import Matching
from detviz.analysis.outcomes import OperatingPoint
from detviz.data.tables import Boxes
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
    said = [*matching.paired.notices, *_repetitions(matching)]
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


@cached
def _repetitions(matching: Matching) -> list[str]:
    """Images that were written out twice, as a distributed sampler does to fill its last batch."""
    sides = {
        "predictions": (matching.predictions, "false alarms"),
        "labels": (matching.objects, "objects of their own"),
    }
    return [
        f"The {name} of {len(images):,} of {matching.images:,} images are there more than once, such as of "
        f"image {matching.paired.image_ids[images[0]]}. The copies count as {what}: remove them."
        for name, (boxes, what) in sides.items()
        if len(images := _repeated_images(boxes, matching.images))
    ]


def _repeated_images(boxes: Boxes, images: int) -> NDArray[np.int64]:
    """Those of which at least half the rows, and at least two, are exact copies of earlier ones."""
    # A cheap look first: an image's first box must come again.
    total, left = np.bincount(boxes.image, minlength=images), boxes.xywh[:, 0]
    like_first = left == left.take((np.cumsum(total) - total).take(boxes.image))
    likely = boxes.take(
        np.flatnonzero((np.bincount(boxes.image[like_first], minlength=images) > 1)[boxes.image])
    )
    rows = pd.DataFrame(likely.xywh).assign(image=likely.image, label=likely.label, score=likely.score)
    copies = np.bincount(likely.image[rows.duplicated()], minlength=images)
    return np.flatnonzero(copies >= np.maximum(total / 2, 2))
