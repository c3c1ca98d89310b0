"""Collecting the images and labelled corners that labelling tools write, image by image."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from detviz._support.columns import as_boxes, as_objects
from detviz.data.annotations import Annotations, Origin
from detviz.data.fields import Fields
from detviz.data.images.files import is_image, path_parts
from detviz.data.readers.box_columns import as_fields, take_flags, take_scores
from detviz.data.readers.common import as_sizes, classes_of
from detviz.data.readers.headings import CROWD, DIFFICULT, NamedColumns
from detviz.data.tables import Boxes, Images
from detviz.errors import InputError, a_few
from detviz.geometry import MASK

__all__ = ["Drawings"]


@dataclass
class Drawings:
    format: str
    geometry: str = "box"
    places: list[str] = field(default_factory=list)
    images: list[tuple[str, Any, Any]] = field(default_factory=list)
    fields: list[dict[str, Any]] = field(default_factory=list)
    stated_names: list[str] = field(default_factory=list)
    counts: list[int] = field(default_factory=list)
    boxes: list[tuple[Any, Any, dict[str, Any]]] = field(default_factory=list)
    masks: list[Any] = field(default_factory=list)  # per box; None for a plain one
    polygons: list[Any] = field(default_factory=list)  # the points of the shapes that are polygons
    skipped: list[str] = field(default_factory=list)  # the kinds of the shapes that have no box

    def add_image(self, place: str, file_name: str, width: Any, height: Any, fields: dict[str, Any]) -> None:
        self.places.append(place)
        self.images.append((file_name, width, height))
        self.fields.append(fields)
        self.counts.append(0)

    def add_file(
        self, path: str, name: str | None, stated: str, width: Any, height: Any, fields: dict[str, Any]
    ) -> None:
        """An image with a label file of its own, called `name` if it is read as part of a folder.

        The image is named after that file: the name `stated` inside goes stale when people rename both.
        """
        stem = (name or path_parts(path)[-1]).rpartition(".")[0]
        suffix = stated[stated.rfind(".") :] if is_image(stated) and not is_image(stem) else ""
        self.stated_names.append(stated or stem)
        self.add_image(path, stated if stated and name is None else stem + suffix, width, height, fields)

    def add_box(self, label: Any, corners: Any, attributes: dict[str, Any], mask: Any = None) -> None:
        """A box x1, y1, x2, y2 in the last image, with its score, flags and so on. Values may be text."""
        self.boxes.append((label, corners, attributes))
        self.masks.append(mask)
        self.counts[-1] += 1

    def dataset(self, *, declared: Sequence[str] = (), notices: Sequence[str] = ()) -> Annotations:
        origin = Origin.of_parts(self.places, self.counts, "object")
        names, widths, heights = ([image[i] for image in self.images] for i in range(3))
        labels, corners, attributes = ([box[i] for box in self.boxes] for i in range(3))
        if self.geometry == "box" and [len(points) for points in self.polygons] == [4] * len(self.boxes):
            # This is how a tool without quadrilaterals holds oriented boxes such as DOTA's.
            attributes = [
                own | {"poly": p.ravel().tolist()} for own, p in zip(attributes, self.polygons, strict=True)
            ]
        columns = NamedColumns(Fields.of_records(attributes), self.format)
        self._check_unique(names)
        images = Images(
            as_sizes(widths, heights, self.places.__getitem__),
            file_name=as_objects(names),
            fields=Fields.of_records(self.fields),
        )
        label, classes = classes_of(labels, origin, declared=declared)
        boxes = Boxes(
            np.repeat(np.arange(len(names), dtype=np.int32), np.array(self.counts, int)),
            label,
            as_boxes(corners, origin),
            score=take_scores(columns, origin),
            crowd=take_flags(columns, CROWD, origin),
            ignore=take_flags(columns, DIFFICULT, origin),
            fields=as_fields(columns),
        )
        if self.geometry == "keypoints":
            raise InputError(f"Keypoints are not read from {self.format}. Export them as COCO keypoints.")
        if self.geometry == "mask":
            boxes = replace(boxes, shape=MASK.parse(self.masks, origin), area=np.full(len(boxes), np.nan))
        if self.skipped:
            kinds = a_few(dict.fromkeys(self.skipped))
            notices = [
                *notices,
                f"Skipped {len(self.skipped):,} {self.format} shapes without a box: {kinds}.",
            ]
        dataset = Annotations(
            images, classes, boxes, notices=tuple(notices), format=self.format, origin=origin
        )
        if self.stated_names != names and len(set(self.stated_names)) == len(names):
            dataset = replace(dataset, stated_names=as_objects(self.stated_names))
        return dataset.written_as("xyxy")

    def _check_unique(self, names: list[str]) -> None:
        first: dict[str, int] = {}
        for row, name in enumerate(names):
            if first.setdefault(name, row) != row:
                raise InputError(
                    f"{self.places[first[name]]} and {self.places[row]} both describe {name!r}. Keep one."
                )
