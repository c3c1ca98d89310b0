from pathlib import Path

import pytest
from playwright.sync_api import expect

from detviz import rasters
from tests.browser.jupyter import wait_until
from tests.rasters.huge import GREEN, RED
from tests.rasters.scenes import forest

SEARCH = """
from detviz import rasters
made = rasters.synthetic(trees=120)
inputs = made.ground_truth, made.tile_predictions, made.tiles
search = rasters.search_nms(*inputs, images=made.write_images("forest"))
grid = search.widget()
grid
"""
BENCHMARK = """
result = rasters.benchmark(*inputs, search.best)
scores = result.widget()
scores
"""
HUGE = f"""
import sys
sys.path.append({str(Path(__file__).parents[2])!r})
import numpy as np, pandas as pd
from tests.rasters.huge import SIDE, write_huge
x, y = (np.indices((250, 200)).reshape(2, -1) * 800 + 200.0)
boxes = pd.DataFrame(dict(x=x, y=y, width=300, height=300))
tiles = [dict(tile_id=1, raster_file_name=write_huge("huge.tif"), x=0, y=0, width=SIDE, height=SIDE)]
found = boxes.assign(tile_id=1, score=0.9)
huge = rasters.search_nms(boxes.assign(file_name="huge.tif"), found, tiles, images=".", nms_thresholds=0.5)
huge.widget(height=800)  # which sets the share of the canvas that the raster fills
"""
# The share of the canvas's pixels that are close to a colour.
SHARE = """(canvas, color) => {
    const { data } = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height);
    let close = 0;
    for (let at = 0; at < data.length; at += 4)
        close += color.every((c, i) => Math.abs(data[at + i] - c) < 12);
    return (4 * close) / data.length;
}"""


@pytest.fixture(scope="module")
def notebook(open_notebook):
    return open_notebook(SEARCH, BENCHMARK, HUGE, height=2600)


def click_cell(widget, nms, score):
    widget.root.locator(f'[data-tip*="NMS threshold {nms}"][data-tip*="Score threshold {score}"]').click()
    expect(widget.root.get_by_text(f"NMS threshold {nms} and score threshold {score} give")).to_be_visible()
    return widget.settle()


def test_a_cell_shows_its_numbers_and_opens_their_objects(notebook):
    widget = click_cell(notebook.widget().settle(), "0.80", "0.30")
    cell = notebook.python(
        "search.table.query('nms_threshold == 0.8 and score_threshold == 0.3').iloc[0].to_dict()"
    )
    for label, outcome in (("Precision", "fp"), ("Recall", "fn")):
        card = widget.root.locator(".card", has_text=label)
        expect(card).to_contain_text(f"{cell[label.lower()]:.3f}")
        card.click()
        assert widget.selected() == cell[outcome] > 0
        assert notebook.python("grid.selection['outcome'].tolist()") == [outcome] * int(cell[outcome])
        widget.press("Back to the section")
    widget.root.locator('[data-tip*="Duplicate"][data-count]').first.click()
    expected = 'search.report(0.8, 0.3).detections.query(\'outcome == "fp" and reason == "duplicate"\')'
    assert widget.selected() == notebook.python(f"len({expected})") > 0
    widget.press("Back to the section").press("Back to the best cell")
    expect(widget.root.get_by_text("give the best RF1")).to_be_visible()


def test_the_benchmark_opens_objects_by_size(notebook):
    widget = notebook.widget(1).settle()
    expect(widget.panel).to_contain_text(f"{notebook.python('search.best.f1'):.3f}")
    widget.open("Errors").open("By size")
    widget.panel.get_by_role("row", name="9–25 m²").get_by_role("button").click()
    assert widget.selected() == notebook.python("result.sizes['objects'].iloc[1]") > 0


def test_a_huge_raster_opens_with_100_000_shapes_and_sharpens_on_zooming(notebook):
    widget = notebook.widget(2).settle().press("huge.tif")
    expect(widget.viewer).to_contain_text("50,000")
    canvas = widget.viewer.locator("canvas")
    wait_until(lambda: 0.1 < canvas.evaluate(SHARE, GREEN) < 0.7)  # the overview, partly under shapes
    for _ in range(13):
        widget.viewer.press("+")
    wait_until(lambda: canvas.evaluate(SHARE, RED) > 0.1)


def test_an_export_opens_objects_only_for_the_cell_that_it_holds(tab, tmp_path):
    search = rasters.search_nms(*forest(trees=60), nms_thresholds=[0.3, 0.9], score_thresholds=[0.2, 0.5])
    tab.page.goto(search.to_html(tmp_path / "search.html").as_uri())
    widget = tab.widget().settle()
    widget.root.locator(".card", has_text="Recall").click()
    assert widget.selected() == search.per_raster()["fn"].item()
    click_cell(widget.press("Back to the section"), "0.90", "0.20")
    expect(widget.root.locator(".card", has_text="Precision")).to_contain_text(
        f"{search.table['precision'][2]:.3f}"
    )
    expect(widget.root.locator("button.card")).to_have_count(0)
