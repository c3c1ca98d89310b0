import json
import shutil

import geopandas
import numpy as np
import pandas as pd
import pytest
import rasterio
import shapely

from detviz import InputError, rasters
from tests.rasters.scenes import box, tile, truth_of

GRID = {"nms_thresholds": [0.2, 0.7], "score_thresholds": [0.1, 0.5]}
UTM = "EPSG:32618"


@pytest.fixture(scope="module")
def made():
    return rasters.synthetic(trees=70, rasters=2, masks=True)


@pytest.fixture(scope="module")
def site(made, tmp_path_factory):
    return made.write_geospatial(tmp_path_factory.mktemp("site"))


@pytest.fixture(scope="module")
def in_pixels(made):
    return rasters.search_nms(made.ground_truth, made.tile_predictions, made.tiles, **GRID).table


def write_tiff(path, west=500_000, *, crs=UTM, metres=1.0, side=100, north=4_000_000):
    path.parent.mkdir(exist_ok=True)
    at = rasterio.Affine(metres, 0, west, 0, -metres, north)
    with rasterio.open(path, "w", "GTiff", side, side, 1, crs, at, "uint8") as file:
        file.write(np.arange(side * side, dtype=np.uint8).reshape(1, side, side))


def search_of(site, labels, **options):
    return rasters.search_nms(labels, site / "predictions.json", site / "tiles", **GRID, **options)


@pytest.mark.parametrize(
    ("name", "crs"), [("a.gpkg", UTM), ("O'Brien: [1].gpkg", 3857), ("a.geojson", 4326), ("a.json", 32619)]
)
def test_labels_are_reprojected(site, in_pixels, tmp_path, name, crs):
    geopandas.read_file(site / "labels.gpkg").to_crs(crs).to_file(
        tmp_path / f"plain{name[name.rindex('.') :]}"
    )
    path = next(tmp_path.iterdir()).rename(tmp_path / name)
    pd.testing.assert_frame_equal(search_of(site, path).table, in_pixels)


def test_labels_come_as_coco_in_memory_or_a_file_per_raster(made, site, in_pixels, tmp_path):
    labels = geopandas.read_file(site / "labels.gpkg")
    labels[:70].to_file(tmp_path / "forest_0_1_labels.gpkg")
    labels[70:].assign(label="tree").to_crs(4326).to_file(tmp_path / "forest_0_2.geojson")
    for source in (made.ground_truth, labels, labels.to_crs(4326).__geo_interface__, tmp_path):
        pd.testing.assert_frame_equal(search_of(site, source).table, in_pixels)


def test_an_area_of_interest_on_the_map_equals_one_in_pixels(made, site):
    west = [shapely.box(x, 4_999_960, x + 45, 5_000_000) for x in (500_000, 502_000)]
    on_map = search_of(
        site, site / "labels.gpkg", area_of_interest=geopandas.GeoSeries(west, crs=UTM).to_crs(4326)
    )
    area = made.ground_truth | {"annotations": [box(n, [0, 0, 300, 40 / 0.15]) for n in (1, 2)]}
    pd.testing.assert_frame_equal(
        on_map.table, search_of(site, made.ground_truth, area_of_interest=area).table
    )
    assert 20 < on_map.per_raster()["objects"].sum() < 70


def test_the_area_of_interest_holds_at_tile_level_too():
    inside, outside = [10, 10, 20, 20], [70, 70, 20, 20]
    inputs = truth_of(inside), [box(1, outside), box(1, inside, 0.5)], [tile(1, 0)], rasters.Choice()
    assert rasters.benchmark(*inputs).summary["map"].item() == 0.5
    assert rasters.benchmark(*inputs, area_of_interest=truth_of([0, 0, 20, 50])).summary["map"].item() == 1


def test_the_export_lies_on_the_labels(site, tmp_path):
    merged = rasters.merge_tiles(
        site / "predictions.json", site / "tiles", nms_threshold=0.2, score_threshold=0.5
    )
    for crs in (None, 4326):
        rasters.to_geopackage(merged, site / "tiles", tmp_path / "trees.gpkg", crs=crs)
    exported = geopandas.read_file(tmp_path / "trees.gpkg")
    assert exported.crs == 4326
    assert exported["score"].tolist() == merged["score"].tolist()
    assert search_of(site, exported).table.query("nms_threshold == 0.2")["f1"].max() == 1
    with pytest.raises(InputError, match="not an export"):
        rasters.to_geopackage(merged, site / "tiles", shutil.copy(site / "labels.gpkg", tmp_path))
    assert geopandas.read_file(
        rasters.to_geopackage(merged[:0], site / "tiles", tmp_path / "none.gpkg")
    ).empty


def test_tiles_are_placed_by_their_transforms_whatever_their_names(tmp_path):
    write_tiff(tmp_path / "plot" / "west.tif")
    write_tiff(tmp_path / "plot" / "zoomed.TIF", 500_060, metres=0.5, north=3_999_990)
    merged = rasters.merge_tiles([box("zoomed", [40, 40, 20, 10])], tmp_path)
    assert merged[["file_name", "x", "y", "width", "height"]].values.tolist() == [["plot.tif", 80, 30, 10, 5]]


