"""The whole ground truth behind a report, which may itself hold only some classes or images."""

import os
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from detviz._support.columns import lookup
from detviz._support.loading import read_bytes
from detviz.data.annotations import Annotations
from detviz.data.joining.images import image_keys
from detviz.data.joining.relabelling import MEMBERS
from detviz.data.joining.rotation import placed, with_corners
from detviz.data.joining.selection import POOLED_NAME
from detviz.data.joining.shapes import prepared_side
from detviz.data.readers import read
from detviz.data.readers.archives import unpacked
from detviz.data.readers.splits import splits_of
from detviz.data.tables import Boxes, Classes, EvaluationData
from detviz.data.writers.verbatim import parse_document
from detviz.errors import InputError
from detviz.geometry import ORIENTED
from detviz.matching.federated import as_labelled
from detviz.review.ground_truth import GroundTruth, flags_of

__all__ = ["Original", "document_of", "readings", "with_known_sizes"]


class Original(GroundTruth):
    """The ground truth, and how a report's images, classes and objects lie within it."""

    def __init__(self, dataset: Annotations, data: EvaluationData, source: Any) -> None:
        super().__init__(with_known_sizes(dataset, data))
        self.data = data
        self.source = source  # what to read again; None if only the report knows the labels
        self.image_rows = lookup(self.keys, data.image_ids)  # of the report's images
        assert self.boxes.position is not None
        assert data.objects.position is not None
        self.object_rows = lookup(self.boxes.position, data.objects.position)  # of the report's objects

    @classmethod
    def of(cls, data: EvaluationData, source: Any = None) -> "Original":
        """Read the ground truth again, and verify that it is what was evaluated."""
        source = data.truth_source.path if source is None else source
        if source is None and data.geometry.has_shapes and (source := data.truth_source.in_memory) is None:
            raise InputError(
                f"This report has no ground truth file, and keeps its {data.geometry.plural} without "
                "their own boxes. Pass the labels again: detviz.review.Review(report, original=ground_truth)."
            )
        if source is None:
            return cls(_held_by(data), data, None)
        is_path = isinstance(source, str | os.PathLike)
        for dataset in readings(source, data):
            if (original := cls(dataset, data, dataset.path if is_path else source))._holds_the_report():
                return original
        raise InputError(
            f"{source if is_path else 'The ground truth in memory'} does not hold the labels that this "
            "report was evaluated on. Restore them, or evaluate again."
        )

    @cached_property
    def scored(self) -> Boxes:
        """The labels in the report's geometry. Those that it ignores are flagged."""
        boxes, geometry = self.boxes, self.data.geometry
        if geometry.keys:
            shaped = prepared_side(self.dataset, self.dataset.box_format, self.frame, geometry, is_truth=True)
            boxes = replace(boxes, **shaped.boxes.instances._asdict())
            boxes = replace(boxes, area=geometry.areas(boxes.instances, self.frame))
        elif geometry is ORIENTED:
            turned = placed(with_corners(self.dataset.with_sizes(self.frame)).boxes)
            boxes = replace(
                boxes, xywh=turned.xywh, shape=turned.shape, area=turned.area, fields=turned.fields
            )
        for name in ("crowd", "ignore"):
            if (marked := getattr(self.data.objects, name)) is not None and (self.object_rows >= 0).all():
                flags = np.zeros(len(boxes), bool) if (own := getattr(boxes, name)) is None else own.copy()
                flags[self.object_rows] |= marked
                changes: dict[str, Any] = {name: flags}
                boxes = replace(boxes, **changes)
        return boxes

    @cached_property
    def pooled(self) -> bool:
        """Whether the report scores all classes as one."""
        if self.data.class_names.tolist() != [POOLED_NAME]:
            return False
        own = self.classes.by_name.get(POOLED_NAME)
        return own is None or bool((self.boxes.label[self.object_rows] != own).any())

    @cached_property
    def report_images(self) -> NDArray[np.int32]:
        """Each image's row in the report, or -1."""
        return lookup(self.image_rows, np.arange(len(self.keys)))

    @cached_property
    def report_classes(self) -> NDArray[np.int32]:
        """Each class's row in the report, or -1."""
        if not self.pooled:
            names = self.data.class_names[: self.data.truth_classes]
            groups = self.data.class_fields.get(MEMBERS, names[:, None])[: len(names)]
            rows = {name: row for row, members in enumerate(groups) for name in members}
            return np.array([rows.get(name, -1) for name in self.classes.names], np.int32)
        # Pooling hides a class filter, which shows only in the labels that the report lacks.
        rows_of_classes = np.full(len(self.classes.names), 0, np.int32)
        rows_of_classes[self.boxes.label[self.report_images[self.boxes.image] >= 0]] = -1
        rows_of_classes[self.boxes.label[self.object_rows]] = 0
        return rows_of_classes

    def report_labels(self, boxes: Boxes) -> NDArray[np.int32]:
        """For the labels, and any added after them, the class's row in the report, or -1."""
        labels = self.report_classes[boxes.label]
        labels[np.flatnonzero(self.boxes.dont_care)] = 0  # they are of no class, and always count
        return labels

    def _holds_the_report(self) -> bool:
        objects = as_labelled(self.data).objects
        if (self.image_rows < 0).any() or (self.object_rows < 0).any():
            return False
        try:
            ours = self.scored.take(
                rows := lookup(np.asarray(self.boxes.position), np.asarray(objects.position))
            )
        except InputError:  # as when another split has no masks
            return False
        covered = (self.report_images[self.boxes.image] >= 0) & (self.report_labels(self.boxes) >= 0)
        return bool(
            covered.sum() == len(objects)
            and np.array_equal(self.report_images[ours.image], objects.image)
            and np.array_equal(self.report_labels(self.boxes)[rows], objects.label)
            and np.array_equal(flags_of(ours), flags_of(objects))
            and np.array_equal(ours.xywh, objects.xywh)
        )


