"""Tables with one row per box: DataFrames, CSV and Parquet, among them Open Images' and DeepForest's."""

import re
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from detviz._support.columns import as_boxes, as_numbers, as_objects, id_from_text, refuse
from detviz.data.annotations import Annotations, Origin, Request
from detviz.data.fields import Fields
from detviz.data.readers import headings
from detviz.data.readers.box_columns import (
    ROTATED,
    are_fractions,
    box_layout,
    described,
    envelopes,
    flattened,
    is_scalar,
)
from detviz.data.readers.common import as_sizes, images_of, names_by_image
from detviz.data.readers.frames import has_header, read_frame, with_decimals
from detviz.data.readers.headings import NamedColumns, column_key
from detviz.data.readers.shaped import SHAPE_KEYS, boxes_around
from detviz.data.tables import Boxes, Classes, Images
from detviz.errors import InputError, a_few, remedy
from detviz.geometry import GEOMETRIES, ORIENTED

__all__ = ["is_table_file", "read_table", "read_table_file"]

_EXPECTED = {*headings.IMAGE, *headings.OF_A_BOX, *headings.BOX, *SHAPE_KEYS.values()}
_EXPECTED |= {*chain(*headings.BOX_LAYOUTS, *headings.IMAGE_SIZES)}
_OPEN_IMAGES_FLAGS = ("isoccluded", "istruncated", "isdepiction", "isinside")


class _Table(NamedColumns):
    """A DataFrame's columns, with None in their empty cells unless they are all numbers."""

    def __init__(self, frame: pd.DataFrame, label: str) -> None:
        cells = {heading: _cells(column) for heading, column in frame.items()}
        for heading, column in list(cells.items()):
            if len(column) and isinstance(column[0], dict) and heading not in flattened({heading: column[0]}):
                inner = pd.DataFrame([flattened({heading: cell}) for cell in cells.pop(heading)])
                cells = {name: _cells(values) for name, values in inner.items() if name != heading} | cells
        super().__init__(cells, label)
        self.headings = list(frame.columns)
        from_file = frame.index.name == "line"
        self.lines = frame.index.to_numpy() if from_file else np.arange(1, len(frame) + 1)
        self.origin = Origin(label, "line" if from_file else "row", self.lines)

    def has(self, *keys: str) -> bool:
        return bool(self.find_together([keys]))

    def pop(self, keys: tuple[str, ...]) -> Any:
        """The preferred column, even if it is empty, or None."""
        return self.left.pop(self.find(keys), None)

    def at(self, rows: NDArray[np.intp]) -> Origin:
        return replace(self.origin, number=self.lines[rows])

    def lacks(self, what: str, example: str) -> InputError:
        return InputError(
            f"{self.label} has no ", what, f" among {a_few(self.headings, 12)}. Name it {example}."
        )


def _cells(column: pd.Series) -> NDArray[Any]:
    if isinstance(column.dtype, np.dtype) and column.dtype.kind in "iuf" and not column.hasnans:
        return column.to_numpy()
    is_text = isinstance(column.dtype, pd.StringDtype) or pd.api.types.infer_dtype(column) == "string"
    empty = column.isna() | (column.isin([""]) if is_text else False)
    return np.where(empty, np.array(None), column.to_numpy(object))


def is_table_file(path: Path) -> bool:
    """Whether a text file has a header that names the columns of boxes."""
    return has_header(path, _EXPECTED, needed=4)


def read_table_file(path: Path, request: Request) -> Annotations:
    return read_table(read_frame(path, _EXPECTED, needed=2), request)


def read_table(frame: pd.DataFrame, request: Request) -> Annotations:
    table = _Table(_with_plain_headings(frame, request.label), request.label)
    box_headings, layout = box_layout(table, "xywh")
    if table.has("annotator", "annotationid", "image") and not box_headings:
        raise InputError(f"{request.label} is Label Studio's JSON-MIN or CSV. Export the project as JSON.")
    open_images = table.has("imageid", "labelname", "xmin")
    image, images = _read_images(table)
    shapes = table.pop(headings.SHAPES.get(request.geometry, ()))
    if shapes is None and request.geometry != "box" and len(frame):
        raise table.lacks(
            remedy("column of shapes for {geometry}", geometry=request.geometry), SHAPE_KEYS[request.geometry]
        )
    if box_headings:
        numbers, rows = _read_numbers(table, box_headings, shapes, is_rotated=layout == ROTATED)
        layout = layout.replace(ROTATED, "xyxy")
    elif shapes is not None:
        rows = _filled_rows(table, shapes[:, None])
        numbers = boxes_around(shapes[rows], table.at(rows), request.geometry)[0]
    else:
        raise table.lacks("box", "xmin, ymin, xmax, ymax or x, y, width, height")
    boxes = Boxes(
        image[rows],
        np.zeros(len(rows), np.int32),
        numbers,
        area=None if box_headings else np.full(len(rows), np.nan),
        shape=None if shapes is None else GEOMETRIES[request.geometry].parse(shapes[rows], table.at(rows)),
        position=rows,
    )
    notices = []
    fractions = are_fractions(numbers) or (open_images and np.abs(numbers).max(initial=0) <= 1)
    if fractions and not open_images:
        notices.append(f"The boxes of {request.label} were read as fractions of their image.")
    images = _describe_images(table, image, images, turns=layout == "cxcywh")
    if angle := headings.heading_for(headings.ROTATION, images.fields):
        notices.append(
            f"{angle!r} in {request.label} was taken to describe the images. If it turns the boxes about "
            "their centre, name it degrees or radians."
        )
    dataset = Annotations(
        images,
        Classes(),
        boxes,
        notices=tuple(notices),
        format="Open Images" if open_images else "table",
        origin=table.at(rows),
    ).written_as(f"{layout}_normalized" if fractions else layout)
    columns = NamedColumns({heading: cells[rows] for heading, cells in table.left.items()}, table.label)
    if (scores := columns.take(headings.SCORE)) is not None:
        # In a table, an empty cell among scores cannot be told from a NaN.
        columns.left["score"] = as_numbers(scores, "the score", dataset.origin)
    return described(dataset, columns)


