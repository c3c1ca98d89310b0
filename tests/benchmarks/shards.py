"""`evaluate_shards` on a local Dask cluster: `python -m tests.benchmarks.shards [MILLIONS ...]`.

Each shard is a million predictions of the `coco` workload's kind, in Parquet files that are written once.
Each size has a process of its own, whose peak memory includes Dask's scheduler but not its workers.
"""

import argparse
import pickle
import resource
import subprocess
import sys
import time
from dataclasses import replace

import duckdb
from distributed import Client

import detviz
from tests.benchmarks import generator
from tests.benchmarks.workloads import CACHE, print_table

SHARD = replace(generator.WORKLOADS["coco"], images=10_000)


def shard(number):
    paths = [CACHE / "shards" / f"{side}{number}.parquet" for side in ("truth", "predictions")]
    if not paths[1].exists():
        paths[1].parent.mkdir(parents=True, exist_ok=True)
        for path, table in zip(paths, generator.tables(SHARD, seed=number), strict=True):
            table["image_id"] += number * SHARD.images
            duckdb.from_df(table).write_parquet(str(path.with_suffix(".part")))
            path.with_suffix(".part").replace(path)
    return paths


def measure(millions, workers):
    shards = list(map(shard, range(millions)))
    with Client(n_workers=workers, threads_per_worker=1, dashboard_address=None, silence_logs=40) as client:
        client.run(warm_up)
        warm_up()
        start = time.perf_counter()
        result = detviz.evaluate_shards(shards, client.get_executor())
        matched = time.perf_counter()
        tables = result.summary, result.coco_stats, result.per_class, result.per_image, result.confusion
        end = time.perf_counter()
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (1e9 if sys.platform == "darwin" else 1e6)
    size = len(pickle.dumps(result._pool.shards[0])) / 1e6
    times = (f"{seconds:.2f} s" for seconds in (matched - start, end - matched, (end - start) / millions))
    return [f"{millions} million", *times, f"{size:.1f}", f"{peak:.2f} GB", f"{tables[0]['map']:.4f}"]


def warm_up():
    """Imports, and loads the kernels."""
    return detviz.evaluate_shards([generator.tables(generator.WORKLOADS["small"])]).summary


def in_a_process(*arguments):
    command = [sys.executable, "-m", __spec__.name, *map(str, arguments)]
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout.strip().split("\t")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("millions", nargs="*", type=int, default=[10, 30, 100])
    parser.add_argument("--workers", type=int, default=2)
    parser.add_argument("--step", choices=["write", "measure"], help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.step == "write":
        for number in range(max(options.millions)):
            shard(number)
    elif options.step == "measure":
        print(*measure(*options.millions, options.workers), sep="\t")
    else:
        in_a_process(*options.millions, "--step=write")
        header = ["Predictions", "Workers", "Caller", "Per million", "Bytes each", "Caller's peak", "mAP"]
        print_table(
            header,
            (in_a_process(n, "--step=measure", f"--workers={options.workers}") for n in options.millions),
        )
