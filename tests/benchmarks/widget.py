"""How long the widgets take to paint, in real JupyterLab in headless Chromium.

    python -m tests.benchmarks.widget [SHAPE ...] [--seed N]

Times run from the gesture, or from running the cell, to the frame after nothing is pending; gestures take the
median of five. Every image of a workload is a link to one of the demo's pictures.
"""

import json
import shutil
import tempfile
from pathlib import Path
from statistics import median

from playwright.sync_api import expect, sync_playwright

import detviz
from tests.benchmarks.workloads import print_table, shape_options, workload
from tests.browser.jupyter import Notebook, Server

NEW_CELL = """async (source) => {
    await jupyterapp.commands.execute("notebook:insert-cell-below");
    jupyterapp.shell.currentWidget.content.activeCell.model.sharedModel.setSource(source);
}"""
TIMED = """async ([gesture, turn]) => {
    const root = () => [...document.querySelectorAll(".detviz")].at(-1)?.shadowRoot;
    const frame = () => new Promise(requestAnimationFrame);
    const move = (label, value, event) => {
        const control = root().querySelector(`[aria-label="${label}"]`);
        control.value = value;
        control.dispatchEvent(new Event(event));
    };
    const start = performance.now();
    if (gesture === "first" || gesture === "cards") {
        void jupyterapp.commands.execute("notebook:run-all-below");
        const before = root();
        while (root() === before || !root()?.querySelector(".card")) await frame();
    }
    if (gesture === "confidence") move("Confidence", 0.2 + turn / 100, "input");
    if (gesture === "iou") move("IoU", 0.55 + turn / 20, "input");
    if (gesture === "scope") move("Scope", turn, "change");
    if (gesture === "crops") root().querySelectorAll(".mark[data-count]")[turn].click();
    do await frame();
    while (gesture !== "cards" && root().querySelector('[aria-busy="true"], .stale, .activity:not(.idle)'));
    await frame();
    return performance.now() - start;
}"""


def linked_pictures(truth, folder):
    pictures = sorted(detviz.demo.load().images.iterdir())
    folder.mkdir()
    for turn, image in enumerate(json.loads(truth.read_bytes())["images"]):
        (folder / image["file_name"]).symlink_to(pictures[turn % len(pictures)])
    return folder


def first_paint(notebook, source, until="first"):
    notebook.page.evaluate(NEW_CELL, source)
    return notebook.page.evaluate(TIMED, [until, 0])


def timings(browser, server, shape, seed):
    truth, predictions = workload(shape, seed)
    images = linked_pictures(truth, server.folder / shape)
    options = f"images={str(images)!r}, split_by=['weather', 'camera']"
    setup = f"import detviz\nreport = detviz.evaluate({str(truth)!r}, {str(predictions)!r}, {options})"
    notebook = Notebook(browser, server, [setup])
    notebook.run("")
    first = first_paint(notebook, "report")
    widget = notebook.widget().settle()

    def timed(gesture, turns=range(5)):
        return median(notebook.page.evaluate(TIMED, [gesture, turn]) for turn in turns)

    times = [first, timed("confidence")]
    widget.open("Outcome counts")
    times += [timed("confidence", range(5, 10)), timed("crops")]
    widget.open("Overview")
    times += [timed("scope")]
    widget.choose("Scope", "All images")
    times += [timed("iou")]
    notebook.run(f"rival = detviz.evaluate({str(truth)!r}, {str(workload(shape, seed, 1)[1])!r}, {options})")
    notebook.run(
        f"review = detviz.review.Review(report, journal='{shape}.jsonl')\n"
        "for suspect in review.suspects.index[:20]:\n    review.accept(suspect)"
    )
    times += [
        first_paint(notebook, "review.compare()"),
        first_paint(notebook, "detviz.compare(report, rival)", "cards"),
    ]
    notebook.widget(2).settle()
    notebook.close()
    return [f"`{shape}`", *(f"{milliseconds:,.0f}" for milliseconds in times)]


def main():
    options = shape_options(__doc__).parse_args()
    expect.set_options(timeout=120_000)
    header = [
        "Milliseconds",
        "First paint",
        "Confidence, Overview",
        "Confidence, charts",
        "Crops",
        "Scope",
        "IoU",
        "Revision",
        "Comparison",
    ]
    with (
        sync_playwright() as playwright,
        tempfile.TemporaryDirectory() as folder,
        Server(Path(folder)) as server,
    ):
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=["--disable-gpu"])
        print_table(header, (timings(browser, server, shape, options.seed) for shape in options.shapes))


if __name__ == "__main__":
    main()
