"""Paired resamples of two models: their speed beside `hotcoco.compare`, and how often the intervals cover.

    python -m tests.benchmarks.bootstrap speed GT.json A.json B.json
    python -m tests.benchmarks.bootstrap coverage [GT.json A.json B.json]
    python -m tests.benchmarks.bootstrap false-leads

Without files, `coverage` draws its test sets from simulated populations.
"""

import argparse
import time

import detviz
from tests.comparison.simulation import coverage, false_leads, population

SIMULATED = [(3, 50), (10, 200), (80, 150), (80, 1000)]  # classes, and images per test set
RELATED = {  # sources, images of each, and their names
    "Independent photographs": (120, 1, "{source}.jpg"),
    "Roboflow copies": (40, 3, "photo{source}_jpg.rf.{member:032x}.jpg"),
    "Tiles named as DOTA's": (25, 9, "P{source}__1024__{member}___0.png"),
    "Frames named as such": (12, 30, "walk{source}_frame{member}.jpg"),
    "Frames known only by their labels": (20, 15, "{source}/{member}.jpg"),
}


def seconds(work):
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def hotcoco_seconds(truth, predictions, resamples):
    import hotcoco

    dataset = hotcoco.COCO(truth)
    evaluations = [hotcoco.COCOeval(dataset, dataset.loadRes(path), "bbox") for path in predictions]
    for evaluation in evaluations:
        evaluation.evaluate()
    return seconds(lambda: hotcoco.compare(*evaluations, n_bootstrap=resamples))


def print_speed(truth, predictions, resamples):
    """Both sides start from evaluated models."""
    reports = [detviz.evaluate(truth, path) for path in predictions]
    detviz.compare(reports).intervals(2, seed=1)  # loads the compiled kernels
    ours = seconds(lambda: detviz.compare(reports).intervals(resamples))
    theirs = hotcoco_seconds(truth, predictions, resamples)
    print("| Paired resamples | detviz (s) | hotcoco (s) | Ratio |\n|---|---|---|---|")
    print(f"| {resamples:,} | {ours:.2f} | {theirs:.1f} | {theirs / ours:.1f}x |")


def print_coverage(cases, trials, resamples):
    print("| Population | Images per test set | Difference covered | mAP covered |\n|---|---|---|---|")
    for name, reports, images in cases:
        difference, own = coverage(*reports, images=images, trials=trials, resamples=resamples)
        print(f"| {name} | {images:,} | {100 * difference:.1f} % | {100 * own:.1f} % |", flush=True)


def print_false_leads(trials, resamples):
    print("| Images | Sources | Images of each | By default | By single images |\n|---|---|---|---|---|")
    for kind, (sources, members, name) in RELATED.items():
        shares = false_leads(trials=trials, resamples=resamples, sources=sources, members=members, name=name)
        print(
            f"| {kind} | {sources} | {members} | {100 * shares[0]:.1f} % | {100 * shares[1]:.1f} % |",
            flush=True,
        )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("measure", choices=["speed", "coverage", "false-leads"])
    parser.add_argument("files", nargs="*", help="the ground truth and two models' predictions")
    parser.add_argument("--resamples", type=int, default=1000)
    parser.add_argument("--trials", type=int, default=400, help="test sets per population")
    parser.add_argument("--images", type=int, default=150, help="per test set drawn from the files")
    options = parser.parse_intermixed_args()
    if len(options.files) != 3 and (options.files or options.measure == "speed"):
        parser.error("give the ground truth and two models' predictions")
    if options.measure == "speed":
        print_speed(options.files[0], options.files[1:], options.resamples)
    elif options.measure == "false-leads":
        print_false_leads(options.trials, options.resamples)
    elif options.files:
        reports = [detviz.evaluate(options.files[0], path) for path in options.files[1:]]
        name = " and ".join(report.model for report in reports)
        print_coverage([(name, reports, options.images)], options.trials, options.resamples)
    else:
        cases = ((f"{classes} classes", population(40_000, classes), n) for classes, n in SIMULATED)
        print_coverage(cases, options.trials, options.resamples)


if __name__ == "__main__":
    main()
