"""A whole set of labels, and how a journal recognises it and its images."""

import os
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from hashlib import sha256
from pathlib import Path
from typing import Any
from zlib import crc32

import msgspec
import numpy as np
import pandas as pd
from numpy.typing import NDArray

from detviz._support.columns import plain
from detviz._support.plain_text import escape_surrogates
from detviz.data.annotations import Annotations
from detviz.data.images.files import stem_of
from detviz.data.images.names import match_names
from detviz.data.joining.classes import TruthClasses
from detviz.data.joining.images import image_keys
from detviz.data.joining.input_pair import NOMINAL_SIDE
from detviz.data.tables import Boxes
from detviz.engine.ordering import grouped
from detviz.errors import InputError, remedy, unknown_name
from detviz.geometry.box_formats import is_normalized
from detviz.review.operations import Operation

__all__ = ["GroundTruth", "flags_of", "location_of", "row_hashes"]

SAMPLE_SIZE = 128
LEAST_SHARED = 0.1  # of the labels, for two sets to be versions of one. Unrelated sets share none.
HASH_FACTOR = np.uint64(0x9E3779B97F4A7C15)

ImageName = tuple[str, str | None, str | None]  # an operation's image, file_name and image_labels


class GroundTruth:
    """`boxes` are in pixels of `frame`, have ids and positions, and their labels are rows of `classes`."""

    def __init__(self, dataset: Annotations) -> None:
        self.dataset, size = dataset, dataset.images.size
        self.keys = image_keys(dataset.images)
        self.in_fractions = is_normalized(dataset.box_format)
        self.frame = np.nan_to_num(size, nan=NOMINAL_SIDE) if self.in_fractions else size
        self.classes = TruthClasses.of(dataset)
        boxes = dataset.with_sizes(self.frame).boxes
        position = np.arange(len(boxes)) if boxes.position is None else boxes.position
        ids = position if boxes.id is None else boxes.id
        self.boxes = replace(boxes, label=self.classes.rows[boxes.label], position=position, id=ids)
        # A report that stands in for its ground truth has numbered such images already.
        is_numbered = dataset.path is None and np.array_equal(self.keys, np.arange(len(self.keys)))
        self._nameless = dataset.images.file_name is None and (dataset.images.id is None or is_numbered)
        self._found: dict[ImageName, int] = {}

    # The data set

    @cached_property
    def fingerprint(self) -> str:
        """A hash of the classes and the labels, as written and in order. Journals store it: never change it.

        What depends on `images=` is left out: sizes and, for label folders, the images without labels.
        """
        images, boxes = self.dataset.images, self.boxes
        image, labelled = pd.factorize(boxes.image)
        listed = [] if images.id is None else [images.id.tolist(), plain(images.file_name)]
        texts = [self.classes.names, self.keys[labelled].tolist(), listed]
        numbers = [image, boxes.label, boxes.position, self.dataset.numbers, flags_of(boxes)]
        parts = [msgspec.json.encode(texts), *((np.asarray(n, "<f8") + 0.0).tobytes() for n in numbers)]
        return sha256(b"".join(sha256(part).digest() for part in parts)).hexdigest()

    @property
    def sample(self) -> list[int]:
        """The smallest hashes of the labels (a MinHash sketch), which few changes leave much the same."""
        return self._label_hashes[:SAMPLE_SIZE].tolist()

    def resembles(self, sample: Sequence[int]) -> bool:
        """Whether these are a version of the labels that gave the sample, or a part of them, or more."""
        ours = self._label_hashes
        if len(sample) >= SAMPLE_SIZE:  # it says nothing of larger hashes
            ours = ours[ours <= max(sample)]
        shared = np.isin(ours, np.array(sample, np.int64)).sum()
        return bool(shared >= max(1, LEAST_SHARED * min(len(ours), len(sample))))

    @cached_property
    def _label_hashes(self) -> NDArray[np.int64]:
        """Sorted, of each label's image and rounded box. Journals store them: never change them."""
        images = self.dataset.images
        names = self.keys if images.file_name is None else map(stem_of, images.file_name)
        seeds = [0 if self._nameless else crc32(str(name).encode()) for name in names]
        numbers = self.dataset.numbers * 1000 if self.in_fractions else self.boxes.xywh
        return np.unique(row_hashes(np.array(seeds, np.uint64)[self.boxes.image], numbers))

    # Its images and classes

    def image_row(self, image_id: Any) -> int:
        if (row := self._rows_by_key.get(str(plain(image_id)))) is None:
            hint = remedy(" Images without a label file are known only if you evaluate with {images}.")
            problem = unknown_name("image", plain(image_id), self.keys[:1000].tolist())
            raise InputError(problem, hint if self.in_fractions else "")
        return row

    def class_row(self, name: Any) -> int:
        if (row := self.classes.find(plain(name))) is None:
            raise unknown_name("ground truth class", name, self.classes.names)
        return row

    def labels_of(self, image: int) -> NDArray[np.int64]:
        """The rows of an image's labels."""
        order, starts = self._by_image
        return order[starts[image] : starts[image + 1]]

    def image_fields(self, image: int) -> dict[str, Any]:
        """The fields by which an operation names this image."""
        images, size = self.dataset.images, self.frame[image]
        return {
            "image": str(self.keys[image]),
            "file_name": None if images.file_name is None else str(images.file_name[image]),
            "image_labels": self._hash_of_labels(image) if self._nameless else None,
            "size": tuple(size.tolist()) if (size > 0).all() else None,
        }

    def images_of(self, operations: Sequence[Operation]) -> list[int]:
        """The row of each operation's image, or -1. A file name counts before an id, which tools renumber."""
        names = [(one.image, one.file_name, one.image_labels) for one in operations]
        self._found |= {name: self._find_exactly(*name) for name in set(names) - self._found.keys()}
        file_names = self.dataset.images.file_name
        if file_names is not None and (lost := [name for name in set(names) if self._found[name] is None]):
            wanted = list({str(name[1]) for name in lost})
            rows = dict(zip(wanted, match_names(file_names.tolist(), wanted).rows.tolist(), strict=True))
            self._found |= {name: rows[str(name[1])] for name in lost}
        return [self._found[name] for name in names]

    def _find_exactly(self, key: str, file_name: str | None, image_labels: str | None) -> Any:
        """A row, -1, or None if only another spelling of the file name could still match."""
        row, file_names = self._rows_by_key.get(key, -1), self.dataset.images.file_name
        if file_name is not None and file_names is not None:
            return row if row >= 0 and file_names[row] == file_name else None
        if image_labels is None or (row >= 0 and self._hash_of_labels(row) == image_labels):
            return row
        rows = self._rows_by_labels[image_labels]
        return rows[0] if len(rows) == 1 else -1

    def _hash_of_labels(self, image: int) -> str:
        boxes = sorted((self.dataset.numbers[self.labels_of(image)] + 0.0).tolist())
        return sha256(msgspec.json.encode(boxes)).hexdigest()[:16]

    @cached_property
    def _rows_by_labels(self) -> dict[str, list[int]]:
        rows = defaultdict(list)
        for image in range(len(self.keys)):
            rows[self._hash_of_labels(image)].append(image)
        return rows

    @cached_property
    def _rows_by_key(self) -> dict[str, int]:
        return {str(key): row for row, key in enumerate(self.keys.tolist())}

    @cached_property
    def _by_image(self) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
        return grouped(self.boxes.image, len(self.keys))


def row_hashes(seeds: NDArray[np.uint64], numbers: NDArray[np.float64]) -> NDArray[np.int64]:
    """48 bits for each seed and its row of rounded numbers. Journals store them: never change this."""
    hashes = seeds
    for column in np.nan_to_num(numbers).clip(-1e15, 1e15).round().astype(np.int64).T:
        hashes = (hashes ^ (hashes >> np.uint64(32)) ^ column.astype(np.uint64)) * HASH_FACTOR
    return (hashes >> np.uint64(16)).astype(np.int64)


def location_of(path: Path | None) -> str:
    """Where a ground truth is, as a journal states it."""
    return escape_surrogates(os.path.normpath(path) if path else "in memory")


def flags_of(boxes: Boxes) -> NDArray[np.int64]:
    """1 for a crowd, plus 2 for an ignored label."""
    flags = np.zeros(len(boxes), np.int64)
    for bit, column in enumerate((boxes.crowd, boxes.ignore)):
        flags += 0 if column is None else column.astype(np.int64) << bit
    return flags
