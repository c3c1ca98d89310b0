import shutil
import subprocess

import numpy as np
import pytest

import detviz
from detviz.results.latex import ESCAPES, escaped
from tests.results.regression_study import failures, models
from tests.scenes import draw, scene


@pytest.fixture(scope="module")
def reports():
    return models(0, (0, 0, 0.5))


def test_gates_on_a_class_a_scope_and_false_alarms(reports, tmp_path):
    report = reports[2]
    (tmp_path / "gates.yaml").write_text(
        "classes: {cat: {recall: {pass_floor: 0.5},"
        " false_alarms_per_image: {pass_ceiling: 0, warn_ceiling: 2}}}\n"
        "scopes: {weather: {fog: {recall: {pass_floor: 0.5}}, sun: {recall: {pass_floor: 0.5}}}}"
    )
    result = report.check(tmp_path / "gates.yaml")
    cat, (fog, sun) = (
        report.per_class.loc["cat"],
        (report.scope("weather", w).summary for w in ("fog", "sun")),
    )
    assert result.table["status"].tolist() == ["fail", "warn", "pass", "pass"]
    assert set(result.table["value"]) == {fog["recall"], cat["fp"] / 200, cat["recall"], sun["recall"]}
    assert "| recall |  | weather: fog |" in result.to_markdown()
    rate = report.summary["fp"] / 200
    for ceiling, status in ((rate, "pass"), (rate - 0.001, "fail")):
        gates = {"thresholds": {"false_alarms_per_image": {"pass_ceiling": ceiling}}}
        assert report.check(gates | {"gated_metrics": ["false_alarms_per_image"]}).status == status


@pytest.mark.parametrize(
    ("gates", "message"),
    [
        ({"classes": {"cats": {"recall": {"pass_floor": 0.5}}}}, "cat"),
        ({"classes": {"cat": {"calibration": {"pass_floor": 0.5}}}}, "a class has no"),
        ({"scopes": {"weather": {"hail": {"map": {"pass_floor": 0.5}}}}}, "hail"),
        ({"thresholds": {"false_alarms_per_image": {"pass_floor": 0.5}}}, "pass_ceiling"),
        ({"no_regression": True}, "baseline"),
        ({"no_regression": {"metrics": ["speed"]}}, "speed"),
    ],
)
def test_bad_gates_name_the_fix(reports, gates, message):
    with pytest.raises(detviz.InputError, match=message):
        reports[0].check(gates)


def test_a_drop_in_one_scope_fails_and_noise_does_not(reports):
    old, equal, worse = reports
    assert equal.check(baseline=old).status == "pass"
    result = worse.check(baseline=old)
    rows = result.regressions.dropna(subset="scope").set_index("scope")
    assert not result
    assert rows.query("status == 'worse'").index.tolist() == ["weather: fog"]
    new_map, old_map = (report.scope("weather", "fog").summary["map"] for report in (worse, old))
    assert rows["delta"]["weather: fog"] == pytest.approx(new_map - old_map)
    widget = result.widget()
    assert "a regression" in str(widget.content.blocks(widget.state)[0])
    assert worse.check({"no_regression": {"tolerance": 0.6, "metrics": "recall"}}, baseline=old)
    with pytest.raises(detviz.ComparisonError, match="images"):
        worse.check(baseline=detviz.evaluate(*scene()))


def test_more_false_alarms_are_a_regression(reports):
    strict, lax, gates = reports[0], reports[0].at(confidence=0), {"metrics": "false_alarms_per_image"}
    assert not lax.check({"no_regression": gates}, baseline=strict)
    assert strict.check({"no_regression": gates}, baseline=lax)


@pytest.mark.slow
def test_equal_models_seldom_fail():
    assert failures(0, 10) <= 0.1


def test_one_models_intervals_are_those_of_a_comparison(reports):
    table = reports[0].intervals(200)
    theirs = detviz.compare(reports).intervals(200).loc["model 0", ["map", "low", "high"]]
    assert table.loc["map"].tolist() == pytest.approx(theirs.tolist())
    assert table["value"][:-1].tolist() == pytest.approx(reports[0].summary[table.index[:-1]].tolist())
    assert ((table["low"] < table["value"]) & (table["value"] < table["high"])).all()


