"""The pose widget in JupyterLab and as an exported file."""

import pytest
from playwright.sync_api import expect

from tests.browser.jupyter import wait_until

SETUP = """
from detviz import pose
experiment = pose.generate_motion("motion", frames=48).parent / "experiment"
result = pose.evaluate("distance_error", experiment, "annotation")
widget = result.widget()
widget
"""
SCORES = """
gait = {"component": "gait", "key": "foot_height", "truth_key": "foot_raised"}
scores = pose.evaluate("roc_auc", experiment, "annotation", **gait).widget()
scores
"""
# Whether a canvas holds the colours of the truth, the prediction and the errors.
INKS = """canvas => {
    const { data } = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height);
    const holds = (test) => data.some((red, at) => at % 4 === 0 && test(red, data[at + 2]));
    return holds((r, b) => r > 200 && b > 200) && holds((r, b) => b > r + 90) && holds((r, b) => r > b + 90);
}"""


@pytest.fixture(scope="module")
def running(open_notebook):
    return open_notebook(SETUP, SCORES, height=1600)


@pytest.fixture
def notebook(running):
    running.widget().settle()
    running.run("widget.selection = None; widget.options = {}")
    return running


def click_mark(widget, *words):
    widget.panel.locator(".plot button" + "".join(f'[data-tip*="{word}"]' for word in words)).first.click()


def assert_both_are_drawn(widget):
    widget.settle().selection.locator(".tile").first.click()
    wait_until(lambda: widget.settle().viewer.locator("canvas").evaluate(INKS))
    expect(widget.viewer.locator(".problem")).to_have_count(0)
    widget.press("Close (Esc)")


def test_the_grouping_is_chosen_and_a_bar_opens_its_worst_frames(notebook):
    widget = notebook.widget().open("Overview").choose("Group by", "camera")
    click_mark(widget, "view_back", "shaky")
    assert widget.selected() > 0
    worst = notebook.python(
        "result.where(algorithm='shaky', camera='view_back').worst_frames(5).frame.tolist()"
    )
    wait_until(lambda: notebook.python("list(widget.selection.get('frame', []))[:5]") == worst)
    assert_both_are_drawn(widget)


def test_a_cell_opens_all_points_of_its_label_and_camera(notebook):
    widget = notebook.widget().open("Label by camera")
    click_mark(widget, "left_wrist", "steady · view_side")
    values = "result.where(algorithm='steady', camera='view_side', label='left_wrist').values()"
    worst = notebook.python(f"{values}.distance_error.dropna().sort_values(ascending=False).tolist()")
    assert widget.selected() == len(worst)
    wait_until(lambda: notebook.python("list(widget.selection.get('error', []))") == worst)


def test_a_count_opens_as_many_points_and_distances_keep_their_zeros(notebook):
    widget = notebook.widget().open("Overview")
    row = widget.panel.locator("tbody tr").first
    expected = notebook.python("result.summary('label').iloc[0].tolist()")
    texts = [*expected[:2], *(f"{value:.3f}" for value in expected[2:-1]), str(expected[-1])]
    expect(row.get_by_role("cell")).to_have_text(texts)
    row.locator("button[data-count]").click()
    assert widget.selected() == expected[-1]
    wait_until(
        lambda: notebook.python("list(widget.selection.get('label', []))") == [texts[1]] * expected[-1]
    )


def test_a_peak_in_time_opens_its_frames(notebook):
    widget = notebook.widget().open("Error over time").choose("Camera", "view_back")
    widget.panel.get_by_role("button", name="from frame").click()
    assert widget.selected() > 0
    frames = wait_until(lambda: notebook.python("list(widget.selection.get('frame', []))"))
    assert all(24 <= int(frame) < 30 for frame in frames)  # where the simulated detector swaps sides


def test_scores_have_curves_and_their_mistakes_are_drawn(notebook):
    widget = notebook.widget(1).open("Curves").choose("Group by", "label")
    widget.panel.locator(".legend button", has_text="shaky · left_foot").click()
    assert widget.selected() > 0
    wait_until(lambda: notebook.python("sorted(set(scores.selection.get('label', [])))") == ["left_foot"])
    assert_both_are_drawn(widget)


def test_an_export_has_every_section_grouping_and_skeleton(notebook, tab, tmp_path):
    path = tmp_path / "pose.html"
    notebook.run(f"result.where(sequence='hurry').to_html({str(path)!r})")
    tab.page.goto(path.as_uri())
    widget = tab.widget()
    for section in widget.sections():
        expect(widget.open(section).panel.locator(".plot, .tile").first).to_be_visible()
    click_mark(widget.open("Overview").choose("Group by", "subject"), "tall_walker", "shaky")
    assert_both_are_drawn(widget)
