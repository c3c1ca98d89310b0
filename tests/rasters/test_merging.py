import json
import re
import subprocess
import sys

import duckdb
import numpy as np
import pandas as pd
import pytest
import shapely
from pycocotools import mask as coco_mask

import detviz
from detviz import InputError, rasters
from detviz.data.tables import Boxes
from detviz.geometry import MASK
from detviz.rasters import neighbours, shapes
from tests.rasters import reference
from tests.rasters.scenes import XYWH, box, forest, mixed_forest, tile

PAIR = [tile(1, 0), tile(2, 50)]


def boxes_of(table):
    return table[XYWH].to_numpy().tolist()


def polygons_of(table):
    masks, rows = MASK.parse(table["segmentation"].tolist(), str), np.zeros(len(table), np.int32)
    return shapes.polygons_of(shapes.with_polygons(Boxes(rows, rows, masks.xywh, shape=masks)))


def masked(tile_id, polygon, score):
    left, top, right, bottom = polygon.bounds
    outline = [shapely.get_coordinates(polygon).ravel().tolist()]
    return box(tile_id, [left, top, right - left, bottom - top], score, segmentation=outline)


@pytest.mark.parametrize("name", ["coco-tiles-10", "tree-crown-tiles"])
def test_real_tiles_meet_pycocotools(real_data, name):
    folder = real_data / name
    for expected in json.loads((folder / "expected.json").read_text())["pairs"]:
        stated = re.search(r"IoU > ([\d.]+)", expected["conversion"])
        threshold = float(stated[1]) if stated else 1
        merged = rasters.merge_tiles(
            folder / "tile_predictions.json", folder / "tiles.json", nms_threshold=threshold, edge_band=0
        )
        assert len(merged) == expected["n_predictions"]
        stats = detviz.evaluate(folder / "raster_gt.json", merged).coco_stats.fillna(-1)
        assert stats.to_dict() == pytest.approx(expected["stats"], abs=1e-12)


@pytest.mark.parametrize("masks", [False, True])
@pytest.mark.parametrize("nms", ["iou", "ioa-disambiguate"])
@pytest.mark.parametrize(
    "options", [{}, {"edge_rule": "strict", "per_class": False}, {"edge_band": 0.2, "score_threshold": 0.3}]
)
def test_merging_equals_the_plain_rules(masks, nms, options, monkeypatch):
    monkeypatch.setattr(neighbours, "QUERIES_PER_STRIP", 7)
    _, predictions, tiles = mixed_forest(3, masks=masks, trees=25)
    merged = rasters.merge_tiles(predictions, tiles, nms=nms, nms_threshold=0.4, **options)
    for raster in (1, 2):
        own = [each for each in tiles if each["raster_image_id"] == raster]
        expected = reference.merge(predictions, own, nms=nms, nms_threshold=0.4, masks=masks, **options)
        found = merged[merged["image_id"] == raster]
        assert [predictions[row] for row in found.index] == [row for _, row in expected]
        outlines = polygons_of(found) if masks else [reference.outline({"bbox": b}) for b in boxes_of(found)]
        assert shapely.area(shapely.symmetric_difference(outlines, [s for s, _ in expected])).max() < 1e-6


def test_the_band_drops_only_what_another_tile_sees_whole():
    cut_short, at_border, large = box(1, [90, 40, 10, 10]), box(1, [0, 0, 9, 9]), box(1, [20, 60, 79, 20])
    predictions = [cut_short, at_border, large, box(2, [30, 10, 9, 9])]
    assert rasters.merge_tiles(predictions, PAIR).index.tolist() == [1, 2, 3]
    assert rasters.merge_tiles(predictions, PAIR, edge_rule="strict").index.tolist() == [3]
    assert len(rasters.merge_tiles(predictions, PAIR, edge_rule="strict", edge_band=0)) == 4


def test_a_stated_raster_size_moves_the_border():
    along_the_bottom = [box(1, [90, 90, 10, 10])]
    assert rasters.merge_tiles(along_the_bottom, PAIR).empty
    taller = [each | {"raster_width": 150, "raster_height": 300} for each in PAIR]
    assert len(rasters.merge_tiles(along_the_bottom, taller)) == 1


