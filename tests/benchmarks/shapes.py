"""Masks, poses and oriented boxes beside the peers: `python -m tests.benchmarks.shapes [--seed N]`.

The jobs and their timing are those of `evaluation`.
"""

import argparse

from tests.benchmarks.evaluation import HEADER, row
from tests.benchmarks.generator import WORKLOADS
from tests.benchmarks.workloads import print_table, workload

JOBS = [
    ("Masks, files to `coco_stats`", "masks", "map", ["hotcoco", "ultrafast"]),
    ("Masks, full report", "masks", "report", ["hotcoco"]),
    ("Poses, files to `coco_stats`", "poses", "map", ["hotcoco"]),
    ("Poses, files to `coco_stats`", "poses", "map", ["ultrafast"]),
    ("Poses, full report", "poses", "report", ["hotcoco"]),
    ("Oriented boxes, full report", "oriented", "report", ["hotcoco"]),
]

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=0)
    seed = parser.parse_args().seed
    rows = (
        row(label, job, peers, workload(name, seed), WORKLOADS[name].geometry)
        for label, name, job, peers in JOBS
    )
    print_table(["Job", *HEADER], rows)