def test_a_coco_file_among_the_tiles_numbers_them(tmp_path):
    names = ["a_tile_test_gr1p0_200_0.tif", "a_tile_test_gr1p0_250_0.tif"]
    write_tiff(tmp_path / names[0]), write_tiff(tmp_path / names[1], 500_050)
    images = [{"id": 9 - n, "file_name": name} for n, name in enumerate(names)]
    (tmp_path / "a_coco.json").write_text(json.dumps({"images": images, "annotations": []}))
    assert rasters.merge_tiles([box(8, [40, 40, 9, 9])], tmp_path)["x"].item() == 290


@pytest.mark.parametrize(
    ("crs", "north", "size"), [(UTM, 4e6, "giant"), (3857, 8.4e6, "medium"), (2263, 2e5, "small")]
)
def test_a_raster_file_gives_a_table_of_tiles_its_place_and_scale(tmp_path, crs, north, size):
    write_tiff(tmp_path / "plot.tif", crs=crs, north=north)
    tiles = [tile(1, 20, 30, size=50, raster_file_name="plot.tif")]
    labels = geopandas.GeoSeries([shapely.box(500_030, north - 51, 500_041, north - 40)], crs=crs)

    def model(path):
        with rasterio.open(path) as cut:
            assert (cut.transform.c, cut.read(1)[0, 0]) == (500_020, 3020 % 256)
        return [box(0, [10, 10, 11, 11])]

    result = rasters.benchmark(labels, model, tiles, rasters.Choice(), images=tmp_path)
    assert result.sizes["f1"].dropna().droplevel("dataset").to_dict() == {size: 1}


def test_geojson_in_pixels_labels_a_slide():
    outline = shapely.geometry.mapping(shapely.box(1010, 10, 1030, 30))
    slide = {
        "type": "FeatureCollection",
        "features": [{"type": "Feature", "geometry": outline, "properties": {}}],
    }
    assert rasters.search_nms(slide, [box(1, [10, 10, 20, 20])], [tile(1, 1000)]).best.f1 == 1


@pytest.mark.parametrize(
    ("second", "message"),
    [({"crs": 32619}, "is in EPSG:32619, but a.tif"), ({"crs": None}, "b.tif: has no coordinate")],
)
def test_mixed_or_missing_systems_among_tiles_are_refused(tmp_path, second, message):
    write_tiff(tmp_path / "a.tif"), write_tiff(tmp_path / "b.tif", **second)
    with pytest.raises(InputError, match=message):
        rasters.merge_tiles([], tmp_path)


def test_labels_that_cannot_be_placed_are_refused(made, site, tmp_path):
    labels = geopandas.read_file(site / "labels.gpkg")
    (tmp_path / "cut.gpkg").write_bytes((site / "labels.gpkg").read_bytes()[:3000])
    for layer in ("train", "test"):
        labels.to_file(tmp_path / "layers.gpkg", layer=layer)
    refused = {
        "has no coordinate system": labels.set_crs(None, allow_override=True),
        "no label lies on the tiles": labels.set_crs(32633, allow_override=True),
        "feature 0 is POINT": labels.centroid,
        "has the layers 'train', 'test'": tmp_path / "layers.gpkg",
        "cannot be read as a GeoPackage": tmp_path / "cut.gpkg",
    }
    for message, source in refused.items():
        with pytest.raises(InputError, match=message):
            search_of(site, source)
    with pytest.raises(InputError, match=r"'forest_0_1\.png' has no coordinate system"):
        rasters.search_nms(labels, made.tile_predictions, made.tiles)
    with pytest.raises(InputError, match="no place on a map"):
        rasters.to_geopackage(rasters.merge_tiles([], made.tiles), made.tiles, tmp_path / "out.gpkg")


def test_masks_are_scored_as_boxes_against_labels_that_are_boxes(site):
    labels = geopandas.read_file(site / "labels.gpkg")
    as_boxes = search_of(site, labels.envelope)
    assert (as_boxes.best.geometry, search_of(site, labels).best.geometry) == ("box", "mask")
    pd.testing.assert_frame_equal(as_boxes.table, search_of(site, labels, geometry="box").table)


def test_a_tile_may_begin_before_its_raster(tmp_path):
    write_tiff(tmp_path / "a_tile_test_gr1p0_-20_0.tif", 499_980)
    write_tiff(tmp_path / "a_tile_test_gr1p0_30_0.tif", 500_030)
    seen = [box("a_tile_test_gr1p0_-20_0", [70, 40, 9, 9]), box("a_tile_test_gr1p0_30_0", [20, 40, 9, 9])]
    assert rasters.merge_tiles(seen, tmp_path)[["file_name", "x"]].values.tolist() == [["a.tif", 50]]
