"""Tables with one row per box: DataFrames, CSV and Parquet, among them Open Images' and DeepForest's."""

import re
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from detviz._support.columns import as_boxes, as_flags, as_numbers, as_objects, id_from_text
from detviz.data.annotations import Annotations, Origin, Request
from detviz.data.readers.common import SCORE_NAMES, as_scores, as_sizes, classes_of, first_of, images_of
from detviz.data.readers.frames import FILE_COLUMNS, ID_COLUMNS, IMAGE_COLUMNS, column_key, read_frame
from detviz.data.readers.shaped import SHAPE_KEYS, boxes_around
from detviz.data.tables import Boxes, Classes, Images
from detviz.errors import InputError, a_few

__all__ = ["read_table", "read_table_file"]

_EXTENTS = (("bboxwidth", "bboxheight"), ("bboxw", "bboxh"), ("w", "h"), ("width", "height"))
_CORNERS = (
    "xmin ymin xmax ymax",
    "x1 y1 x2 y2",
    "x0 y0 x1 y1",
    "left top right bottom",
    "xtl ytl xbr ybr",
    "xyxy",
)
_ANCHORS = {
    "cxcywh": (("cx", "cy"), ("xc", "yc"), ("xcenter", "ycenter"), ("centerx", "centery")),
    "xywh": (("bboxx", "bboxy"), ("x", "y"), ("xmin", "ymin"), ("x1", "y1"), ("left", "top")),
}
_BOX_COLUMNS: dict[tuple[str, ...], str] = {
    **{tuple(names.split()): "xyxy" for names in _CORNERS},
    **{
        (*anchor, *extent): layout
        for extent in _EXTENTS
        for layout in _ANCHORS
        for anchor in _ANCHORS[layout]
    },
    **{(name,): "xywh" for name in ("xywh", "bbox", "box")},
}
_CLASS_NAMES = ("classname", "categoryname", "labelname", "label", "class", "category", "name", "labels")
_CLASS_IDS = ("categoryid", "classid", "labelid", "cls")
_SCORES = (*map(column_key, SCORE_NAMES), "probability", "prob")
_SHAPES = {"mask": ("segmentation", "mask", "rle", "polygon"), "keypoints": ("keypoints",)}
_SIZES = (("imagewidth", "imageheight"), ("imgwidth", "imgheight"), ("width", "height"))


class _Table:
    """A DataFrame's columns by key. Those that nothing takes may describe the images."""

    def __init__(self, frame: pd.DataFrame, label: str) -> None:
        self.frame, self.label = frame, label
        self.left = {column_key(name): name for name in reversed(frame.columns)}
        from_file = frame.index.name == "line"
        self.lines = frame.index.to_numpy() if from_file else np.arange(1, len(frame) + 1)
        self.origin = Origin(label, "line" if from_file else "row", self.lines)

    def take(self, *keys: str) -> NDArray[Any] | None:
        """The first of these columns that is present."""
        key = first_of(keys, self.left)
        return None if key is None else self.values(key)

    def values(self, key: str) -> NDArray[Any]:
        """A column, with None in its empty cells unless it is all numbers."""
        column = self.frame[self.left.pop(key)]
        if isinstance(column.dtype, np.dtype) and column.dtype.kind in "iuf" and not column.hasnans:
            return column.to_numpy()
        if isinstance(column.dtype, pd.StringDtype):
            column = column.mask(column == "")
        return np.where(column.isna(), np.array(None), column.to_numpy(object))

    def has_boxes(self) -> bool:
        return any(set(keys) <= self.left.keys() for keys in _BOX_COLUMNS)

    def lacks(self, what: str, example: str) -> InputError:
        return InputError(
            f"{self.label} has no {what} among {a_few(self.frame.columns, 12)}. Name it {example}."
        )


