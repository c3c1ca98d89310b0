"""Run All, a reload, a restart and awkward data."""

import json

import pytest
from playwright.sync_api import expect

from tests.browser.jupyter import TIMED_OUT, wait_until
from tests.browser.test_report import SECTIONS, SETUP, card

HOSTILE = '<img src=x onerror="window.ran = true">'
AWKWARD = f"""
import detviz
def report(names, objects=True, predictions=True):
    boxes = [
        {{"id": n + 1, "image_id": n % 3, "category_id": n + 1, "bbox": [n % 50 * 12, n // 50 * 12, 10, 10]}}
        for n in range(len(names))
    ]
    truth = {{
        "images": [{{"id": n, "width": 640, "height": 480, "tag": names[0]}} for n in range(3)],
        "annotations": boxes if objects else [],
        "categories": [{{"id": n + 1, "name": name}} for n, name in enumerate(names)],
    }}
    found = [box | {{"score": 0.5 + box["id"] / 4000}} for box in boxes]
    return detviz.evaluate(truth, found if predictions else [], model=names[0], split_by="tag")

names = [{HOSTILE!r}, "=1+1", "O'Brien", "$$x$$", "constructor"]
reports = {{
    "no predictions": report(names, predictions=False),
    "no objects": report(names, objects=False),
    "one perfect class": report(["cell"]),
    "1,203 classes": report([f"class {{n}}" for n in range(1203)]),
    "names that look like code": report(names),
}}
from IPython.display import display
shown = display("", display_id=True)
"""


@pytest.fixture(scope="module")
def awkward(open_notebook):
    return open_notebook(AWKWARD)


@pytest.mark.parametrize(
    ("case", "verdict"),
    [
        ("no predictions", "predicts nothing"),
        ("no objects", "no ground-truth objects"),
        ("one perfect class", "makes no mistake"),
        ("1,203 classes", "1,203 objects"),
        ("names that look like code", HOSTILE),
    ],
)
def test_awkward_reports_render_every_section(awkward, case, verdict):
    awkward.run(f"shown.update(reports[{case!r}].widget()._repr_mimebundle_()[0], raw=True)")
    widget = awkward.widget()
    expect(widget.panel).to_contain_text(verdict)
    for section in SECTIONS:
        text = widget.open(section).panel.inner_text()
        assert text.strip()
        assert not {"NaN", "nan", "null", "undefined"} & set(text.replace("undefined.", "").split())
        assert widget.panel.locator(".mark").count() < 400
    widget.panel.locator(".tile").first.click()
    expect(widget.viewer).to_contain_text('Pass images="path/to/images"')
    assert awkward.page.evaluate("window.ran") is None
    assert awkward.problems == []


def test_twenty_widgets_survive_run_all_a_reload_and_a_restart(open_notebook):
    twenty = "widgets = [report.widget(confidence=n / 25) for n in range(20)]\ndisplay(*widgets)"
    notebook = open_notebook(SETUP, twenty, "import time; time.sleep(3)")
    page = notebook.page
    expect(page.locator(".detviz .shell")).to_have_count(20, timeout=90_000)
    recalls = notebook.python("[widget.report.summary['recall'] for widget in widgets]")
    for position, recall in enumerate(recalls):
        expect(card(notebook.widget(position), "Recall")).to_have_text(f"{recall:.3f}")
    summaries = page.locator('[class*="detviz-summary"]')
    expect(summaries.first).to_be_hidden()

    notebook.widget().open("Outcome counts").slide("Confidence", 0.9)
    found = notebook.python("int(widgets[0].report.summary['tp'])")
    notebook.command("docmanager:save")
    page.reload()
    notebook.wait_for_kernel()
    expect(card(notebook.widget().settle(), "True positives")).to_have_text(f"{found:,}")
    assert notebook.problems == []

    outputs = json.loads(notebook.path.read_text())["cells"][1]["outputs"]
    assert "<script" not in "".join(outputs[0]["data"]["text/html"])
    notebook.expected = "widget model not found"  # JupyterLab says so of each widget that is gone
    page.evaluate("async () => { await jupyterapp.shell.currentWidget.sessionContext.restartKernel() }")
    page.reload()
    notebook.wait_for_kernel()
    expect(summaries.first).to_be_visible()
    expect(summaries.first).to_contain_text("mAP 50:95")


# anywidget makes a URL for each widget's module, and then has two seconds to import it.
STALL_EACH_MODULE = """() => {
    const create = URL.createObjectURL;
    const wait = "await new Promise((done) => setTimeout(done, 3000));";
    const isLoader = (blob) => blob.size < 5000 && blob.type.includes("javascript");
    URL.createObjectURL = (blob) => create(isLoader(blob) ? new Blob([wait, blob], blob) : blob);
}"""


def test_a_widget_works_on_a_page_that_was_too_busy_to_load_it_in_time(open_notebook):
    notebook = open_notebook(AWKWARD)
    wait_until(lambda: notebook.python("'shown' in dir()"))
    notebook.page.evaluate(STALL_EACH_MODULE)
    errors = []
    notebook.page.on("pageerror", lambda error: errors.append(error.message))
    notebook.run(
        "widget = reports['one perfect class'].widget()\n"
        "shown.update(widget._repr_mimebundle_()[0], raw=True)\n"
        "widget.section = 'Outcome counts'"
    )
    widget = notebook.widget()
    expect(widget.panel).to_have_attribute("aria-label", "Outcome counts")
    assert TIMED_OUT in errors
    expect(card(widget.slide("Confidence", 0.9), "True positives")).to_have_text("0")
    assert notebook.python("widget.confidence") == 0.9
