"""Everything that follows an evaluation, through the API. No peer has these in the same form.

    python -m tests.benchmarks.features [SHAPE ...] [--seed N]

The steps run once each, in the order of a session, after a rehearsal on `small` that imports and compiles.
"""

import tempfile
import time
from pathlib import Path

import detviz
from detviz.widgets.shell.export import MAX_ROWS
from tests.benchmarks.workloads import print_table, shape_options, workload


def session(truth, first, second, folder):
    """Yields the name of each step when it is done, and None after what is not timed."""
    report, rival = (
        detviz.evaluate(truth, path, split_by=["weather", "camera"], confidence=0.5)
        for path in (first, second)
    )
    _ = report.summary, rival.summary, report.errors, report.annotation_issues
    yield None
    _ = report.detections, report.objects
    yield "`detections` and `objects`"
    _ = report.at(iou_threshold=0.6).summary
    yield "`at(iou_threshold=0.6).summary`"
    report.thresholds(precision=0.9, per_class=True)
    yield "`thresholds`, by class"
    report.weak_slices()
    yield "`weak_slices`"
    _ = report.check().status
    yield "`check`"
    saved = report.save(folder / "report.detviz")
    yield "`save`"
    _ = detviz.load(saved).summary
    yield "`load`, to `summary`"
    fits = len(report.detections) <= MAX_ROWS
    (report if fits else report.scope(*report.scopes[0])).to_html(folder / "report.html")
    yield "`to_html`; past its limit, of one scope"
    comparison = detviz.compare(report, rival)
    _ = comparison.ranking, comparison.per_class, comparison.per_image
    yield "`compare`, with its tables"
    comparison.intervals(resamples=1000)
    yield "`intervals`, 1,000 resamples"
    review = detviz.review.Review(report, journal=folder / "journal.jsonl")
    suspects = review.suspects.index[:20]
    yield "Opening a review"
    for suspect in suspects:
        review.accept(suspect)
    yield "Accepting 20 suspects"
    review.export(folder / "revised.json")
    yield "Exporting the labels"
    revised = detviz.evaluate(folder / "revised.json", first, confidence=0.5)
    _ = revised.summary
    yield None
    revision = detviz.compare_revisions(report, revised)
    _ = revision.summary, revision.per_class
    yield "`compare_revisions`, with its tables"


def timings(shape, seed):
    files, seconds = (*workload(shape, seed), workload(shape, seed, model=1)[1]), {}
    with tempfile.TemporaryDirectory() as folder:
        start = time.perf_counter()
        for step in session(*files, Path(folder)):
            seconds[step], start = time.perf_counter() - start, time.perf_counter()
    del seconds[None]
    return seconds


def main():
    options = shape_options(__doc__).parse_args()
    steps = timings("small", options.seed)
    columns = {f"`{shape}`": timings(shape, options.seed) for shape in options.shapes}
    rows = ([step, *(f"{column[step]:.3f}" for column in columns.values())] for step in steps)
    print_table(["Seconds", *columns], rows)


if __name__ == "__main__":
    main()