def test_differences_from_a_baseline_allow_for_their_number(reports):
    comparison = detviz.compare(reports, baseline="model 0", metric="recall")
    table, recall = comparison.differences(), comparison.ranking["recall"]
    assert table["delta"].to_dict() == pytest.approx((recall - recall["model 0"]).to_dict())
    assert table["status"].to_dict() == {
        "model 0": "baseline",
        "model 1": "too close to call",
        "model 2": "worse",
    }
    alone = detviz.compare(reports[:2], baseline=reports[0], metric="recall").differences()
    assert table["low"]["model 1"] < alone["low"]["model 1"]
    assert comparison.scope("weather", "sun").differences()["status"]["model 2"] == "too close to call"
    drawn = comparison.figure("differences").axes[0].containers[0].datavalues
    np.testing.assert_allclose(drawn, table["delta"].drop("model 0"))
    with pytest.raises(detviz.InputError, match="model 0"):
        detviz.compare(reports, baseline="model")


@pytest.fixture(scope="module")
def awkward(reports):
    return detviz.compare({"[a]_50% & #1": reports[0], r"*{b}\~^$<|>": reports[2]})


def test_latex_has_cocos_own_numbers(reports, awkward):
    best, other = (line.split(" & ") for line in awkward.to_latex(intervals=False).splitlines()[4:6])
    assert awkward.coco_stats.iloc[0].tolist() == pytest.approx(reports[0].coco_stats.tolist(), nan_ok=True)
    assert best[1] == rf"\textbf{{{100 * reports[0].coco_stats['AP']:.1f}}}"
    assert other[4:6] == ["--", f"{100 * reports[2].coco_stats['APm']:.1f}"]
    low, high = 100 * reports[0].intervals().loc["map", ["low", "high"]]
    assert f"[{low:.1f}, {high:.1f}]" in reports[0].to_latex()


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")
def test_latex_compiles(awkward, tmp_path):
    table = awkward.to_latex(columns=awkward.coco_stats.columns) + escaped("".join(ESCAPES))
    start = r"\documentclass{article}\usepackage{booktabs}\begin{document}"
    (tmp_path / "paper.tex").write_text(start + table + r"\end{document}")
    subprocess.run(
        ["pdflatex", "-halt-on-error", "paper.tex"],
        cwd=tmp_path,
        check=True,
        capture_output=True,
        stdin=subprocess.DEVNULL,
    )
    assert (tmp_path / "paper.pdf").stat().st_size


def test_the_metric_decides_the_ranking_and_the_verdict():
    objects = [(i, "cat", (60 * n, 10, 50, 50)) for i in range(1, 21) for n in range(2)]
    found = {
        "tight": [(*each, 0.9) for each in objects[::2]],
        "loose": [(i, name, (x + 15, *rest), 0.9) for i, name, (x, *rest) in objects]
        + [(i, "cat", (300, 300, 9, 9), 0.8) for i in range(1, 21) for _ in range(2)],
        "silent": [],
    }
    options = {"confidence": 0.5, "box_format": "xywh"}
    reports = {
        name: detviz.evaluate(*draw(objects, own, images=20), **options) for name, own in found.items()
    }
    assert detviz.compare(reports).winner_name == "tight"
    by_recall = detviz.compare(reports, metric="recall")
    assert by_recall.ranking["delta"].to_dict() == {"loose": 0, "tight": -0.5, "silent": -1}
    assert by_recall.verdict(20).lead.startswith("The lead is real: loose leads tight by 0.500 recall")
    assert "loose leads; recall loose 1.000" in repr(by_recall)
    widget = by_recall.widget()
    assert (widget.content.summary()[0].value, widget.comparison.winner_name) == ("tight", "loose")
    by_precision = detviz.compare(reports, metric="precision")
    assert by_precision.ranking["rank"].to_dict() == {"tight": 1, "loose": 2, "silent": 3}
    assert by_precision.verdict(20).status == "clear"
    fewest = detviz.compare(reports["tight"], reports["loose"], metric="false_alarms_per_image")
    assert fewest.ranking["delta"].tolist() == [0, 2]
    assert "by 2.000 false alarms per image (95 % interval 2.000 to 2.000)" in fewest.verdict(20).lead
