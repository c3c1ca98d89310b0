"""A revision keeps its reports' overlaps, however those were measured."""

import copy

import pandas as pd
import pytest

import detviz
from detviz import rasters
from tests.rasters.scenes import forest

CHOICE = rasters.Choice(nms_threshold=0.3, score_threshold=0.3)


@pytest.mark.parametrize("loaded", [False, True])
def test_masks_on_renumbered_rasters_stay_exact_polygons(tmp_path, loaded):
    truth, predictions, tiles = forest(trees=20, rasters=3, masks=True)
    new_id, revised = {1: 30, 2: 10, 3: 20}, copy.deepcopy(truth)
    for image in revised["images"]:
        image["id"] = new_id[image["id"]]
    for label in revised["annotations"]:
        label["image_id"] = new_id[label["image_id"]]
    del revised["annotations"][:2]
    new_tiles = tiles.assign(raster_image_id=tiles["raster_image_id"].map(new_id))
    before = rasters.benchmark(truth, predictions, tiles, CHOICE).report()
    after = rasters.benchmark(revised, predictions, new_tiles, CHOICE).report()
    after = detviz.load(after.save(tmp_path / "after.detviz")) if loaded else after

    revision = detviz.compare_revisions(before, after)
    assert "paired by file name" in " ".join(revision.notices)
    kept, own = (
        report.objects.set_index("annotation_id").sort_index() for report in (revision.revised, after)
    )
    pd.testing.assert_frame_equal(kept[["outcome", "iou"]], own[["outcome", "iou"]], check_exact=True)
    assert revision.label_counts[["removed", "moved"]].tolist() == [2, 0]
