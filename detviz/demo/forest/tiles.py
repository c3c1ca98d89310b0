"""Synthetic rasters with overlapping tiles and a simulated detector, for trying things out."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
import pandas as pd
from numpy.typing import NDArray

from detviz._support.columns import as_objects
from detviz._support.extras import require
from detviz._support.files import PathLike, atomic_write
from detviz.demo.forest.trees import SPACING, detect, paint, plant
from detviz.errors import InputError
from detviz.rasters.neighbours import box_pairs

__all__ = ["SyntheticRasters", "synthetic"]

TILE, STRIDE = 400, 200  # pixels
GROUND_RESOLUTION = 0.15  # metres per pixel
CRS, NORTH_WEST = "EPSG:32618", (500_000, 5_000_000)
MAX_PICTURE_SIDE = 8000
XYWH = ["x", "y", "width", "height"]


@dataclass(frozen=True, eq=False, repr=False)
class SyntheticRasters:
    """The three inputs of a search or a benchmark. Nothing in them was observed or predicted by a model."""

    ground_truth: dict[str, Any]  # COCO, in raster pixels
    tile_predictions: pd.DataFrame  # in tile pixels
    tiles: pd.DataFrame
    crowns: list[NDArray[np.float64]]  # per raster, (trees, points, 2)

    def __repr__(self) -> str:
        return (
            f"<SyntheticRasters: {sum(map(len, self.crowns)):,} trees on {len(self.crowns):,} rasters, "
            f"{len(self.tile_predictions):,} predictions on {len(self.tiles):,} tiles>"
        )

    def write_images(self, folder: PathLike) -> Path:
        """Draw each raster as a PNG file, and return the folder to pass as `images=`."""
        for number, image in enumerate(self.ground_truth["images"]):
            with atomic_write(Path(folder, image["file_name"])) as draft:
                self._picture(number).save(draft, compress_level=1)
        return Path(folder)

    def write_geospatial(self, folder: PathLike) -> Path:
        """Write the same data as `tiles/` of GeoTIFFs, `labels.gpkg` and `predictions.json`."""
        rasterio, shapely, geopandas = map(require, ("rasterio", "shapely", "geopandas"))
        names, labels = {}, []
        for number, (name, tiles) in enumerate(self.tiles.groupby("raster_file_name", sort=False)):
            pixels = np.asarray(self._picture(number)).transpose(2, 0, 1)
            west, north = NORTH_WEST[0] + 2000 * number, NORTH_WEST[1]
            size = np.array([GROUND_RESOLUTION, -GROUND_RESOLUTION])
            labels += shapely.polygons(self.crowns[number] * size + [west, north]).tolist()
            for tile_id, x, y in tiles[["tile_id", "x", "y"]].to_numpy().tolist():
                names[tile_id] = f"{Path(str(name)).stem}_tile_gr0p15_{x}_{y}.tif"
                at = rasterio.Affine(size[0], 0, west + x * size[0], 0, size[1], north + y * size[1])
                with (
                    atomic_write(Path(folder, "tiles", names[tile_id])) as draft,
                    rasterio.open(draft, "w", "GTiff", TILE, TILE, 3, CRS, at, "uint8") as file,
                ):
                    file.write(pixels[:, y : y + TILE, x : x + TILE])
        with atomic_write(Path(folder, "labels.gpkg")) as draft:
            geopandas.GeoDataFrame({"class": ["tree"] * len(labels)}, geometry=labels, crs=CRS).to_file(
                draft, layer="trees"
            )
        rows = self.tile_predictions
        rows = rows.assign(image_id=rows["image_id"].map(names), bbox=rows[XYWH].to_numpy().tolist())
        with atomic_write(Path(folder, "predictions.json")) as draft:
            draft.write_bytes(
                msgspec.json.encode(rows.drop(columns=XYWH).assign(category_name="tree").to_dict("records"))
            )
        return Path(folder)

    def _picture(self, number: int) -> Any:
        side = self.ground_truth["images"][number]["width"]
        if side > MAX_PICTURE_SIDE:
            raise InputError(
                f"Rasters of over {MAX_PICTURE_SIDE:,} pixels a side are not drawn; plant fewer trees."
            )
        return paint(self.crowns[number], side, np.random.default_rng(number))


def synthetic(
    *, trees: int = 300, rasters: int = 1, masks: bool = False, seed: int = 0, model_seed: int = 0
) -> SyntheticRasters:
    """Forests of `trees` trees each, in 400-pixel tiles that overlap by half.

    `seed` decides the forests, and `model_seed` the detector's errors, as a training seed would.
    """
    if min(trees, rasters) < 1:
        raise InputError(f"trees and rasters must be at least 1; got {trees} and {rasters}.")
    side = max(int(np.ceil((trees * 1.25) ** 0.5)) * SPACING, TILE)
    starts = np.unique([*range(0, side - TILE, STRIDE), side - TILE])
    windows = np.array([(x, y, TILE, TILE) for y in starts for x in starts])
    crowns = [plant(trees, side, np.random.default_rng([seed, number])) for number in range(rasters)]
    images = [
        {"id": number + 1, "file_name": f"forest_{seed}_{number + 1}.png", "width": side, "height": side}
        for number in range(rasters)
    ]
    tiles = pd.DataFrame(np.tile(windows, (rasters, 1)), columns=XYWH).assign(
        raster_image_id=np.repeat([image["id"] for image in images], len(windows)),
        raster_file_name=np.repeat([image["file_name"] for image in images], len(windows)),
        ground_resolution=GROUND_RESOLUTION,
    )
    tiles.insert(0, "tile_id", tiles.index + 1)
    predictions = [
        _predictions(outlines, windows, masks, np.random.default_rng([seed, number, model_seed, 1]))
        for number, outlines in enumerate(crowns)
    ]
    for number, rows in enumerate(predictions):
        rows["image_id"] += 1 + number * len(windows)
    truth = {
        "images": images,
        "categories": [{"id": 1, "name": "tree"}],
        "annotations": _labels(crowns, masks),
    }
    return SyntheticRasters(truth, pd.concat(predictions, ignore_index=True), tiles, crowns)


def _labels(crowns: list[NDArray[np.float64]], masks: bool) -> list[dict[str, Any]]:
    outlines = np.vstack(crowns)
    rows = pd.DataFrame(
        {"id": np.arange(len(outlines)) + 1, "category_id": 1, "bbox": _boxes(outlines).tolist()}
    )
    rows["image_id"] = np.arange(len(outlines)) // len(crowns[0]) + 1
    if masks:
        rows["segmentation"] = as_objects(outlines.reshape(len(outlines), 1, -1).tolist())
    return rows.to_dict("records")  # type: ignore[return-value]


def _predictions(
    crowns: NDArray[np.float64], windows: NDArray[np.int64], masks: bool, random: np.random.Generator
) -> pd.DataFrame:
    seen = box_pairs(_boxes(crowns), windows.astype(float), floor=0)
    tile, outlines, score = detect(crowns[seen.query], seen.target.astype(np.int64), windows, random)
    rows = pd.DataFrame(_boxes(outlines), columns=XYWH).assign(score=score.round(4))
    rows.insert(0, "image_id", tile)
    rows.insert(1, "category_id", 1)
    if masks:
        rows["detector_score"] = rows["score"]
        rows["segmenter_score"] = np.clip(score**0.5 + random.normal(0, 0.08, len(score)), 0.01, 1).round(4)
        rows["segmentation"] = as_objects(outlines.reshape(len(outlines), 1, -1).tolist())
    return rows


def _boxes(outlines: NDArray[np.float64]) -> NDArray[np.float64]:
    return np.hstack([outlines.min(axis=1), np.ptp(outlines, axis=1)]).round(1)
