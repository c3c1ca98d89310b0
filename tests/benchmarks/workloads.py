"""The generated workloads and the peers' jobs, which are kept outside the repository."""

import argparse
import importlib.util
import os
import subprocess
import sys
import tempfile
from pathlib import Path

SHARED = Path(__file__).parents[3] / "shared"
BENCH = Path(os.environ.get("DETVIZ_BENCH", SHARED / "bench"))
REAL_DATA = Path(os.environ.get("DETVIZ_DATA", SHARED / "data"))
CACHE = Path(tempfile.gettempdir()) / "detviz-workloads"
SHAPES = ["small", "coco", "dense", "longtail", "coco10x"]


def workload(shape, seed=0, model=0):
    """(ground truth, predictions). Even models write float32 in full; odd ones round."""
    folder = CACHE / f"{shape}-{seed}"
    files = folder / "gt.json", folder / f"model{model}.json"
    if not files[1].exists():
        options = ["--seed", str(seed), "--model", str(model)]
        subprocess.run([sys.executable, BENCH / "workloads.py", shape, folder, *options], check=True)
    return files


def shape_options(description):
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("shapes", nargs="*", default=SHAPES)
    parser.add_argument("--seed", type=int, default=0)
    return parser


def peer_jobs():
    spec = importlib.util.spec_from_file_location("peers", BENCH / "peers.py")
    peers = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(peers)
    return peers.JOBS


def print_table(header, rows):
    """Markdown, a row as soon as it is measured."""
    print("| " + " | ".join(header) + " |\n|" + "---|" * len(header))
    for row in rows:
        print("| " + " | ".join(row) + " |", flush=True)
    print()
