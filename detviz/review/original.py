"""The whole ground truth behind a report, which may itself hold only some classes or images."""

import os
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from hashlib import sha256
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
import pandas as pd
from numpy.typing import NDArray

from detviz._support.columns import lookup, plain
from detviz._support.loading import parse_json, read_bytes, suffix_of
from detviz.data.annotations import Annotations
from detviz.data.joining.classes import TruthClasses
from detviz.data.joining.images import image_keys
from detviz.data.joining.input_pair import NOMINAL_SIDE
from detviz.data.joining.selection import POOLED_NAME
from detviz.data.readers import read
from detviz.data.readers.folders import SPLITS
from detviz.data.tables import Boxes, Classes, EvaluationData
from detviz.errors import InputError, unknown_name
from detviz.geometry.box_formats import is_normalized

__all__ = ["Original"]


class Original:
    """A data set, and how a report's images, classes and objects lie within it."""

    def __init__(self, dataset: Annotations, data: EvaluationData, source: Any) -> None:
        self.data = data
        self.source = source  # what to read again; None if only the report knows the labels
        self.keys = image_keys(dataset.images)
        self.image_rows = lookup(self.keys, data.image_ids)  # of the report's images
        size, known = dataset.images.size.copy(), self.image_rows >= 0
        size[self.image_rows[known]] = data.images.size[known]  # predictions may have supplied some
        self.dataset = dataset.with_sizes(size)
        self.in_fractions = is_normalized(dataset.box_format)
        self.frame = np.nan_to_num(size, nan=NOMINAL_SIDE) if self.in_fractions else size
        self.classes = TruthClasses.of(dataset)
        boxes = dataset.with_sizes(self.frame).boxes
        position = np.arange(len(boxes)) if boxes.position is None else boxes.position
        ids = position if boxes.id is None else boxes.id
        self.boxes = replace(boxes, label=self.classes.rows[boxes.label], position=position, id=ids)
        assert data.objects.position is not None
        self.object_rows = lookup(position, data.objects.position)  # of the report's objects

    @classmethod
    def of(cls, data: EvaluationData, source: Any = None) -> "Original":
        """Read the ground truth again, and verify that it is what was evaluated."""
        source = data.truth_source.path if source is None else source
        if source is None:
            return cls(_held_by(data), data, None)
        if is_path := isinstance(source, str | os.PathLike):
            source = Path(source).expanduser().absolute()
        if is_path and not source.exists():
            raise InputError(
                f"The ground truth is no longer at {source}. "
                "Say where it is with detviz.review.Review(report, original=...)."
            )
        for dataset in _readings(source, data):
            if (original := cls(dataset, data, source))._holds_the_report():
                return original
        raise InputError(
            f"{source if is_path else 'The ground truth in memory'} does not hold the labels that this "
            "report was evaluated on. Restore them, or evaluate again."
        )

    @cached_property
    def fingerprint(self) -> str:
        """Of the classes, and of the labels as written and in order. Journals store it: never change it.

        What depends on `images=` is left out: sizes and, for label folders, the images without labels.
        """
        images, boxes = self.dataset.images, self.boxes
        image, labelled = pd.factorize(boxes.image)
        listed = [] if images.id is None else [images.id.tolist(), plain(images.file_name)]
        texts = [self.classes.names, self.keys[labelled].tolist(), listed]
        numbers = [image, boxes.label, boxes.position, self.dataset.numbers, _flags(boxes)]
        parts = [msgspec.json.encode(texts), *((np.asarray(n, "<f8") + 0.0).tobytes() for n in numbers)]
        return sha256(b"".join(sha256(part).digest() for part in parts)).hexdigest()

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
            rows = {name: row for row, name in enumerate(self.data.class_names[: self.data.truth_classes])}
            return np.array([rows.get(name, -1) for name in self.classes.names], np.int32)
        # Pooling hides a class filter, which shows only in the labels that the report lacks.
        rows_of_classes = np.full(len(self.classes.names), 0, np.int32)
        rows_of_classes[self.boxes.label[self.report_images[self.boxes.image] >= 0]] = -1
        rows_of_classes[self.boxes.label[self.object_rows]] = 0
        return rows_of_classes

    @cached_property
    def _rows_by_key(self) -> dict[str, int]:
        return {str(key): row for row, key in enumerate(self.keys.tolist())}

    def image_row(self, image_id: Any) -> int:
        if (row := self._rows_by_key.get(str(plain(image_id)))) is None:
            hint = " Images without a label file are known only if you evaluate with images=."
            problem = unknown_name("image", plain(image_id), self.keys[:1000].tolist())
            raise InputError(f"{problem}{hint if self.in_fractions else ''}")
        return row

    def class_row(self, name: Any) -> int:
        if (row := self.classes.find(plain(name))) is None:
            raise unknown_name("ground truth class", name, self.classes.names)
        return row

    def document(self) -> Mapping[str, Any] | None:
        """A COCO original with all its fields."""
        source = self.source
        if self.dataset.format not in ("COCO", "LVIS"):
            return None
        if isinstance(source, Path) or (isinstance(source, Annotations) and source.path):
            path = source if isinstance(source, Path) and source.is_file() else self.dataset.origin.label
            return parse_json(read_bytes(path), path)
        source = getattr(source, "dataset", source)
        return source if isinstance(source, Mapping) else None

    def _holds_the_report(self) -> bool:
        objects = self.data.objects
        if (self.image_rows < 0).any() or (self.object_rows < 0).any():
            return False
        ours = self.boxes.take(self.object_rows)
        covered = (self.report_images[self.boxes.image] >= 0) & (self.report_classes[self.boxes.label] >= 0)
        return bool(
            covered.sum() == len(objects)
            and np.array_equal(self.report_images[ours.image], objects.image)
            and np.array_equal(self.report_classes[ours.label], objects.label)
            and np.array_equal(_flags(ours), _flags(objects))
            and np.array_equal(ours.xywh, objects.xywh)
        )


def _flags(boxes: Boxes) -> NDArray[np.int64]:
    flags = np.zeros(len(boxes), np.int64)
    for bit, column in enumerate((boxes.crowd, boxes.ignore)):
        flags += 0 if column is None else column.astype(np.int64) << bit
    return flags


def _held_by(data: EvaluationData) -> Annotations:
    assert data.objects.position is not None
    return Annotations(
        replace(data.images, id=data.image_ids),
        Classes(name=data.class_names[: data.truth_classes]),
        data.objects.take(np.argsort(data.objects.position)),
    )


def _readings(source: Any, data: EvaluationData) -> Iterator[Annotations]:
    """A report does not record which split it read, nor which of a label file's two names it went by."""
    folder = data.image_folder if data.image_folder and data.image_folder.is_dir() else None
    has_splits = isinstance(source, Path) and (source.is_dir() or suffix_of(source) in (".yaml", ".yml"))
    for split in (None, *SPLITS) if has_splits else (None,):
        with suppress(InputError if has_splits else ()):  # type: ignore[arg-type]
            dataset = read(source, images=folder, split=split)
            yield dataset
            yield dataset.under_stated_names()
