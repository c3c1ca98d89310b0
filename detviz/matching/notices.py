"""What the evaluation itself skipped or assumed; reading and joining add their own notices."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from detviz._support.caching import cached
from detviz.data.tables import Boxes, EvaluationData
from detviz.errors import Message, a_few, remedy
from detviz.matching.matches import Matching
from detviz.matching.operating_point import OperatingPoint
from detviz.matching.sampling_units import sampling_units

__all__ = ["describe_cap", "describe_left_out", "notices"]


def describe_cap(matching: Matching) -> str:
    return str(matching.cap or "none")


def describe_left_out(data: EvaluationData) -> str:
    """What a one-line summary ends with: "; 3 images left out", or nothing."""
    count = len(data.left_out)
    return f"; {count:,} image{'s' * (count > 1)} left out" if count else ""


def notices(point: OperatingPoint) -> list[str]:
    matching = point.matching
    said = [*matching.data.notices, *_repetitions(matching)]
    if grouping := sampling_units(matching.data, None).note:
        said.append(grouping)
    if impossible := np.count_nonzero(matching.impossible):
        said.append(
            f"Labels without area or outside their image: {impossible:,}. They are listed in "
            "annotation_issues, and count as missed only in coco_stats."
        )
    if dropped := np.count_nonzero(~matching.kept):
        said.append(
            Message(
                f"The cap of {describe_cap(matching)} drops {dropped:,} of {len(matching.kept):,} "
                "predictions. ",
                remedy("Pass {max_detections} to keep them all.", max_detections=None),
            )
        )
    if matching.cap is None and matching.settings.max_detections == "auto" and matching.protocol.cap:
        cap = matching.protocol.cap.limit
        said.append(
            f"An image holds more than {cap} objects of one class, so predictions are not capped. "
            f"coco_stats keeps COCO's cap of {cap}, and can be lower than mAP."
        )
    if sizeless := np.count_nonzero(~(matching.data.images.size.prod(axis=1) > 0)):
        said.append(
            Message(
                f"{sizeless:,} of {matching.images:,} images have no size and are left out of the size views",
                remedy(". State their sizes in the labels, or pass {images}."),
            )
        )
    if isinstance(point.setting, dict) and matching.kept.any():
        predicted = matching.data.class_names[np.unique(matching.predictions.label)]
        if unset := [name for name in predicted if name not in point.setting]:
            best = point.assignment.best_confidence
            said.append(
                f"No confidence was given for {a_few(unset)}: they use {best:.3f}, the best for pooled F1."
            )
    return said


@cached
def _repetitions(matching: Matching) -> list[str]:
    """As left by a second run that appends to the same files, or a sampler that pads its last batch."""
    tied = np.flatnonzero(np.diff(matching.score) == 0)  # rows go by score, so a copy ties with a neighbour
    sides = {
        "Labels": matching.objects.take(np.flatnonzero(matching.regular)),
        "Predictions": matching.predictions.take(np.union1d(tied, tied + 1)),
    }
    return [
        f"{name} that repeat an earlier one exactly, and count twice: {len(images):,}, such as in image "
        f"{matching.data.image_ids[images[0]]}."
        for name, boxes in sides.items()
        if len(images := _images_of_copies(boxes))
    ]


def _images_of_copies(boxes: Boxes) -> NDArray[np.int32]:
    columns = (boxes.image, boxes.label, boxes.area, boxes.score, *boxes.xywh.T)
    stated = pd.DataFrame({number: column for number, column in enumerate(columns) if column is not None})
    keys = pd.util.hash_pandas_object(stated, index=False)  # many times quicker than comparing columns
    return boxes.image[keys.duplicated()]
