"""The report in real JupyterLab: click in the page, then assert in Python."""

import csv
from xml.etree import ElementTree

import pytest
from playwright.sync_api import expect

from tests.browser.jupyter import wait_until

SECTIONS = [
    "Overview",
    "Per-class breakdown",
    "Error decomposition",
    "Confusion and errors",
    "Outcome counts",
    "Recall and precision",
    "Confidence and calibration",
    "Object size and crowding",
    "Attributes",
    "Suspected annotation issues",
    "Hardest images",
    "Explore predictions",
]
SETUP = """
import detviz, ipywidgets
demo = detviz.demo.load()
report = detviz.evaluate(
    demo.ground_truth, demo.predictions["sim-owl"], images=demo.images, split_by="condition"
)
widget = report.widget()
"""
RESET = """
widget.section, widget.scope, widget.selection, widget.options = "Overview", None, None, {}
widget.iou_threshold = 0.5
widget.confidence = "auto"
"""
# Of each block's marks, the smallest of each column or table that they open: one of every kind.
SMALLEST_OF_EACH_KIND = r"""marks => {
    const smallest = new Map();
    marks.forEach((mark, position) => {
        const block = mark.closest(".block");
        const action = mark.dataset.tipAction;
        const noun = mark.matches(".mark") && action.replace(/[\d,]|s$/g, "");
        const series = mark.closest("td")?.cellIndex ?? (noun || position);
        const kind = `${[...block.parentNode.children].indexOf(block)} ${series}`;
        const count = Number(mark.dataset.count);
        const words = mark.matches(".mark, .legend *") ? action : mark.textContent;
        if (count < (smallest.get(kind)?.[1] ?? Infinity)) smallest.set(kind, [position, count, words]);
    });
    return [...smallest.values()];
}"""
COLOURS_ON_CANVAS = """canvas => {
    const { data } = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height);
    return new Set(new Uint32Array(data.buffer)).size;
}"""


@pytest.fixture(scope="module")
def notebook(open_notebook):
    return open_notebook(SETUP, "widget")


@pytest.fixture
def widget(notebook):
    notebook.widget().settle()
    notebook.run(RESET)
    expect(notebook.widget().panel).to_have_attribute("aria-label", "Overview")
    yield notebook.widget().settle()
    assert notebook.problems == []


def card(widget, label):
    return widget.panel.locator(".card", has_text=label).locator(".value").first


def test_every_section_opens_with_a_sentence_in_every_kind_of_scope(notebook, widget):
    assert widget.sections() == SECTIONS
    for scope in ("All images", "condition: night"):
        widget.choose("Scope", scope)
        for section in SECTIONS:
            expect(widget.open(section).panel.locator(".block").first).to_contain_class("lead")
    assert notebook.python("[widget.section, widget.scope]") == [SECTIONS[-1], ["condition", "night"]]


def test_the_header_moves_every_number(notebook, widget):
    widget.choose("Scope", "condition: fog").slide("Confidence", 0.7).slide("IoU", 0.75)
    expected = notebook.python(
        "report.at(iou_threshold=0.75, confidence=0.7).scope('condition', 'fog').summary.to_dict()"
    )
    for label, key in (("mAP", "map"), ("Precision", "precision"), ("Recall", "recall")):
        expect(card(widget, label)).to_have_text(f"{expected[key]:.3f}")
    assert notebook.python("widget.report.summary['f1']") == expected["f1"]
    widget.press("Best F1")
    assert notebook.python("widget.confidence == report.at(iou_threshold=0.75).confidence")


@pytest.mark.parametrize("moved", [False, True], ids=["as opened", "after moving scope and thresholds"])
def test_every_kind_of_mark_opens_exactly_its_rows(notebook, widget, moved):
    if moved:
        widget.choose("Scope", "condition: night").slide("Confidence", 0.35).slide("IoU", 0.7)
    scrolled = set()
    for section in SECTIONS:
        widget.open(section)
        if section == "Explore predictions":
            widget.press("Table")
        marks = widget.panel.locator("[data-count]")
        kinds = marks.evaluate_all(SMALLEST_OF_EACH_KIND)
        assert kinds, section
        for position, count, words in kinds:
            assert f"{count:,}" in words
            marks.nth(position).click()
            expect(widget.selection.locator("h2")).to_have_attribute("data-total", str(count))
            assert notebook.python("len(widget.selection)") == count, (section, words)
            if count <= 40 and section not in scrolled:
                assert widget.count_tiles() == count, (section, words)
                scrolled.add(section)
            notebook.page.keyboard.press("Escape")
    assert len(scrolled) >= 7


def test_a_selection_follows_the_operating_point_and_its_chips_widen_it(notebook, widget):
    widget.open("Confusion and errors").panel.locator(".mark").first.click()
    assert notebook.python("len(widget.selection[['class', 'predicted_class']].drop_duplicates())") == 1
    before = widget.selected()
    assert widget.slide("Confidence", 0.8).selected() == notebook.python("len(widget.selection)") != before
    widget.selection.locator(".chip", has_text="Predicted as").click()
    name = notebook.python("widget.selection['class'].iloc[0]")
    confused = f"widget.report.confusion.loc[{name!r}].drop([{name!r}, '(missed)']).sum()"
    assert widget.selected() == notebook.python(confused)


def test_python_sets_the_selection_and_links_a_slider(notebook, widget):
    notebook.run("widget.selection = report.objects.query('outcome == \"fn\"').head(7)")
    expect(widget.selection.locator(".tile")).to_have_count(7)
    notebook.run(
        "slider = ipywidgets.FloatSlider(); link = ipywidgets.link((widget, 'confidence'), (slider, 'value'))"
    )
    widget.slide("Confidence", 0.25)
    assert notebook.python("slider.value") == 0.25
    notebook.run("slider.value = 0.6; link.unlink()")
    expect(widget.root.get_by_label("Confidence value")).to_have_value("0.600")


