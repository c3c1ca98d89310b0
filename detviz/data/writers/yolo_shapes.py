"""The lines of a YOLO data set for Ultralytics' segment, OBB and pose tasks."""

from typing import Any

import numpy as np
import yaml

from detviz.data.tables import Boxes, EvaluationData
from detviz.data.writers.edited import Edited, Written, number_text
from detviz.data.writers.outlines import polygons
from detviz.data.writers.yolo import DECIMALS

__all__ = ["with_shapes"]


def with_shapes(boxes_only: Written, data: EvaluationData, edited: Edited) -> Written:
    """The same data set, with the shapes in place of the labels' boxes, and `predictions/` beside it."""
    files: dict[str, Any] = dict(boxes_only.files)
    config, stems = yaml.safe_load(files["data.yaml"]), edited.label_stems()
    number_of = {name: number for number, name in config["names"].items()}
    counted = data.objects.take(np.flatnonzero(data.objects.regular))
    for folder, boxes in (("labels", counted), ("predictions", data.predictions)):
        lines: list[list[str]] = [[] for _ in stems]
        for row, values in enumerate(_fractions(data, boxes)):
            score = [] if boxes.score is None else [boxes.score[row]]
            words = " ".join(number_text(value, DECIMALS) for value in (*values, *score))
            lines[boxes.image[row]].append(f"{number_of[data.class_names[boxes.label[row]]]} {words}\n")
        files |= {
            f"{folder}/{stem}.txt": "".join(own).encode() for stem, own in zip(stems, lines, strict=True)
        }
    lost = "ids, stated areas and attributes"
    if data.geometry.name == "keypoints":
        config["kpt_shape"] = [len(data.geometry.sigmas), 3]  # type: ignore[attr-defined]
        files["data.yaml"] = yaml.safe_dump(config, allow_unicode=True, sort_keys=False).encode()
        lost += ", so OKS goes by the area of the box"
    of_boxes = edited.left_behind("YOLO")
    return Written(
        files, [*(n for n in boxes_only.notices if n not in of_boxes), f"YOLO has no place for {lost}."]
    )


def _fractions(data: EvaluationData, boxes: Boxes) -> list[Any]:
    if not len(boxes):
        return []
    size, shapes = data.images.size[boxes.image], boxes.shape
    if data.geometry.name != "keypoints":
        return [(points / own).ravel() for points, own in zip(polygons(shapes), size, strict=True)]
    joints = shapes.joints / np.column_stack([size, np.ones(len(size))])[:, None]  # type: ignore[union-attr]
    centres = boxes.xywh[:, :2] + boxes.xywh[:, 2:] / 2
    return list(np.hstack([centres / size, boxes.xywh[:, 2:] / size, joints.reshape(len(boxes), -1)]))
