import numpy as np
import pandas as pd
import pytest
from PIL import Image
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval

from detviz import ComparisonError, InputError, rasters
from tests.rasters.scenes import box, forest, records, tile, truth_of

CHOICE = rasters.Choice(nms_threshold=0.3, score_threshold=0.5, iou_thresholds=[0.5, 0.75])


def cut_by_hand(truth, tiles):
    rows = []
    for each in tiles.to_dict("records"):
        for label in truth["annotations"]:
            x, y, width, height = np.subtract(label["bbox"], [each["x"], each["y"], 0, 0])
            left, top, right, bottom = np.clip([x, y, x + width, y + height], 0, 400).tolist()
            area = (right - left) * (bottom - top)
            if label["image_id"] == each["raster_image_id"] and area >= 0.4 * width * height:
                bbox = [left, top, right - left, bottom - top]
                rows.append(box(each["tile_id"], bbox, id=len(rows) + 1, area=area, iscrowd=0))
                del rows[-1]["score"]
    images = [{"id": tile_id, "width": 400, "height": 400} for tile_id in tiles["tile_id"].tolist()]
    return {"info": {}, "images": images, "annotations": rows, "categories": truth["categories"]}


def pycocotools_stats(truth, predictions, kind="bbox", areas=None):
    coco = COCO()
    coco.dataset = truth
    coco.createIndex()
    scoring = COCOeval(coco, coco.loadRes(predictions), kind)
    if areas:
        scoring.params.areaRng[0] = areas
    scoring.evaluate(), scoring.accumulate(), scoring.summarize()
    return scoring.stats[[0, 1, 2, 8]]


def test_tile_scores_equal_pycocotools():
    truth, predictions, tiles = forest(trees=60, rasters=2)
    predictions = predictions.groupby("image_id").head(100)
    on_tiles = cut_by_hand(truth, tiles)
    expected = pycocotools_stats(on_tiles, records(predictions))
    small = pycocotools_stats(on_tiles, records(predictions), areas=[9 / 0.15**2, 25 / 0.15**2])
    for given in (None, on_tiles):
        result = rasters.benchmark(truth, predictions, tiles, CHOICE, tile_ground_truth=given)
        assert result.tiles.iloc[0][["map", "ap50", "ap75", "mar"]].tolist() == pytest.approx(
            expected, abs=1e-12
        )
        assert result.sizes.xs("small", level="size")["map"].item() == pytest.approx(small[0], abs=1e-12)
        assert result.tile_report().summary["map"] == pytest.approx(expected[0], abs=1e-12)


def test_tile_mask_scores_equal_pycocotools():
    truth, predictions, tiles = forest(trees=20, masks=True)
    for row in truth["annotations"]:
        row |= {"area": 1, "iscrowd": 0}
    result = rasters.benchmark(truth, predictions, tiles, CHOICE)
    expected = pycocotools_stats(truth | {"info": {}}, records(predictions), "segm")
    assert result.tiles.iloc[0][["map", "ap50", "ap75", "mar"]].tolist() == pytest.approx(expected, abs=1e-12)


@pytest.mark.parametrize(
    "options", [{"iou_thresholds": "50:95", "edge_rule": "strict"}, {"nms": "ioa-disambiguate"}]
)
def test_the_benchmark_repeats_the_search_on_the_same_rasters(options, tmp_path):
    inputs = forest(trees=50, rasters=2)
    search = rasters.search_nms(*inputs, nms_thresholds=[0.2, 0.6], **options)
    search.best.save(tmp_path / "best.json")
    result = rasters.benchmark(*inputs, tmp_path / "best.json")
    pd.testing.assert_frame_equal(result.rasters, search.per_raster())
    assert result.summary["f1"].item() == search.best.f1
    assert result.iou_thresholds == search.best.iou_thresholds
    assert result.sizes["objects"].sum() == 100
    with pytest.raises(TypeError, match="iou_thresholds"):
        rasters.benchmark(*inputs, search.best, iou_thresholds=0.5)


def test_sizes_are_in_square_metres():
    found, missed, false = [10, 10, 6, 6], [30, 30, 20, 20], [70, 70, 4, 4]
    inputs = truth_of(found, missed), [box(1, found), box(1, false)]
    sizes = rasters.benchmark(*inputs, [tile(1, 0, ground_resolution=0.5)], CHOICE).sizes.droplevel("dataset")
    assert sizes["objects"].tolist() == [0, 1, 0, 0, 1]
    assert sizes["f1"].dropna().to_dict() == {"small": 1, "giant": 0}
    unknown = rasters.benchmark(*inputs, [tile(1, 0)], CHOICE)
    assert unknown.sizes["f1"].isna().all()
    assert "ground_resolution" in unknown.notices[-1]


