"""Reviewing and editing labels in JupyterLab."""

import json

import pytest
from playwright.sync_api import expect

import detviz
from tests.browser.jupyter import Widget

SUSPECTS = "Suspected annotation issues"
SETUP = f"""
import os, detviz
os.environ["DETVIZ_JOURNALS"] = os.path.abspath("journals")
demo = detviz.demo.load()
report = detviz.evaluate(demo.ground_truth, next(iter(demo.predictions.values())), images=demo.images)
widget = report.widget(section="{SUSPECTS}")
widget
"""
OPERATIONS = "[[one.kind, one.class_name, one.box] for one in widget.review.operations]"
MATCHED = "report.objects.query('outcome == \"tp\" and 30 < y2 - y1 < 60 < x1')"
CORNERS = ["x1", "y1", "x2", "y2"]


RESET = "widget.selection = None\nwhile widget.review.operations: widget.review.undo()"


class Canvas:
    """The editor's canvas, driven in image pixels."""

    def __init__(self, widget):
        self.widget, self.stage, self.mouse = widget, widget.viewer.locator("canvas"), widget.root.page.mouse

    @property
    def scale(self):
        return float(self.stage.get_attribute("data-camera").split()[2])

    def point_at(self, x, y, **options):
        middle_x, middle_y, scale = map(float, self.stage.get_attribute("data-camera").split())
        frame = self.stage.bounding_box()
        left, top = frame["x"] + frame["width"] / 2, frame["y"] + frame["height"] / 2
        self.mouse.move(left + (x - middle_x) * scale, top + (y - middle_y) * scale, **options)

    def drag(self, start, end, settle=True):
        self.point_at(*start)
        self.mouse.down()
        self.point_at(*end, steps=3)
        self.mouse.up()
        if settle:
            self.widget.settle()


def key(widget, name):
    widget.root.page.keyboard.press(name)
    widget.settle()


def edit_row(notebook, table):
    """Open the first row of a table in the editor. Returns the row and the canvas."""
    row = notebook.python("widget.selection.iloc[0].to_dict()", after=f"widget.selection = {table}.head(1)")
    widget = notebook.widget()
    widget.selection.locator(".tile").click()
    key(widget.settle(), "e")
    return row, Canvas(widget)


def test_a_drag_under_zoom_and_an_accepted_suspect_survive_a_restart_into_the_export(notebook):
    widget, page = notebook.widget(), notebook.page
    label, canvas = edit_row(notebook, MATCHED)
    middle = ((label["x1"] + label["x2"]) / 2, (label["y1"] + label["y2"]) / 2)
    opened = canvas.scale
    canvas.point_at(*middle)
    page.mouse.wheel(0, -250)
    widget.settle()
    assert canvas.scale > 1.5 * opened > 3
    canvas.drag(middle, (middle[0] - 9, middle[1] - 6))
    expect(widget.viewer.locator(".save-state")).to_have_text("1 step saved")
    widget.press("Close (Esc)")
    notebook.run("widget.selection = None")

    suspects = notebook.python(
        "json.loads(report.annotation_issues.to_json(orient='records'))", after="import json"
    )
    place = next(at for at, suspect in enumerate(suspects) if suspect["issue"] == "missing_label")
    widget.settle().press("Continue the review")
    for _ in range(place):
        key(widget, "s")
    expect(widget.viewer.locator(".why")).to_have_text(suspects[place]["why"])
    for name in "aa":
        key(widget, name)
    expect(widget.viewer.locator(".progress")).to_contain_text(f"2 of {len(suspects)} decided")
    key(widget, "u")
    expect(widget.viewer.locator(".why")).to_have_text(suspects[place + 1]["why"])
    key(widget, "r")

    process = notebook.python("os.getpid()")
    page.evaluate("async () => { await jupyterapp.shell.currentWidget.sessionContext.restartKernel() }")
    page.reload()
    notebook.wait_for_kernel()
    notebook.command("notebook:run-all-cells")
    expect(widget.panel.locator(".save-state")).to_have_text("3 steps saved", timeout=90_000)
    notebook.problems.clear()  # JupyterLab complains of the widgets that the old kernel took with it
    assert notebook.python("os.getpid()") != process
    widget.press("Export…").root.get_by_label("Export to").fill("fixed.json")
    expect(widget.press("Write").panel.get_by_text("Wrote")).to_contain_text("fixed.json")
    widget.press("Export…")  # the other tests start with the form closed

    original = json.loads(detviz.demo.load().ground_truth.read_text())
    exported = json.loads((notebook.server.folder / "fixed.json").read_text())
    *kept, added = exported.pop("annotations")
    ((before, moved),) = [
        pair for pair in zip(original.pop("annotations"), kept, strict=True) if pair[0] != pair[1]
    ]
    assert exported == original
    assert before["id"] == moved["id"] == label["annotation_id"]
    x, y, width, height = before["bbox"]
    assert moved["bbox"] == pytest.approx([x - 9, y - 6, width, height], abs=0.25)
    x1, y1, x2, y2 = (suspects[place][corner] for corner in CORNERS)
    assert added["bbox"] == pytest.approx([x1, y1, x2 - x1, y2 - y1], abs=1e-5)
    assert added["image_id"] == suspects[place]["image_id"]


