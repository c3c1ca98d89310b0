"""Evaluating, beside the fastest peers.

    python -m tests.benchmarks.evaluation [SHAPE ...] [--seed N] [--models 0 1] [--files GT PREDICTIONS]

Each job runs in a process of its own, imports left out, and its best run counts: of five, or of as many as
fill a second.
"""

import argparse
import contextlib
import io
import json
import resource
import subprocess
import sys
import time
from itertools import cycle
from pathlib import Path
from tempfile import TemporaryDirectory

import msgspec
import numpy as np

from tests.benchmarks import peers
from tests.benchmarks.generator import WORKLOADS
from tests.benchmarks.workloads import CACHE, print_table, shape_options, workload

FULL_REPORT = ("summary", "coco_stats", "per_class", "per_image", "errors", "confusion", "annotation_issues")
HEADER = ["detviz (s)", "Peer (s)", "Peer", "Ratio", "Peak MB, detviz / peer"]


def options_for(truth):
    """The peers slice by the workloads' two tags, and always cap at 100."""
    if not Path(truth).is_relative_to(CACHE):
        return {"split_by": []}
    return {"split_by": list(peers.TAGS)} | ({"max_detections": 100} if "dense" in str(truth) else {})


def as_array(predictions):
    rows = msgspec.json.decode(Path(predictions).read_bytes())
    return np.array([[row["image_id"], *row["bbox"], row["score"], row["category_id"]] for row in rows])


def our_job(name, truth, predictions, geometry):
    from detviz import Dataset, evaluate

    options = options_for(truth) | {"geometry": geometry}

    def full_report():
        report = evaluate(truth, predictions, **options)
        tables = [getattr(report, table) for table in FULL_REPORT]
        tables += [report.scope(*scope).summary for scope in report.scopes]
        return report.coco_stats["AP"]

    def exported():
        report = evaluate(truth, predictions, **options)
        with TemporaryDirectory() as folder:
            report.to_html(Path(folder) / "report.html")
        return report.coco_stats["AP"]

    if name in ("report", "export"):
        return full_report if name == "report" else exported
    if name == "map":
        return lambda: evaluate(truth, predictions, geometry=geometry).coco_stats["AP"]
    if name == "loop":
        dataset, array = Dataset.read(truth), as_array(predictions)
        return lambda: evaluate(dataset, array).coco_stats["AP"]
    report, confidences = evaluate(truth, predictions, **options), cycle(np.linspace(0.3, 0.5, 9))

    def new_confidence():
        moved = report.at(confidence=next(confidences))
        _ = moved.summary, moved.per_class, moved.per_image, moved.confusion
        return report.coco_stats["AP"]

    return new_confidence


def peer_job(peer, name, truth, predictions, geometry):
    if name in ("report", "export", "map"):
        return (peers.statistics if name == "map" else peers.report)(peer, truth, predictions, geometry)
    return (peers.loop if name == "loop" else peers.new_confidence)(peer, truth, as_array(predictions))


def measure_here(job, *inputs):
    who, name = job.split(":")
    seconds = []
    with contextlib.redirect_stdout(io.StringIO()):
        run = our_job(name, *inputs) if who == "detviz" else peer_job(who, name, *inputs)
        while sum(seconds[1:]) < 1 or (len(seconds) < 5 and sum(seconds) < 15):
            start = time.perf_counter()
            score = float(run())
            seconds.append(time.perf_counter() - start)
    return {
        "seconds": min(seconds),
        "mb": resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024,
        "map": score,
    }


def measure(job, files, geometry):
    command = [
        sys.executable,
        "-m",
        __spec__.name,
        "--one",
        job,
        "--geometry",
        geometry,
        "--files",
        *map(str, files),
    ]
    return json.loads(
        subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout.splitlines()[-1]
    )


def row(label, name, rivals, files, geometry):
    ours = measure(f"detviz:{name}", files, geometry)
    rivals = [peer for peer in rivals if geometry in peers.GEOMETRIES[peer]]
    peer, theirs = min(
        ((peer, measure(f"{peer}:{name}", files, geometry)) for peer in rivals), key=lambda p: p[1]["seconds"]
    )
    assert abs(ours["map"] - theirs["map"]) < 1e-9, "both sides must compute the same thing"
    memory = f"{ours['mb']:,.0f} / {theirs['mb']:,.0f}" if name in ("report", "map") else ""
    ratio = theirs["seconds"] / ours["seconds"]
    return [label, f"{ours['seconds']:.3f}", f"{theirs['seconds']:.3f}", peer, f"{ratio:.2f}x", memory]


JOBS = {
    "report": ("Files to the full report", ["hotcoco"]),
    "map": ("Files to `coco_stats`", [*peers.MODULES, "vernier"]),
    "loop": ("A loaded data set and an N x 7 array to `coco_stats`", list(peers.MODULES)),
    "export": ("Files to an HTML export, against the peer's analysis alone", ["hotcoco"]),
    "confidence": ("A new confidence", ["hotcoco"]),
}


def main(arguments=None):
    parser = shape_options(__doc__)
    parser.add_argument("--models", type=int, nargs="+", default=[0, 1])
    parser.add_argument("--jobs", nargs="+", choices=JOBS, default=list(JOBS))
    parser.add_argument("--files", nargs=2, type=Path)
    parser.add_argument("--geometry", choices=peers.IOU_TYPES, default="box", help="that of --files")
    parser.add_argument("--one", help=argparse.SUPPRESS)
    options = parser.parse_args(arguments)
    if options.one:
        print(json.dumps(measure_here(options.one, *map(str, options.files), options.geometry)))
        return
    inputs = (
        {options.files[1].stem: (options.files, options.geometry)}
        if options.files
        else {
            f"`{shape}`, {'rounded' if model % 2 else 'float32'}": (
                workload(shape, options.seed, model),
                WORKLOADS[shape].geometry,
            )
            for shape in options.shapes
            for model in options.models
        }
    )
    for name in options.jobs:
        title, rivals = JOBS[name]
        print_table([title, *HEADER], (row(label, name, rivals, *each) for label, each in inputs.items()))


if __name__ == "__main__":
    main()
