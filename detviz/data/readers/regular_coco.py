"""COCO's JSON as nearly every tool writes it, straight into columns.

Whatever these types do not allow goes to the general reader, which takes it or names the fault.
"""

import re
from array import array
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from itertools import chain
from operator import attrgetter
from typing import Any, TypedDict

import msgspec
import numpy as np
from numpy.typing import NDArray

from detviz._support.columns import as_objects
from detviz._support.threads import stop_if_abandoned
from detviz.data.annotations import Annotations, Request
from detviz.data.readers.coco import Columns, dataset_from_columns, results_from_entries
from detviz.data.readers.long_lists import as_list, spans

__all__ = ["read_regular"]

PIECE = 1 << 17  # bytes; the objects parsed from so few stay in the processor's cache until they are columns
NO_BOX = (np.nan,) * 4  # which JSON cannot spell

Id = int | str


class _Entry(msgspec.Struct, gc=False, kw_only=True, rename={"confidence_model": "confidence-model"}):
    image_id: Id
    category_id: Id
    bbox: tuple[float, float, float, float] = NO_BOX


class _Annotation(_Entry, kw_only=True):
    """The fields that boxes need. Passing over the outlines is most of the speed of reading."""

    id: Id
    area: float = -1
    iscrowd: int | bool = 0
    ignore: int | bool = 0
    score: None = None
    scores: None = None
    confidence: None = None
    confidence_model: None = None
    conf: None = None


class _Runs(TypedDict):
    size: tuple[int, int]
    counts: str | list[int]


class _Outlined(_Annotation, kw_only=True):
    segmentation: _Runs | list[list[float]]


class _Person(_Annotation, kw_only=True):
    keypoints: list[float]
    num_keypoints: int = -1


class _Result(_Entry, kw_only=True):
    score: float
    file_name: Any = None
    category_name: Any = None


class _Mask(_Result, kw_only=True):
    segmentation: _Runs | list[list[float]]


class _Pose(_Result, kw_only=True):
    keypoints: list[float]


class _Document(msgspec.Struct):
    annotations: msgspec.Raw
    images: Any = None
    categories: Any = None


_ANNOTATIONS: dict[str, type[_Entry]] = {"box": _Annotation, "mask": _Outlined, "keypoints": _Person}
_RESULTS: dict[str, type[_Entry]] = {"box": _Result, "mask": _Mask, "keypoints": _Pose}
_DTYPES: dict[Any, type] = {int: np.int64, int | bool: np.int64, float: np.float64}


def read_regular(data: bytes, request: Request) -> Annotations | None:
    """A data set or a list of results; None for anything else."""
    try:
        document = None if re.match(rb"\s*\[", data) else msgspec.json.decode(data, type=_Document)
        forms, text = (_RESULTS, data) if document is None else (_ANNOTATIONS, document.annotations)
        columns = _columns(memoryview(text), forms[request.geometry])
    except (ValueError, OverflowError, RecursionError, msgspec.DecodeError):
        return None
    if document is None:
        return results_from_entries(columns, request)
    return dataset_from_columns(columns, document.images, document.categories, request)


def _columns(text: memoryview, form: type[_Entry]) -> Columns:
    """A field that no entry states has an empty column."""
    fields = [field for field in msgspec.structs.fields(form) if field.type is not type(None)]
    decoder, pieces = msgspec.json.Decoder(list[form]), []  # type: ignore[valid-type]
    for span in spans(text, PIECE):
        stop_if_abandoned()
        entries = decoder.decode(b"".join(as_list(text, span)))
        pieces.append([_column(entries, field) for field in fields])
    columns: Columns = defaultdict(tuple)
    for field, parts in zip(fields, zip(*pieces, strict=True), strict=True):
        column = np.concatenate(parts)
        if field.required or not _is_absent(column, field).all():
            columns[field.name] = column
    if not len(columns["image_id"]) or np.isnan(columns["bbox"]).any():
        raise ValueError("there is no entry, or only some have a box")
    if form in (_Annotation, _Result) and not len(columns["bbox"]):
        raise ValueError("the boxes must be taken from shapes")
    return columns


def _column(entries: Sequence[_Entry], field: msgspec.structs.FieldInfo) -> NDArray[Any]:
    values = map(attrgetter(field.name), entries)
    if field.name == "bbox":
        return np.fromiter(chain.from_iterable(values), float, 4 * len(entries)).reshape(-1, 4)
    if field.name == "keypoints":
        return np.array(list(values), float, ndmin=2)
    if field.type == Id:
        ids = list(values)
        with suppress(TypeError, OverflowError):
            return np.array(array("q", ids))  # unlike NumPy, this takes no text for a number
        return as_objects(ids)
    return np.fromiter(values, _DTYPES.get(field.type, object), len(entries))


def _is_absent(column: NDArray[Any], field: msgspec.structs.FieldInfo) -> NDArray[np.bool_]:
    return np.isnan(column) if field.name == "bbox" else column == field.default
