"""The widget's Python side, without a browser."""

import json

import ipywidgets
import pytest
from PIL import Image

import detviz
from detviz.analysis.query import Filter, equals
from detviz.charts.kinds import Bars, ColumnChart, Heatmap, Lines
from detviz.widgets.shell.blocks import Cards, Facts, Lead, Span, Table, walk
from detviz.widgets.shell.protocol import Query, encode
from tests.scenes import draw, scene


def promises(block):
    """Every (filter, count) that a block shows."""
    if isinstance(block, Lead | Cards | Facts):
        shown = getattr(block, {Lead: "parts", Cards: "cards", Facts: "facts"}[type(block)])
        yield from ((item.opens, item.count) for item in shown if not isinstance(item, str) and item.opens)
    elif isinstance(block, Bars | ColumnChart):
        for series in block.series:
            counts = series.values if series.counts is None else series.counts
            for at, (name, count) in enumerate(zip(block.categories, counts, strict=True)):
                yield mark_filter(series.opens, at, [equals(block.key, name)]), count
    elif isinstance(block, Lines):
        for curve in (curve for curve in block.curves if curve.opens):
            single = isinstance(curve.opens, Filter)
            yield from (
                [(curve.opens, curve.counts)] if single else zip(curve.opens, curve.counts, strict=True)
            )
    elif isinstance(block, Heatmap) and not block.keys:
        yield from zip(block.opens, block.counts, strict=True)
    elif isinstance(block, Heatmap):
        cells = zip(block.cell_row, block.cell_column, block.tones, block.counts, strict=True)
        for row, column, tone, count in cells:
            names = block.rows[row], block.columns[column]
            yield block.opens[tone].narrowed(*map(equals, block.keys[tone], names)), count
    elif isinstance(block, Table) and block.data is not None:
        for field in (field for field in block.fields if field.opens and field.format == "count"):
            for at, (_, row) in enumerate(block.data.reset_index().iterrows()):
                yield (
                    mark_filter(field.opens, at, [equals(key, row[key]) for key in block.keys]),
                    row[field.key],
                )


def mark_filter(opens, position, conditions):
    return opens.narrowed(*conditions) if isinstance(opens, Filter) else opens[position]


def evaluated(seed=0, **options):
    return detviz.evaluate(*scene(seed), box_format="xywh", **options)


@pytest.fixture(scope="module")
def demo_report():
    demo = detviz.demo.load()
    return detviz.evaluate(
        demo.ground_truth, demo.predictions["sim-hawk"], images=demo.images, split_by="condition"
    )


def assert_every_number_opens_its_rows(widget, at_least=51):
    checked = 0
    for section in widget.content.about.sections:
        widget.section = section
        for block in walk(widget.content.blocks(widget.state)):
            for opens, count in promises(block):
                rows = widget.content.select(widget.state, Query(opens.table, opens.where))
                assert len(rows) == count, (widget.section, block.title, opens)
                checked += 1
    assert checked >= at_least


@pytest.mark.parametrize("seed", range(6))
def test_every_number_opens_its_rows_on_generated_scenes(seed):
    report = evaluated(seed, max_detections=[3, "auto"][seed % 2])
    assert_every_number_opens_its_rows(report.widget(iou_threshold=0.3 + seed / 10, confidence=seed / 10))


@pytest.mark.parametrize(
    "options",
    [{"protocol": "voc07"}, {"protocol": "openimages"}, {"geometry": "oriented", "ignore": "height < 30"}],
)
def test_every_number_opens_its_rows_under_other_rules(options):
    truth, predictions = scene(1)
    for category in truth["categories"][1:]:
        category["supercategory"] = truth["categories"][0]["name"]
    for number, row in enumerate(predictions):
        x, y, width, height = row["bbox"]
        row["obb"] = [x + width / 2, y + height / 2, width, height, number % 4 / 5]
    assert_every_number_opens_its_rows(detviz.evaluate(truth, predictions, **options).widget())


def test_every_number_opens_its_rows_in_a_scope_with_a_confidence_per_class(demo_report):
    assert_every_number_opens_its_rows(
        demo_report.widget(scope=("condition", "night"), confidence={"car": 0.2})
    )


