"""What an exported file holds, and what it must not."""

import base64
import gc
import gzip
import json
import re
import weakref
import zlib

import numpy as np
import pandas as pd
import pytest
from PIL import Image

import detviz
from detviz._support.public_names import public_notice
from detviz.analysis.query import LazyTable
from detviz.results.sharing import shareable
from detviz.widgets.shell.export_tables import ColumnPacker
from detviz.widgets.shell.protocol import encode


class Exported:
    def __init__(self, path):
        self.html = path.read_text(encoding="utf-8")
        elements = dict(re.findall(r'<script id="(\w+)"[^>]*>([^<]*)', self.html))
        self.text = gzip.decompress(base64.b64decode(elements["data"])).decode()
        self.data, self.planes = json.loads(self.text), elements["planes"].split(" ")
        self.pictures = {int(image): one["jpeg"] for image, one in json.loads(elements["pictures"]).items()}

    def column(self, table, name):
        return unpacked(self.data["tables"][table][name], self.planes)

    def holds(self, text):
        return text in self.text + self.html[:1000]


def unpacked(column, planes):
    inflated = [np.frombuffer(zlib.decompress(base64.b64decode(planes[at])), "u1") for at in column["planes"]]
    numbers = np.column_stack(inflated).view(column["type"]).ravel()
    if "values" in column:
        return [[*column["values"], None][code] for code in numbers]
    return (numbers / column.get("divisor", 1)).tolist()


def boxes(names):
    """One object per image, and a prediction for every other one."""
    truth = pd.DataFrame({"file_name": names, "label": "cat", "image_width": 640, "image_height": 480})
    truth = truth.assign(xmin=np.arange(len(names)) * 37 % 500, ymin=10, ymax=60)
    truth["xmax"] = truth["xmin"] + 40
    return truth, truth[::2].assign(score=0.9)


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("score", np.array([0.1, 1 / 3, np.nan])),
        ("x1", np.array([-0.25, 640.01])),
        ("x1", np.array([3e9, np.nan])),
        ("partner", np.array([-1, 127, 128, 40_000])),
        ("image_id", np.array([2**40, 1])),
        ("kept", np.array([True, False])),
        ("class", pd.Categorical(["b", None], ["unused", "b"])),
        ("score", np.array([], float)),
    ],
)
def test_a_column_comes_back_as_it_was(name, values):
    packer = ColumnPacker()
    stored = json.loads(encode(packer.table(LazyTable.of(pd.DataFrame({name: values})))))[name]
    assert encode(unpacked(stored, list(packer.planes))).replace(".0", "") == encode(values).replace(".0", "")
    assert "unused" not in stored.get("values", [])


def test_an_export_keeps_to_its_budget_hardest_and_suspect_first(tmp_path):
    demo = detviz.demo.load()
    report = detviz.evaluate(demo.ground_truth, demo.predictions["sim-owl"], images=demo.images)
    exported = Exported(report.to_html(tmp_path / "a.html", image_budget_mb=0.5))
    assert 0.4e6 < sum(map(len, exported.pictures.values())) <= 0.5e6
    images = report.per_image.iloc[list(exported.pictures)]
    assert images["f1"].min() == report.per_image["f1"].min()
    assert report.annotation_issues["image_id"].iloc[0] in images.index
    assert exported.column("detections", "score") == report.detections["score"].tolist()


def history_of(first, second, folder):
    history = detviz.History(folder / "history")
    for report in (first, second):
        history.record(report.scope(*report.scopes[0]), version=f"/home/SECRET/{id(report)}.pt")
    return history.plot()


RESULTS = {
    "report": lambda first, *_: first,
    "scope": lambda first, *_: first.scope(*first.scopes[0]),
    "gates": lambda first, *_: first.check(),
    "comparison": lambda first, second, _: detviz.compare(first, second).widget(
        options={"after": first.model}
    ),
    "revision": lambda first, *_: detviz.compare_revisions(first, first),
    "history": history_of,
}


@pytest.mark.parametrize("kind", RESULTS)
def test_no_result_exports_folders_passwords_comments_or_fields_not_asked_for(tmp_path, kind):
    folder = tmp_path / "O'SECRET place"
    folder.mkdir()
    names = [rf"C:\Users\SECRET\{n}.jpg" for n in range(4)] + [str(folder / f"{n}.jpg") for n in range(4, 8)]
    names += [f"https://ann:SECRET@example.invalid/{n}.jpg?signature=SECRET/SECRET" for n in range(8, 12)]
    for number in range(12):
        Image.new("RGB", (640, 480)).save(folder / f"{number}.jpg", comment=b"Patient SECRET")
    truth, predictions = boxes([*names, r"C:\Users\SECRET\unknown.jpg"])
    truth = truth[:-1].assign(
        site=["/SECRET/a/images", "/SECRET/b/images"] * 6, by=["SECRET 1", "SECRET 2"] * 6
    )
    truth.to_csv(folder / "truth.csv", index=False)
    options = {"images": folder, "split_by": "site", "confidence": 0.5}
    first, second = (
        detviz.evaluate(
            folder / "truth.csv", predictions[start:], model=f"/SECRET/{start}/best.pt", **options
        )
        for start in (0, 1)
    )
    exported = Exported(RESULTS[kind](first, second, folder).to_html(tmp_path / "a.html"))
    assert re.findall(r".{0,60}SECRET.{0,20}", exported.text + exported.html[:1000]) == []
    assert exported.holds("best.pt")
    assert exported.pictures
    assert not any(b"SECRET" in base64.b64decode(jpeg) for jpeg in exported.pictures.values())