def test_a_crop_opens_the_viewer_on_its_object_and_keys_stay_inside(notebook, widget):
    card(widget, "Recall").click()
    widget.selection.locator(".tile").nth(2).click()
    x1, y1, x2, y2 = notebook.python("widget.selection[['x1', 'y1', 'x2', 'y2']].iloc[2].tolist()")
    stage = widget.settle().viewer.locator(".stage")
    x, y, scale = map(float, stage.get_attribute("data-camera").split())
    half_width, half_height = (stage.bounding_box()[side] / scale / 2 for side in ("width", "height"))
    assert scale > 1.5
    assert x - half_width <= x1 < x2 <= x + half_width + 1
    assert y - half_height <= y1 < y2 <= y + half_height + 1
    wait_until(lambda: stage.evaluate(COLOURS_ON_CANVAS) > 1000)  # a picture, not a blank frame
    for key in ("ArrowRight", "d", "d", "a"):
        notebook.page.keyboard.press(key)
    expect(widget.viewer.locator(".pager")).to_contain_text("4 of")
    expect(notebook.page.locator(".jp-Cell")).to_have_count(2)
    notebook.page.keyboard.press("Escape")
    expect(widget.viewer).to_have_count(0)


def test_truth_and_predictions_pan_together_and_recount(notebook, widget):
    widget.open("Hardest images").panel.locator(".tile").first.click()
    stages = widget.settle().viewer.locator(".stage")
    expect(stages).to_have_count(2)
    before = stages.first.get_attribute("data-camera")
    stages.first.hover()
    notebook.page.mouse.wheel(0, -300)
    expect(stages.last).not_to_have_attribute("data-camera", before)
    assert stages.first.get_attribute("data-camera") == stages.last.get_attribute("data-camera")
    name = widget.viewer.locator("h2").inner_text()
    widget.slide("Confidence", 0.02)
    row = notebook.python(f"widget.report.per_image.set_index('file_name').loc[{name!r}].to_dict()")
    expect(widget.viewer.locator(".legend b")).to_have_text([str(row[key]) for key in ("tp", "fp", "fn")])
    widget.press("Close (Esc)")


def test_the_gallery_filters_searches_and_is_virtualised(notebook, widget):
    widget.open("Explore predictions")
    assert widget.panel.locator(".tile").count() < 20
    widget.choose("Class", "dog").choose("Show", "False negatives")
    missed = notebook.python(
        'report.objects.query(\'`class` == "dog" and outcome == "fn"\').image_id.nunique()'
    )
    expect(widget.panel.locator(".gallery-key .footnote")).to_contain_text(f"{missed} image")
    widget.choose("Class", "All classes").choose("Show", "Any outcome")
    widget.panel.get_by_role("searchbox").fill("street-017")
    expect(widget.panel.locator(".tile .name")).to_have_text(["street-017.jpg"])


def test_a_required_precision_is_applied_in_one_click(notebook, widget):
    widget.open("Confidence and calibration").press("Apply")
    assert notebook.python("widget.confidence == report.thresholds(precision=0.9)['confidence'].iloc[0]")
    widget.choose("for", "each class").press("Apply")
    chosen = notebook.python("report.thresholds(precision=0.9, per_class=True)['tp'].to_dict()")
    assert notebook.python("widget.report.per_class['tp'].to_dict()") == chosen
    expect(widget.root.get_by_label("Confidence value")).to_have_attribute("placeholder", "per class")


def test_tables_sort_and_download_and_charts_download(notebook, widget):
    widget.open("Per-class breakdown").press("Objects")
    expected = notebook.python("report.per_class['support'].sort_values(ascending=False).to_dict()")
    expect(widget.panel.locator("tbody td:first-child")).to_have_text(list(expected))
    with notebook.page.expect_download() as table:
        widget.press("Download CSV")
    with table.value.path().open(encoding="utf-8-sig") as file:
        assert {row["class"]: int(row["support"]) for row in csv.DictReader(file)} == expected
    with notebook.page.expect_download() as chart:
        widget.press("Download SVG")
    words = {element.text for element in ElementTree.parse(chart.value.path()).iter()}
    assert set(expected) <= words


def test_a_fast_drag_and_a_busy_kernel_end_on_the_last_value(notebook, widget):
    notebook.page.evaluate(
        "void jupyterapp.shell.currentWidget.sessionContext.session.kernel"
        ".requestExecute({ code: 'import time; time.sleep(2)' })"
    )
    widget.root.get_by_role("slider", name="Confidence").evaluate(
        """async (slider) => {
            for (let step = 1; step <= 263; step++) {
                slider.value = (step % 100) / 100;
                slider.dispatchEvent(new Event("input"));
                await new Promise((done) => setTimeout(done, 4));
            }
        }"""
    )
    precision = notebook.python("report.at(confidence=0.63).summary['precision']")
    expect(card(widget.settle(), "Precision")).to_have_text(f"{precision:.3f}")
    wait_until(lambda: notebook.python("widget.confidence") == 0.63)
    expect(widget.root.get_by_label("Confidence value")).to_have_value("0.630")


def test_it_follows_the_theme_and_leaves_no_trace_in_the_page(notebook, widget):
    widget.open("Recall and precision")
    assert notebook.page.evaluate("typeof Bokeh") == "undefined"
    for theme in ("Dark", "Light"):
        notebook.command("apputils:change-theme", theme=f"JupyterLab {theme}")
        expect(widget.root.locator(".shell")).to_contain_class(theme.lower())
