"""What every kind of shape must offer. The rest of detviz knows shapes only through these types."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass, fields, replace
from typing import Any, ClassVar, NamedTuple

import numpy as np
from numpy.typing import NDArray
from typing_extensions import Self

from detviz._support.columns import Values, Where, as_objects, plain
from detviz.engine.overlaps import Overlaps
from detviz.engine.ragged import Ragged
from detviz.errors import InputError, Option, remedy

__all__ = ["Geometry", "Instances", "Shapes", "Side", "StoredColumn", "Words", "check_pixels"]

FRACTIONS_UP_TO = 1.5

Floats = NDArray[np.float64]
Flags = NDArray[np.bool_]
StoredColumn = Callable[[str, str], NDArray[Any]]  # from a column's name and type to its numbers


@dataclass(frozen=True, eq=False)
class Shapes(ABC):
    """A column of shapes. Each field that is an array or a `Ragged` has one row per shape."""

    def __len__(self) -> int:
        return len(next(iter(self._columns().values())))

    def take(self, rows: NDArray[np.integer], axis: int = 0) -> Self:
        return replace(self, **{name: column.take(rows, axis) for name, column in self._columns().items()})

    def concat(self, *others: Self) -> Self:
        parts = [part for part in (self, *others) if len(part)] or [self]
        joined: dict[str, Any] = {
            name: (Ragged.concat if isinstance(column, Ragged) else np.concatenate)(
                [getattr(part, name) for part in parts]
            )
            for name, column in self._columns().items()
        }
        return replace(parts[0], **joined)

    @abstractmethod
    def to_coco(self) -> Values:
        """Each shape as plain values, which its geometry's `parse` reads back."""

    def _columns(self) -> dict[str, Any]:
        values = {field.name: getattr(self, field.name) for field in fields(self)}
        return {name: value for name, value in values.items() if isinstance(value, np.ndarray | Ragged)}


class Instances(NamedTuple):
    """What a geometry knows of the objects, or of the predictions."""

    image: NDArray[np.int32]
    xywh: Floats
    shape: Any  # the geometry's own `Shapes`
    area: Floats | None  # for COCO's size ranges; None for the box's, and NaN where it is left to the shape
    crowd: Flags | None
    ignore: Flags | None
    score: Floats | None

    @property
    def box_area(self) -> Floats:
        return self.xywh[:, 2] * self.xywh[:, 3]

    @property
    def coco_area(self) -> Floats:
        return self.box_area if self.area is None else self.area


class Side(NamedTuple):
    """Where instances come from, and where to leave remarks on them."""

    is_truth: bool
    label: str
    where: Where
    notices: list[str]


class Words(NamedTuple):
    """What sentences call a geometry's shapes, and the measure by which they fit."""

    shape: str
    shapes: str
    exactness: str  # the question that AP75 answers
    measure: str = "IoU"
    measure_in_full: str = "intersection over union"


@dataclass(frozen=True)
class Geometry(ABC):
    """One kind of shape. What is not overridden holds for plain boxes, which have no column of shapes."""

    name: ClassVar[str]
    plural: ClassVar[str]  # what messages call the shapes in a file
    words: ClassVar[Words]
    keys: ClassVar[tuple[str, ...]] = ()  # what sources call the shapes, COCO's key first
    has_edges: ClassVar[bool] = True  # whether a prediction says where its object ends
    drawn_as: ClassVar[str | None] = None  # the front end's name for the lines of `outlines`

    @property
    def has_shapes(self) -> bool:
        return self.drawn_as is not None

    @abstractmethod
    def overlaps(self, predictions: Instances, objects: Instances, size: Floats, floor: float) -> Overlaps:
        """Every pair in one image that overlaps by `floor` or more. Both sides are sorted by image."""

    # Reading

    def parse(self, values: Values, where: Where) -> Shapes | None:
        """Check shapes as people write them, and copy them into a column."""
        return None

    def envelopes(self, shapes: Any) -> tuple[Floats, Floats]:
        """Returns (xywh, area) for shapes that come without a box. An area that must wait is NaN."""
        raise NotImplementedError(f"{self.name} has no shapes")

    def prepare(self, stated: Instances, scale: Floats | None, side: Side) -> Instances:
        """Ready to be scored. `scale`, (n, 2), turns shapes in fractions of their image into pixels."""
        return stated

    def image_sizes(self, shapes: Any) -> Floats | None:
        """(n, 2), the width and height that each shape states for its image, or NaN."""
        return None

    def areas(self, instances: Instances, size: Floats) -> Floats | None:
        """The areas, with those filled in that depend on the size of their image."""
        return instances.area

    def fitted(self, objects: Any, predictions: Any, labels: tuple[str, str]) -> "Geometry":
        """This geometry for these two columns of shapes, once it has checked that they go together."""
        return self

    # Editing

    def to_annotations(self, shapes: Any, *, predicted: bool = False) -> list[dict[str, Any]]:
        """Each shape as fields of a COCO annotation, which is how a review keeps and exports it."""
        return [{self.keys[0]: value} for value in plain(shapes.to_coco())]

    def from_annotations(self, annotations: Sequence[dict[str, Any]], where: Where) -> Shapes | None:
        """The reverse of `to_annotations`."""
        return self.parse(as_objects([one[self.keys[0]] for one in annotations]), where)

    # Showing and keeping

    def outlines(self, instances: Instances) -> NDArray[np.object_]:
        """Per shape, a list of lines [x, y, x, y, ...]; None where its box must do."""
        return np.full(len(instances.image), None)

    def store(self, shapes: Any) -> dict[str, NDArray[Any]]:
        """The columns of a saved report, by name. Users keep these files: a change needs a migration."""
        return {}

    def restore(self, column: StoredColumn, where: Where) -> Shapes | None:
        """The reverse of `store`. Kernels trust shapes, so they are checked again."""
        return None

    def options(self) -> dict[str, Any]:
        """The plain values from which `with_options` makes this geometry again."""
        return {}

    def with_options(self, options: dict[str, Any]) -> "Geometry":
        return self

    def with_sigmas(self, sigmas: Sequence[float]) -> "Geometry":
        raise InputError(
            Option("keypoint_sigmas"),
            " needs ",
            Option("geometry", "keypoints"),
            f"; the geometry is {self.name!r}.",
        )


def check_pixels(farthest: float, what: str, side: Side) -> None:
    """Refuse shapes whose largest coordinate shows that they are fractions of their image."""
    if 0 < farthest <= FRACTIONS_UP_TO:
        raise InputError(
            f"The {what} of {side.label} all lie within the first pixel, so they seem to be fractions of "
            "the image. ",
            remedy(
                "Give them in pixels or, if they are predictions whose boxes are fractions too or absent, "
                "pass {box_format}.",
                box_format="xywh_normalized",
            ),
        )
