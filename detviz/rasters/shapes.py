"""Masks and oriented boxes as shapely polygons, whose cost does not grow with their raster.

While predictions are merged, `Boxes.shape` holds `ExactMasks`, or is None where the boxes are the shapes.
"""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from detviz._support.extras import require
from detviz.data.tables import Boxes, to_corners
from detviz.geometry import MASK, Shapes
from detviz.geometry.box_formats import to_xywh
from detviz.geometry.mask_column import Masks
from detviz.geometry.oriented import Quadrilaterals

__all__ = [
    "LEAST_INSIDE",
    "ExactMasks",
    "Polygons",
    "areas",
    "clipped",
    "envelopes",
    "moved",
    "polygons_of",
    "repaired",
    "reshaped",
    "share_inside",
    "to_coco",
    "with_polygons",
    "with_quadrilaterals",
    "without_polygons",
]  # fmt: skip

Polygons = NDArray[np.object_]

LEAST_INSIDE = 0.4  # of a shape, for it to belong to an area


@dataclass(frozen=True, eq=False)
class ExactMasks(Shapes):
    polygons: Polygons

    def to_coco(self) -> NDArray[np.object_]:
        return to_coco(self.polygons)


class ExactQuadrilaterals(ExactMasks):
    """Oriented boxes. What a cut leaves of one becomes the smallest rectangle around it."""


def polygons_of(boxes: Boxes) -> Polygons:
    if isinstance(boxes.shape, ExactMasks):
        return boxes.shape.polygons
    return require("shapely").box(*to_corners(boxes.xywh).T)


def envelopes(polygons: Polygons) -> NDArray[np.float64]:
    """(n, 4) as x, y, width and height; zeros for an empty polygon."""
    return to_xywh(np.nan_to_num(require("shapely").bounds(polygons)), "xyxy")


def areas(boxes: Boxes) -> NDArray[np.float64]:
    return boxes.box_area if boxes.shape is None else require("shapely").area(polygons_of(boxes))


def with_polygons(boxes: Boxes) -> Boxes:
    """The same rows with their shapes as polygons, and those polygons' envelopes as boxes."""
    if isinstance(boxes.shape, Quadrilaterals):
        outlines = require("shapely").polygons(boxes.shape.corners)
        return replace(boxes, shape=ExactQuadrilaterals(repaired(outlines)))
    if not isinstance(boxes.shape, Masks):
        return boxes
    polygons = _from_masks(boxes.shape)
    empty = require("shapely").is_empty(polygons)[:, None]
    return replace(boxes, shape=ExactMasks(polygons), xywh=np.where(empty, boxes.xywh, envelopes(polygons)))


def without_polygons(boxes: Boxes) -> Boxes:
    """The same rows with their polygons, if any, in the form that the rest of detviz reads."""
    if boxes.shape is None:
        return boxes
    if isinstance(boxes.shape, ExactQuadrilaterals):
        return with_quadrilaterals(boxes)
    return replace(boxes, shape=MASK.parse(boxes.shape.to_coco(), "Merged mask {}".format), area=areas(boxes))


def with_quadrilaterals(boxes: Boxes) -> Boxes:
    """The same rows as oriented boxes. An outline of over four corners gives its smallest rectangle."""
    shapely, polygons = require("shapely"), polygons_of(boxes).copy()
    others = shapely.get_num_coordinates(polygons) != 5
    polygons[others] = shapely.oriented_envelope(polygons[others])
    # What has no area has no rectangle either, and keeps its box.
    corners, has_area = Quadrilaterals.turned(boxes.xywh, 0).corners, shapely.area(polygons) > 0
    corners[has_area] = shapely.get_coordinates(polygons[has_area]).reshape(-1, 5, 2)[:, :4]
    shape = Quadrilaterals.of(corners)
    return replace(boxes, shape=shape, xywh=shape.xywh, area=shape.area)


def reshaped(boxes: Boxes, changed: NDArray[np.bool_], polygons: Polygons) -> Boxes:
    """Give some rows new polygons. Rows that are plain boxes take the envelopes."""
    result = boxes.take(np.arange(len(boxes)))
    if isinstance(boxes.shape, ExactQuadrilaterals):
        polygons = _surfaces(require("shapely").oriented_envelope(polygons))
    result.xywh[changed] = envelopes(polygons)
    if result.shape is not None:
        polygons_of(result)[changed] = polygons
    if result.area is not None:
        result.area[changed] = areas(result)[changed]
    return result


def moved(boxes: Boxes, scale: NDArray[np.float64], offset: NDArray[np.float64]) -> Boxes:
    """Scale each row, then shift it; both are (n, 2)."""
    xywh = boxes.xywh * np.tile(scale, 2)
    xywh[:, :2] += offset
    shape = boxes.shape
    if isinstance(shape, ExactMasks):
        shapely = require("shapely")
        points, row = shapely.get_coordinates(shape.polygons, return_index=True)
        shape = type(shape)(shapely.set_coordinates(shape.polygons.copy(), points * scale[row] + offset[row]))
    area = None if boxes.area is None else boxes.area * scale.prod(axis=1)
    return replace(boxes, xywh=xywh, shape=shape, area=area)