@pytest.mark.parametrize("signature", ["SECRET", "a/SECRET"])
def test_an_id_cut_from_an_address_loses_its_signature(signature):
    report = detviz.evaluate(*boxes([f"https://example.invalid/a.jpg?signature={signature}"]))
    assert shareable(report).per_image.index.tolist() == ["a.jpg"]


def test_paths_that_end_alike_stay_apart_and_class_names_stay_whole(tmp_path):
    truth, predictions = boxes([f"{n}.jpg" for n in range(4)])
    sides = (
        truth.assign(site=["/a/images", "/b/images"] * 2, label="/m/01g317"),
        predictions.assign(label="/m/01g317"),
    )
    exported = Exported(detviz.evaluate(*sides, split_by="site").to_html(tmp_path / "a.html"))
    assert exported.column("objects", "tag:site") == ["images", "images (2)"] * 2
    assert exported.data["about"]["scopes"] == [["site", "images"], ["site", "images (2)"]]
    assert exported.column("objects", "class") == ["/m/01g317"] * 4


def test_a_field_that_is_left_out_still_groups_the_images_for_intervals():
    truth, predictions = boxes([f"/data/{n}.jpg" for n in range(60)])
    report = detviz.evaluate(truth.assign(patient=np.arange(60) % 12), predictions)
    alone = detviz.evaluate(truth, predictions).thresholds(recall=0.4)
    assert not report.thresholds(recall=0.4).equals(alone)
    pd.testing.assert_frame_equal(shareable(report).thresholds(recall=0.4), report.thresholds(recall=0.4))


@pytest.mark.parametrize(
    ("notice", "shared"),
    [
        (
            r"Class names were taken from \\server\my share\data.yaml.",
            "Class names were taken from data.yaml.",
        ),
        ("It lacks 'a.jpg?key=1'. Is it typed?", "It lacks 'a.jpg'. Is it typed?"),
        ("/home/a b/x.csv has no label column.", "x.csv has no label column."),
        ("Read s3://key:pw@bucket/gt.json?token=1 twice.", "Read gt.json twice."),
        ("It lacks \"/O'Neil/a.jpg\", '/b/c.jpg' and 3 more.", "It lacks \"a.jpg\", 'c.jpg' and 3 more."),
        (
            "COCO's cap drops 1/3 of 'tv/monitor', and/or n/a.",
            "COCO's cap drops 1/3 of 'tv/monitor', and/or n/a.",
        ),
    ],
)
def test_a_notice_keeps_its_meaning_without_its_folders(notice, shared):
    assert public_notice(notice) == shared


def test_slow_menus_are_exported_as_they_stand(tmp_path):
    widget = detviz.ReportWidget(detviz.evaluate(*boxes(list("abcdef"))), options={"applies": "each class"})
    pages = Exported(widget.to_html(tmp_path / "report.html")).data["pages"]
    settings = [page["options"] for page in pages if page["section"] == "Confidence and calibration"]
    assert [one["applies"] for one in settings] == ["each class"] * 3
    assert len({one["requirement"] for one in settings}) == 3


def test_a_name_is_never_markup(tmp_path):
    report = detviz.evaluate(*boxes(["a.jpg"]), model="</title><script>x</script>")
    assert "<script>x" not in report.to_html(tmp_path / "a.html").read_text()


def test_an_export_cannot_replace_an_input(tmp_path):
    with pytest.raises(detviz.InputError, match=r"must end in \.html"):
        detviz.evaluate(*boxes(["a.jpg"])).to_html(tmp_path / "instances.json")


def test_too_many_scopes_are_refused_before_any_is_computed(tmp_path):
    truth, predictions = boxes([f"{n}.jpg" for n in range(501)])
    report = detviz.evaluate(truth.assign(time=truth["file_name"]), predictions, split_by="time")
    with pytest.raises(detviz.InputError, match="at most 500 scopes, and this has 501"):
        report.to_html(tmp_path / "a.html")


@pytest.mark.parametrize("use", ["export", "close", "review and close"])
def test_an_export_or_a_closed_widget_lets_go_of_its_report(tmp_path, use):
    report = detviz.evaluate(*boxes(["a.jpg", "b.jpg"]))
    if use == "export":
        report.to_html(tmp_path / "a.html")
    else:
        widget = report.widget(journal=tmp_path / "journal.jsonl")
        assert use == "close" or widget.review is not None
        widget.close()
        del widget
    matching = weakref.ref(report.view.matching)
    del report
    gc.collect()
    assert matching() is None


def test_no_result_prints_a_names_terminal_escapes(tmp_path):
    truth, predictions = boxes([f"{n}.jpg" for n in range(4)])
    name = "a\x1b[2J"
    report = detviz.evaluate(truth.assign(tag=name), predictions, model=name, split_by="tag", confidence=0.5)
    comparison = detviz.compare(report, detviz.evaluate(truth, predictions[:1], model="b", confidence=0.5))
    results = [
        report,
        report.scope("tag", name),
        report.widget(),
        report.check(),
        comparison,
        comparison.verdict(),
    ]
    results += [detviz.compare_revisions(report, report), detviz.History(tmp_path / name)]
    assert [result for result in results if "\x1b" in repr(result)] == []
