import datetime
import json
import shutil
import zipfile
from dataclasses import fields, replace
from decimal import Decimal

import numpy as np
import pandas as pd
import pytest
from PIL import Image

import detviz
from detviz import InputError
from detviz.data.fields import Fields
from detviz.data.images.stores import FolderImages
from detviz.data.tables import Provenance
from detviz.geometry import KEYPOINTS
from detviz.geometry.keypoints import KeypointGeometry
from detviz.geometry.skeleton import Skeleton
from detviz.matching.matches import Matching
from detviz.matching.measuring import measure
from detviz.matching.protocols import PROTOCOLS
from detviz.matching.settings import Settings
from detviz.results.storage import archive
from detviz.widgets.pixels import Pixels
from tests.results.same import assert_same_report, assert_same_value
from tests.scenes import draw, scene


@pytest.fixture(scope="module")
def report():
    return detviz.evaluate(*scene(1), split_by="weather", model="net")


@pytest.fixture
def saved(report, tmp_path):
    return report.save(tmp_path / "report.detviz")


def rewritten(path, changes, compression=zipfile.ZIP_STORED):
    """The same archive with some members changed, and sound checksums."""
    with zipfile.ZipFile(path) as old:
        members = {name: old.read(name) for name in old.namelist()}
    with zipfile.ZipFile(path, "w", compression) as new:
        for name, data in members.items():
            new.writestr(name, changes.get(name, bytes)(data))
    return path


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"iou_threshold": 0.9, "confidence": 0.25, "max_detections": 2, "error_order": "tide"},
        {"confidence": {"class 1": 0.4}, "max_detections": None, "classes": ["class 1", "class 2"]},
        {"class_agnostic": True, "only_predicted_images": True},
    ],
)
def test_a_report_comes_back_whole(tmp_path, options):
    report = detviz.evaluate(*scene(2), split_by="weather", **options)
    assert_same_report(detviz.load(report.save(tmp_path / "report.detviz")), report)

    rain = report.scope("weather", "rain")
    restored = detviz.load(rain.save(tmp_path / "report.detviz"))
    for name in ("summary", "coco_stats", "per_class", "errors", "confusion"):
        assert getattr(restored, name).equals(getattr(rain, name)), name


@pytest.mark.parametrize("objects", [[], [(1, "cat", (0, 0, 9, 9))]])
def test_a_report_without_predictions_comes_back(tmp_path, objects):
    original = detviz.evaluate(*draw(objects))
    assert_same_report(detviz.load(original.save(tmp_path / "empty")), original)


def test_every_field_of_the_tables_and_settings_is_stored(report, tmp_path):
    """A new field fails here until this test gives it a value, and then until the format stores it."""
    data = report.data

    def filled(boxes):
        flags, rows = np.arange(len(boxes)) % 7 == 0, np.arange(len(boxes))
        shapes = np.array([[0.0, 0.5, 2.0, float(row), 3.0, 1.0] for row in rows])
        return replace(
            boxes,
            score=rows / len(rows),
            area=rows + 0.5,
            crowd=flags,
            ignore=flags[::-1],
            shape=KEYPOINTS.parse(shapes, str),
            fields=Fields(track=rows, note=np.full(len(rows), "a", object)),
            position=rows,
        )

    full = replace(
        data,
        objects=filled(data.objects),
        predictions=filled(data.predictions),
        image_source=FolderImages(tmp_path),
        name="streets",
        notices=("A notice.",),
        left_out={"lost.jpg": "missing"},
        metadata={"latency_ms": 12},
        truth_source=Provenance("LVIS", tmp_path / "labels.json"),
        prediction_source=Provenance("table", tmp_path / "found.csv"),
        geometry=KeypointGeometry(Skeleton(("head", "tail"), ((0, 1),)), (0.1, 0.2)),
    )
    settings = Settings(max_detections=3, error_order="tide", protocol=PROTOCOLS["lvis"])
    for holder in (full, full.images, full.objects, full.predictions, full.geometry, settings):
        for field in fields(holder):
            if field.name in ("unredacted", "embedder", "sizes_in_doubt"):  # only in memory, never stored
                continue
            value = getattr(holder, field.name)
            assert value is not field.default, f"give {field.name} a value"
            assert not isinstance(value, dict) or value, f"give {field.name} a value"
    original = detviz.Report.of(
        Matching(measure(full), settings), model="net", iou_threshold=0.5, confidence=0.1
    )
    restored = detviz.load(original.save(tmp_path / "full.detviz")).view.matching
    assert_same_value(restored.data, original.data, "data")
    assert_same_value(restored.settings, settings, "settings")


@pytest.mark.parametrize(
    "values",
    [
        (1, 2),
        ("1", "né"),
        (True, False),
        (0.5, float("inf")),
        (2**70, 3),
        (datetime.date(2024, 1, 2), datetime.date(2024, 3, 4)),
        (datetime.time(7), datetime.time(8, 30)),
        (pd.Timestamp("2024-01-02 03:04", tz="UTC"), pd.Timestamp("2024-05-06", tz="UTC")),
        (pd.Timedelta("1h"), pd.Timedelta("90s")),
        (pd.Period("2024-01"), pd.Period("2024-02")),
        (pd.Interval(0, 10), pd.Interval(10, 20)),
        (Decimal("0.1"), Decimal("0.2")),
    ],
    ids=lambda values: type(values[0]).__name__,
)
def test_tags_keep_their_types(tmp_path, values):
    original = detviz.evaluate(*scene(images=3), tags={"kind": {1: values[0], 2: values[1]}})
    restored = detviz.load(original.scope("kind", values[1]).save(tmp_path / "tagged.detviz"))
    assert_same_value(restored.scopes, [key for key in original.scopes if key[1] == values[1]])
    assert_same_value(detviz.load(original.save(tmp_path / "whole.detviz")).scopes, original.scopes)
    assert restored.per_image.index.tolist() == [2]


