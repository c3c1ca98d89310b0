import pytest

import detviz
from detviz import InputError
from detviz.analysis.query import Filter
from detviz.widgets.shell.blocks import Cards, Table
from tests.scenes import draw, scene

BOXES = [(x, 0, 40, 40) for x in range(0, 500, 100)]
YAML = """
thresholds:
  map_50: {pass_floor: 0.75, warn_floor: 0.55}
  recall: {pass_floor: 0.8, warn_floor: 0.7}
gated_metrics: [map_50, recall]
per_class_gated: true
"""


@pytest.fixture(scope="module")
def report():
    """All four cats are found and the one dog is not: recall 0.8, precision 1, AP 0.5."""
    objects = [(1, "cat", box) for box in BOXES[:4]] + [(1, "dog", BOXES[4])]
    found = [(1, "cat", box, 0.9) for box in BOXES[:4]]
    return detviz.evaluate(*draw(objects, found, classes=("cat", "dog", "unseen")))


def gate(metric, pass_floor, warn_floor, **more):
    floors = {"pass_floor": pass_floor, "warn_floor": warn_floor}
    return {"thresholds": {metric: floors}, "gated_metrics": [metric], **more}


@pytest.mark.parametrize(
    ("pass_floor", "warn_floor", "status"),
    [(0.8, 0.7, "pass"), (0.800001, 0.8, "warn"), (0.9, 0.800001, "fail")],
)
def test_a_floor_belongs_to_the_better_status(report, pass_floor, warn_floor, status):
    result = report.check(gate("recall", pass_floor, warn_floor))
    assert (result.status, bool(result)) == (status, status != "fail")


def test_by_default_the_worse_of_map_and_ap50_decides(report):
    result = report.check()
    assert result.table[["metric", "pass_floor", "warn_floor", "status"]].to_numpy().tolist() == [
        ["map", 0.7, 0.5, "warn"],
        ["map_50", 0.8, 0.6, "fail"],
    ]
    assert result.status == "fail"


def test_a_perfect_model_meets_a_floor_of_one():
    perfect = detviz.evaluate(*draw([(1, "cat", BOXES[0])], [(1, "cat", BOXES[0], 0.9)]))
    assert perfect.check(gate("map", 1, 1, per_class_gated=True)).status == "pass"


def test_floors_that_are_written_down_apply_unless_gated_metrics_leaves_them_out(report):
    floors = {"map": {"pass_floor": 0.1}, "ap50": {"pass_floor": 0.1}, "recall": {"pass_floor": 0.9}}
    assert report.check({"thresholds": floors}).status == "fail"
    assert report.check({"thresholds": floors, "gated_metrics": ["map_50"]}).status == "pass"


def test_each_class_with_objects_is_gated_on_request(report):
    result = report.check(gate("recall", 0.8, 0.7, per_class_gated=True))
    assert result.table.fillna("")[["class", "value", "status"]].to_numpy().tolist() == [
        ["", 0.8, "pass"],
        ["dog", 0, "fail"],
        ["cat", 1, "pass"],
    ]
    assert result.status == "fail"
    assert "dog" in str(result)


def test_what_is_undefined_fails(report):
    assert report.check(gate("ap_large", 0, 0)).status == "fail"
    assert report.at(confidence=1).check(gate("precision", 0, 0)).status == "fail"
    assert report.check(gate("precision", 0.5, 0.5, per_class_gated=True)).status == "fail"


def test_the_result_says_where_the_confidence_came_from(report):
    assert "confidence 0.900, chosen for the best F1 on this same data" in str(report.check())
    assert "confidence 0.300, a fixed setting" in str(report.at(confidence=0.3).check())
    assert not report.at(confidence={"cat": 0.3}).check().confidence_chosen_on_this_data
    assert report.at(confidence={"dog": 0.3}).check().confidence_chosen_on_this_data


@pytest.mark.parametrize("text", [YAML, "\ufeff" + YAML.replace("\n", "\r\n"), YAML.replace("true", "Yes")])
def test_yaml_means_what_the_dict_means(report, tmp_path, text):
    (tmp_path / "gates.yaml").write_bytes(text.encode())
    floors = gate("map_50", 0.75, 0.55)["thresholds"] | gate("recall", 0.8, 0.7)["thresholds"]
    same = {"thresholds": floors, "gated_metrics": ["map_50", "recall"], "per_class_gated": True}
    assert report.check(tmp_path / "gates.yaml").table.equals(report.check(same).table)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "got nothing"),
        ("gated_metrics: [recall]", "recall is gated but has no floors"),
        ("gated_metrics: []", "must list metrics"),
        ("gated_metrics: [recal]", "Did you mean 'recall'"),
        ("treshold: {}", "Did you mean 'thresholds'"),
        ("thresholds: {map: 0.5}", "pass_floor"),
        ("thresholds: {map: {warn_floor: 0.5}}", "no pass_floor"),
        ("thresholds: {map: {pass_floor: 75}}", "from 0 to 1"),
        ("thresholds: {map: {pass_floor: nan}}", "from 0 to 1"),
        ("thresholds: {map: {pass_floor: 0,75}}", "'75'"),
        ("thresholds: {map: {pass_floor: 0.5, warn_floor: 0.6}}", "Exchange them"),
        ("thresholds: {ap50: {pass_floor: 0.5}, map_50: {pass_floor: 0.6}}", "same metric"),
        ("thresholds:\n  f1: {pass_floor: 1}\n  f1: {pass_floor: 0}", "line 3 repeats 'f1'"),
        ("per_class_gated: perhaps", "true or false"),
        ("thresholds: [", "not valid YAML"),
    ],
)
def test_bad_gates_name_the_file_and_the_cause(report, tmp_path, text, message):
    (tmp_path / "gates.yaml").write_text(text)
    with pytest.raises(InputError, match=rf"(?s)gates\.yaml.*{message}"):
        report.check(tmp_path / "gates.yaml")


@pytest.mark.parametrize(
    ("gates", "fix"),
    [
        ({"recall": 0.85}, "{'thresholds': {'recall': {'pass_floor': 0.85}}}"),
        ({"thresholds": {"recall": 0.85}}, "{'pass_floor': 0.85}"),
    ],
)
def test_a_bare_floor_is_shown_its_place(report, gates, fix):
    with pytest.raises(InputError, match=fix):
        report.check(gates)


def test_every_gate_opens_as_many_rows_as_it_says():
    report = detviz.evaluate(*scene(3, images=30))
    metrics = report.summary.index.drop(["tp", "fp", "fn", "confidence"])
    gates = {"thresholds": {name: {"pass_floor": 0.99} for name in metrics}, "per_class_gated": True}
    widget = report.check(gates).widget()
    _, cards, classes, *_ = widget.content.blocks(widget.state)
    assert isinstance(cards, Cards)
    assert isinstance(classes, Table)
    assert len(cards.cards) == len(metrics)
    for card in cards.cards:
        assert isinstance(card.opens, Filter)
        widget.selection_filter = card.opens
        assert len(widget.selection) == card.count > 0
