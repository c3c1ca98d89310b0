"""Evaluating boxes, beside the fastest peers.

    python -m tests.benchmarks.evaluation [SHAPE ...] [--seed N] [--models 0 1] [--files GT PREDICTIONS]

Each job runs in a process of its own, imports left out, and its best run counts: of five, or of as many as
fill a second.
"""

import argparse
import contextlib
import importlib
import io
import json
import resource
import subprocess
import sys
import time
from itertools import cycle
from pathlib import Path

import msgspec
import numpy as np

from tests.benchmarks.workloads import peer_jobs, print_table, shape_options, workload

FULL_REPORT = ("summary", "coco_stats", "per_class", "per_image", "errors", "confusion", "annotation_issues")
RUST_PEERS = {"hotcoco": "hotcoco", "ultrafast": "ultrafast_pycocotools"}


def options_for(truth):
    """The peers slice by the workloads' two tags, and always cap at 100."""
    if not Path(truth).parent.parent.name.startswith("detviz-workloads"):
        return {"split_by": []}
    return {"split_by": ["weather", "camera"]} | ({"max_detections": 100} if "dense" in str(truth) else {})


def as_array(predictions):
    rows = msgspec.json.decode(Path(predictions).read_bytes())
    return np.array([[row["image_id"], *row["bbox"], row["score"], row["category_id"]] for row in rows])


def our_job(name, truth, predictions):
    from detviz import Dataset, evaluate

    options = options_for(truth)

    def full_report():
        report = evaluate(truth, predictions, **options)
        tables = [getattr(report, table) for table in FULL_REPORT]
        tables += [report.scope(*scope).summary for scope in report.scopes]
        return report.coco_stats["AP"]

    if name == "report":
        return full_report
    if name == "map":
        return lambda: evaluate(truth, predictions).coco_stats["AP"]
    if name == "loop":
        dataset, array = Dataset.read(truth), as_array(predictions)
        return lambda: evaluate(dataset, array).coco_stats["AP"]
    report, confidences = evaluate(truth, predictions, **options), cycle(np.linspace(0.3, 0.5, 9))

    def new_confidence():
        moved = report.at(confidence=next(confidences))
        _ = moved.summary, moved.per_class, moved.per_image, moved.confusion
        return report.coco_stats["AP"]

    return new_confidence


def peer_job(peer, name, truth, predictions):
    if name in ("report", "map"):
        run = peer_jobs()[f"{peer}:{name}"](truth)
        return lambda: run(truth, predictions).stats[0]
    module = importlib.import_module(RUST_PEERS[peer])
    dataset, array = module.COCO(truth), as_array(predictions)

    def loop():
        result = module.COCOeval(dataset, dataset.loadRes(array), "bbox")
        result.evaluate()
        result.accumulate()
        result.summarize()
        return result

    if name == "loop":
        return lambda: loop().stats[0]
    result = loop()
    return lambda: (result.confusion_matrix(), result.image_diagnostics(), result.stats[0])[-1]


def measure_here(job, truth, predictions):
    who, name = job.split(":")
    seconds = []
    with contextlib.redirect_stdout(io.StringIO()):
        run = (
            our_job(name, truth, predictions) if who == "detviz" else peer_job(who, name, truth, predictions)
        )
        while sum(seconds[1:]) < 1 or (len(seconds) < 5 and sum(seconds) < 15):
            start = time.perf_counter()
            score = float(run())
            seconds.append(time.perf_counter() - start)
    return {
        "seconds": min(seconds),
        "mb": resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024,
        "map": score,
    }


def measure(job, files):
    command = [sys.executable, "-m", __spec__.name, "--one", job, "--files", *map(str, files)]
    return json.loads(
        subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout.splitlines()[-1]
    )


def row(label, name, peers, files):
    ours = measure(f"detviz:{name}", files)
    peer, theirs = min(
        ((peer, measure(f"{peer}:{name}", files)) for peer in peers), key=lambda p: p[1]["seconds"]
    )
    assert abs(ours["map"] - theirs["map"]) < 1e-9, "both sides must compute the same thing"
    memory = f"{ours['mb']:,.0f} / {theirs['mb']:,.0f}" if name in ("report", "map") else ""
    ratio = theirs["seconds"] / ours["seconds"]
    return [label, f"{ours['seconds']:.3f}", f"{theirs['seconds']:.3f}", peer, f"{ratio:.1f}x", memory]


JOBS = {
    "report": ("Files to the full report", ["hotcoco"]),
    "map": ("Files to `coco_stats`", [*RUST_PEERS, "vernier"]),
    "loop": ("A loaded data set and an N x 7 array to `coco_stats`", list(RUST_PEERS)),
    "confidence": ("A new confidence", ["hotcoco"]),
}


def main(arguments=None):
    parser = shape_options(__doc__)
    parser.add_argument("--models", type=int, nargs="+", default=[0, 1])
    parser.add_argument("--jobs", nargs="+", choices=JOBS, default=list(JOBS))
    parser.add_argument("--files", nargs=2, type=Path)
    parser.add_argument("--one", help=argparse.SUPPRESS)
    options = parser.parse_args(arguments)
    if options.one:
        print(json.dumps(measure_here(options.one, *map(str, options.files))))
        return
    inputs = (
        {options.files[1].stem: options.files}
        if options.files
        else {
            f"`{shape}`, {'rounded' if model % 2 else 'float32'}": workload(shape, options.seed, model)
            for shape in options.shapes
            for model in options.models
        }
    )
    for name in options.jobs:
        title, peers = JOBS[name]
        header = [title, "detviz (s)", "Peer (s)", "Peer", "Ratio", "Peak MB, detviz / peer"]
        print_table(header, (row(label, name, peers, files) for label, files in inputs.items()))


if __name__ == "__main__":
    main()
