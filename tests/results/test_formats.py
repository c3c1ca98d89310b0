"""Every geometry survives saving, and the files of every released format still open."""

import json
from pathlib import Path

import pytest

import detviz
from detviz import rasters
from detviz.matching.fingerprints import truth_fingerprint
from detviz.results.storage.archive import FORMAT_VERSION
from tests.results.same import assert_same_report
from tests.results.samples import GEOMETRIES, observed, sample

RELEASED = Path(__file__).parents[1] / "fixtures" / "saved"


@pytest.mark.parametrize("geometry", GEOMETRIES)
def test_each_geometry_comes_back_whole(geometry, tmp_path):
    original = sample(geometry)
    assert original.summary["tp"] > 0
    assert_same_report(detviz.load(original.save(tmp_path / "report.detviz")), original)


@pytest.mark.parametrize("masks", [False, True])
def test_the_report_of_merged_tiles_comes_back(masks, tmp_path):
    made = rasters.synthetic(trees=30, masks=masks)
    result = rasters.benchmark(made.ground_truth, made.tile_predictions, made.tiles, rasters.Choice())
    for original in (result.report(), result.tile_report()):
        restored = detviz.load(original.save(tmp_path / "report.detviz"))
        assert restored.detections.equals(original.detections)
        assert truth_fingerprint(restored.view.matching) == truth_fingerprint(original.view.matching)


@pytest.mark.parametrize("geometry", GEOMETRIES)
@pytest.mark.parametrize("version", range(1, FORMAT_VERSION + 1))
def test_released_files_open_as_they_were_saved(version, geometry):
    history = detviz.History(RELEASED / f"v{version}")
    expected = json.loads((history.folder / "expected.json").read_text())[geometry]
    entry, report = history.table.set_index("version").loc[geometry], history.load(geometry)
    assert observed(report) == expected
    assert entry["map"] == pytest.approx(expected["scores"]["map"])
    assert entry["fingerprint"] == truth_fingerprint(report.view.matching)
    assert expected["model"] in report.widget()._opening


@pytest.mark.parametrize(
    ("geometry", "folder", "truth", "predictions"),
    [
        (
            "mask",
            "cocoapi-val2014-100",
            "instances_val2014_100.json",
            "instances_val2014_fakesegm100_results.json",
        ),
        ("keypoints", "coco-keypoints-4", "example_coco_val.json", "example_coco_preds.json"),
    ],
)
def test_real_shapes_come_back(real_data, tmp_path, geometry, folder, truth, predictions):
    original = detviz.evaluate(
        real_data / folder / truth, real_data / folder / predictions, geometry=geometry
    )
    assert_same_report(detviz.load(original.save(tmp_path / "report.detviz")), original)
