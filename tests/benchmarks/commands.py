"""Whole commands, each in a new process, beside a script of hotcoco's statistics and error types.

python -m tests.benchmarks.commands [SHAPE ...] [--seed N]
"""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

from tests.benchmarks.workloads import print_table, shape_options, workload

HOTCOCO = """
import sys, hotcoco
truth = hotcoco.COCO(sys.argv[1])
result = hotcoco.COCOeval(truth, truth.loadRes(sys.argv[2]), "bbox")
result.evaluate(); result.accumulate(); result.summarize(); result.tide_errors()
"""


def seconds(*arguments):
    """The best of two, so that the first may fill the caches."""
    times = []
    for _ in range(2):
        start = time.perf_counter()
        done = subprocess.run([sys.executable, *arguments], capture_output=True, text=True)
        times.append(time.perf_counter() - start)
        assert done.returncode == 0 or ("check" in arguments and done.returncode == 1), done.stderr
    return min(times)


def row(shape, seed):
    files = workload(shape, seed)
    peer, ours = seconds("-c", HOTCOCO, *files), seconds("-m", "detviz", "evaluate", *files)
    with tempfile.TemporaryDirectory() as folder:
        saved = Path(folder) / "report.detviz"
        others = [
            seconds("-m", "detviz", *arguments)
            for arguments in (["evaluate", *files, "--save", saved], ["check", saved], ["--help"])
        ]
    return [
        f"`{shape}`",
        f"{ours:.2f}",
        f"{peer:.2f}",
        f"{peer / ours:.1f}x",
        *(f"{one:.2f}" for one in others),
    ]


def main():
    options = shape_options(__doc__).parse_args()
    header = [
        "Seconds",
        "`evaluate`",
        "hotcoco",
        "Ratio",
        "`evaluate --save`",
        "`check` of that file",
        "`--help`",
    ]
    print_table(header, (row(shape, options.seed) for shape in options.shapes))


if __name__ == "__main__":
    main()
