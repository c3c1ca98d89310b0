"""What a prediction or a label holds beside its box: a mask, and the two scores that can be blended."""

import os
import re
from collections.abc import Mapping, Sized
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from detviz._support.columns import as_numbers, as_objects, refuse
from detviz._support.loading import LINES_SUFFIXES, parse_json, parse_json_lines, read_bytes, suffix_of
from detviz.data.annotations import Annotations
from detviz.data.joining import rotation
from detviz.data.readers.headings import column_key, heading_for
from detviz.errors import InputError, Option
from detviz.geometry import MASK
from detviz.geometry.box_formats import is_normalized
from detviz.geometry.mask_column import Masks
from detviz.rasters import shapes
from detviz.rasters.settings import BLENDED_SCORES, MergeSettings

__all__ = ["Fields", "blend", "fields_of", "with_blended_scores", "with_shapes"]

Fields = dict[str, NDArray[np.object_]]  # one value per entry of the source; None where it has none

NAMES = ("segmentation", *BLENDED_SCORES)
MENTION = re.compile(rb'"(segmentation"\s*:\s*(\[\s*\[|\{)|(detector|segmenter)_score")')


def fields_of(source: Any) -> Fields:
    """Those of NAMES that a table, COCO results or a COCO data set has."""
    if isinstance(source, str | os.PathLike):
        path = Path(source).expanduser()
        if suffix_of(path) not in (".json", *LINES_SUFFIXES) or not MENTION.search(data := read_bytes(path)):
            return {}
        source = parse_json(data, path) if suffix_of(path) == ".json" else parse_json_lines(data, path)
    source = getattr(source, "dataset", source)
    entries = source.get("annotations") if isinstance(source, Mapping) else source
    if isinstance(entries, pd.DataFrame):
        present = {name: heading_for((column_key(name),), entries) for name in NAMES}
        columns = {name: entries[heading].to_numpy(object) for name, heading in present.items() if heading}
    elif isinstance(entries, list | tuple) and all(isinstance(entry, Mapping) for entry in entries):
        columns = {name: as_objects([_field(entry, name) for entry in entries]) for name in NAMES}
    else:
        return {}
    return {
        name: np.where(pd.isna(cells), np.array(None), cells)
        for name, cells in columns.items()
        if not pd.isna(cells).all()
    }


def with_shapes(dataset: Annotations, fields: Fields, geometry: str) -> Annotations:
    """With a checked shape on every row, or on none for "box" and for "auto" where the source has none."""
    if geometry in ("auto", "oriented") and rotation.is_rotated(dataset):
        dataset = rotation.with_corners(dataset)
        return replace(dataset, boxes=rotation.placed(dataset.boxes))
    if geometry == "oriented":
        dataset = with_shapes(dataset, fields, "auto")
        return replace(dataset, boxes=shapes.with_quadrilaterals(shapes.with_polygons(dataset.boxes)))
    boxes = dataset.boxes
    masks, cells = boxes.shape, _per_box(fields.get("segmentation"), dataset)
    if masks is None and cells is not None and any(isinstance(cell, Sized) and len(cell) for cell in cells):
        masks = None if geometry == "box" else MASK.parse(cells, dataset.origin)
    stated = isinstance(masks, Masks) and not masks.is_absent.all()
    if geometry == "box" or (geometry == "auto" and not stated):
        return replace(dataset, boxes=replace(boxes, shape=None))
    if not (stated and isinstance(masks, Masks)):
        masks = MASK.parse([None] * len(boxes), dataset.origin)  # raises, unless there is no row
    size = dataset.images.size[boxes.image]
    masks = masks.scaled(size, dataset.origin) if is_normalized(dataset.box_format) else masks
    if (misfit := (np.abs(MASK.image_sizes(masks) - size) > 0).any(axis=1)).any():
        row = int(misfit.argmax())
        fix = (
            f"its image has the [height, width] {size[row, ::-1].astype(int).tolist()}. Resize the mask to it"
        )
        refuse(dataset.origin(row), "the RLE's size", masks.size[row, ::-1].astype(int), fix)
    return replace(dataset, boxes=replace(boxes, shape=masks))


def with_blended_scores(dataset: Annotations, fields: Fields, settings: MergeSettings) -> Annotations:
    """Blend by the settings' weights. Without any, a stated score stands, or else both weigh the same."""
    present = [name in fields for name in BLENDED_SCORES]
    weights = settings.score_weights
    if not len(dataset.boxes) or (weights is None and (dataset.boxes.score is not None or not any(present))):
        return dataset
    weights = np.divide(present, sum(present)) if weights is None else np.array(weights)
    columns = []
    for name in np.array(BLENDED_SCORES)[weights > 0].tolist():
        if (cells := _per_box(fields.get(name), dataset)) is None:
            raise InputError(
                Option("score_weights"), f" gives {name} a weight, but {dataset.label} has no {name}. Add it."
            )
        columns.append(scores := as_numbers(cells, name, dataset.origin))
        if (outside := (scores < 0) | (scores > 1)).any():
            refuse(dataset.origin(row := int(outside.argmax())), name, scores[row], "scores run from 0 to 1")
    score = blend(np.column_stack(columns), weights[weights > 0], settings.score_mean)
    return replace(dataset, boxes=replace(dataset.boxes, score=score))


def blend(scores: NDArray[np.float64], weights: NDArray[np.float64], mean: str) -> NDArray[np.float64]:
    """The weighted mean of each row.

    >>> blend(np.array([[0.9, 0.4], [0.5, 0.0]]), np.array([0.5, 0.5]), "geometric")
    array([0.6, 0. ])
    """
    if mean == "geometric":
        blended = (scores**weights).prod(axis=1)
    elif mean == "arithmetic":
        blended = (scores * weights).sum(axis=1)
    else:
        with np.errstate(divide="ignore"):
            blended = 1 / (weights / scores).sum(axis=1)
    return blended.round(12)  # or two scores of 0.3 could blend to just under a threshold of 0.3


def _field(entry: Mapping[str, Any], name: str) -> Any:
    others = entry.get("other_attributes")  # where CanopyRS keeps its scores
    return entry.get(name, others.get(name) if isinstance(others, Mapping) else None)


def _per_box(cells: NDArray[np.object_] | None, dataset: Annotations) -> NDArray[np.object_] | None:
    """A reader may pass over entries, so boxes find theirs by position."""
    return cells if cells is None or dataset.boxes.position is None else cells[dataset.boxes.position]
