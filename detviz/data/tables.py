"""The column tables that every reader fills and everything else reads."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from typing_extensions import Self

from detviz._support.columns import as_holdable, as_objects, lookup
from detviz.data.fields import Fields
from detviz.data.images.source import ImageSource
from detviz.geometry import BOX, Geometry, Shapes
from detviz.geometry.base import Instances

__all__ = ["Boxes", "Classes", "EvaluationData", "Images", "Provenance", "to_corners"]

_BOX_COLUMNS = ("image", "label", "xywh", "score", "id", "area", "crowd", "ignore", "position")


@dataclass(frozen=True, eq=False)
class Images:
    """One row per image. A column that the source does not state is None."""

    size: NDArray[np.float64]  # (n, 2), width and height in pixels; NaN where unknown
    id: NDArray[Any] | None = None  # int64, or str objects
    file_name: NDArray[np.object_] | None = None
    fields: Fields = field(default_factory=Fields)

    def __post_init__(self) -> None:
        for name in ("id", "file_name"):  # whichever reader they come from, tables must be able to hold them
            object.__setattr__(self, name, as_holdable(getattr(self, name)))

    def __len__(self) -> int:
        return len(self.size)

    def take(self, rows: NDArray[Any]) -> "Images":
        return Images(
            size=self.size[rows],
            id=None if self.id is None else self.id[rows],
            file_name=None if self.file_name is None else self.file_name[rows],
            fields=self.fields.take(rows),
        )

    @staticmethod
    def concat(parts: Sequence["Images"]) -> "Images":
        fields = Fields.concat([part.fields for part in parts], list(map(len, parts)))
        return Images(**_stacked(parts, ("size", "id", "file_name")), fields=fields)


@dataclass(frozen=True, eq=False)
class Classes:
    """One row per class, known by id, by name or by both."""

    id: NDArray[Any] | None = None
    name: NDArray[np.object_] | None = None
    fields: Fields = field(default_factory=Fields)

    def __len__(self) -> int:
        return next((len(column) for column in (self.id, self.name) if column is not None), 0)

    def keys(self) -> list[Any]:
        """The names, or the ids where there are none."""
        return next((column.tolist() for column in (self.name, self.id) if column is not None), [])


@dataclass(frozen=True, eq=False)
class Boxes:
    """One row per ground-truth object or per prediction. A column that the source does not state is None."""

    image: NDArray[np.int32]  # row in the image table
    label: NDArray[np.int32]  # row in the class table
    xywh: NDArray[np.float64]  # (n, 4), C-contiguous; left, top, width and height in pixels
    score: NDArray[np.float64] | None = None
    id: NDArray[Any] | None = None
    area: NDArray[np.float64] | None = None  # what COCO's size ranges use, where it is not the box's area
    crowd: NDArray[np.bool_] | None = None  # an ignored region that any number of predictions may match
    ignore: NDArray[np.bool_] | None = None  # objects: never counted; predictions: not counted if unmatched
    shape: Shapes | None = None  # for a geometry other than boxes
    position: NDArray[np.integer] | None = None  # the box's place among those of its source, from 0
    fields: Fields = field(default_factory=Fields)

    def __len__(self) -> int:
        return len(self.image)

    def take(self, rows: NDArray[np.integer]) -> Self:
        columns = {name: getattr(self, name) for name in (*_BOX_COLUMNS, "shape", "fields")}
        taken = {name: values.take(rows, axis=0) for name, values in columns.items() if values is not None}
        return replace(self, **taken)

    @staticmethod
    def concat(parts: Sequence["Boxes"]) -> "Boxes":
        """The rows of several tables in turn. Scores, ids and shapes are kept only if all have them."""

        def completed(part: Boxes) -> Boxes:
            unflagged = np.zeros(len(part), bool)
            defaults = {"area": part.box_area, "crowd": unflagged, "ignore": unflagged}
            lacking: dict[str, Any] = {name: defaults[name] for name in used if getattr(part, name) is None}
            return replace(part, **lacking)

        used = [
            name for name in ("area", "crowd", "ignore") if any(getattr(p, name) is not None for p in parts)
        ]
        shapes = [part.shape for part in parts if part.shape is not None]
        return Boxes(
            **_stacked(list(map(completed, parts)), _BOX_COLUMNS),
            shape=shapes[0].concat(*shapes[1:]) if len(shapes) == len(parts) else None,
            fields=Fields.concat([part.fields for part in parts], list(map(len, parts))),
        )

    @property
    def instances(self) -> Instances:
        return Instances(self.image, self.xywh, self.shape, self.area, self.crowd, self.ignore, self.score)

    @property
    def regular(self) -> NDArray[np.bool_]:
        """The objects that count: neither crowds nor ignored."""
        flags = [flag for flag in (self.crowd, self.ignore) if flag is not None]
        return ~np.any([np.zeros(len(self), bool), *flags], axis=0)

    @property
    def dont_care(self) -> NDArray[np.bool_]:
        """The crowds that are of no class, and excuse predictions of any."""
        if self.crowd is None or "dont_care" not in self.fields:
            return np.zeros(len(self), bool)
        return self.crowd & (self.fields["dont_care"] == True)  # noqa: E712

    @property
    def box_area(self) -> NDArray[np.float64]:
        return self.xywh[:, 2] * self.xywh[:, 3]

    @property
    def coco_area(self) -> NDArray[np.float64]:
        return self.box_area if self.area is None else self.area


class Provenance(NamedTuple):
    """Where one side was read from."""

    format: str | None = None  # as `Annotations.format`
    path: Path | None = None  # its file or folder
    in_memory: Any = None  # or else the object, only so that a review can export all of it; never saved


@dataclass(frozen=True, eq=False)
class EvaluationData:
    """Ground truth and predictions over one image table and one class table.

    Images are in COCO's ranking order. Boxes are in the order of their source, and no table here shares
    memory with what the user passed in.
    """

    images: Images
    image_ids: NDArray[Any]  # the ground truth's ids, or its file stems where it has none
    class_names: NDArray[np.object_]  # unique; the ground truth's classes, then those only predicted
    truth_classes: int  # how many of the names are the ground truth's
    objects: Boxes  # always with positions, and with ids: the source's, or else those positions
    predictions: Boxes  # always with scores, and with ids like the objects'
    tags: dict[str, pd.Categorical] = field(default_factory=dict)  # per image
    split_by: tuple[str, ...] = ()  # the tags that become scopes
    geometry: Geometry = BOX
    class_fields: Fields = field(default_factory=Fields)  # among them the ground truth's `id`, if it has ids
    image_source: ImageSource | None = None  # gives the pixels of a row of `named_images`
    embedder: Any = None  # what gave the objects their vectors, until the report is saved
    name: str = "ground truth"  # of the data set, for display
    notices: tuple[str, ...] = ()
    left_out: dict[str, str] = field(default_factory=dict)  # images that could not be scored, and why
    metadata: dict[str, Any] = field(default_factory=dict)  # of the run that made the predictions
    truth_source: Provenance = field(default_factory=Provenance)
    prediction_source: Provenance = field(default_factory=Provenance)
    sizes_in_doubt: bool | None = None  # of a shard: whether the whole has many labels outside their image
    # Of a copy made for sharing: the original, whose names and fields tell which images are related.
    unredacted: "EvaluationData | None" = None

    @cached_property
    def named_images(self) -> Images:
        """The image table with `image_ids` as its ids, so that every image has a name to be found by."""
        return replace(self.images, id=self.image_ids)

    @staticmethod
    def concat(parts: Sequence["EvaluationData"]) -> "EvaluationData":
        """The images of several evaluations in turn, over the classes of all. The rest is the first's."""
        labelled = dict.fromkeys(name for part in parts for name in part.class_names[: part.truth_classes])
        names = as_objects(
            list(labelled | dict.fromkeys(name for part in parts for name in part.class_names))
        )
        lengths = [len(part.images) for part in parts]

        def joined(side: str) -> Boxes:
            moved = []
            for part, first in zip(parts, np.cumsum([0, *lengths]).tolist(), strict=False):
                boxes, labels = getattr(part, side), lookup(names, part.class_names)
                moved.append(replace(boxes, image=boxes.image + first, label=labels[boxes.label]))
            return Boxes.concat(moved)

        tags = [Fields({name: np.asarray(tag, object) for name, tag in part.tags.items()}) for part in parts]
        class_fields = Fields.concat([p.class_fields for p in parts], [len(p.class_names) for p in parts])
        every_name = np.concatenate([part.class_names for part in parts])
        return replace(
            parts[0],
            images=Images.concat([part.images for part in parts]),
            image_ids=np.concatenate([part.image_ids for part in parts]),
            class_names=names,
            truth_classes=len(labelled),
            class_fields=class_fields.take(len(every_name) - 1 - lookup(every_name[::-1], names)),
            objects=joined("objects"),
            predictions=joined("predictions"),
            tags={name: pd.Categorical(values) for name, values in Fields.concat(tags, lengths).items()},
            notices=tuple(dict.fromkeys(notice for part in parts for notice in part.notices)),
            left_out={name: reason for part in parts for name, reason in part.left_out.items()},
        )

    def take_images(self, rows: NDArray[np.integer]) -> "EvaluationData":
        """These images, in this order, with their boxes."""
        return replace(
            self._renumbered("image", rows, len(self.images)),
            images=self.images.take(rows),
            image_ids=self.image_ids[rows],
            tags={name: values[rows] for name, values in self.tags.items()},
        )

    def take_classes(self, rows: NDArray[np.integer]) -> "EvaluationData":
        """These classes, given in ascending order, with their boxes."""
        return replace(
            self._renumbered("label", rows, len(self.class_names)),
            class_names=self.class_names[rows],
            class_fields=self.class_fields.take(rows),
            truth_classes=int((rows < self.truth_classes).sum()),
        )

    def _renumbered(self, column: str, kept: NDArray[np.integer], total: int) -> "EvaluationData":
        new_row = lookup(kept, np.arange(total))
        if (new_row == np.arange(total)).all():
            return self

        def moved(boxes: Boxes) -> Boxes:
            rows = new_row.take(getattr(boxes, column))
            changes: dict[str, Any] = {column: rows}
            boxes = replace(boxes, **changes)
            return boxes if len(kept) == total else boxes.take(np.flatnonzero(rows >= 0))

        return replace(self, objects=moved(self.objects), predictions=moved(self.predictions))


def _stacked(parts: Sequence[Any], names: Sequence[str]) -> dict[str, Any]:
    """Those of these columns that every part has."""
    columns = {name: [getattr(part, name) for part in parts] for name in names}
    return {name: np.concatenate(own) for name, own in columns.items() if all(c is not None for c in own)}


def to_corners(xywh: NDArray[np.float64]) -> NDArray[np.float64]:
    """(n, 4) left, top, right and bottom."""
    return np.hstack([xywh[:, :2], xywh[:, :2] + xywh[:, 2:]])
