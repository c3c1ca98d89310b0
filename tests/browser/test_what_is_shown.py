"""What is on screen is what is in force, however slow the kernel and however narrow the page."""

from pathlib import Path
from xml.etree import ElementTree

import pytest
from playwright.sync_api import expect

import detviz
from tests.browser.jupyter import Tab, wait_until
from tests.scenes import draw

SETUP = f"""
import sys
sys.path.insert(0, {str(Path(__file__).parents[2])!r})
import detviz
from tests.comparison.rivals import rivals
from tests.scenes import scene
truth, predictions = scene(1, ties=False, images=30)
predictions = [one | {{"score": 1 - (1 - one["score"]) / 500}} for one in predictions]  # crowded under 1
report = detviz.evaluate(truth, predictions)
widget = report.widget(section="Confidence and calibration")
comparison = detviz.compare(rivals(images=40)).at(confidence=0.5)
changes = comparison.widget()
"""
RESET = "widget.section, widget.options, widget.selection, widget.confidence = "
RESET += "'Confidence and calibration', {}, None, 'auto'"
# Numbers that run over two lines, or past the edge of what holds them.
DAMAGED_NUMBERS = r"""root => {
    const [damaged, texts] = [[], document.createTreeWalker(root.shadowRoot.querySelector(".scroll"), 4)];
    while (texts.nextNode()) {
        const text = texts.currentNode;
        for (const number of text.data.matchAll(/(?<![\w.])\d[\d.,]*\d(?!\w|\.\w)/g)) {
            const range = new Range();
            range.setStart(text, number.index);
            range.setEnd(text, number.index + number[0].length);
            const pieces = [...range.getClientRects()];
            let holder = text.parentElement;
            while (getComputedStyle(holder).overflowX === "visible") holder = holder.parentElement;
            const isCut = pieces[0]?.right > holder.getBoundingClientRect().right + 1;
            if (isCut || pieces.some(piece => piece.top !== pieces[0].top)) damaged.push(text.data);
        }
    }
    return damaged;
}"""
NEARLY_WHITE_PIXELS = """canvases => canvases.map(canvas => {
    const { data } = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height);
    return data.filter((red, at) => at % 4 === 0 && Math.min(red, data[at + 1], data[at + 2]) > 190).length;
})"""
BOX = (10, 10, 40, 40)


@pytest.fixture(scope="module")
def running(open_notebook):
    return open_notebook(SETUP + "widget", "changes")


def test_apply_acts_on_the_target_that_was_just_typed(notebook):
    widget = notebook.widget().settle()
    with notebook.slow_kernel():
        widget.panel.get_by_label("precision", exact=True).fill("0.7")
        widget.panel.get_by_role("button", name="Apply").click()
        wait_until(lambda: notebook.python("widget.confidence != report.confidence"))
    assert notebook.python("widget.confidence == report.thresholds(precision=0.7)['confidence'].item()")
    shown = widget.settle().root.get_by_label("Confidence value").input_value()
    expect(widget.panel.locator(".banner")).to_contain_text(f"Confidence {shown} gives")
    assert notebook.python(f"report.at(confidence={shown}).summary['precision']") >= 0.7


def test_a_refused_target_says_why_and_applies_nothing(notebook):
    widget = notebook.widget().settle()
    with notebook.slow_kernel():
        widget.panel.get_by_label("precision", exact=True).fill("90")
        widget.panel.get_by_role("button", name="Apply").click()
        expect(widget.panel.locator(".banner")).to_contain_text("such as 0.9 for 90 %")
    widget.panel.get_by_label("precision", exact=True).fill("0,7")
    notebook.page.keyboard.press("Enter")
    expect(widget.panel.locator(".banner")).to_contain_text("gives precision 0.7")
    expect(widget.settle().panel.get_by_label("precision", exact=True)).to_be_focused()
    assert notebook.python("widget.confidence == report.confidence")


def test_an_svg_has_its_ground_title_and_note(notebook):
    chart = notebook.widget().settle().panel.get_by_role("region", name="Confidence distribution")
    with notebook.page.expect_download() as download:
        chart.get_by_role("button", name="Download SVG").click()
    svg = ElementTree.parse(download.value.path()).getroot()
    assert svg.find("{*}rect").attrib == {"width": "100%", "height": "100%", "fill": "#ffffff"}
    text = " ".join(element.text or "" for element in svg.findall(".//{*}text"))
    assert text.startswith("Confidence distribution All predictions, kept or not, on a logarithmic scale.")


def test_chips_speak_the_readers_words(notebook):
    widget = notebook.widget().settle()
    chart = widget.panel.get_by_role("region", name="Confidence distribution")
    chart.locator(".mark[data-count]").last.click()
    expect(widget.selection.locator(".chip")).to_have_text(["Matches no object", "Score: from 0.9"])
    widget.press("Back to the section").open("Explore predictions").press("Table")
    row = widget.panel.locator("tbody tr:has([data-count])").first
    name = row.locator("td").first.inner_text()
    row.locator("[data-count]").first.click()
    expect(widget.selection.locator(".chip").last).to_have_text(f"Image: {name}")