def test_nms_suppresses_above_the_threshold_and_nothing_at_one():
    half = [box(1, [10, 10, 20, 10]), box(1, [10, 10, 10, 10], 0.8)]
    assert [len(rasters.merge_tiles(half, PAIR, nms_threshold=t)) for t in (0.5, 0.49)] == [2, 1]
    twins = [box(1, [20.1, 20.3, 0.7, 0.1 * n]) for n in range(1, 30)] * 2
    assert len(rasters.merge_tiles(twins, PAIR, nms_threshold=1)) == len(twins)


@pytest.mark.parametrize(("bar", "left"), [(20, [[24, 40, 26, 10]]), (28, [])])
def test_a_split_shape_keeps_only_a_piece_of_over_half(bar, left):
    predictions = [box(1, [bar, 30, 4, 30]), box(1, [10, 40, 40, 10], 0.5)]
    assert boxes_of(rasters.merge_tiles(predictions, PAIR, nms="ioa-disambiguate"))[1:] == left


def test_a_hole_survives_in_coco_polygons():
    predictions = [masked(1, shapely.box(30, 30, 40, 40), 0.9), masked(1, shapely.box(10, 10, 70, 60), 0.5)]
    merged = rasters.merge_tiles(predictions, PAIR, nms="ioa-disambiguate")
    assert polygons_of(merged)[1].area == 2900
    assert coco_mask.area(coco_mask.frPyObjects(merged["segmentation"].iloc[1], 100, 150)) == [2900]


@pytest.mark.parametrize("compressed", [True, False])
def test_run_length_masks_move_pixel_for_pixel(compressed):
    pixels = np.zeros((100, 100), np.uint8, order="F")
    pixels[20:50, 30:60] = np.random.default_rng(0).random((30, 30)) < 0.8
    rle = coco_mask.encode(pixels)
    runs = np.diff([0, *np.flatnonzero(np.diff(pixels.ravel("F"))) + 1, pixels.size]).tolist()
    rle["counts"] = rle["counts"].decode() if compressed else runs
    merged = rasters.merge_tiles([box(2, [30, 20, 30, 30], segmentation=rle)], PAIR)
    drawn = coco_mask.merge(coco_mask.frPyObjects(merged["segmentation"].iloc[0], 100, 150))
    assert drawn == coco_mask.encode(np.asfortranarray(np.pad(pixels, ((0, 0), (50, 0)))))


def test_a_bow_tie_is_repaired():
    tie = box(1, [10, 10, 20, 20], segmentation=[[10, 10, 30, 30, 30, 10, 10, 30]])
    assert polygons_of(rasters.merge_tiles([tie], PAIR))[0].area == 200


@pytest.mark.parametrize(
    ("options", "score"),
    [
        ({}, 0.6),
        ({"score_weights": (0.25, 0.75)}, 0.9**0.25 * 0.4**0.75),
        ({"score_weights": {"detector_score": 0.25, "segmenter": 0.75}, "score_mean": "arithmetic"}, 0.525),
        ({"score_weights": [0.5, 0.5], "score_mean": "harmonic"}, 2 / (1 / 0.9 + 1 / 0.4)),
        ({"score_weights": {"segmenter_score": 1}}, 0.4),
    ],
)
def test_scores_blend(options, score, tmp_path):
    both = {"detector_score": 0.9, "segmenter_score": 0.4}
    bare = {"image_id": 1, "category_id": 1, "bbox": [10, 10, 9, 9]}
    (tmp_path / "nested.json").write_text(json.dumps({"annotations": [bare | {"other_attributes": both}]}))
    pd.DataFrame([bare | both]).rename(columns={"image_id": "tile_id"}).to_csv(tmp_path / "flat.csv")
    for source in ([bare | both], pd.DataFrame([bare | both]), *tmp_path.iterdir()):
        assert rasters.merge_tiles(source, PAIR, **options)["score"].item() == pytest.approx(score)


def test_tiles_come_as_a_table_or_any_file_of_one(tmp_path):
    _, predictions, tiles = forest(trees=60, rasters=2)
    before = predictions.copy()
    tiles.to_json(tmp_path / "tiles.json", orient="records")
    duckdb.from_df(tiles).write_parquet(str(tmp_path / "tiles.parquet"))
    tiles[::-1].rename(columns=str.upper).to_csv(
        tmp_path / "tiles.csv", sep=";", decimal=",", encoding="utf-8-sig"
    )
    expected = rasters.merge_tiles(predictions, tiles.set_index("tile_id")).sort_index()
    for path in tmp_path.iterdir():
        pd.testing.assert_frame_equal(rasters.merge_tiles(predictions, path).sort_index(), expected)
    pd.testing.assert_frame_equal(predictions, before)


