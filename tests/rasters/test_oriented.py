"""Oriented boxes are merged and scored as they lie."""

import pandas as pd
import pytest

import detviz
from detviz import rasters

pytest.importorskip("shapely")

TILES = [
    {"tile_id": tile, "raster_file_name": "port.png", "x": x, "y": 0, "width": 400, "height": 400}
    for tile, x in ((1, 0), (2, 200))
]
# Two ships cross, so their envelopes are the same.
SHIPS = [[300, 200, 120, 10, 0.7854], [300, 200, 120, 10, -0.7854]]
TRUTH = {
    "images": [{"id": 1, "file_name": "port.png", "width": 600, "height": 400}],
    "categories": [{"id": 1, "name": "ship"}],
    "annotations": [
        {"id": number, "image_id": 1, "category_id": 1, "obb": ship} for number, ship in enumerate(SHIPS, 1)
    ],
}
PREDICTIONS = [
    {"image_id": tile, "category_id": 1, "score": score, "obb": [x - left, *rest]}
    for tile, left, score in ((1, 0, 0.9), (2, 200, 0.8))
    for x, *rest in SHIPS
]


def test_ships_that_cross_both_survive_merging():
    merged = rasters.merge_tiles(PREDICTIONS, TILES)
    report = detviz.evaluate(TRUTH, merged)
    assert (report.data.geometry.name, len(merged), report.summary["map"]) == ("oriented", 2, 1)
    assert len(rasters.merge_tiles(PREDICTIONS, TILES, geometry="box")) == 1


def test_a_search_and_its_benchmark_keep_the_angles():
    search = rasters.search_nms(TRUTH, PREDICTIONS, TILES)
    assert (search.best.geometry, search.best.f1) == ("oriented", 1)
    report = rasters.benchmark(TRUTH, PREDICTIONS, TILES, search.best).report()
    assert report.detections["angle_error"].tolist() == pytest.approx([0, 0])


def test_what_a_cut_leaves_of_a_box_is_a_box_at_the_same_angle():
    stronger = PREDICTIONS[0] | {"obb": [340, 240, 120, 12, 0.7854], "score": 1}
    merged = rasters.merge_tiles(
        [stronger, PREDICTIONS[0]], TILES, nms="ioa-disambiguate", nms_threshold=0.6, edge_band=0
    )
    cut = detviz.evaluate(TRUTH, merged).detections.iloc[1]
    assert cut[["iou", "angle_error"]].tolist() == pytest.approx([40 * 2**0.5 / 120, 0], abs=0.01)


def test_upright_predictions_are_scored_against_envelopes():
    upright = [{"image_id": 1, "category_id": 1, "score": 0.9, "bbox": [254, 154, 92, 92]}]
    assert rasters.search_nms(TRUTH, upright, TILES).best.geometry == "box"
    assert rasters.search_nms(TRUTH, upright, TILES, geometry="oriented").best.recall == 0


def test_dota_tiles_merge_as_the_devkit_merges_them(real_data):
    folder = real_data / "dota-devkit-9"
    lines = [line for file in (folder / "tile_dets").iterdir() for line in file.read_text().splitlines()]
    tiles = pd.DataFrame({"tile_id": sorted({line.split()[0] for line in lines})})
    tiles[["raster", "x", "y"]] = tiles["tile_id"].str.extract(r"(\w+?)__1.0__(\d+)___(\d+)")
    tiles = tiles.astype({"x": int, "y": int}).assign(width=1024, height=1024)
    merged = rasters.merge_tiles(folder / "tile_dets", tiles, nms_threshold=0.3, edge_band=0)

    ours, theirs = (
        detviz.evaluate(folder / "labelTxt", each).detections[["image_id", "class", "score", "x1", "y1"]]
        for each in (merged, folder / "merged_dets")
    )
    assert len(ours) == len(theirs) == 857
    # Of two equal scores, the devkit keeps whichever its unstable sort puts first.
    assert len(ours.round(3).merge(theirs.round(3))) >= 0.9 * 857
    assert sorted(ours["score"]) == sorted(theirs["score"])
