"""Which suspects are decided. They are known by label and by place, so another model's count too."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from detviz.analysis.rows import CORNERS
from detviz.engine.overlaps import Overlaps
from detviz.engine.pairs import find_pairs
from detviz.geometry.box_formats import to_xywh
from detviz.review.image_labels import SAME_OBJECT
from detviz.review.operations import Operation
from detviz.review.original import Original
from detviz.review.replay import Replay

__all__ = ["DECISIONS", "decisions", "suspected_labels"]

DECISIONS = ("open", "accepted", "rejected", "settled")  # settled: another edit has dealt with it
OPEN, ACCEPTED, REJECTED, SETTLED = range(4)


def decisions(original: Original, replay: Replay, suspects: pd.DataFrame) -> pd.Categorical:
    """One of DECISIONS for each suspect."""
    codes = np.full(len(suspects), OPEN)
    if replay.operations and len(suspects):
        _about_labels(codes, original, replay, suspects)
        _about_places(codes, original, replay, suspects)
    names: Any = pd.Index(DECISIONS)
    return pd.Categorical.from_codes(codes, names)


def suspected_labels(original: Original, suspects: pd.DataFrame) -> NDArray[np.int64]:
    """The row in the whole ground truth of each suspect's label, or -1."""
    return np.append(original.object_rows, -1)[suspects["object"].to_numpy()]


def _decision(operation: Operation) -> int:
    return REJECTED if operation.kind == "reject" else ACCEPTED


def _about_labels(
    codes: NDArray[np.int64], original: Original, replay: Replay, suspects: pd.DataFrame
) -> None:
    edited = replay.edited
    rows = suspected_labels(original, suspects)
    fixes = {"wrong_class": edited.relabelled, "imprecise_box": edited.moved, "impossible_box": edited.moved}
    for issue, changed in fixes.items():
        by_row = np.where(changed | ~edited.present, SETTLED, OPEN)
        for operation, labels in replay.applied():
            if operation.issue == issue and operation.id in labels.targets:
                by_row[replay.row_of(labels, labels.targets[operation.id])] = _decision(operation)
        asked = (suspects["issue"] == issue).to_numpy()
        codes[asked] = by_row[rows[asked]]


def _about_places(
    codes: NDArray[np.int64], original: Original, replay: Replay, suspects: pd.DataFrame
) -> None:
    edited = replay.edited
    missing = np.flatnonzero(suspects["issue"] == "missing_label")
    missing = missing[np.argsort(suspects["image"].to_numpy()[missing], kind="stable")]
    proposed = suspects.iloc[missing]
    image, names = proposed["image"].to_numpy(np.int32), proposed["class"].to_numpy(object)
    limit = np.tile(np.nan_to_num(original.frame[original.image_rows[image]], nan=np.inf), 2)
    corners = proposed[list(CORNERS)].to_numpy().clip(0, limit)  # as accepting them would
    xywh = to_xywh(corners, "xyxy")

    def under(
        boxes: NDArray[np.float64], images: NDArray[np.int32], classes: NDArray[np.object_]
    ) -> Overlaps:
        pairs = find_pairs(boxes, images, xywh, image, floor=SAME_OBJECT)
        return pairs.where((classes[pairs.query] == names[pairs.target]) | original.pooled)

    def in_report(images: NDArray[np.integer]) -> tuple[NDArray[np.int64], NDArray[np.int32]]:
        """Which of these images the report has, in its order, and their rows there."""
        rows = original.report_images[images]
        order = np.argsort(rows, kind="stable")[np.count_nonzero(rows < 0) :]
        return order, rows[order]

    changed = np.flatnonzero(edited.present & (edited.added | edited.moved | edited.relabelled))
    order, images = in_report(edited.boxes.image[changed])
    labels = edited.boxes.take(changed[order])
    codes[
        missing[under(labels.xywh, images, np.array(edited.classes.names, object)[labels.label]).target]
    ] = SETTLED

    made = [pair for pair in replay.applied() if pair[0].issue == "missing_label" and pair[0].box]
    order, images = in_report(np.array([of.image for _, of in made], int))
    made = [made[at] for at in order]
    boxes = to_xywh(np.reshape([of.placed(one, one.box) for one, of in made], (-1, 4)), "xyxy")
    nearest = under(boxes, images, np.array([one.class_name for one, _ in made], object)).best_targets().row
    for (operation, _), at in zip(made, nearest.tolist(), strict=True):
        if at >= 0:
            codes[missing[at]] = _decision(operation)