def test_adopt_resize_relabel_delete_and_draw(notebook):
    lone = 'report.detections.query(\'outcome == "fp" and reason == "background" and 50 < y1 < y2 - 20\')'
    prediction, canvas = edit_row(notebook, lone)
    widget, (x1, y1, x2, y2) = canvas.widget, (prediction[corner] for corner in CORNERS)
    key(widget, "a")
    canvas.drag((x2, y1), (x2 - 4, y1 - 7))
    other = notebook.python(
        f"next(name for name in report.per_class.index if name != {prediction['class']!r})"
    )
    widget.choose("Class of the label", other)
    canvas.stage.click(position={"x": 2, "y": 2})  # lets go of the label
    canvas.drag(*[((x1 + x2) / 2, y1 - 7)] * 2)  # a click on its outline takes it again
    key(widget, "Delete")
    key(widget, "d")
    canvas.drag((x2, y2), (x1 + 2, y1 + 2))

    def near(*box):
        return pytest.approx(box, abs=0.4)

    assert notebook.python(OPERATIONS) == [
        ["add", prediction["class"], near(x1, y1, x2, y2)],
        ["move", None, near(x1, y1 - 7, x2 - 4, y2)],
        ["relabel", other, None],
        ["delete", None, None],
        ["add", other, near(x1 + 2, y1 + 2, x2, y2)],
    ]
    assert notebook.python("widget.review.labels.change.value_counts()['added'].item()") == 1
    key(widget, "Control+z")
    assert len(notebook.python(OPERATIONS)) == 4
    widget.press("Close (Esc)")


def press(widget, *names):
    """As fast as they can be typed."""
    for name in names:
        widget.root.page.keyboard.press(name)


def test_the_class_menu_gives_the_keys_back(notebook):
    label, canvas = edit_row(notebook, MATCHED)
    widget, menu = canvas.widget, canvas.widget.viewer.get_by_label("Class of the label")
    other, third = [name for name in menu.locator("option").all_inner_texts() if name != label["class"]][-2:]
    menu.focus()
    menu.select_option(other)
    key(widget, "u")
    assert notebook.python("len(widget.review.editor.journal.lines) > 0 and widget.review.operations") == []

    press(widget, "c", "Home", "ArrowDown", *third[:3], "Enter")  # only the last of these classes is saved
    widget.settle()
    assert notebook.python(OPERATIONS) == [["relabel", third, None]]
    menu.click()
    press(widget, "Escape")  # closes its list without a choice
    key(widget, "u")
    assert notebook.python(OPERATIONS) == []
    widget.press("Close (Esc)")


def test_a_drag_on_a_label_that_is_not_selected_pans(notebook):
    label, canvas = edit_row(notebook, MATCHED)
    key(canvas.widget, "Escape")
    for x, y in [(label["x1"], label["y1"]), (label["x1"], label["y1"] + 15)]:
        before = canvas.stage.get_attribute("data-camera")
        canvas.drag((x, y), (x + 5, y + 5))
        expect(canvas.stage).not_to_have_attribute("data-camera", before)
    assert notebook.python(OPERATIONS) == []
    canvas.widget.press("Close (Esc)")