def read_table_file(path: Path, request: Request) -> Annotations:
    expected = {
        *IMAGE_COLUMNS,
        *_CLASS_NAMES,
        *_CLASS_IDS,
        *SHAPE_KEYS.values(),
        *(name for names in _BOX_COLUMNS for name in names),
    }
    return read_table(read_frame(path, expected, needed=2), request)


def read_table(frame: pd.DataFrame, request: Request) -> Annotations:
    if frame.shape == (0, 0):  # what pandas makes of a model that found nothing
        frame = pd.DataFrame(columns=["image_id", "bbox"])
    if column_key(frame.index.name) in IMAGE_COLUMNS and frame.index.name not in frame.columns:
        frame = frame.reset_index()
    if frame.columns.has_duplicates:
        raise InputError(
            f"{request.label} repeats the column {a_few(frame.columns[frame.columns.duplicated()])}."
        )
    table = _Table(frame, request.label)
    if {"annotator", "annotationid", "image"} <= table.left.keys() and not table.has_boxes():
        raise InputError(f"{request.label} is Label Studio's JSON-MIN or CSV. Export the project as JSON.")
    open_images = {"imageid", "labelname", "xmin"} <= table.left.keys()
    image, images = _read_images(table)
    shapes = table.take(*_SHAPES.get(request.geometry, ()))
    if shapes is None and request.geometry != "box" and len(frame):
        raise table.lacks(f"column of shapes for geometry={request.geometry!r}", SHAPE_KEYS[request.geometry])
    has_boxes = shapes is None or table.has_boxes()
    numbers, layout, rows = _read_numbers(table, shapes) if has_boxes else _around(table, shapes, request)
    origin = replace(table.origin, number=table.lines[rows])

    def take(*keys: str) -> Any:
        return None if (column := table.take(*keys)) is None else column[rows]

    ids, names, notices = take(*_CLASS_IDS), take(*_CLASS_NAMES), []
    if ids is None and names is not None and first_of(_CLASS_NAMES, table.left) and _are_whole(names):
        ids, names = names, take(*_CLASS_NAMES)  # Ultralytics has the id as `class`, and a `name`
    if ids is None and names is None and len(rows):
        notices.append(f"{request.label} has no label column, so all its boxes are of one class, 'object'.")
    label, classes = _read_classes(ids, names, len(rows), origin)
    boxes = Boxes(image[rows], label, numbers, position=rows, shape=None if shapes is None else shapes[rows])
    if not has_boxes:
        boxes = replace(boxes, area=np.full(len(rows), np.nan))
    if (scores := take(*_SCORES)) is not None:
        boxes = replace(boxes, score=_read_scores(scores, origin))
    if (crowd := take("iscrowd", "isgroupof", "ignore")) is not None:
        boxes = replace(boxes, crowd=as_flags(crowd, "the crowd flag", origin))
    if (difficult := take("difficult")) is not None:
        boxes = replace(boxes, ignore=as_flags(difficult, "difficult", origin))
    if (area := take("area")) is not None:
        boxes = replace(boxes, area=as_numbers(area, "the area", origin))
    fractions = np.abs(numbers).max(initial=0) < 1.5 and (open_images or (numbers % 1).any())
    if fractions and not open_images:
        notices.append(f"The boxes of {request.label} were read as fractions of their image.")
    return Annotations(
        _describe_images(table, image, images),
        classes,
        boxes,
        notices=tuple(notices),
        format="Open Images" if open_images else "table",
        origin=origin,
    ).written_as(f"{layout}_normalized" if fractions else layout)


def _read_images(table: _Table) -> tuple[NDArray[np.int32], Images]:
    ids, files = table.take(*ID_COLUMNS), table.take(*FILE_COLUMNS)
    if files is not None:
        files = as_objects([name if name is None else str(name) for name in files])
    if ids is not None and ids.dtype == object:
        ids = as_objects([id_from_text(id_) if isinstance(id_, str) else id_ for id_ in ids])
    if (keys := files if ids is None else ids) is None:
        raise table.lacks("column for the image", "image_id or file_name")
    image, images = images_of(keys, table.origin)
    if files is None or not all(files):
        return image, images
    names = np.empty(len(images), object)
    names[image] = files
    if (differs := names[image] != files).any():
        row = int(differs.argmax())
        raise InputError(
            f"{table.origin(row)}: {files[row]!r} and {names[image[row]]!r} have one image id. "
            "Give each its own."
        )
    return image, replace(images, id=None if ids is None else images.id, file_name=names)


