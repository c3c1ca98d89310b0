"""Every benchmark in turn, as Markdown tables. Run it on a machine with nothing else to do.

python -m tests.benchmarks [--seed N] [NAME ...]
"""

import argparse
import os
import random
import subprocess
import sys
from pathlib import Path

from tests.benchmarks.workloads import workload


def commands(seed):
    truth, first = workload("coco", seed)
    second = workload("coco", seed, model=1)[1]
    real = []
    if data := os.environ.get("DETVIZ_DATA"):
        folder = Path(data, "coco-val2017-400")
        real = [["evaluation", "--files", folder / "instances.json", folder / "predictions/yolox-nano.json"]]
    return [
        ["evaluation", "--seed", seed, "--jobs", "report", "map"],
        ["evaluation", "coco", "longtail", "--seed", seed, "--models", 0, "--jobs", "loop", "confidence"],
        ["evaluation", "coco", "--seed", seed, "--models", 0, "--jobs", "export"],
        *real,
        ["first_run"],
        ["widget", "--seed", seed],
        ["features", "--seed", seed],
        ["commands", "--seed", seed],
        ["bootstrap", "speed", truth, first, second],
        ["readers", truth, first],
        ["shapes", "--seed", seed],
        ["shards"],
        ["rasters"],
        ["pose"],
    ]


parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("names", nargs="*", help="the benchmarks to run; all by default")
parser.add_argument("--seed", type=int, default=random.randrange(1, 10_000), help="a fresh one by default")
options = parser.parse_args()
print(f"Workloads from seed {options.seed}.", flush=True)
for name, *arguments in commands(options.seed):
    if name in (options.names or [name]):
        print(f"\n## {name}\n", flush=True)
        subprocess.run([sys.executable, "-m", f"tests.benchmarks.{name}", *map(str, arguments)], check=True)