def test_no_key_is_lost_while_the_kernel_saves(notebook):
    widget = notebook.widget().settle().press("Start the review")
    with notebook.stalled_kernel():
        press(widget, *"rrrrrr", "s", "a", "a", "u", "ArrowRight", "R")
        expect(widget.viewer.locator(".save-state")).to_have_text("Saving…")
        press(widget, "Escape")
    expect(widget.panel.locator(".save-state")).to_have_text("8 steps saved")
    expect(widget.viewer).to_have_count(0)
    decisions = notebook.python("widget.review.suspects.verdict.head(10).tolist()")
    assert decisions == [*["rejected"] * 6, "open", "accepted", "open", "rejected"]


def test_no_drag_is_lost_while_the_kernel_saves(notebook):
    label, canvas = edit_row(notebook, MATCHED)
    widget, (x1, y1, x2, y2) = canvas.widget, (label[corner] for corner in CORNERS)
    x, y = (x1 + x2) / 2, (y1 + y2) / 2
    with notebook.stalled_kernel():
        canvas.drag((x, y), (x - 5, y), settle=False)
        canvas.drag((x - 5, y), (x - 5, y - 6), settle=False)
        press(widget, "Delete", "d")
        canvas.drag((x1, y1), (x, y), settle=False)
        canvas.drag((x, y), (x2, y2), settle=False)  # resizes a label that Python has yet to hear of
    expect(widget.viewer.locator(".save-state")).to_have_text("5 steps saved")
    operations = notebook.python(OPERATIONS)
    assert [kind for kind, *_ in operations] == ["move", "move", "delete", "add", "move"]
    assert operations[1][2] == pytest.approx([x1 - 5, y1 - 6, x2 - 5, y2 - 6], abs=0.6)
    assert operations[4][2] == pytest.approx([x1, y1, x2, y2], abs=0.6)

    key(widget.settle(), "e")
    for change in ("Added", "Removed"):
        expect(widget.viewer.locator(".legend")).to_contain_text(f"{change}1")
    widget.press("Close (Esc)")


def test_a_review_by_keyboard_alone(notebook):
    widget = notebook.widget().settle()

    def reach(name):
        button = widget.root.get_by_role("button", name=name).first
        for _ in range(80):
            if button.evaluate("element => element.getRootNode().activeElement === element"):
                return key(widget, "Enter")
            press(widget, "Tab")
        raise AssertionError(f"Tab never reaches {name}")

    widget.root.get_by_role("tab", name=SUSPECTS).focus()
    reach("Start the review")
    with notebook.slow_kernel(0.1):
        press(widget, "e", "n", "Shift+N", "d", "Enter")  # before the editor has its labels
        expect(widget.viewer.locator(".why")).to_contain_text("Arrows move the box")
        scale = Canvas(widget).scale
        press(widget, "m", "m", "Shift+ArrowRight", "ArrowUp", "Enter", "m", "ArrowLeft", "Enter")
        press(widget, "m", "ArrowDown", "Escape", "Escape", "n", "Delete", "e")
        expect(widget.viewer.locator(".save-state")).to_have_text("3 steps saved")
    (_, _, drawn), (_, _, moved), (last, *_) = notebook.python(OPERATIONS)
    assert [drawn[2] - drawn[0], drawn[3] - drawn[1]] == pytest.approx([100 / scale, 78 / scale], abs=0.03)
    assert (moved[0] - drawn[0], last) == (pytest.approx(-2 / scale, abs=0.02), "delete")

    key(widget, "Escape")
    reach("Export…")
    widget.root.page.keyboard.press("Control+a")
    widget.root.page.keyboard.type("keyed.json\n")
    expect(widget.panel.get_by_text("Wrote")).to_be_visible()
    notebook.run("widget.review.undo()")
    expect(widget.panel.get_by_text("Wrote")).to_have_count(0)
    press(widget, "Enter")
    expect(widget.panel.get_by_role("alert")).to_have_text("keyed.json already exists.Replace it")
    reach("Replace it")
    expect(widget.panel.get_by_text("Wrote")).to_be_visible()
    exported = json.loads((notebook.server.folder / "keyed.json").read_text())
    assert (
        len(exported["annotations"])
        == len(json.loads(detviz.demo.load().ground_truth.read_text())["annotations"]) + 1
    )
    widget.press("Export…")


