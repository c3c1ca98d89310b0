"""Reading tile predictions: any source that `evaluate` takes, whose images are tiles."""

import os
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from detviz._support.loading import suffix_of
from detviz.data.annotations import Annotations
from detviz.data.invalid_boxes import usable_predictions
from detviz.data.joining.classes import TruthClasses
from detviz.data.joining.input_pair import Conventions, InputPair
from detviz.data.joining.join import join
from detviz.data.readers import read
from detviz.data.readers.frames import TABLE_SUFFIXES, as_pandas, read_frame
from detviz.data.readers.headings import IMAGE, column_key
from detviz.data.tables import Boxes, Images
from detviz.rasters.inputs.fields import fields_of, with_blended_scores, with_shapes
from detviz.rasters.inputs.running import run_over_tiles
from detviz.rasters.settings import MergeSettings
from detviz.rasters.tiles.layout import Layout
from detviz.rasters.tiles.reading import tile_rows

__all__ = ["checked", "read_predictions"]


def read_predictions(source: Any, layout: Layout, settings: MergeSettings) -> InputPair:
    """The predictions on the layout's table of tiles, with blended scores, beside those tiles unlabelled."""
    geometry = "mask" if settings.geometry == "mask" else "box"  # "auto" finds its masks among the fields
    if callable(source):
        predicted, fields = run_over_tiles(source, layout, geometry)
    else:
        predicted, source = _read(source, geometry)
        fields = fields_of(source)
    rows, by_stem = tile_rows(predicted.images, layout, predicted.label)
    boxes = replace(predicted.boxes, image=rows[predicted.boxes.image])
    predicted = replace(predicted, images=layout.tiles, boxes=boxes).with_sizes(layout.tiles.size)
    predicted = with_shapes(with_blended_scores(predicted, fields, settings), fields, settings.geometry)
    tiles, every_tile = layout.unlabelled(), np.arange(len(layout.tiles), dtype=np.int32)
    return InputPair(tiles, usable_predictions(predicted), TruthClasses.of(tiles), every_tile, by_stem)


def checked(inputs: InputPair, conventions: Conventions) -> Annotations:
    """The predictions in tile pixels, each with a score and a position, after the checks of `evaluate`."""
    predicted = inputs.predicted
    # Numbered in their own order, the tiles stay in it.
    in_order = replace(inputs.truth, images=Images(inputs.truth.images.size))
    data = join(
        replace(inputs, truth=in_order),
        Conventions(conventions.box_format),
        only_predicted_images=True,
    )
    source, valid = predicted.boxes, data.predictions
    position = np.arange(len(source)) if source.position is None else source.position
    boxes = Boxes(source.image, source.label, valid.xywh, valid.score, shape=source.shape, position=position)
    return replace(predicted, boxes=boxes, box_format="xywh", stated=None, notices=data.notices)


def _read(source: Any, geometry: str) -> tuple[Annotations, Any]:
    """The predictions, and the source in the form in which they were read."""
    path = Path(source).expanduser() if isinstance(source, str | os.PathLike) else None
    if path and path.is_file() and suffix_of(path) in TABLE_SUFFIXES:
        frame = _by_tile(read_frame(path, {"tileid", "score", "categoryid", *IMAGE}, needed=1))
        return replace(read(frame, role=str(path)), name=path.stem), frame
    source = as_pandas(source)
    source = _by_tile(source) if isinstance(source, pd.DataFrame) else source
    predicted = read(source, geometry=geometry, role="tile_predictions")
    if path and path.is_dir() and (only_file := Path(predicted.origin.label)).is_file():
        return predicted, _read(only_file, geometry)[1]
    return predicted, source


def _by_tile(frame: pd.DataFrame) -> pd.DataFrame:
    """A table that has a tile_id is placed by it."""
    keys = [column_key(heading) for heading in frame.columns]
    if "tileid" not in keys:
        return frame
    others = [heading for heading, key in zip(frame.columns, keys, strict=True) if key in IMAGE]
    return frame.drop(columns=others).rename(columns={frame.columns[keys.index("tileid")]: "image_id"})
