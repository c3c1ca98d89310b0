"""Whole commands, each in a new process, beside a hotcoco script that prints COCO's statistics.

python -m tests.benchmarks.commands GT.json PREDICTIONS.json
"""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

HOTCOCO = """
import sys, hotcoco
truth = hotcoco.COCO(sys.argv[1])
evaluation = hotcoco.COCOeval(truth, truth.loadRes(sys.argv[2]), "bbox")
evaluation.evaluate(); evaluation.accumulate(); evaluation.summarize()
"""


def seconds(*arguments):
    """The best of three, so that the first may fill the caches."""
    times = []
    for _ in range(3):
        start = time.perf_counter()
        subprocess.run([sys.executable, *arguments], capture_output=True, check=True)
        times.append(time.perf_counter() - start)
    return min(times)


def main(truth, predictions):
    peer = seconds("-c", HOTCOCO, truth, predictions)
    print("| Command | detviz (s) | hotcoco's statistics (s) | detviz / hotcoco |\n|---|---|---|---|")
    with tempfile.TemporaryDirectory() as folder:
        saved = str(Path(folder) / "report.detviz")
        commands = {
            "--help": ["--help"],
            "evaluate": ["evaluate", truth, predictions],
            "evaluate --save": ["evaluate", truth, predictions, "--save", saved],
            "evaluate report.detviz": ["evaluate", saved],
        }
        for name, arguments in commands.items():
            ours = seconds("-m", "detviz", *arguments)
            print(f"| `detviz {name}` | {ours:.2f} | {peer:.2f} | {ours / peer:.1f} |")


if __name__ == "__main__":
    main(*sys.argv[1:])
