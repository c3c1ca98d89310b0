"""Labels that count other pixels than the tiles do are rescaled or refused."""

import copy
import json

import numpy as np
import pandas as pd
import pytest

from detviz import InputError, rasters
from tests.rasters.scenes import box, forest, tile, truth_of

CHOICE = rasters.Choice(nms_threshold=0.3, score_threshold=0.3, iou_thresholds=0.5)
STATED = ["raster_width", "raster_height"]


def resampled(truth, factor):
    truth = copy.deepcopy(truth)
    for image in truth["images"]:
        image |= {side: round(image[side] * factor) for side in ("width", "height")}
    for label in truth["annotations"]:
        label["bbox"] = np.multiply(label["bbox"], factor).tolist()
        label.pop("area", None)
        if isinstance(label.get("segmentation"), list):
            label["segmentation"] = [np.multiply(ring, factor).tolist() for ring in label["segmentation"]]
    return truth


def sized(tiles, truth):
    image = truth["images"][0]
    return tiles.assign(raster_width=image["width"], raster_height=image["height"])


@pytest.mark.parametrize(("masks", "factor"), [(False, 2), (False, 0.25), (True, 2)])
def test_labels_are_rescaled_to_a_stated_size(masks, factor):
    truth, predictions, tiles = forest(trees=60, masks=masks)
    plain, rescaled = (
        rasters.benchmark(labels, predictions, sized(tiles, truth), CHOICE)
        for labels in (truth, resampled(truth, factor))
    )
    assert plain.summary["f1"].item() > 0.5
    pd.testing.assert_frame_equal(rescaled.summary, plain.summary)
    pd.testing.assert_frame_equal(rescaled.sizes, plain.sizes)
    assert any("rescaled" in notice for notice in rescaled.notices)


def test_a_stated_size_of_another_shape_is_refused():
    with pytest.raises(InputError, match=r"150 x 100 pixels.*300 x 100 pixels"):
        rasters.search_nms(truth_of([1, 1, 9, 9]), [], [tile(1, 0, raster_width=300, raster_height=100)])


@pytest.mark.parametrize("factor", [0.25, 0.8, 1.25, 2, 4])
def test_without_a_stated_size_they_are_refused(factor):
    truth, predictions, tiles = forest(trees=60)
    with pytest.raises(InputError, match=r"another resolution.*raster_width"):
        rasters.search_nms(resampled(truth, factor), predictions, tiles.drop(columns=STATED, errors="ignore"))


@pytest.mark.parametrize("factor", [0.25, 3])
def test_they_are_refused_beside_geotiffs_of_part_of_the_raster(tmp_path, factor):
    made = rasters.synthetic(trees=150)
    site = made.write_geospatial(tmp_path)
    truth = resampled(made.ground_truth, factor)
    truth["images"][0]["height"] += 40
    with pytest.raises(InputError, match="another resolution"):
        rasters.search_nms(truth, site / "predictions.json", site / "tiles")


@pytest.mark.parametrize("size", [(60, 60), (150, 100), (1000, 1000)])
def test_tiles_may_overhang_a_raster_or_cover_a_part_of_it(size):
    found, missed = [10, 10, 20, 20], [size[0] - 9, size[1] - 9, 9, 9]
    result = rasters.benchmark(truth_of(found, missed, size=size), [box(1, found)], [tile(1, 0)], CHOICE)
    assert result.rasters[["tp", "fp", "fn"]].iloc[0].tolist() == [1, 0, 1]


def test_tile_labels_at_another_resolution_are_refused():
    truth = truth_of([10, 10, 20, 20], size=(100, 100))
    inputs = truth, [box(1, [10, 10, 20, 20])], [tile(1, 0)], CHOICE
    with pytest.raises(InputError, match="tiles of 200 x 200 pixels"):
        rasters.benchmark(*inputs, tile_ground_truth=resampled(truth, 2))


@pytest.mark.parametrize("name", ["coco-tiles-10", "tree-crown-tiles"])
@pytest.mark.parametrize("factor", [0.5, 1.03, 1.5])
def test_real_labels_at_another_resolution_are_refused(real_data, name, factor):
    folder = real_data / name
    truth = resampled(json.loads((folder / "raster_gt.json").read_text()), factor)
    with pytest.raises(InputError, match="another resolution"):
        rasters.search_nms(truth, folder / "tile_predictions.json", folder / "tiles.json")
