"""Labels in pixels may count other pixels than the tiles do, if either side was resampled."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from detviz.data.annotations import Annotations
from detviz.data.tables import Boxes, Images
from detviz.engine.ordering import grouped
from detviz.errors import InputError, Option, remedy
from detviz.rasters import shapes
from detviz.rasters.neighbours import box_pairs
from detviz.rasters.tiles.layout import Layout
from detviz.rasters.tiles.placing import RasterPredictions, by_raster

__all__ = ["at_stated_sizes", "check_resolution", "check_tile_sizes"]

IOUS = (0.5, 0.75)  # a few percent of scale show only at the higher
BY_CHANCE = 0.1  # the share of closely packed labels that misplaced predictions may meet
TELLING = 3  # labels; fewer are gained by luck

Size = NDArray[np.float64]  # width and height


def at_stated_sizes(truth: Annotations, rows: NDArray[np.int32], layout: Layout) -> Annotations:
    """Rescaled where a table of tiles states another size than the labels; `rows` is per raster."""
    size = truth.images.size.copy()
    for raster, row in zip(layout.rasters, rows, strict=True):
        if row < 0 or not raster.size_is_stated:
            continue
        labelled, stated = size[row], raster.extent[2:]
        # Resampling rounds each side to whole pixels.
        if abs(stated[0] * labelled[1] - stated[1] * labelled[0]) > max(stated.sum(), labelled.sum()):
            raise InputError(
                f"{truth.label} has raster {raster.name!r} at {_pixels(labelled)}, but {layout.source} has "
                f"it at {_pixels(stated)}, which is another shape. Correct one of them."
            )
        size[row] = stated
    scale = np.nan_to_num(size / np.where(truth.images.size > 0, truth.images.size, np.nan), nan=1)
    if not (resized := (scale != 1).any(axis=1).sum()):
        return truth
    scale = scale[truth.boxes.image]
    boxes = shapes.without_polygons(shapes.moved(shapes.with_polygons(truth.boxes), scale, 0 * scale))
    notice = f"The labels of {resized:,} of {len(size):,} rasters are rescaled to their tiles' resolution."
    return replace(
        truth,
        images=replace(truth.images, size=size),
        boxes=boxes,
        box_format="xywh",
        stated=None,
        notices=(*truth.notices, notice),
    )


def check_resolution(truth: Annotations, rows: NDArray[np.int32], predictions: Boxes, layout: Layout) -> None:
    """Refuse labels that belong to another resolution, where the tiles do not state their raster's size.

    Tiles may overhang a raster or cover a part of it, so another size proves nothing: the predictions decide.
    """
    order, start = grouped(truth.boxes.image, len(truth.images))
    split = by_raster(replace(predictions, shape=None), layout)
    for raster, row, own, whole in zip(layout.rasters, rows, split, layout.raster_images.size, strict=True):
        size, reach = truth.images.size[row], raster.extent[2:]
        if row < 0 or raster.size_is_stated or not (size > 0).all() or (np.abs(reach - size) <= 1).all():
            continue
        if _is_resampled(truth.boxes.xywh[order[start[row] : start[row + 1]]], size, own, whole):
            raise InputError(
                f"{truth.label} has raster {raster.name!r} at {_pixels(size)}, but its tiles reach "
                f"{_pixels(reach)} and their predictions miss the labels, as if at another resolution. Give "
                "the table of tiles raster_width and raster_height, in the tiles' pixels, to have the "
                "labels rescaled; beside GeoTIFF tiles, give the labels as a GeoPackage. ",
                remedy("If the resolution is the same, check {box_format}."),
            )


def check_tile_sizes(labelled: Images, tiles: Images) -> None:
    """Of the same tiles in the same order. One at a raster's border may be padded, but not all of them."""
    if len(tiles) and (np.abs(labelled.size - tiles.size) > 1).all():
        raise InputError(
            Option("tile_ground_truth"),
            f" has tiles of {_pixels(labelled.size[0])}, but the predictions' tiles are "
            f"{_pixels(tiles.size[0])}. Rescale it, or leave it out to cut the raster's labels into tiles.",
        )


def _is_resampled(labels: NDArray[np.float64], size: Size, own: RasterPredictions, whole: Size) -> bool:
    """`size` is that of the labelled image, and `whole` that of the raster's file or else of its tiles."""
    best, reach = _best(own, len(labels)), own.extent[2:]
    found = _found(labels, best)
    for other in np.unique([reach, whole], axis=0):
        rescaled = _found(labels * np.tile(other / size, 2), best)
        if (rescaled >= 2 * found + TELLING + BY_CHANCE * len(best)).any():
            return True
    tiles_beyond = (own.windows[:, :2] >= size).any()
    labels_beyond = (size - reach >= own.windows[:, 2:].max(axis=0)).all() and (whole != size).any()
    on_tiles = ((labels[:, :2] >= own.extent[:2]) & (labels[:, :2] < reach)).all(axis=1).sum()
    return bool((tiles_beyond or labels_beyond) and found[0] < BY_CHANCE * min(len(best), max(on_tiles, 1)))


def _best(predictions: RasterPredictions, count: int) -> NDArray[np.float64]:
    """Boxes on the raster. Only the strongest count, since thousands of weak ones would meet any label."""
    boxes = predictions.boxes
    ranked = np.arange(len(boxes)) if boxes.score is None else np.argsort(-boxes.score, kind="stable")
    return predictions.on_raster(boxes.take(ranked[:count])).xywh


def _found(labels: NDArray[np.float64], predictions: NDArray[np.float64]) -> NDArray[np.int64]:
    """How many labels a prediction meets, at each of IOUS. Neither side has been checked yet."""

    def sound(xywh: NDArray[np.float64]) -> NDArray[np.float64]:
        return xywh[np.isfinite(xywh).all(axis=1) & (xywh[:, 2:] > 0).all(axis=1)]

    overlap = box_pairs(sound(predictions), sound(labels), floor=IOUS[0]).best_queries().overlap
    return (overlap[:, None] >= IOUS).sum(axis=0)


def _pixels(size: Size) -> str:
    return f"{size[0]:,.0f} x {size[1]:,.0f} pixels"