def test_no_predictions_make_an_empty_table_that_evaluates():
    truth, _, tiles = forest(trees=5)
    assert detviz.evaluate(truth, rasters.merge_tiles([], tiles)).summary["fn"] == 5


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"tile_predictions": [box(7, [1, 1, 2, 2])]}, "unknown tiles: 7. The tiles of tiles are 1, 2"),
        ({"tile_predictions": [box(1, [1, 1, 2, 2], 80)]}, "entry 1: the score is 80"),
        ({"tile_predictions": [box(1, [1, 1, -2, 2])]}, "negative"),
        ({"tile_predictions": [box(1, [1, 1, 2, 2], segmentation=[[1, 2, 3, 4, 5, 6, 7]])]}, "not pairs"),
        ({"tile_predictions": [box(1, [1, 1, 2, 2], segmentation={"size": [9, 9]})]}, "counts"),
        (
            {"tile_predictions": [box(1, [1, 1, 2, 2], segmentation={"size": [2, 2], "counts": [1, 3]})]},
            "Resize",
        ),
        ({"geometry": "mask"}, "segmentation"),
        ({"tiles": [tile(1, 0), tile(1, 50)]}, "tile 2: the tile is 1; it came before"),
        ({"tiles": [tile(1, "left")]}, "tile 1: x is 'left'"),
        ({"tiles": [tile(1, 0, size=0)]}, "must be positive"),
        ({"tiles": [{"tile_id": 1, "x": 0}]}, "no raster_image_id or raster_file_name"),
        ({"tiles": [tile(1, 0, raster_width=9), tile(2, 0, raster_width=8)]}, "the same for all tiles"),
        ({"tiles": []}, "lists no tile"),
        ({"tiles": "nowhere.json"}, "does not exist"),
        ({"score_weights": (0.7, 0.7)}, "sum to 1"),
        ({"score_weights": (1.5, -0.5)}, "from 0 to 1"),
        ({"score_weights": {"detecter_score": 1}}, "Did you mean 'detector_score'"),
        ({"score_weights": (0.5, 0.5)}, "has no detector_score"),
        ({"nms": "ioa"}, "Unknown nms"),
        ({"nms_threshold": 50}, "from 0 to 1"),
        ({"edge_band": 0.5}, "under 0.5"),
    ],
)
def test_bad_input_is_explained(change, message):
    with pytest.raises(InputError, match=message):
        rasters.merge_tiles(**{"tile_predictions": [box(1, [1, 1, 2, 2])], "tiles": PAIR} | change)


@pytest.mark.slow
def test_boxes_need_no_geospatial_library():
    script = """
import sys
sys.modules.update(dict.fromkeys(["shapely", "rasterio", "geopandas"]))
from detviz import rasters
made = rasters.synthetic(trees=30)
inputs = made.ground_truth, made.tile_predictions, made.tiles
print(rasters.benchmark(*inputs, rasters.search_nms(*inputs).best), len(rasters.merge_tiles(*inputs[1:])))
rasters.merge_tiles(*inputs[1:], nms="ioa-disambiguate")
"""
    run = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert run.stdout.startswith("<Benchmark: RF1 0.")
    assert "pip install shapely rasterio geopandas" in run.stderr


@pytest.mark.parametrize("name", ["boxes.jsonl", "run/boxes.json"])
def test_masks_and_blended_scores_are_found_in_json_lines_and_in_a_folder(name, tmp_path):
    row = box(1, [10, 10, 20, 20], segmentation=[[10, 10, 30, 10, 30, 30]], detector_score=0.2)
    del row["score"]
    (tmp_path / "run").mkdir()
    (tmp_path / name).write_text(json.dumps(row if name.endswith("l") else [row]))
    merged = rasters.merge_tiles(tmp_path / name.split("/")[0], [tile(1, 0)])
    assert merged[["score", "segmentation"]].to_numpy().tolist() == [[0.2, row["segmentation"]]]
