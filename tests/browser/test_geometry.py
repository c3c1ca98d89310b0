"""Reports of masks and keypoints in JupyterLab and as an exported file."""

import io
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import expect

import detviz
from tests.browser.jupyter import wait_until
from tests.geometry.scenes import as_rle
from tests.scenes import draw

SETUP = f"""
import sys
sys.path.insert(0, {str(Path(__file__).parents[2])!r})
import detviz
from tests.geometry.scenes import pose_scene
report = detviz.evaluate(*pose_scene(3, images=30), geometry="keypoints")
widget = report.widget()
widget
"""


@pytest.fixture(scope="module")
def notebook(open_notebook):
    return open_notebook(SETUP)


def test_a_report_of_poses_says_oks_and_opens_a_joints_objects(notebook):
    widget = notebook.widget().open("Error decomposition")
    expect(widget.root.get_by_role("slider", name="OKS")).to_be_visible()
    expect(widget.panel).to_contain_text("Error per joint")
    expect(widget.root).not_to_contain_text("IoU")
    widget.panel.locator("button[data-count]", has_text="found object").click()
    misplaced = notebook.python(
        "int(report.per_joint.sort_values(['misplaced_share', 'mean_error']).misplaced.iloc[-1])"
    )
    assert widget.selected() == misplaced > 0
    wait_until(lambda: notebook.python("widget.selection.outcome.tolist()") == ["tp"] * misplaced)


def test_an_export_draws_a_masks_outline_and_not_its_box(tab, tmp_path):
    triangle = [[100, 100, 500, 100, 100, 400]]
    truth, predictions = draw([(1, "cat", [100, 100, 400, 300])], [(1, "cat", [100, 100, 400, 300], 0.9)])
    truth["annotations"][0]["segmentation"], predictions[0]["segmentation"] = triangle, as_rle(triangle)
    page = detviz.evaluate(truth, predictions, geometry="mask").to_html(tmp_path / "masks.html")
    tab.page.goto(page.as_uri())
    widget = tab.widget().open("Explore predictions")
    canvas = widget.panel.locator(".tile canvas").first

    def drawn():
        pixels = np.asarray(Image.open(io.BytesIO(canvas.screenshot())).convert("RGB")).astype(int)
        return np.argwhere(np.ptp(pixels, axis=2) > 80)

    wait_until(lambda: len(drawn()) > 50)
    points = drawn()
    across_and_down = ((points - points.min(axis=0)) / np.ptp(points, axis=0)).sum(axis=1)
    assert across_and_down.max() < 1.2  # a box's far corner is at 2
