"""Measuring appearance with the widget's button, its map and searches, and reading it in an export."""

from pathlib import Path

from playwright.sync_api import expect

from tests.appearance.yards import colour, yards
from tests.browser.jupyter import wait_until

SETUP = f"""
import sys; sys.path.append({str(Path(__file__).parents[2])!r})
import numpy as np
from tests.appearance.yards import COLOURS, colour, yards
from detviz.analysis.slices.projection import projection
from detviz.appearance import embedders

class ReadsColours(embedders.ModelEmbedder):
    reads_text, is_slow = True, False
    def of_pictures(self, pictures):
        return embedders.FunctionEmbedder(colour).of_pictures(pictures)
    def of_texts(self, texts):
        named = [COLOURS.get(text.split()[-1].strip("."), (1, 1, 1)) for text in texts]
        return embedders.unit_length(np.array(named))

embedders.ModelEmbedder = ReadsColours
report = yards(weak_colour="blue").with_appearance("colours")
places = projection(report.view.matching, "objects")
widget, plain = report.widget(section="Appearance"), yards(spoil="sharpness").widget()
display(widget, plain)
"""
RESET = "widget.selection = None; widget.confidence = 0.5"
COLOURS = "sorted(set(widget.selection['annotation_id'] % 10))"  # positions in the yards' COLOURS


def selection_is(notebook, rows):
    wait_until(lambda: notebook.python(f"widget.selection.index.tolist() == list({rows})"), 20)


def lasso(page, widget, right):
    """Around the map's whole height, from its left edge to this share of its width."""
    field = widget.settle().panel.get_by_role("application", name="Map")
    field.evaluate("field => field.scrollIntoView({ block: 'center' })")
    box = field.bounding_box()
    corners = [(0.01, 0.02), (right, 0.02), (right, 0.98), (0.01, 0.98)]
    for turn, (x, y) in enumerate(corners):
        page.mouse.move(box["x"] + x * box["width"], box["y"] + y * box["height"], steps=3)
        if not turn:
            page.mouse.down()
    page.mouse.up()
    expect(widget.selection).to_be_visible()


def test_a_lasso_selects_the_points_within_it_with_the_misses_first(notebook):
    widget = notebook.widget()
    lasso(notebook.page, widget, right=0.5)
    wait_until(lambda: notebook.python("len(widget.selection)") == widget.selected())
    inside, outside = "places['x'][widget.selection.index]", "places['x'].drop(widget.selection.index)"
    assert notebook.python(f"{inside}.max()") < 0.502
    assert notebook.python(f"{outside}.min()") > 0.498
    outcomes = notebook.python("widget.selection['outcome'].tolist()")
    assert (outcomes[0], outcomes[-1], outcomes) == ("fn", "tp", sorted(outcomes))


def test_the_keyboard_moves_a_ring_and_opens_it(notebook):
    widget, keys = notebook.widget().settle(), notebook.page.keyboard
    widget.panel.get_by_role("button", name="True positive").focus()
    keys.press("Tab")
    for key in [*"+++++", *["ArrowLeft"] * 8, "+"]:
        keys.press(key)
    said = widget.panel.locator(".scatter [role=status]").inner_text()
    keys.press("Enter")
    assert said == f"{widget.selected()} objects in the ring"
    wait_until(lambda: notebook.python("len(widget.selection)") == widget.selected())
    assert notebook.python("places['x'][widget.selection.index].max()") < 0.3


def test_more_like_a_crop_a_selection_and_words(notebook):
    notebook.run("widget.selection = report.objects.loc[[3, 9]]")
    widget = notebook.widget().settle()
    widget.selection.locator(".tile").nth(1).click()
    widget.settle().viewer.get_by_role("button", name="More like this").click()
    expect(widget.viewer).to_have_count(0)
    selection_is(notebook, "report.similar([9]).index")
    widget.settle().press("More like this")
    selection_is(notebook, "report.similar(report.similar([9])).index")
    widget.press("Back to the section")
    with notebook.slow_kernel():  # the later search wins
        for words in ("red", "blue"):
            widget.panel.get_by_label("Find objects that look like").fill(words)
            notebook.page.keyboard.press("Enter")
        expect(widget.selection).to_contain_text("Most like “blue”")
    assert notebook.python(COLOURS) == [2]


def test_a_search_that_the_reader_has_left_opens_nothing(notebook):
    notebook.run("widget.selection = report.objects.loc[[3]]")
    widget = notebook.widget().settle()
    with notebook.stalled_kernel():
        widget.selection.get_by_role("button", name="More like this").click()
        notebook.page.keyboard.press("Escape")
    expect(widget.settle().selection).to_have_count(0)
    assert notebook.python("len(widget.selection)") == 0


def test_the_button_names_the_cause_and_its_misses_open(running):
    running.run("review = plain.review")
    widget = running.widget(1).settle().press("Measure appearance")
    expect(widget.panel).to_contain_text("By appearance, it is weakest on")
    expect(widget.panel).to_contain_text("Sharpness of the image")  # the charts are about that finding
    misses = running.python("int(plain.report.weak_slices()['fn'][0])")
    widget.settle().press(f"{misses} misses")
    assert widget.selected() == misses
    assert running.python("bool(plain.selection['image_sharpness'].max() < 0.5)")
    running.run("plain.selection = None; plain.confidence = 0.3")
    widget.open("Overview")
    expect(widget.panel).to_contain_text("blurred")
    expect(widget.panel).not_to_contain_text("Measure appearance")


def test_an_export_keeps_it(tab, tmp_path):
    report = yards(spoil="noise", weak_colour="blue").with_appearance(colour)
    tab.page.goto(report.to_html(tmp_path / "report.html", image_budget_mb=0).as_uri())
    widget = tab.widget().open("Appearance")
    expect(widget.panel).to_contain_text(report.weak_slices()["slice"][0])
    misses = report.failure_modes()["fn"][0]
    widget.panel.get_by_role("button", name="Mode 1").click()
    assert widget.selected() == misses
    expect(widget.selection.get_by_role("button", name="More like this")).to_have_count(0)
    widget.press("Back to the section")
    widget.panel.get_by_role("button", name="True positive").click()  # hides them
    lasso(tab.page, widget, right=0.995)
    assert widget.selected() == report.summary["fn"]
