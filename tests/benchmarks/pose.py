"""Scoring video of 2 subjects, 4 cameras and 133 joints, beside the time NumPy takes to load its two arrays.

A full hour needs 9 GB of memory and 7 GB in the temporary folder; `--minutes` makes it smaller.
"""

import argparse
import tempfile
import time
from pathlib import Path

import numpy as np

from detviz import pose
from detviz.pose.files.npz import write_arrays

CASES = {
    "pck, by label": ("pck", {"threshold": 5}, ["label"], ["mean", "sum", "count"]),
    "distance_error, by label": ("distance_error", {}, ["label"], ["mean", "std", "min", "max"]),
    "distance_error, median by label": ("distance_error", {}, ["label"], ["median"]),
}


def write_pair(folder, frames, compress):
    """The truth lists its joints in another order, so that alignment has work to do."""
    random = np.random.default_rng(0)
    points = random.random((2, 4, frames, 133, 3))
    points[..., :2] *= 1000
    names = {
        "subject": ["left", "right"],
        "camera": [f"view_{index}" for index in range(4)],
        "frame": [f"{frame:09d}" for frame in range(frames)],
        "label": [f"joint_{index}" for index in range(133)],
        "data": ["coordinate_x", "coordinate_y", "confidence_score"],
    }
    files = folder / "model.npz", folder / "truth.npz"
    reversed_joints = points[:, :, :, ::-1], names | {"label": names["label"][::-1]}
    write_arrays(files[1], {"2d": reversed_joints}, compress=compress)
    for view in points.reshape(8, frames, 133, 3):
        view[..., :2] += random.normal(0, 4, (frames, 133, 2))
        view[view[..., 2] < 0.03, :2] = np.nan
    write_arrays(files[0], {"2d": (points, names)}, compress=compress)
    return files


def load(files):
    arrays = []
    for file in files:
        with np.load(file) as archive:
            arrays.append(archive["2d"])
    return arrays


def score(files, metric, options, group_by, aggregations):
    return pose.evaluate(metric, *files, **options).summary(group_by, aggregations)


def seconds(work, *arguments):
    start = time.perf_counter()
    work(*arguments)
    return time.perf_counter() - start


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--minutes", type=float, default=60)
    parser.add_argument(
        "--files", nargs="+", choices=["compressed", "plain"], default=["compressed", "plain"]
    )
    arguments = parser.parse_args()
    print(f"| {arguments.minutes:g} minutes at 30 fps | Files | detviz (s) | NumPy load (s) | Ratio |")
    print("|---|---|---:|---:|---:|")
    for kind in arguments.files:
        with tempfile.TemporaryDirectory() as folder:
            files = write_pair(Path(folder), round(arguments.minutes * 1800), kind == "compressed")
            loading = min(seconds(load, files) for _ in range(2))
            for name, case in CASES.items():
                ours = min(seconds(score, files, *case) for _ in range(2))
                print(f"| {name} | {kind} | {ours:.2f} | {loading:.2f} | {ours / loading:.2f} |", flush=True)


if __name__ == "__main__":
    main()
