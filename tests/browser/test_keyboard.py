"""A report used without a pointer, and the keys that it leaves to the notebook."""

import pytest
from playwright.sync_api import expect

from tests.browser.jupyter import wait_until
from tests.browser.test_report import RESET, SECTIONS, SETUP

IS_FOCUSED = "(host, selector) => !!host.shadowRoot.activeElement?.matches(selector)"
# What takes a click or has a definition, yet cannot be reached: marks and tabs are reached by arrows.
OUT_OF_REACH = """panel => [...panel.querySelectorAll("button, input, select, [data-tip]")]
    .filter(element => !element.closest("button, .mark") || element.matches("button:not(.mark)"))
    .filter(element => element.tabIndex < 0 && !element.matches("td"))
    .map(element => element.outerHTML)"""


class Keyboard:
    def __init__(self, widget):
        self.widget, self.keys = widget, widget.root.page.keyboard

    def press(self, *keys):
        for key in keys:
            self.keys.press(key)
            self.widget.settle()
        return self

    def is_on(self, selector):
        return self.widget.root.evaluate(IS_FOCUSED, selector)

    def tab_to(self, selector, key="Tab"):
        for _ in range(150):
            if self.is_on(selector):
                return self
            self.keys.press(key)
            assert self.is_on("*"), f"the focus left the widget before it reached {selector}"
        raise AssertionError(f"{selector} was not reached")

    def open(self, section):
        self.tab_to('[role="tab"]', "Shift+Tab").keys.press("Home")
        for _ in range(SECTIONS.index(section)):
            self.keys.press("ArrowDown")
        expect(self.widget.panel).to_have_attribute("aria-label", section)
        self.widget.settle()
        return self

    @property
    def focused(self):
        return self.widget.root.locator(":focus")


@pytest.fixture(scope="module")
def notebook(open_notebook):
    return open_notebook(SETUP, "widget")


@pytest.fixture
def keyboard(notebook):
    widget = notebook.widget().settle()
    notebook.run(RESET)
    expect(widget.panel).to_have_attribute("aria-label", "Overview")
    widget.settle().root.get_by_role("tab", selected=True).focus()
    yield Keyboard(widget)
    expect(notebook.page.locator(".jp-Cell")).to_have_count(2)
    assert notebook.problems == []


def camera(widget):
    return [
        float(number) for number in widget.viewer.locator(".stage").first.get_attribute("data-camera").split()
    ]


def test_every_section_and_its_objects_are_reached_by_keyboard(notebook, keyboard):
    widget = keyboard.widget
    for section in SECTIONS:
        keyboard.open(section).tab_to("[data-count]")
        assert widget.panel.evaluate(OUT_OF_REACH) == [], section
        count = int(keyboard.focused.get_attribute("data-count"))
        keyboard.press("Enter")
        assert notebook.python("len(widget.selection)") == count
        keyboard.tab_to(".tile").press("Enter")
        expect(widget.viewer).to_be_focused()
        assert keyboard.press("Escape").is_on(".tile")
        assert keyboard.press("Escape").is_on("[data-count]")


def test_the_header_and_the_definitions_are_reached_by_keyboard(notebook, keyboard):
    keyboard.tab_to('[aria-label="Scope"]', "Shift+Tab").press("ArrowDown")
    keyboard.tab_to('[aria-label="IoU"]').press("ArrowRight")
    keyboard.tab_to('[aria-label="Confidence value"]').press("Control+a").keys.type("0.25")
    keyboard.press("Enter")
    shown = "[widget.scope == report.scopes[0], widget.iou_threshold, widget.confidence]"
    assert notebook.python(shown) == [True, 0.55, 0.25]
    expect(notebook.page.locator(".jp-Cell.jp-mod-multiSelected")).to_have_count(0)
    keyboard.tab_to("dt[data-tip]")
    expect(keyboard.widget.root.get_by_role("tooltip")).to_have_text(
        keyboard.focused.get_attribute("data-tip")
    )


def test_arrows_follow_the_rows_and_columns_of_the_matrix(keyboard):
    def cell():
        return keyboard.focused.get_attribute("aria-label").split(", ")[:2]

    keyboard.open("Confusion and errors").tab_to(".heatmap .mark").press("Home")
    row, column = cell()
    next_row, same_column = keyboard.press("ArrowDown") and cell()
    assert (next_row != row, same_column) == (True, column)
    same_row, next_column = keyboard.press("ArrowRight") and cell()
    assert (same_row, next_column != column) == (next_row, True)


def test_the_viewer_pans_zooms_and_takes_capitals(keyboard):
    widget = keyboard.open("Hardest images").tab_to(".tile").press("Enter").widget
    x, y, scale = camera(widget)
    keyboard.press("+", "Shift+ArrowRight", "Shift+ArrowDown")
    assert all(after > before for after, before in zip(camera(widget), (x, y, scale), strict=True))
    expect(widget.viewer.locator(".pager")).to_contain_text("1 of")
    keyboard.press("Shift+L")
    expect(widget.viewer.get_by_role("button", name="Labels")).to_have_attribute("aria-pressed", "false")
    keyboard.press("Escape")


def test_the_viewers_keys_work_after_a_slider_and_full_screen(keyboard):
    widget = keyboard.open("Explore predictions").tab_to(".tile").press("Enter").widget
    header = widget.root.locator("header")
    full_screen = header.get_by_role("button", name="Full screen")
    for position, control in enumerate([header.get_by_role("slider").last, full_screen, full_screen], 2):
        control.click()
        widget.settle()
        keyboard.press("ArrowRight")
        expect(widget.viewer.locator(".pager")).to_contain_text(f"{position} of")
    keyboard.press("Escape")


def test_the_focus_outlives_the_control_that_had_it(notebook, keyboard):
    widget = keyboard.widget
    notebook.run("widget.selection = report.objects.head(2)")
    expect(widget.selection.locator(".tile")).to_have_count(2)
    keyboard.tab_to(".tile").press("Enter").tab_to('[aria-label="Next"]').press("Enter", "Enter")
    assert keyboard.is_on('[aria-label="Next"]')
    keyboard.press("ArrowLeft")
    expect(widget.viewer.locator(".pager")).to_contain_text("1 of 2")

    keyboard.press("Escape").tab_to(".chip", "Shift+Tab").press("Enter", "d", "d", "Escape")
    expect(widget.selection).to_have_count(0)

    keyboard.open("Confidence and calibration").tab_to(".control-row input").press("Control+a").keys.type(
        "0.8"
    )
    with notebook.slow_kernel(0.2):
        keyboard.press("Enter")
    assert notebook.python("widget.options['precision']") == 0.8
    assert keyboard.is_on(".control-row input")


def test_ctrl_s_saves_the_notebook(notebook, keyboard):
    before = notebook.path.read_text()
    keyboard.press("Control+s")
    wait_until(lambda: notebook.path.read_text() != before)