def test_seeds_merge_into_means_and_sample_deviations(tmp_path):
    def run(seed, choice=CHOICE, trees=30):
        sites = {
            "=north": forest(trees=trees, model_seed=seed),
            "south": forest(trees=10, seed=1, model_seed=seed),
        }
        return rasters.benchmark(*({name: each[n] for name, each in sites.items()} for n in range(3)), choice)

    runs = {seed: run(seed) for seed in (7, 8, 9)}
    merged = rasters.over_seeds(runs)
    for score in ("map", "f1"):
        values = [each.summary.loc["(all)", score] for each in runs.values()]
        assert merged.summary.loc["(all)", score] == pytest.approx(np.mean(values))
        assert merged.summary.loc["(all)", f"{score}_std"] == pytest.approx(np.std(values, ddof=1))
    tiles = runs[7].tiles
    assert runs[7].summary.loc["(all)", "map"] == pytest.approx(
        np.average(tiles["map"], weights=tiles["objects"])
    )
    pd.testing.assert_frame_equal(merged.rasters.loc[8], runs[8].rasters)

    merged.to_csv(tmp_path / "scores.csv")
    written = pd.read_csv(tmp_path / "scores.csv").query("size == 'all'")
    assert written["dataset"].tolist() == ["'=north", "south", "(all)"]
    assert written["f1_std"].tolist() == pytest.approx(merged.summary["f1_std"].tolist())
    with pytest.raises(ComparisonError, match="their IoU thresholds"):
        rasters.over_seeds([runs[7], run(8, rasters.Choice())])
    with pytest.raises(ComparisonError, match="rasters or labels"):
        rasters.over_seeds([runs[7], run(8, trees=31)])


@pytest.mark.parametrize("masks", [False, True])
def test_a_function_is_run_over_tiles_cut_from_the_raster(tmp_path, masks):
    made = rasters.synthetic(trees=60, masks=masks)
    folder, stored = made.write_images(tmp_path), records(made.tile_predictions)
    pixels = np.asarray(Image.open(folder / "forest_0_1.png"))

    def model(path):
        x, y = made.tiles.set_index("tile_id").loc[int(path.stem), ["x", "y"]]
        assert np.array_equal(Image.open(path), pixels[y : y + 400, x : x + 400])
        return [row for row in stored if row["image_id"] == int(path.stem)]

    ran, read = (
        rasters.benchmark(made.ground_truth, each, made.tiles, CHOICE, images=folder)
        for each in (model, stored)
    )
    pd.testing.assert_frame_equal(ran.summary, read.summary)
    with pytest.raises(InputError, match="images="):
        rasters.benchmark(made.ground_truth, model, made.tiles, CHOICE)


def test_a_failing_function_keeps_its_work(tmp_path):
    made = rasters.synthetic(trees=60)

    def model(path):
        return [box(0, [100, 100, 9, 1 / (3 - int(path.stem))])]

    with pytest.raises(InputError, match="ZeroDivisionError") as caught:
        rasters.merge_tiles(model, made.tiles, images=made.write_images(tmp_path))
    assert rasters.merge_tiles(caught.value.predictions, made.tiles)["tile_id"].tolist() == [1, 2]


def test_a_function_may_return_masks_as_arrays(tmp_path):
    Image.new("RGB", (200, 100)).save(tmp_path / "plot.png")
    pixels = np.zeros((1, 1, 100, 100))
    pixels[..., 20:30, 40:60] = 0.8
    found = {"boxes": [[40, 20, 60, 30]], "scores": [0.9], "labels": [1], "masks": pixels}
    tiles = [tile(1, 100, raster_file_name="plot.png")]
    merged = rasters.merge_tiles(lambda _: found, tiles, images=tmp_path, geometry="mask")
    assert set(merged["segmentation"].item()[0]) == {140, 160, 20, 30}


def test_seeds_on_other_classes_or_flags_are_not_averaged():
    def run(**change):
        truth = truth_of([10, 10, 20, 20], [50, 50, 20, 20])
        truth["categories"].append({"id": 2, "name": "shrub"})
        truth["annotations"][1] |= change
        return rasters.benchmark(truth, [box(1, [10, 10, 20, 20])], [tile(1, 0)], rasters.Choice())

    for change in ({"category_id": 2}, {"iscrowd": 1}):
        with pytest.raises(ComparisonError, match="labels"):
            rasters.over_seeds([run(), run(**change)])


def test_a_class_that_is_called_object_is_a_class_like_any_other():
    truth = truth_of([10, 10, 20, 20], [50, 50, 20, 20]) | {"categories": [{"id": 1, "name": "object"}]}
    predictions = [box(1, [10, 10, 20, 20]), box(1, [50, 50, 20, 20], category=2)]
    result = rasters.benchmark(truth, predictions, [tile(1, 0)], rasters.Choice())
    assert result.rasters[["tp", "fp", "fn"]].to_numpy().tolist() == [[1, 1, 1]]


def test_a_slip_that_shows_only_after_the_run_keeps_its_work(tmp_path):
    made = rasters.synthetic(trees=2)
    inputs = made.ground_truth, lambda _: [box(0, [100, 100, 9, 9])], made.tiles, rasters.Choice()
    with pytest.raises(InputError, match="does not exist") as caught:
        rasters.benchmark(*inputs, images=made.write_images(tmp_path), tile_ground_truth="misspelt.json")
    assert len(rasters.merge_tiles(caught.value.predictions, made.tiles)) == 1