@pytest.fixture(scope="module")
def two_scopes(tmp_path_factory):
    objects = [(1, "cat", BOX), (1, "dog", (90, 10, 40, 40)), (2, "cat", BOX)]
    drawn = draw(objects, [(*one, 0.9) for one in objects if one[1] == "cat"], images=2)
    for image, time in zip(drawn.truth["images"], ("day", "night"), strict=True):
        image["time"] = time
    return detviz.evaluate(*drawn, split_by="time").to_html(tmp_path_factory.mktemp("scopes") / "page.html")


def test_explore_drops_a_class_that_the_new_scope_lacks(tab, two_scopes):
    tab.page.goto(two_scopes.as_uri())
    widget = tab.widget().open("Explore predictions").choose("Class", "dog").choose("Scope", "time: night")
    expect(widget.panel.locator(".tile")).to_have_count(1)


def test_a_miss_is_drawn_with_white_that_no_foliage_hides(tab, two_scopes):
    tab.page.goto(two_scopes.as_uri())
    tiles = tab.widget().open("Explore predictions").panel.locator(".tile canvas")
    with_a_miss, without = tiles.evaluate_all(NEARLY_WHITE_PIXELS)
    assert with_a_miss > without == 0


@pytest.fixture(scope="module")
def long_names(tmp_path_factory):
    demo, folder = detviz.demo.load(), tmp_path_factory.mktemp("names")
    reports = [
        detviz.evaluate(demo.ground_truth, path, model=f"large_coco_finetune_lr0.0{n}_size640_mosaic_best.pt")
        for n, path in enumerate(demo.predictions.values(), 1)
    ]
    return reports[0].to_html(folder / "report.html"), detviz.compare(reports).to_html(folder / "runs.html")


@pytest.mark.parametrize("width", [600, 1300])
def test_numbers_stay_whole_and_long_names_stay_apart(browser, long_names, width):
    shown = (["Overview", "Per-class breakdown"], ["Key metrics", "Images to inspect", "Overview"])
    with Tab(browser, width=width) as tab:
        for page, sections in zip(long_names, shown, strict=True):
            tab.page.goto(page.as_uri())
            for section in sections:
                assert tab.widget().open(section).root.evaluate(DAMAGED_NUMBERS) == [], section
        names = tab.widget().panel.locator(".card .caption").all_inner_texts()
        assert sorted(names) == [f"…lr0.0{n}…" for n in range(1, len(names) + 1)]


def test_the_viewer_follows_its_change_as_the_list_shrinks(notebook):
    identity = "['image_id', 'x1', 'y1', 'change']"
    notebook.run("changes.selection = chosen = comparison.changes()[:12]")
    gone, stays = notebook.python(
        "[int((~kept).argmax()), int(len(kept) - 1 - kept[::-1].argmax())]",
        after=f"later = comparison.at(confidence=0.4).changes().set_index({identity}).index\n"
        f"kept = chosen.set_index({identity}).index.isin(later)",
    )
    left = notebook.python("int(kept.sum())")
    widget = notebook.widget(1)
    widget.root.scroll_into_view_if_needed()
    widget.settle().selection.locator(".tile").first.click()
    for position, pager in ((stays, f"{left} of {left}"), (gone, f"Not among the {left}")):
        widget.slide("Confidence", 0.5)
        widget.viewer.focus()
        for key in ["ArrowLeft"] * 12 + ["ArrowRight"] * position:
            notebook.page.keyboard.press(key)
        expect(widget.viewer.locator(".pager")).to_contain_text(f"{position + 1} of 12")
        name = widget.settle().viewer.locator(".subject .footnote").inner_text()
        widget.slide("Confidence", 0.4)
        expect(widget.viewer.locator(".pager")).to_contain_text(pager)
        expect(widget.viewer.locator(".subject .footnote")).to_have_text(name)
    expect(widget.viewer.locator(".badge")).to_have_count(0)


def test_another_layout_keeps_the_zoom(tab, two_scopes):
    tab.page.goto(two_scopes.as_uri())
    widget = tab.widget().open("Explore predictions")
    widget.panel.locator(".tile").first.click()
    stage = widget.settle().viewer.locator(".stage").first
    fitted = stage.get_attribute("data-camera")
    stage.hover(position={"x": 200, "y": 100})
    tab.page.mouse.wheel(0, -500)
    expect(stage).not_to_have_attribute("data-camera", fitted)
    zoomed = stage.get_attribute("data-camera")
    widget.press("Side by side")
    expect(stage).to_have_attribute("data-camera", zoomed)
