import json
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
import shapely

import detviz
from detviz import InputError, rasters
from tests.rasters import reference
from tests.rasters.scenes import box, forest, mixed_forest, tile, truth_of

PAIR = [tile(1, 0), tile(2, 50)]
REGION = shapely.Polygon([(20, 30), (380, 10), (300, 390), (60, 250)])


def as_coco(region, truth):
    outline = [shapely.get_coordinates(region).ravel().tolist()]
    rows = [{"image_id": image["id"], "category_id": 1, "segmentation": outline} for image in truth["images"]]
    return truth | {"annotations": rows}


@pytest.mark.parametrize("region", [None, REGION])
@pytest.mark.parametrize("masks", [False, True])
@pytest.mark.parametrize("nms", ["iou", "ioa-disambiguate"])
@pytest.mark.slow
def test_the_grid_equals_a_plain_reference(nms, masks, region):
    truth, predictions, tiles = mixed_forest(1, masks=masks)
    search = rasters.search_nms(
        truth,
        predictions,
        tiles,
        nms=nms,
        iou_thresholds=[0.5, 0.75],
        nms_thresholds=[0.1, 0.65, 1],
        score_thresholds=[0.1, 0.6, 1],
        area_of_interest=region and as_coco(region, truth),
    )
    assert search.table["f1"].nunique() > 3
    for cell in search.table.itertuples():
        thresholds = {"nms_threshold": cell.nms_threshold, "score_threshold": cell.score_threshold}
        expected = reference.rf1(
            truth, predictions, tiles, [0.5, 0.75], region=region, masks=masks, nms=nms, **thresholds
        )
        assert cell.f1 == pytest.approx(expected, abs=1e-12)
    report, best = search.report(iou_threshold=0.5), search.per_raster().sum()
    counts = (report.summary + report.at(iou_threshold=0.75).summary)[["tp", "fp", "fn"]] / 2
    assert counts.tolist() == best[["tp", "fp", "fn"]].tolist()


@pytest.mark.parametrize(
    ("name", "nms", "step"), [("coco-tiles-10", "iou", 23), ("tree-crown-tiles", "ioa-disambiguate", 57)]
)
def test_cells_on_real_tiles_equal_merging_and_evaluating(real_data, name, nms, step):
    truth, *inputs = (
        real_data / name / f"{part}.json" for part in ("raster_gt", "tile_predictions", "tiles")
    )
    search = rasters.search_nms(truth, *inputs, nms=nms)
    assert search.table["nms_threshold"].unique().tolist() == [round(0.05 * n, 2) for n in range(1, 21)]
    for cell in search.table[::step].itertuples():
        merged = rasters.merge_tiles(
            *inputs, nms=nms, nms_threshold=cell.nms_threshold, score_threshold=cell.score_threshold
        )
        report = detviz.evaluate(truth, merged, iou_threshold=0.75, confidence=0, max_detections=None)
        images = report.per_image
        assert cell.f1 == pytest.approx(
            np.average(images["f1"], weights=images["tp"] + images["fn"]), abs=1e-12
        )
        assert [cell.tp, cell.fp, cell.fn] == report.summary[["tp", "fp", "fn"]].tolist()


def test_more_thresholds_than_fit_one_pass():
    inputs, many = forest(trees=40), np.linspace(0, 1, 41)
    table = rasters.search_nms(*inputs, nms_thresholds=many, score_thresholds=0.2).table
    few = rasters.search_nms(*inputs, nms_thresholds=many[30:], score_thresholds=0.2).table
    pd.testing.assert_frame_equal(table[30:].reset_index(drop=True), few)


def test_ties_go_to_the_higher_score_then_the_lower_nms_threshold():
    best = rasters.search_nms(truth_of([10, 10, 20, 20]), [box(1, [10, 10, 20, 20], 0.62)], PAIR).best
    assert (best.score_threshold, best["nms_threshold"], best.f1) == (0.6, 0.05, 1)


def test_50_95_is_the_mean_over_cocos_thresholds():
    inputs, grid = forest(trees=40), {"nms_thresholds": 0.3, "score_thresholds": 0.5}
    each = [rasters.search_nms(*inputs, iou_thresholds=t / 100, **grid).best.f1 for t in range(50, 100, 5)]
    assert rasters.search_nms(*inputs, iou_thresholds="50:95", **grid).best.f1 == pytest.approx(np.mean(each))


def test_data_sets_are_weighted_by_their_objects():
    sites = {"north": forest(trees=60, seed=1), "south": forest(trees=10, rasters=2, seed=2)}
    both = rasters.search_nms(*({name: inputs[n] for name, inputs in sites.items()} for n in range(3)))
    north, south = (rasters.search_nms(*inputs).table["f1"] for inputs in sites.values())
    assert both.table["f1"].to_numpy() == pytest.approx((60 * north + 20 * south) / 80)
    assert both.per_raster().loc["south", "objects"].tolist() == [10, 10]
    assert len(both.report(dataset="south").objects) == 20
    with pytest.raises(InputError, match="Pass dataset="):
        both.report()


