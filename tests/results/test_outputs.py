"""What results write replaces an earlier output of its kind, and nothing else."""

import inspect
import os
from pathlib import Path

import pytest

import detviz
from detviz import InputError, rasters
from tests.data import writers
from tests.rasters.scenes import box, tile, truth_of


def report(predictions=3, **options):
    return detviz.evaluate(writers.document(), writers.results()[:predictions], **options)


def benchmark():
    return rasters.benchmark(truth_of([1, 1, 9, 9]), [box(1, [1, 1, 9, 9])], [tile(1, 0)], rasters.Choice())


@pytest.mark.parametrize(
    "write",
    [
        lambda path: detviz.aggregate([report(), report(2)], csv=path),
        lambda path: detviz.aggregate([report(), report(2)], csv=path, per_class=True),
        lambda path: benchmark().to_csv(path),
        rasters.Choice().save,
    ],
)
def test_labels_are_never_replaced(write, tmp_path):
    labels = writers.csv(tmp_path)
    content = labels.read_bytes()
    with pytest.raises(InputError, match="left as it is"):
        write(labels)
    assert labels.read_bytes() == content
    write(tmp_path / "output")
    write(tmp_path / "output")


def test_saving_does_not_replace_an_entry_of_a_history(tmp_path):
    history = detviz.History(tmp_path)
    entry = history.record(report())
    with pytest.raises(InputError, match="history"):
        history.load().save(Path(history.table["file"][entry]))
    assert history.table.index.tolist() == [entry]


@pytest.mark.skipif(os.name == "nt", reason="Windows has no such permissions")
def test_a_private_file_stays_private(tmp_path):
    (path := report().save(tmp_path / "report.detviz")).chmod(0o600)
    assert report(2).save(path).stat().st_mode & 0o777 == 0o600


def test_a_table_of_another_geometry_counts_as_absent():
    assert "per_joint" not in dict(inspect.getmembers(report(), lambda value: hasattr(value, "index")))
    assert not hasattr(report(), "per_joint")
    with pytest.raises(InputError, match="geometry='keypoints'"):
        report().per_joint  # noqa: B018


def test_a_model_named_after_a_file_that_is_not_utf8_compares():
    assert detviz.compare(report(model="caf\udce9"), report(2)).winner_name == "caf%E9"
