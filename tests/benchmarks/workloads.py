"""The workloads as files, generated once, and what the benchmarks' command lines share.

python -m tests.benchmarks.workloads NAME [--seed N] [--model N]   writes one and prints its paths
"""

import argparse
import json
import subprocess
import sys
import tempfile
from pathlib import Path

from tests.benchmarks.generator import WORKLOADS, generate

CACHE = Path(tempfile.gettempdir()) / "detviz-workloads"
SHAPES = [name for name, each in WORKLOADS.items() if each.geometry == "box"]


def workload(name, seed=0, model=0):
    """The paths of (ground truth, predictions). Even models write float32 in full; odd ones round."""
    paths = _paths(name, seed, model)
    if not paths[1].exists():
        # In a process of its own, since a child's peak memory starts from its parent's.
        command = [sys.executable, "-m", __spec__.name, name, f"--seed={seed}", f"--model={model}"]
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
    return paths


def _paths(name, seed, model):
    return CACHE / f"{name}-{seed}" / "gt.json", CACHE / f"{name}-{seed}" / f"model{model}.json"


def shape_options(description):
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("shapes", nargs="*", default=SHAPES)
    parser.add_argument("--seed", type=int, default=0)
    return parser


def print_table(header, rows):
    """Markdown, a row as soon as it is measured."""
    print("| " + " | ".join(header) + " |\n|" + "---|" * len(header))
    for row in rows:
        print("| " + " | ".join(row) + " |", flush=True)
    print()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("name", choices=WORKLOADS)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--model", type=int, default=0)
    name, seed, model = vars(parser.parse_args()).values()
    for path, content in zip(_paths(name, seed, model), generate(WORKLOADS[name], seed, model), strict=True):
        path.parent.mkdir(parents=True, exist_ok=True)
        unfinished = path.with_suffix(".part")
        unfinished.write_text(json.dumps(content))
        print(unfinished.replace(path))
