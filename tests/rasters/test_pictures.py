import io
import tracemalloc

import numpy as np
import pytest
import rasterio
from PIL import Image

from detviz import rasters
from detviz.data.images.stores import FolderImages
from detviz.widgets.pixels import Pixels
from tests.rasters.huge import GREEN, PATCH_AT, RED, SIDE, write_huge


def pixels_of(path, size=(np.nan, np.nan)):
    return Pixels(FolderImages(path.parent), [path.name], np.array([size], float))


def picture(region):
    return np.asarray(Image.open(io.BytesIO(region.jpeg)), float)


def test_a_huge_raster_is_read_by_windows_and_overviews(tmp_path):
    pixels = pixels_of(write_huge(tmp_path / "huge.tif"))
    tracemalloc.start()
    whole = pixels.region(0, None, 1600)
    close = pixels.region(0, [PATCH_AT - 200, PATCH_AT, PATCH_AT + 200, PATCH_AT + 300], 800)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 100e6
    assert (whole.window, whole.whole_detail, whole.problem) == ([0, 0, SIDE, SIDE], False, "")
    assert picture(whole)[800, 800] == pytest.approx(GREEN, abs=3)
    assert close.whole_detail
    assert picture(close).shape == (300, 400, 3)
    assert picture(close)[150, [180, 220]] == pytest.approx(np.array([(0, 0, 0), RED]), abs=3)


def test_without_overviews_the_whole_is_coarse_and_says_why(tmp_path):
    whole = pixels_of(write_huge(tmp_path / "huge.tif", overviews=False)).region(0, None, 1600)
    assert 10 < len(picture(whole)) < 100
    assert "gdaladdo" in whole.problem


@pytest.mark.parametrize(("dtype", "bands"), [("uint16", 5), ("float32", 1)])
def test_deep_bands_are_stretched_alike_in_every_window(tmp_path, dtype, bands):
    ramp = np.tile(np.arange(1000, 1200, dtype=dtype), (bands, 100, 1))
    ramp[:, :10] = 9999
    at = rasterio.Affine(1, 0, 500_000, 0, -1, 5_000_000)
    with rasterio.open(tmp_path / "deep.tif", "w", "GTiff", 200, 100, bands, 32618, at, dtype, 9999) as file:
        file.write(ramp)
    pixels = pixels_of(tmp_path / "deep.tif")
    whole, part = (picture(pixels.region(0, window, 400)) for window in (None, [140, 40, 160, 60]))
    assert whole[50, [0, 100, 199], 0] == pytest.approx([0, 128, 255], abs=4)
    assert part[10, 10] == pytest.approx(whole[50, 150], abs=3)


def test_a_raster_without_a_file_is_pieced_from_its_tiles(tmp_path):
    made = rasters.synthetic(trees=100)
    drawn = pixels_of(made.write_images(tmp_path / "whole") / "forest_0_1.png")
    site = made.write_geospatial(tmp_path)
    report = rasters.search_nms(site / "labels.gpkg", site / "predictions.json", site / "tiles").report()
    pieced = Pixels.of(report.data)
    for window, side, error in (([150, 180, 560, 450], 800, 0.01), (None, 200, 6)):
        ours, expected = (each.region(0, window, side) for each in (pieced, drawn))
        assert ours.window == expected.window
        assert np.abs(picture(ours) - picture(expected)).mean() < error
