"""Whatever else a source says of its images, classes, objects or predictions."""

from collections.abc import Collection, Mapping, Sequence
from itertools import chain
from typing import Any

import numpy as np
from numpy.typing import NDArray

from detviz._support.columns import as_objects, plain

__all__ = ["APPEARANCE", "FRAME", "REMOVED_IOU", "SEQUENCE", "TRACK_ID", "Fields"]

# What the readers of video call an image's sequence and its number in it, and an object's track.
SEQUENCE, FRAME, TRACK_ID = "sequence", "frame", "track_id"

APPEARANCE = "appearance:"  # begins the name of a field that detviz measured, and no source stated
# Of a raster's object: the best among the predictions that merging removed.
REMOVED_IOU = "detviz:removed_iou"

# Tools keep a record's own fields in a dict under one of these keys: CVAT and BDD100K, and CanopyRS.
NESTED_KEYS = ("attributes", "other_attributes")


class Fields(dict[str, NDArray[Any]]):
    """Columns by name, each with a value per row of its table. In a column of objects, None is no value."""

    @staticmethod
    def of_records(records: Sequence[Mapping[Any, Any]], *, without: Collection[str] = ()) -> "Fields":
        """Copies of the records' values, by key.

        >>> Fields.of_records([{"id": 1, "lit": True}, {"id": 2}], without=["id"])
        {'lit': array([True, None], dtype=object)}
        """
        keys = [key for key in dict.fromkeys(chain.from_iterable(records)) if key not in without]
        return Fields(
            {str(key): as_objects(_copies([record.get(key) for record in records])) for key in keys}
        )

    @staticmethod
    def concat(parts: Sequence["Fields"], lengths: Sequence[int]) -> "Fields":
        """The rows of tables of these lengths in turn, with every field that any of them has."""

        def column(name: str) -> NDArray[Any]:
            pieces = [
                part.get(name, np.full(rows, None)) for part, rows in zip(parts, lengths, strict=True) if rows
            ]
            is_mixed = len({piece.dtype for piece in pieces}) != 1
            return np.concatenate([np.full(0, None), *pieces] if is_mixed else pieces)

        return Fields({name: column(name) for name in dict.fromkeys(chain.from_iterable(parts))})

    def take(self, rows: NDArray[Any], axis: int = 0) -> "Fields":
        return Fields({name: column[rows] for name, column in self.items()})

    def stated(self) -> "Fields":
        """Without those that were measured on the pixels."""
        return Fields({name: column for name, column in self.items() if not name.startswith(APPEARANCE)})

    def track_ids(self, *, or_instances: bool = False) -> NDArray[Any] | None:
        """The column of track ids. In COCO files of videos, an instance's id is its track's."""
        named = {name.lower().replace("_", ""): column for name, column in self.items()}
        return named.get("trackid", named.get("instanceid") if or_instances else None)

    def unnested(self) -> "Fields":
        """With the entries of a dict such as `attributes` as fields of their own, and no empty field."""
        flat = Fields(self)
        for key in NESTED_KEYS:
            if key in self and all(value is None or isinstance(value, Mapping) for value in self[key]):
                inner = Fields.of_records([value or {} for value in flat.pop(key)], without=flat)
                flat.update(inner)
        return Fields({name: column for name, column in flat.items() if any(v is not None for v in column)})


def has_values(column: NDArray[Any]) -> NDArray[np.bool_]:
    if column.dtype != object:
        return np.ones(len(column), bool)
    return np.fromiter((value is not None for value in column), bool, len(column))


def _copies(values: list[Any]) -> list[Any]:
    if set(map(type, values)) <= {str, int, float, bool, type(None)}:
        return values
    return [value.copy() if isinstance(value, list | dict) else plain(value) for value in values]