def _held_by(data: EvaluationData) -> Annotations:
    data = as_labelled(data)
    assert data.objects.position is not None
    return Annotations(
        replace(data.images, id=data.image_ids),
        Classes(name=data.class_names[: data.truth_classes]),
        data.objects.take(np.argsort(data.objects.position)),
    )


def with_known_sizes(dataset: Annotations, data: EvaluationData) -> Annotations:
    """Predictions may have supplied image sizes that the ground truth lacks."""
    rows = lookup(image_keys(dataset.images), data.image_ids)
    size, unknown = dataset.images.size.copy(), rows >= 0
    unknown[unknown] = np.isnan(size[rows[unknown], 0])
    size[rows[unknown]] = data.images.size[unknown]
    return dataset.with_sizes(size)


def readings(source: Any, data: EvaluationData) -> Iterator[Annotations]:
    """A report does not record which split it read, nor which of a label file's two names it went by."""
    splits: list[str] = []
    if isinstance(source, str | os.PathLike):
        if not unpacked(source := Path(source).expanduser().absolute()).exists():
            raise InputError(
                f"The ground truth is no longer at {source}. "
                "Say where it is with detviz.review.Review(report, original=...)."
            )
        splits = splits_of(source)
    folder = data.image_source and data.image_source.folder
    images = None if folder and not folder.is_dir() else data.image_source
    for split in (None, *splits):
        with suppress(InputError if splits else ()):  # type: ignore[arg-type]
            dataset = read(source, images=images, split=split, geometry=data.geometry.name)
            yield dataset
            yield dataset.under_stated_names()


def document_of(dataset: Annotations, source: Any) -> Mapping[str, Any] | None:
    """A COCO original with all its fields."""
    if dataset.format not in ("COCO", "LVIS"):
        return None
    if dataset.path is not None:
        path = place if (place := unpacked(dataset.path)).is_file() else dataset.origin.label
        return parse_document(read_bytes(path), path)
    source = getattr(source, "dataset", source)
    return source if isinstance(source, Mapping) else None
