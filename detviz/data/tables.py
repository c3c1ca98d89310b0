"""The column tables that every reader fills and everything else reads."""

from dataclasses import dataclass, field, fields, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from typing_extensions import Self

from detviz._support.columns import as_holdable
from detviz.geometry.keypoints import Skeleton

__all__ = ["Boxes", "Classes", "EvaluationData", "Images", "to_corners"]


@dataclass(frozen=True, eq=False)
class Images:
    """One row per image. A column that the source does not state is None."""

    size: NDArray[np.float64]  # (n, 2), width and height in pixels; NaN where unknown
    id: NDArray[Any] | None = None  # int64, or str objects
    file_name: NDArray[np.object_] | None = None
    fields: dict[str, NDArray[np.object_]] = field(default_factory=dict)  # anything else; None where absent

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
            fields={name: column[rows] for name, column in self.fields.items()},
        )


@dataclass(frozen=True, eq=False)
class Classes:
    """One row per class, known by id, by name or by both."""

    id: NDArray[Any] | None = None
    name: NDArray[np.object_] | None = None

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
    # For other geometries, as in COCO's JSON: polygons, RLE or flat keypoints. Once the sides are joined they
    # are checked and in pixels, `xywh` encloses a mask, and keypoints are numbers, (n, 3 * joints).
    shape: NDArray[Any] | None = None
    position: NDArray[np.integer] | None = None  # the box's place among those of its source, from 0

    def __len__(self) -> int:
        return len(self.image)

    def take(self, rows: NDArray[np.integer]) -> Self:
        columns = {column.name: getattr(self, column.name) for column in fields(self)}
        taken = {name: values.take(rows, axis=0) for name, values in columns.items() if values is not None}
        return replace(self, **taken)

    @property
    def regular(self) -> NDArray[np.bool_]:
        """The objects that count: neither crowds nor ignored."""
        flags = [flag for flag in (self.crowd, self.ignore) if flag is not None]
        return ~np.any([np.zeros(len(self), bool), *flags], axis=0)

    @property
    def box_area(self) -> NDArray[np.float64]:
        return self.xywh[:, 2] * self.xywh[:, 3]

    @property
    def coco_area(self) -> NDArray[np.float64]:
        return self.box_area if self.area is None else self.area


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
    skeleton: Skeleton = field(default_factory=Skeleton)  # has joints only if the shapes are keypoints
    image_folder: Path | None = None
    name: str = "ground truth"  # of the data set, for display
    notices: tuple[str, ...] = ()
    truth_path: Path | None = None  # the ground truth's file or folder; None for an object in memory
    truth_object: Any = None  # that object, only so that a review can export all of it; never saved
    truth_format: str | None = None  # as `Dataset.format`
    image_cap: int | None = (
        None  # predictions per image, where the data set's own protocol replaces COCO's cap
    )


def to_corners(xywh: NDArray[np.float64]) -> NDArray[np.float64]:
    """(n, 4) left, top, right and bottom."""
    return np.hstack([xywh[:, :2], xywh[:, :2] + xywh[:, 2:]])