def test_conflicts_are_listed_and_can_be_discarded(notebook):
    notebook.run(
        "other = detviz.review.Review(report, 'other.jsonl'); other.reject(0)\n"
        "widget.review.accept(0); widget.review.merge(other); other.close()"
    )
    widget = notebook.widget().settle()
    widget.panel.get_by_text("1 edit conflicts").click()
    expect(widget.panel.locator(".conflicts li")).to_contain_text("already accepted")
    widget.press("Discard it")
    assert notebook.python("[len(widget.review.conflicts), len(widget.review.operations)]") == [0, 1]


def test_edits_made_in_python_show_and_one_click_opens_the_revision(notebook, tmp_path):
    notebook.run("for suspect in report.annotation_issues.index[:5]: widget.review.accept(suspect)")
    widget = notebook.widget()
    expect(widget.panel.locator(".review-panel")).to_contain_text("flatters that model")
    assert widget.press("5 accepted").selected() == 5
    widget.press("Back to the section").root.get_by_role("button", name="See what changed").click()
    revision = Widget(widget.root.get_by_role("region", name="Revision", exact=True)).settle()
    change = notebook.python("widget.review.revised().summary['map'] - report.summary['map']")
    expect(revision.root.locator("h1")).to_contain_text(f"{change:+.3f}")
    revision.panel.locator("button.card[data-count]").last.click()
    expect(revision.settle().selection.locator(".tile").first).to_be_visible()
    revision.press("Export images…").root.get_by_label("Export to").fill(str(tmp_path / "out"))
    notebook.page.keyboard.press("Enter")
    expect(revision.selection.get_by_role("status")).to_contain_text("Wrote")
    changed = notebook.python("widget.review.compare().label_changes['image_id'].nunique()")
    assert len(list((tmp_path / "out/images").iterdir())) == changed
    revision.root.get_by_role("button", name="Back to the review").click()
    assert SUSPECTS in widget.sections()


def test_an_edit_that_cannot_be_saved_says_so(notebook):
    notebook.run("fsync, os.fsync = os.fsync, lambda descriptor: fsync(10**6)")
    widget = notebook.widget().settle().press("Start the review")
    notebook.page.keyboard.press("a")
    expect(widget.viewer.get_by_role("alert")).to_contain_text("The edit was not saved")
    expect(widget.viewer.locator(".save-state")).to_have_text("Not saved")
    assert notebook.python(OPERATIONS, after="os.fsync = fsync") == []
    key(widget, "a")
    expect(widget.viewer.locator(".save-state")).to_have_text("1 step saved")
    widget.press("Close (Esc)")


MASKS = """
import json
def outlined(boxes):
    sides = (one["bbox"] for one in boxes)
    return [one | {"segmentation": [[x, y, x + w, y, x, y + h]]} for one, (x, y, w, h) in zip(boxes, sides)]
truth = json.loads(demo.ground_truth.read_text())
truth["annotations"] = outlined(truth["annotations"])
predicted = outlined(json.loads(next(iter(demo.predictions.values())).read_text()))
report = detviz.evaluate(truth, predicted, geometry="mask")
masks = report.widget(section=widget.section, journal="masks.jsonl")
"""


def test_masks_are_accepted_and_deleted_but_not_drawn(open_notebook):
    notebook = open_notebook(f"{SETUP}{MASKS}masks")
    widget = notebook.widget().settle().press("Start the review")
    for name in "are":
        key(widget, name)
    expect(widget.viewer.get_by_role("button", name="Draw")).to_have_count(0)
    press(widget, "Escape", "n", "m", "d", "Delete")
    expect(widget.viewer.locator(".save-state")).to_have_text("3 steps saved")
    operations = notebook.python("[[one.kind, list(one.shape or ())] for one in masks.review.operations]")
    assert [operations[0][1], operations[1][0], operations[2][0]] == [["segmentation"], "reject", "delete"]


def test_an_exported_page_has_no_editor(notebook, tab):
    notebook.run("widget.review.accept(0); widget.to_html('page.html', image_budget_mb=0)")
    tab.page.goto((notebook.server.folder / "page.html").as_uri())
    page = tab.widget().open(SUSPECTS)
    page.panel.locator(".tile").first.click()
    key(page.settle(), "e")
    expect(page.viewer.locator("canvas")).to_have_count(2)
    expect(page.root.locator(".review-panel, .review-bar, .action")).to_have_count(0)