def _read_numbers(table: _Table, shapes: Any) -> tuple[NDArray[np.float64], str, NDArray[np.intp]]:
    """The boxes, their layout and their rows. A row with no box, or with 0,0,0,0, only names its image."""
    keys = next((keys for keys in _BOX_COLUMNS if set(keys) <= table.left.keys()), None)
    if keys is None:
        raise table.lacks("box", "xmin, ymin, xmax, ymax or x, y, width, height")
    cells = np.column_stack([table.values(key) for key in keys])
    rows = _filled_rows(table, cells)
    boxes: Any = cells[rows]
    if len(keys) == 1:
        boxes = [
            re.split(r"[\s,;]+", box.strip("[]() ")) if isinstance(box, str) else box for box in boxes[:, 0]
        ]
    numbers = as_boxes(boxes, replace(table.origin, number=table.lines[rows]))
    real = numbers.any(axis=1) | (False if shapes is None else ~pd.isna(shapes[rows]))
    return numbers[real], _BOX_COLUMNS[keys], rows[real]


def _around(
    table: _Table, shapes: Any, request: Request
) -> tuple[NDArray[np.float64], str, NDArray[np.intp]]:
    """The same for a table whose shapes come without boxes."""
    rows = _filled_rows(table, shapes[:, None])
    origin = replace(table.origin, number=table.lines[rows])
    return boxes_around(shapes[rows], origin, request.geometry)[0], "xywh", rows


def _filled_rows(table: _Table, cells: NDArray[Any]) -> NDArray[np.intp]:
    empty = pd.isna(cells).all(axis=1)
    if (key := first_of((*_CLASS_NAMES, *_CLASS_IDS, *_SCORES), table.left)) is not None:
        stated = table.frame[table.left[key]]
        empty &= (stated.isna() | stated.isin([""])).to_numpy()  # a class without its box is a mistake
    return np.flatnonzero(~empty)


def _are_whole(cells: NDArray[Any]) -> bool:
    return all(isinstance(id_from_text(text), int) for text in set(map(str, cells)))


def _read_classes(ids: Any, names: Any, count: int, origin: Origin) -> tuple[NDArray[np.int32], Classes]:
    if ids is None:
        return classes_of(["object"] * count if names is None else names, origin)
    return classes_of(ids, origin, names=names)


def _read_scores(cells: NDArray[Any], origin: Origin) -> NDArray[np.float64] | None:
    # In a table, an empty cell among scores cannot be told from a NaN.
    return as_scores(cells, origin) if pd.isna(cells).all() else as_numbers(cells, "the score", origin)


def _describe_images(table: _Table, image: NDArray[np.int32], images: Images) -> Images:
    """Sizes, and as fields the remaining columns that have one value per image."""
    first = np.unique(image, return_index=True)[1]
    if keys := next((keys for keys in _SIZES if set(keys) <= table.left.keys()), None):
        widths, heights = (table.values(key) for key in keys)
        size = as_sizes(widths, heights, table.origin)
        if np.array_equal(size[first][image], size, equal_nan=True):  # otherwise they measure the boxes
            images = replace(images, size=size[first])
    fields = {}
    for key, name in reversed(list(table.left.items())):
        values = table.values(key)
        if all(map(pd.api.types.is_scalar, values[first])) and pd.Series(values[first][image]).equals(
            pd.Series(values)
        ):
            fields[str(name)] = values[first].astype(object)
    return replace(images, fields=fields)
