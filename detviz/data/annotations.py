"""One side of an evaluation, as read from a file or an object."""

from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from typing_extensions import Self

from detviz._support.columns import as_objects
from detviz.data.images.source import ImageSource
from detviz.data.images.stores import FolderImages
from detviz.data.tables import Boxes, Classes, Images
from detviz.errors import a_few
from detviz.geometry.box_formats import is_normalized, to_xywh

__all__ = ["Annotations", "Origin", "Request"]


@dataclass(frozen=True)
class Request:
    """What the caller tells a reader besides the source."""

    label: str = "the data"  # what messages call the source
    image_source: ImageSource | None = None
    split: str | None = None
    geometry: str = "box"
    keypoint_shape: tuple[int, ...] = ()  # the ground truth's, for lines of text that do not say their own
    is_predictions: bool = False  # for formats in which labels and results look alike, or lie together

    @property
    def image_folder(self) -> Path | None:
        """`images=`, if it is a folder on this computer."""
        return None if self.image_source is None else self.image_source.folder


@dataclass(frozen=True, eq=False)
class Origin:
    """Where each box was written, for messages. Call it with a row."""

    label: str
    unit: str = "entry"
    number: NDArray[np.integer] | None = None  # per box; by default its row, counted from 1
    part: NDArray[np.integer] | None = None  # per box, its index into `parts`
    parts: tuple[str, ...] = ()  # the files or images that a source consists of

    @staticmethod
    def of_parts(parts: list[str], counts: list[int], unit: str) -> "Origin":
        """For boxes that come part by part, `counts` of them in each."""
        sizes = np.array(counts, np.int32)
        part = np.repeat(np.arange(len(parts), dtype=np.int32), sizes)
        before = np.repeat(np.cumsum(sizes, dtype=np.int32) - sizes, sizes)
        return Origin("", unit, np.arange(1, len(part) + 1, dtype=np.int32) - before, part, tuple(parts))

    def __call__(self, row: int) -> str:
        place = self.label if self.part is None else self.parts[self.part[row]]
        return f"{place}, {self.unit} {row + 1 if self.number is None else self.number[row]}"


@dataclass(frozen=True, eq=False, repr=False)
class Annotations:
    """Ground truth or predictions as column tables.

    A box's score is NaN where the source gives none. Boxes that the source gives as fractions of an image
    of unknown size are NaN too, until they are joined to a side that knows the size. An area is NaN where
    it is left to the mask or the keypoints.
    """

    images: Images
    classes: Classes
    boxes: Boxes
    path: Path | None = None  # where it was read from; None for an object in memory
    name: str | None = None  # what the source calls itself
    notices: tuple[str, ...] = ()
    format: str = "tables"  # such as "COCO", "YOLO" or "VOC"
    image_source: ImageSource | None = None
    stated_names: NDArray[np.object_] | None = (
        None  # what label files call their images, if not by their own name
    )
    label: str = "the data"  # what messages call it
    origin: Origin = Origin("the data")
    geometry: str = "box"  # what it was read for
    keypoint_shape: tuple[int, ...] = ()  # joints and numbers per joint, if it was read from lines of poses
    box_format: str = "xywh"  # how `stated` was understood
    stated: NDArray[np.float64] | None = (
        None  # the source's four numbers per box, unless they are `boxes.xywh`
    )

    lists_every_image: bool = True  # False for label files, since an image without objects needs none
    image_sets: dict[str, NDArray[np.int32]] = field(default_factory=dict)  # each split's image rows
    measured: tuple[int, ...] = ()  # the image rows whose size was read from the image
    unscaled_scores: NDArray[np.float64] | None = None  # as read, from a format that allows any range
    tolerates_faults: bool = False  # any number of impossible boxes: in training, or in a part of a whole

    @property
    def numbers(self) -> NDArray[np.float64]:
        """(n, 4), the boxes as the source wrote them."""
        return self.boxes.xywh if self.stated is None else self.stated

    def with_images_in(self, folder: Path) -> Self:
        """With this folder as the source of its images, if it exists."""
        return replace(self, image_source=FolderImages(folder)) if folder.is_dir() else self

    def written_as(self, box_format: str) -> Self:
        """The same data, with its numbers understood in this format."""
        xywh = to_xywh(self.numbers, box_format)
        if is_normalized(box_format):
            xywh = xywh * np.tile(self.images.size, 2)[self.boxes.image]
        return replace(self, boxes=replace(self.boxes, xywh=xywh), box_format=box_format, stated=self.numbers)

    def take_boxes(self, rows: NDArray[np.integer]) -> Self:
        """Only these boxes. Messages still name the place where each was written."""
        origin = self.origin
        origin = replace(
            origin,
            number=rows + 1 if origin.number is None else origin.number[rows],
            part=None if origin.part is None else origin.part[rows],
        )
        stated = None if self.stated is None else self.stated[rows]
        return replace(self, boxes=self.boxes.take(rows), origin=origin, stated=stated)

    def under_stated_names(self) -> Self:
        """For label files whose own names turn out not to be their images'."""
        if self.stated_names is None:
            return self
        return replace(self, images=replace(self.images, file_name=self.stated_names), stated_names=None)

    def with_sizes(self, size: NDArray[np.float64]) -> Self:
        resized = replace(self, images=replace(self.images, size=size))
        return resized.written_as(self.box_format) if is_normalized(self.box_format) else resized

    def with_image_source(self, source: ImageSource) -> Self:
        """The same data, with the sizes that it lacks taken from the images."""
        if self.stated_names is not None and source.missing(self.images.take(np.arange(1))):
            renamed = self.under_stated_names()
            if not source.missing(renamed.images.take(np.arange(1))):
                return renamed.with_image_source(source)
        whole = self if self.lists_every_image else self.with_background_images(source.others(self.images))
        size = whole.images.size.copy()
        unknown = np.flatnonzero(np.isnan(size).any(axis=1))
        size[unknown] = source.sizes(whole.images, unknown.tolist())
        measured = (*self.measured, *unknown[size[unknown, 0] > 0].tolist())
        return replace(whole.with_sizes(size), image_source=source, measured=measured, lists_every_image=True)

    def with_background_images(self, names: list[str]) -> Self:
        """The same data, and after its images these, which have no objects."""
        if not names:
            return self
        added = Images(np.full((len(names), 2), np.nan), file_name=as_objects(names))
        notice = (
            f"{len(names):,} images have no label file, and count as holding no objects: {a_few(names, 3)}."
        )
        return replace(
            self,
            images=Images.concat([self.images, added]),
            stated_names=None
            if self.stated_names is None
            else np.append(self.stated_names, as_objects(names)),
            notices=(*self.notices, notice),
        )

    def __repr__(self) -> str:
        counts = f"{len(self.images):,} images, {len(self.boxes):,} boxes, {len(self.classes):,} classes"
        return f"<Dataset ({self.format}): {counts}>"
