"""How long the first evaluation spends compiling: an empty kernel cache against a full one."""

import os
import subprocess
import sys
import tempfile

from tests.benchmarks.workloads import print_table, workload

SCRIPT = """
import sys, time
from detviz import evaluate
start = time.perf_counter()
report = evaluate(*sys.argv[1:])
report.summary, report.coco_stats, report.errors, report.confusion, report.annotation_issues
print(time.perf_counter() - start)
"""

if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as cache:
        command, env = (
            [sys.executable, "-c", SCRIPT, *workload("small")],
            os.environ | {"NUMBA_CACHE_DIR": cache},
        )
        cold, warm = (
            float(subprocess.run(command, env=env, check=True, capture_output=True).stdout) for _ in range(2)
        )
    header = ["First evaluation (s)", "In a later process (s)", "Compiling (s)"]
    print_table(header, [[f"{seconds:.1f}" for seconds in (cold, warm, cold - warm)]])