def share_inside(polygons: Polygons, region: Any) -> tuple[NDArray[np.float64], Polygons]:
    """The share of each polygon that lies in a region (one, or one each), and that part of it."""
    shapely = require("shapely")
    region = np.broadcast_to(region, len(polygons)).copy()
    shapely.prepare(region)
    share, parts = shapely.covers(region, polygons).astype(float), polygons.copy()
    rows = np.flatnonzero(share == 0)
    rows = rows[shapely.intersects(region[rows], polygons[rows]) & (shapely.area(polygons[rows]) > 0)]
    parts[rows] = _surfaces(shapely.intersection(polygons[rows], region[rows]))
    share[rows] = shapely.area(parts[rows]) / shapely.area(polygons[rows])
    return share.round(9), parts


def clipped(boxes: Boxes, region: Any) -> tuple[Boxes, NDArray[np.bool_]]:
    """Every row, cut to the region if it belongs there, and whether it does."""
    if region is None:
        return boxes, np.ones(len(boxes), bool)
    # A private copy, because threads must not share a prepared geometry.
    shapely = require("shapely")
    share, parts = share_inside(polygons_of(boxes), shapely.from_wkb(shapely.to_wkb(region)))
    inside = share >= LEAST_INSIDE
    cut = inside & (share < 1)
    return reshaped(boxes, cut, parts[cut]), inside


def repaired(polygons: Polygons) -> Polygons:
    """Valid polygons: a bow tie becomes two triangles, and parts without area go."""
    shapely = require("shapely")
    polygons, invalid = polygons.copy(), ~shapely.is_valid(polygons)
    polygons[invalid] = _surfaces(shapely.make_valid(polygons[invalid]))
    return polygons


def _from_masks(masks: Masks) -> Polygons:
    """Each mask as one valid geometry."""
    shapely = require("shapely")
    result = np.full(len(masks), shapely.Polygon(), object)
    for row in np.flatnonzero(masks.area > 0).tolist():
        result[row] = _traced(*masks.pixels(row))
    if len(rings := masks.polygons.flat()):
        owner = np.repeat(np.arange(len(masks)), masks.polygons.lengths)
        ring_of_point = np.repeat(np.arange(len(rings)), rings.lengths)
        parts = repaired(shapely.polygons(shapely.linearrings(rings.flat(), indices=ring_of_point)))
        rows, first, count = np.unique(owner, return_index=True, return_counts=True)
        result[rows] = parts[first]
        for several in np.flatnonzero(count > 1):
            result[rows[several]] = shapely.union_all(parts[first[several] :][: count[several]])
    return result


def to_coco(polygons: Polygons) -> NDArray[np.object_]:
    """Lists of flat polygons. COCO has no holes, so each is joined to its outline by a cut of no width."""
    shapely = require("shapely")
    parts, owner = shapely.get_parts(polygons, return_index=True)
    points, ends = shapely.get_coordinates(parts), np.cumsum(shapely.get_num_coordinates(parts))
    result = np.fromiter(([] for _ in polygons), object, len(polygons))
    holed = shapely.get_num_interior_rings(parts) > 0
    for part, row, outline, has_holes in zip(parts, owner, np.split(points, ends), holed, strict=False):
        if has_holes:
            start = part.exterior.coords[:1]
            detours = (np.vstack([hole.coords, start]) for hole in part.interiors)
            outline = np.vstack([part.exterior.coords, *detours])
        if len(outline):
            result[row].append(outline[:-1].ravel().tolist())
    return result


def _traced(patch: NDArray[np.bool_], corner: NDArray[np.int64]) -> Any:
    """The outline of a run-length mask along its pixels' edges."""
    shapely, rasterio = require("shapely"), require("rasterio")
    pixels, (x, y) = np.ascontiguousarray(patch, np.uint8), corner.tolist()
    # Half a pixel off, because rasterio warns of a transform that looks like none.
    at = rasterio.Affine.translation(x + 0.5, y + 0.5)
    pieces = require("rasterio.features").shapes(pixels, pixels > 0, transform=at)
    whole = shapely.union_all([shapely.geometry.shape(piece) for piece, _ in pieces])
    return shapely.transform(whole, lambda points: points - 0.5)


def _surfaces(geometries: Polygons) -> Polygons:
    """Without the lines and points that an intersection or a repair leaves behind."""
    shapely = require("shapely")
    kinds = [shapely.GeometryType.POLYGON, shapely.GeometryType.MULTIPOLYGON]
    for row in np.flatnonzero(~np.isin(shapely.get_type_id(geometries), kinds)):
        parts = shapely.get_parts(geometries[row])
        surfaces = parts[shapely.area(parts) > 0]
        geometries[row] = shapely.union_all(surfaces) if len(surfaces) else shapely.Polygon()
    return geometries