def test_every_number_opens_its_rows_on_real_data(real_data):
    folder = real_data / "coco-val2017-150"
    report = detviz.evaluate(folder / "instances.json", folder / "predictions" / "detr-resnet-50.json")
    assert_every_number_opens_its_rows(report.widget())


def test_the_verdict_cites_the_top_weak_slice(demo_report):
    widget = demo_report.widget()
    assert Span(demo_report.weak_slices()["slice"].iloc[0]) in widget.content.blocks(widget.state)[0].parts


@pytest.mark.parametrize(
    ("trait", "value", "message"),
    [
        ("section", "overveiw", "Did you mean 'Overview'"),
        ("scope", ("condition", "snow"), "Unknown scope"),
        ("iou_threshold", 0.01, "from 0.1 to 1"),
        ("confidence", 2, "from 0 to 1"),
        ("confidence", {"cra": 0.5}, "Did you mean 'car'"),
        ("selection", [1, 2], "rows of a table"),
    ],
)
def test_a_bad_value_is_refused_and_changes_nothing(demo_report, trait, value, message):
    widget = demo_report.widget()
    before = widget.state
    with pytest.raises(detviz.InputError, match=message):
        setattr(widget, trait, value)
    assert widget.state == before


@pytest.mark.parametrize("table", ["objects", "detections", "annotation_issues", "per_image"])
def test_rows_of_any_table_can_be_selected(demo_report, table):
    widget, rows = demo_report.widget(), getattr(demo_report, table).iloc[[1, 5, 8]]
    widget.selection = rows
    assert sorted(widget.selection["image_id"]) == sorted(rows.reset_index()["image_id"])


def test_the_first_paint_does_not_grow_with_the_number_of_images():
    def sent(images):
        boxes = [{"id": n, "image_id": n, "category_id": 1, "bbox": [0, 0, 9, 9]} for n in range(images)]
        records = [{"id": n, "file_name": f"{n}.jpg", "width": 99, "height": 99} for n in range(images)]
        truth = {"images": records, "annotations": boxes, "categories": [{"id": 1, "name": "a"}]}
        report = detviz.evaluate(truth, [box | {"score": 0.5} for box in boxes])
        return len(encode(report.widget().get_state()))

    assert sent(20_000) < 1.02 * sent(10)


def test_assets_are_shared_and_come_back_after_closing(demo_report):
    first, second = demo_report.widget(), demo_report.widget()
    assert first._assets is second._assets
    ipywidgets.Widget.close_all()
    assert demo_report.widget()._assets.comm is not None


def test_a_missing_or_damaged_image_spoils_only_itself(tmp_path):
    Image.new("RGB", (200, 100), "red").save(tmp_path / "0.jpg")
    (tmp_path / "1.jpg").write_bytes(b"not a picture")
    records = [{"id": n, "file_name": f"{n}.jpg", "width": 400, "height": 200} for n in range(3)]
    truth = {"images": records, "annotations": [], "categories": [{"id": 1, "name": "a"}]}
    answerer = detviz.evaluate(truth, [], images=tmp_path).widget().answerer
    calls = [
        {"method": "region", "params": {"image": n, "window": [100, 0, 500, 100], "long_side": 64}}
        for n in range(3)
    ]
    answers, buffers = answerer.answer_all(calls)
    good, damaged, missing = (answer["value"] for answer in json.loads(answers))
    assert (good["window"], len(buffers)) == ([100, 0, 400, 100], 1)
    assert (damaged["problem"], missing["problem"]) == (
        "1.jpg cannot be read as an image: it is damaged, or in a format that Pillow lacks.",
        "2.jpg is not in the image folder.",
    )


@pytest.mark.parametrize("section", ["Per-class breakdown", "Recall and precision"])
def test_a_long_tail_of_zeros_opens_on_the_common_classes(section):
    rare, box = [f"rare {n}" for n in range(30)], (10, 10, 40, 40)
    objects = [(1, name, box) for name in [*rare, *["cat"] * 10]]
    report = detviz.evaluate(*draw(objects, [(1, "cat", box, 0.9)], classes=["cat", *rare]))
    widget = report.widget(section=section)
    first, second = (b for b in walk(widget.content.blocks(widget.state)) if isinstance(b, Bars))
    assert first.categories == ["cat"]
    assert sorted(second.categories) == sorted(["cat", *rare])