def test_ids_that_are_text_or_huge_and_nested_fields_come_back(tmp_path):
    truth, predictions = scene(images=3)
    for image in truth["images"]:
        image |= {"id": f"frame {image['id']}", "exif": {"gps": [1.5, float("nan")], "raw": b"\xff"}}
    for row in (*truth["annotations"], *predictions):
        row |= {"image_id": f"frame {row['image_id']}", "id": 2**70 + row.get("id", 0)}
    original = detviz.evaluate(truth, predictions)
    assert_same_report(detviz.load(original.save(tmp_path / "text.detviz")), original)


@pytest.fixture
def project(tmp_path):
    """A saved report beside its images, whose annotation files are gone."""
    folder, (truth, predictions) = tmp_path / "project", scene(images=1)
    (folder / "pictures").mkdir(parents=True)
    Image.new("RGB", (640, 480)).save(folder / "pictures" / "1.jpg")
    (folder / "truth.json").write_text(json.dumps(truth))
    detviz.evaluate(folder / "truth.json", predictions, images=folder / "pictures").save(
        folder / "out" / "r.detviz"
    )
    (folder / "truth.json").unlink()
    return folder


def has_picture(report):
    return bool(Pixels.of(report.data).region(0, None, 32).jpeg)


def test_images_are_found_when_the_file_moves_alone_or_with_them(project, tmp_path):
    (tmp_path / "pictures").mkdir()  # a namesake, where the relative path now leads
    alone = shutil.copytree(project / "out", tmp_path / "out") / "r.detviz"
    assert has_picture(detviz.load(alone))
    moved = project.rename(tmp_path / "moved")
    assert has_picture(detviz.load(moved / "out" / "r.detviz"))
    assert not has_picture(detviz.load(alone))
    assert has_picture(detviz.load(alone, images=moved / "pictures"))
    with pytest.raises(InputError, match="not a folder"):
        detviz.load(alone, images=project / "pictures")


def test_saving_replaces_only_a_saved_report(report, saved, tmp_path):
    assert detviz.load(report.at(confidence=0.125).save(saved)).confidence == 0.125
    (tmp_path / "labels.json").write_text("{}")
    with zipfile.ZipFile(tmp_path / "other.detviz", "w") as other:
        other.writestr("labels.json", "{}")
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    for target in (tmp_path / "labels.json", tmp_path / "other.detviz", tmp_path):
        with pytest.raises(InputError, match="is not a saved report"):
            report.save(target)
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


def test_a_newer_file_asks_for_an_upgrade(saved):
    with pytest.raises(InputError, match=r"newer detviz.*version 99.*Upgrade"):
        detviz.load(rewritten(saved, {archive.MARKER: lambda _: b'{"version": 99}'}))


def test_other_files_are_refused(tmp_path):
    (tmp_path / "labels.json").write_text("{}")
    for path, message in {
        "labels.json": "not a saved",
        ".": "not a saved",
        "absent": "cannot be read",
    }.items():
        with pytest.raises(InputError, match=message):
            detviz.load(tmp_path / path)


@pytest.mark.slow
def test_damage_anywhere_is_refused_or_harmless(report, saved):
    sound, refused = saved.read_bytes(), 0
    for at in range(0, len(sound), 29):
        saved.write_bytes(sound[:at])
        with pytest.raises(InputError):
            detviz.load(saved)
        saved.write_bytes(sound[:at] + bytes([sound[at] ^ 0x55]) + sound[at + 1 :])
        try:
            assert_same_value(detviz.load(saved).data, report.data)
        except InputError:
            refused += 1
    assert refused > 200


@pytest.mark.parametrize(
    "changes",
    [
        {"objects/image.bin": lambda data: b"\xff\xff\xff\x7f" + data[4:]},
        {"predictions/label.bin": lambda data: b"\xff" * 4 + data[4:]},
        {"predictions/score.bin": lambda data: data[8:]},
        {"images/size.bin": lambda data: data[16:]},
        {"report.json": lambda _: b"[]"},
    ],
)
def test_tables_that_contradict_each_other_never_reach_the_kernels(saved, changes):
    with pytest.raises(InputError, match="is damaged"):
        detviz.load(rewritten(saved, changes))


def test_size_is_limited_and_nothing_is_unpacked(report, saved, monkeypatch):
    with pytest.raises(InputError, match="compressed"):
        detviz.load(rewritten(saved, {}, zipfile.ZIP_DEFLATED))
    before = saved.read_bytes()
    monkeypatch.setattr(archive, "LARGEST_FILE", 1000)
    for attempt in (detviz.load, report.save):
        with pytest.raises(InputError, match="over the limit"):
            attempt(saved)
    assert saved.read_bytes() == before


def test_real_reports_come_back_and_compare(real_data, tmp_path):
    folder = real_data / "coco-val2017-150"
    detr, yolox = (
        detviz.evaluate(
            folder / "instances.json", folder / "predictions" / f"{name}.json", split_by="license"
        )
        for name in ("detr-resnet-50", "yolox-nano")
    )
    restored = detviz.load(detr.save(tmp_path / "detr.detviz"))
    assert_same_report(restored, detr)
    assert detviz.compare(yolox, restored).winner is restored
