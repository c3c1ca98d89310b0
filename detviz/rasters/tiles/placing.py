"""Tile predictions, split by raster and moved from tile pixels to raster pixels."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from detviz.data.tables import Boxes
from detviz.engine.ordering import by_descending_score, grouped
from detviz.rasters import shapes
from detviz.rasters.settings import MergeSettings
from detviz.rasters.tiles.edges import clear_of_edges
from detviz.rasters.tiles.layout import Layout

__all__ = ["RasterPredictions", "by_raster"]


@dataclass(frozen=True, eq=False)
class RasterPredictions:
    """All that a job needs to merge one raster, so that it can be sent to another machine."""

    boxes: Boxes  # in tile pixels, with COCO's masks if any; `image` is a row of the two tables below
    windows: NDArray[np.float64]
    scale: NDArray[np.float64]
    extent: NDArray[np.float64]

    def on_raster(self, boxes: Boxes) -> Boxes:
        """From tile pixels and COCO's masks to raster pixels and polygons. `image` still names the tile."""
        return shapes.moved(
            shapes.with_polygons(boxes), self.scale[boxes.image], self.windows[boxes.image, :2]
        )

    def on_tiles(self, boxes: Boxes) -> Boxes:
        """The inverse of `on_raster`."""
        scale = 1 / self.scale[boxes.image]
        return shapes.without_polygons(shapes.moved(boxes, scale, -self.windows[boxes.image, :2] * scale))

    def ranked(self, settings: MergeSettings) -> Boxes:
        """On the raster, best first, without those under the score threshold or lost to the edge band."""
        score = self.boxes.score
        assert score is not None
        placed = self.on_raster(self.boxes.take(rows := np.flatnonzero(score >= settings.score_threshold)))
        clear = np.flatnonzero(clear_of_edges(placed.xywh, placed.image, self.windows, self.extent, settings))
        return placed.take(clear[by_descending_score(score[rows[clear]])])


def by_raster(boxes: Boxes, layout: Layout) -> list[RasterPredictions]:
    """Split predictions whose `image` is a tile of the layout."""
    rows, start = grouped(layout.raster[boxes.image], len(layout.rasters))
    scale, split = layout.scale, []
    for number, raster in enumerate(layout.rasters):
        own = boxes.take(rows[start[number] : start[number + 1]])
        own = replace(own, image=np.searchsorted(raster.tiles, own.image).astype(np.int32))
        split.append(RasterPredictions(own, layout.window[raster.tiles], scale[raster.tiles], raster.extent))
    return split
