"""Reading the inputs of a search or a benchmark, for one data set or for a dict of several."""

from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from typing import Any

import numpy as np

from detviz.data.annotations import Annotations
from detviz.data.joining import rotation
from detviz.data.joining.input_pair import Conventions
from detviz.data.readers.function import keeping
from detviz.errors import InputError, a_few, unknown_name
from detviz.geometry import GEOMETRIES
from detviz.geometry.mask_column import Masks
from detviz.geometry.oriented import Quadrilaterals
from detviz.rasters.inputs.joining import join_site
from detviz.rasters.inputs.labels import read_labels, read_regions
from detviz.rasters.inputs.predictions import read_predictions
from detviz.rasters.inputs.sites import Site
from detviz.rasters.settings import Choice
from detviz.rasters.tiles.reading import read_tiles

__all__ = ["for_each_site", "read_sites"]


@contextmanager
def read_sites(
    ground_truth: Any,
    tile_predictions: Any,
    tiles: Any,
    choice: Choice,
    *,
    area_of_interest: Any,
    images: Any,
    reading: Conventions,
) -> Iterator[tuple[list[Site], Choice]]:
    """The data sets, and the choice with an "auto" geometry decided: a shape only if every input has it.

    An error or an interrupt within the block carries the predictions that a function has made.
    """
    if isinstance(tiles, Mapping) and not tiles:
        raise InputError("tiles is an empty dict. Give it the tiles of each data set, by name.")
    truths = for_each_site(ground_truth, tiles, "ground_truth")
    sources = for_each_site(tile_predictions, tiles, "tile_predictions")
    folders = for_each_site(images, tiles, "images", optional=True)
    areas = for_each_site(area_of_interest, tiles, "area_of_interest", optional=True)
    # All that is quick to check comes first, since a function may take hours over the tiles.
    layouts = list(map(read_tiles, for_each_site(tiles, tiles, "tiles"), folders))
    regions = list(map(read_regions, areas, layouts))
    labels = [read_labels(truth, layout, "box") for truth, layout in zip(truths, layouts, strict=True)]

    with ExitStack() as on_error:
        read = []
        for source, layout in zip(sources, layouts, strict=True):
            read.append(read_predictions(source, layout, choice))
            if callable(source):
                on_error.enter_context(keeping(read[-1].predicted))
        predicted = [sides.predicted for sides in read]
        if choice.geometry == "mask" or any(side.boxes.shape is not None for side in predicted):
            labels = [read_labels(*given, choice.geometry) for given in zip(truths, layouts, strict=True)]
        geometry = _detected_geometry(labels, predicted) if choice.geometry == "auto" else choice.geometry
        sites = [
            join_site(
                _with_geometry(geometry, truth),
                replace(sides, predicted=_with_geometry(geometry, sides.predicted)),
                layout,
                area,
                reading,
            )
            for truth, sides, layout, area in zip(labels, read, layouts, regions, strict=True)
        ]
        if isinstance(tiles, Mapping):
            sites = [replace(site, name=str(name)) for site, name in zip(sites, tiles, strict=True)]
        yield sites, replace(choice, geometry=geometry)


def for_each_site(value: Any, tiles: Any, name: str, *, optional: bool = False) -> list[Any]:
    """An argument's value per data set. What is not a dict by data set serves them all."""
    if not isinstance(tiles, Mapping):
        return [value]
    if not (isinstance(value, Mapping) and value.keys() & tiles.keys()):
        if optional or callable(value):
            return [value] * len(tiles)
        raise InputError(f"tiles is a dict of the data sets {a_few(tiles)}, so {name} must be one too.")
    if unknown := [key for key in value if key not in tiles]:
        raise unknown_name(f"data set in {name}:", unknown[0], tiles)
    if not optional and (missing := [key for key in tiles if key not in value]):
        raise InputError(f"{name} lacks the data sets {a_few(missing)}, which tiles has.")
    return [value.get(key) for key in tiles]


def _detected_geometry(labels: list[Annotations], predicted: list[Annotations]) -> str:
    """The kind of shape that all inputs have, unless the labels alone are boxes written as polygons."""

    def only_boxes(sides: list[Annotations]) -> bool:
        masks = (
            mask for side in sides if side.boxes.shape is not None for mask in side.boxes.shape.to_coco()
        )
        return all(isinstance(mask, list) and len(mask) == 1 and _is_upright_box(mask[0]) for mask in masks)

    kinds = {type(side.boxes.shape) for side in (*labels, *predicted) if len(side.boxes)}
    if kinds == {Quadrilaterals}:
        return "oriented"
    return "mask" if kinds == {Masks} and (only_boxes(predicted) or not only_boxes(labels)) else "box"


def _is_upright_box(ring: list[float]) -> bool:
    if len(ring) > 10:
        return False
    # Reprojection turns a box by a few degrees at most.
    points = np.reshape(ring, (-1, 2))
    sides = np.abs(points - np.roll(points, 1, axis=0))
    return bool((sides.min(axis=1) <= 0.1 * sides.max(axis=1)).all())


def _with_geometry(geometry: str, dataset: Annotations) -> Annotations:
    """Without shapes for boxes; with them otherwise, even if there is no row."""
    if geometry == "box":
        dataset = rotation.as_envelopes(dataset, is_asked=not isinstance(dataset.boxes.shape, Quadrilaterals))
        return replace(dataset, boxes=replace(dataset.boxes, shape=None))
    shape = dataset.boxes.shape if len(dataset.boxes) else GEOMETRIES[geometry].parse([], dataset.origin)
    return replace(dataset, boxes=replace(dataset.boxes, shape=shape))