def test_rasters_on_one_side_only_are_noticed():
    truth, predictions, tiles = forest(trees=10, rasters=3)
    truth["images"].pop(0)
    truth["images"].reverse()
    search = rasters.search_nms(truth, predictions.query("image_id < 3"), tiles[:2])
    assert search.per_raster()["tp"].gt(0).tolist() == [True, False]
    assert "skipped: 'forest_0_1.png'" in " ".join(search.notices)
    assert "missed: 'forest_0_3.png'" in " ".join(search.notices)
    assert search.report().summary["tp"] == search.per_raster()["tp"].sum()
    assert (
        rasters.benchmark(truth, predictions.query("image_id < 3"), tiles[:2], search).tiles["tiles"].item()
        == 1
    )


def test_slips_in_tile_predictions_are_caught_and_can_be_put_right():
    truth, predictions, tiles = forest(trees=100)
    expected = rasters.search_nms(truth, predictions, tiles).best.f1
    corners = predictions.assign(width=predictions.eval("x + width"), height=predictions.eval("y + height"))
    for slip, remedy in (
        (corners, {"box_format": "xyxy"}),
        (predictions.assign(category_id=0), {"class_map": "+1"}),
    ):
        with pytest.raises(InputError, match=next(iter(remedy))):
            rasters.search_nms(truth, slip, tiles)
        assert rasters.search_nms(truth, slip, tiles, **remedy).best.f1 == pytest.approx(expected)


def test_the_best_cell_is_stored_whole(tmp_path):
    best = rasters.search_nms(
        *forest(trees=9, masks=True), iou_thresholds="50:95", score_weights=(0.3, 0.7)
    ).best
    best.save(tmp_path / "best.json")
    assert rasters.Choice.load(tmp_path / "best.json") == best
    (tmp_path / "other.json").write_text(json.dumps({"version": 1, "nms_treshold": 0.5}))
    with pytest.raises(InputError, match="nms_treshold"):
        rasters.Choice.load(tmp_path / "other.json")


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"iou_thresholds": "75"}, "'50:95'"),
        ({"iou_thresholds": []}, "from 1 to 16"),
        ({"score_thresholds": [5]}, "from 0 to 1"),
        ({"ground_truth": truth_of()}, "no RF1"),
        ({"tiles": [tile(1, 0, raster=9)]}, "tiles are of the rasters '9'"),
        ({"tiles": {"north": PAIR}}, "ground_truth must be one too"),
        ({"area_of_interest": truth_of([900, 900, 5, 5])}, "meets none of the tiles"),
        ({"executor": 4}, "Executor"),
    ],
)
def test_bad_input_is_explained(change, message):
    good = {"ground_truth": truth_of([1, 1, 9, 9]), "tile_predictions": [box(1, [1, 1, 9, 9])], "tiles": PAIR}
    with pytest.raises(InputError, match=message):
        rasters.search_nms(**good | change)


def test_a_failing_raster_fails_the_search_and_is_named(monkeypatch):
    def run_out(*_):
        raise MemoryError

    monkeypatch.setattr("detviz.rasters.search.survivors", run_out)
    with ThreadPoolExecutor(1) as pool, pytest.raises(MemoryError, match="forest_0_1"):
        rasters.search_nms(*forest(trees=5, rasters=2), executor=pool)


@pytest.mark.slow
def test_a_local_dask_cluster_gives_equal_results():
    distributed = pytest.importorskip("distributed")
    boxes, masks = forest(trees=50, rasters=3), forest(trees=20, rasters=2, masks=True)
    local = {
        "host": "127.0.0.1",
        "dashboard_address": None,
        "scheduler_kwargs": {"dashboard_address": "127.0.0.1:0"},
    }
    with (
        distributed.LocalCluster(n_workers=1, threads_per_worker=2, **local) as cluster,
        distributed.Client(cluster) as client,
    ):
        executor = client.get_executor()
        for inputs in (boxes, masks):
            region = as_coco(REGION, inputs[0])
            here, there = (
                rasters.search_nms(*inputs, area_of_interest=region, executor=each)
                for each in (None, executor)
            )
            pd.testing.assert_frame_equal(here.table, there.table, check_exact=True)
        here, there = (
            rasters.benchmark(*boxes, rasters.Choice(), executor=each) for each in (None, executor)
        )
        pd.testing.assert_frame_equal(here.sizes, there.sizes, check_exact=True)
