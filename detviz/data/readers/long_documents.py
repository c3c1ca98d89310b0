"""The annotations of a COCO file, straight into columns, without parsing the shapes that are not scored."""

from array import array
from contextlib import suppress
from itertools import chain
from operator import attrgetter
from typing import Any

import msgspec
import numpy as np
from numpy.typing import NDArray

from detviz._support.columns import as_objects
from detviz._support.threads import stop_if_abandoned
from detviz.data.annotations import Annotations, Request
from detviz.data.readers.coco import SHAPE_KEYS, Columns, dataset_from_columns
from detviz.data.readers.headings import ROTATION, heading_for
from detviz.data.readers.long_lists import as_list, spans
from detviz.geometry import GEOMETRIES, Geometry

__all__ = ["read_document_file"]

PIECE = 1 << 18  # bytes; the objects parsed from so few stay in the processor's cache until they are columns


class _Document(msgspec.Struct):
    annotations: msgspec.Raw
    images: Any = None
    categories: Any = None


class _Annotation(msgspec.Struct, gc=False, kw_only=True, forbid_unknown_fields=True):
    id: int | str
    image_id: int | str
    category_id: int | str
    bbox: tuple[float, float, float, float]


def read_document_file(data: bytes, request: Request) -> Annotations | None:
    """None unless every annotation has its ids, box and shape; the general reader then names the fault."""
    try:
        document = msgspec.json.decode(data, type=_Document)
        columns = _columns(memoryview(document.annotations), GEOMETRIES[request.geometry])
    except (KeyError, ValueError, OverflowError, RecursionError, msgspec.DecodeError):
        return None
    is_turned = any(isinstance(each, dict) and each.get("rotation") for each in columns["attributes"])
    if is_turned or heading_for(ROTATION, columns):  # only boxes without a mask turn, and those were skipped
        return None
    return dataset_from_columns(columns, document.images, document.categories, request)


def _columns(text: memoryview, geometry: Geometry) -> Columns:
    """Other keys are learnt from the pieces that have them."""
    skipped, keys = [key for key in SHAPE_KEYS if key not in geometry.keys], list[str]()
    decoder, pieces, shapes = _decoder(keys, skipped), [], list[Any]()
    for span in spans(text, PIECE):
        stop_if_abandoned()
        piece = b"".join(as_list(text, span))
        try:
            entries = decoder.decode(piece)
        except msgspec.ValidationError:
            stated = chain.from_iterable(msgspec.json.decode(piece, type=list[dict[str, msgspec.Raw]]))
            keys = [
                key
                for key in dict.fromkeys([*keys, *stated])
                if key not in (*_Annotation.__struct_fields__, *skipped)
            ]
            entries = (decoder := _decoder(keys, skipped)).decode(piece)
        named = {name: name for name in _Annotation.__struct_fields__[:3]} | {
            key: f"key{n}" for n, key in enumerate(keys)
        }
        columns = Columns({key: _column(list(map(attrgetter(name), entries))) for key, name in named.items()})
        boxes = chain.from_iterable(map(attrgetter("bbox"), entries))
        columns["bbox"] = np.fromiter(boxes, float, 4 * len(entries)).reshape(-1, 4)
        shapes += [geometry.parse(columns.pop(key), str) for key in geometry.keys[:1]]
        pieces.append(columns)
    if not len(pieces[0]["bbox"]):
        raise ValueError("there is no annotation")
    joined: dict[str, Any] = Columns.concat(pieces, [len(piece["bbox"]) for piece in pieces])
    if shapes:
        joined[geometry.keys[0]] = shapes[0].concat(*shapes[1:])
    return Columns(joined)


def _decoder(keys: list[str], skipped: list[str]) -> msgspec.json.Decoder[Any]:
    """Keys need not be names that Python allows, so the fields are numbered."""
    fields: list[Any] = [(f"key{number}", Any, None) for number in range(len(keys))]
    fields += [(key, msgspec.Raw, msgspec.Raw()) for key in skipped]
    names = {f"key{number}": key for number, key in enumerate(keys)}
    form = msgspec.defstruct("Annotation", fields, bases=(_Annotation,), rename=names, kw_only=True)
    return msgspec.json.Decoder(list[form])  # type: ignore[valid-type]


def _column(values: list[Any]) -> NDArray[Any]:
    """Numbers if the values all are; unlike NumPy, `array` takes no text or None for one."""
    if values and type(values[0]) in (int, float):
        with suppress(TypeError, OverflowError):
            return np.array(array("q" if type(values[0]) is int else "d", values))
    return as_objects(values)