def _with_plain_headings(frame: pd.DataFrame, label: str) -> pd.DataFrame:
    if frame.shape == (0, 0):  # what pandas makes of a model that found nothing
        return pd.DataFrame(columns=["image_id", "bbox"])
    if column_key(frame.index.name) in headings.IMAGE and frame.index.name not in frame.columns:
        frame = frame.reset_index()
    if frame.columns.has_duplicates:
        raise InputError(f"{label} repeats the column {a_few(frame.columns[frame.columns.duplicated()])}.")
    return frame


def _read_images(table: _Table) -> tuple[NDArray[np.int32], Images]:
    ids, files = table.pop(headings.IMAGE_ID), table.pop(headings.FILE_NAME)
    if files is not None:
        files = as_objects([name if name is None else str(name) for name in files])
    if ids is not None and ids.dtype == object:
        ids = as_objects([id_from_text(id_) if isinstance(id_, str) else id_ for id_ in ids])
    if (keys := files if ids is None else ids) is None:
        raise table.lacks("column for the image", "image_id or file_name")
    image, images = images_of(keys, table.origin)
    if files is None or not all(files):
        return image, images
    names = names_by_image(files, image, len(images), table.origin)
    return image, replace(images, id=None if ids is None else images.id, file_name=names)


def _read_numbers(
    table: _Table, box_headings: list[Any], shapes: Any, *, is_rotated: bool
) -> tuple[NDArray[np.float64], NDArray[np.intp]]:
    """The boxes and their rows. A row with no box, or with 0,0,0,0, only names its image."""
    cells = np.column_stack([table.left.pop(heading) for heading in box_headings])
    rows = _filled_rows(table, cells)
    boxes: Any = cells[rows]
    if len(box_headings) == 1:
        boxes = [
            re.split(r"[\s,;]+", box.strip("[]() ")) if isinstance(box, str) else box for box in boxes[:, 0]
        ]
    numbers = (envelopes if is_rotated else as_boxes)(boxes, table.at(rows))
    if is_rotated:
        table.left["poly"] = np.full(len(cells), None)
        table.left["poly"][rows] = as_objects(ORIENTED.parse(boxes, table.at(rows)).to_coco().tolist())
    real = numbers.any(axis=1) | (False if shapes is None else ~pd.isna(shapes[rows]))
    return numbers[real], rows[real]


def _filled_rows(table: _Table, cells: NDArray[Any]) -> NDArray[np.intp]:
    empty = pd.isna(cells).all(axis=1)
    if empty.any() and (heading := table.find((*headings.CLASS, *headings.SCORE))) is not None:
        empty &= pd.isna(table.left[heading])  # a class without its box is a mistake
    return np.flatnonzero(~empty)


def _describe_images(table: _Table, image: NDArray[np.int32], images: Images, turns: bool) -> Images:
    """Sizes, and as fields the other columns that have one value per image.

    That includes an angle, which is then the camera's, unless the layout of the boxes suggests that it
    `turns` them.
    """
    first = np.unique(image, return_index=True)[1]
    if sides := table.find_together(headings.IMAGE_SIZES):
        widths, heights = (table.left.pop(heading) for heading in sides.values())
        size = as_sizes(widths, heights, table.origin)
        stated = np.flatnonzero(~np.isnan(size[:, 0]))  # a sheet may give it on an image's first row only
        by_image = images.size.copy()
        by_image[image[stated]] = size[stated]
        if not (differs := (by_image[image[stated]] != size[stated]).any(axis=1)).any():
            images = replace(images, size=by_image)
        elif sides.keys().isdisjoint(("width", "w")):  # those may measure the boxes
            row = int(stated[differs.argmax()])
            fix = f"another row gives that image {by_image[image[row]].tolist()}. Give it one size"
            refuse(table.origin(row), "the image's size", size[row], fix)
    fields = Fields()
    for heading, values in list(table.left.items()):
        key = column_key(heading)
        of_boxes = key in headings.OF_A_BOX and (turns or key not in ("rotation", "angle", "theta"))
        of_boxes |= key in _OPEN_IMAGES_FLAGS
        is_plain = not of_boxes and all(map(is_scalar, values[first]))
        if is_plain and pd.Series(values[first][image]).equals(pd.Series(values)):
            fields[str(heading)] = with_decimals(table.left.pop(heading)[first].astype(object))
    return replace(images, fields=fields)
