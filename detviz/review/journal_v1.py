"""Migrating a journal of version 1, which names each label by its position in the ground truth."""

from collections.abc import Sequence
from hashlib import sha256
from typing import Any

import msgspec
import numpy as np

from detviz.errors import InputError
from detviz.review.ground_truth import GroundTruth
from detviz.review.image_labels import ImageLabels
from detviz.review.operations import Corners, Kind, Operation

__all__ = ["OperationV1", "migrated"]


class OperationV1(msgspec.Struct, frozen=True):
    kind: Kind
    image: str = ""
    label: int | None = None  # a position in the ground truth; -1, -2, ... for the labels added, in turn
    class_name: str | None = None
    box: Corners | None = None
    size: tuple[float, float] | None = None  # of the image, if the ground truth is in fractions of it
    issue: str | None = None
    model: str | None = None
    time: str = ""


def migrated(lines: Sequence[OperationV1], truth: GroundTruth) -> list[Operation]:
    """The operations that were not undone, in today's form. `truth` must have the journal's fingerprint."""
    in_force: list[OperationV1] = []
    for line in lines:
        if line.kind == "undo":
            del in_force[-1:]
        else:
            in_force.append(line)

    assert truth.boxes.position is not None
    images: dict[int, ImageLabels] = {}
    added: list[tuple[int, int | None]] = []  # each one's image and index
    operations = []
    for number, old in enumerate(in_force):
        image = truth.image_row(old.image)
        labels = images[image] = images.get(image) or ImageLabels(truth, image)
        stated = truth.boxes.position[labels.rows].tolist()
        index = None
        if old.label in stated:
            index = stated.index(old.label)
        elif old.label is not None:
            if not (0 < -old.label <= len(added) and added[-old.label - 1][0] == image):
                raise InputError(f"it edits label {old.label}, which image {old.image!r} lacks")
            index = added[-old.label - 1][1]
        # The same line gets the same id wherever it is migrated, so that copies of a journal merge.
        id_ = sha256(msgspec.json.encode([number, old])).hexdigest()[:16]
        operation = labels.operation(old.kind, index, id=id_, **_fields(old, truth.frame[image]))
        labels.apply(operation)
        operations.append(operation)
        if old.kind == "add":
            added.append((image, labels.targets.get(id_)))
    return operations


def _fields(old: OperationV1, size: Any) -> dict[str, Any]:
    if old.kind in ("add", "move") and old.box is None:
        raise InputError(f"it has an edit without a box, made at {old.time}")
    box = old.box
    if box is not None and old.size is not None and min(old.size) > 0:
        box = tuple((np.tile(size / old.size, 2) * box).round(6).tolist())
    return {
        "class_name": old.class_name,
        "box": box,
        "issue": old.issue,
        "model": old.model,
        "time": old.time,
    }
