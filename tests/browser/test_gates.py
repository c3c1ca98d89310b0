"""Gates and a history, in JupyterLab and as exported files."""

import pytest
from playwright.sync_api import expect

import detviz
from tests.browser.jupyter import wait_until

GATES = {
    "thresholds": {"recall": {"pass_floor": 0.5, "warn_floor": 0.4}},
    "gated_metrics": ["recall"],
    "per_class_gated": True,
}
SETUP = f"""
import tempfile, detviz
demo = detviz.demo.load()
reports = [detviz.evaluate(demo.ground_truth, path, images=demo.images) for path in demo.predictions.values()]
report = reports[0].at(confidence=0.98)
widget = report.check({GATES}).widget()
widget
"""
HISTORY = """
history = detviz.History(tempfile.mkdtemp())
history.record(reports[1])
for version, each in (("<b>old</b>", reports[-1]), ("new", reports[0])):
    history.record(detviz.Report(each.view, "net"), version=version)
progress = history.plot()
progress
"""


@pytest.fixture(scope="module")
def notebook(open_notebook):
    return open_notebook(SETUP, HISTORY, "report.check()", height=2400)


def test_a_failed_gate_opens_its_objects(notebook):
    widget = notebook.widget().settle()
    expect(widget.panel.locator(".banner.bad")).to_contain_text("fails its gates on Recall")
    widget.panel.locator(".card.bad").click()
    missed = notebook.python("report.summary['fn']")
    assert widget.selected() == missed
    wait_until(lambda: notebook.python("list(widget.selection.outcome)") == ["fn"] * int(missed))

    notebook.run("widget.selection = None")
    row = widget.settle().panel.locator("tbody tr").first
    name = row.locator("td").first.inner_text()
    row.locator("button[data-count]").nth(1).click()
    missed = notebook.python(f"report.per_class['fn'][{name!r}]")
    wait_until(lambda: notebook.python("list(widget.selection['class'])") == [name] * missed)
    notebook.run("widget.selection = None")


def test_gates_follow_the_confidence(notebook):
    widget = notebook.widget().settle().slide("Confidence", 0.05)
    expect(widget.panel.locator(".banner.good")).to_contain_text("confidence 0.050, a fixed setting")
    assert notebook.python(f"widget.report.check({GATES}).status") == "pass"
    widget.slide("Confidence", 0.98)


def test_a_result_displays_with_its_gates(notebook):
    expect(notebook.widget(2).settle().panel.locator(".card").first).to_contain_text(": needs 0.7")


def test_a_history_plots_the_chosen_model(notebook):
    widget, other = notebook.widget(1).settle(), notebook.python("reports[1].model")
    expect(widget.panel.locator(".sentences")).to_contain_text("since <b>old</b>")
    expect(widget.panel.locator("tbody tr")).to_have_count(3)
    widget.choose("Model", other)
    expect(widget.panel.locator(".sentences").first).to_contain_text(f"{other} #1 reaches")
    wait_until(lambda: notebook.python("progress.options") == {"model": other})


def test_a_point_or_a_row_of_a_history_opens_that_versions_objects(notebook):
    notebook.run("progress.options = {'model': 'net'}")
    widget = notebook.widget(1).settle()
    widget.panel.locator('.plot button[data-tip*="<b>old</b>"][data-tip*="Recall"]').click()
    missed = notebook.python("reports[-1].objects.query('outcome == \"fn\"').index.tolist()")
    assert widget.selected() == len(missed)
    wait_until(lambda: notebook.python("progress.selection.index.tolist()") == missed)
    notebook.run("progress.selection = progress.selection[:2]")
    expect(widget.selection.locator("h2")).to_have_text("2 objects of net <b>old</b>")

    row = widget.press("Back to the section").panel.locator("tbody tr").first
    row.get_by_role("button").nth(1).click()
    assert widget.selected() == notebook.python("reports[0].summary['fp']")
    widget.selection.locator(".tile").first.click()
    expect(widget.settle().viewer.locator(".problem")).to_have_count(0)
    widget.press("Close (Esc)").press("Back to the section")


def test_a_history_opens_the_objects_that_were_forgotten(notebook):
    widget = notebook.widget(1).settle()
    widget.open("Learned and forgotten").panel.locator(".card", has_text="Forgotten").click()
    forgotten = notebook.python("history.fates('net').query('fate == \"forgotten\"').index.tolist()")
    assert widget.selected() == len(forgotten) > 0
    wait_until(lambda: notebook.python("progress.selection.index.tolist()") == forgotten)
    widget.press("Back to the section").open("Progress")


def test_an_exported_history_holds_the_latest_objects(notebook, tab, tmp_path):
    notebook.run(f"history.to_html({str(tmp_path / 'history.html')!r}, image_budget_mb=0)")
    tab.page.goto((tmp_path / "history.html").as_uri())
    widget = tab.widget().settle()
    expect(widget.panel.locator("tbody button")).to_have_count(3)
    widget.panel.locator(".card", has_text="Recall").click()
    assert widget.selected() == notebook.python("reports[0].summary['fn']")


def test_an_export_keeps_the_gates(tab, tmp_path):
    demo = detviz.demo.load()
    report = detviz.evaluate(demo.ground_truth, next(iter(demo.predictions.values())), confidence=0.98)
    tab.page.goto(report.check(GATES).to_html(tmp_path / "gates.html", image_budget_mb=0).as_uri())
    widget = tab.widget().settle()
    widget.panel.locator(".card.bad").click()
    assert widget.selected() == report.summary["fn"]


def test_a_selection_is_exported_and_the_cards_show_intervals(notebook, tmp_path):
    notebook.run("widget.selection = report.objects.head(3)")
    widget = notebook.widget().settle()
    page = widget.panel.page
    page.get_by_role("button", name="Export images…").click()
    page.get_by_label("Export to").fill(str(tmp_path / "out"))
    page.get_by_label("Export to").press("Enter")
    expect(page.locator(".selection-export .banner.good")).to_contain_text("Wrote")
    assert len(list((tmp_path / "out/images").iterdir())) == notebook.python(
        "widget.selection.image_id.nunique()"
    )

    notebook.run("widget.selection = None")
    widget.settle().panel.get_by_role("button", name="Show 95 % intervals").click()
    low, high = notebook.python("report.intervals().loc['recall'].tolist()[1:]")
    expect(widget.panel).to_contain_text(f"{low:.3f} to {high:.3f}", timeout=30_000)
