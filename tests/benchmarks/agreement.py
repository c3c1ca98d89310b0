"""How well single models, and their agreement, rank planted label errors.

python -m tests.benchmarks.agreement GT.json A.json B.json ...
"""

import sys
from collections import defaultdict
from pathlib import Path

import numpy as np

import detviz
from tests.benchmarks.label_suspects import ISSUES, SEEDS, hits, plant, read


def mean_average_precision(suspects, errors):
    ranks = {issue: np.flatnonzero(hits(suspects, errors, issue)) + 1 for issue in ISSUES}
    return np.mean(
        [(np.arange(1, len(r) + 1) / r).sum() / (errors.issue == i).sum() for i, r in ranks.items()]
    )


def scores(truth, predictions, seeds=SEEDS):
    """By model, then for their `agreement`: the mean over seeds."""
    found = defaultdict(list)
    for seed in seeds:
        damaged, errors = plant(truth, seed)
        reports = [detviz.evaluate(damaged, path) for path in predictions]
        for name, result in ({r.model: r for r in reports} | {"agreement": detviz.compare(reports)}).items():
            found[name].append(mean_average_precision(result.annotation_issues, errors))
    return {name: np.mean(values) for name, values in found.items()}


if __name__ == "__main__":
    print("| Ranked by | Mean average precision |\n|---|---|")
    for name, score in scores(read(Path(sys.argv[1])), sys.argv[2:]).items():
        print(f"| {name} | {score:.3f} |")
