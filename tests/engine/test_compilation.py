"""The kernels give the same numbers however they are compiled and cached."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.engine.workout import workout

ROOT = Path(__file__).parents[2]
NOTICE = "compiling for this machine"
ONE_KERNEL = """
import numpy as np
from detviz.engine.ordering import grouped
print(grouped(np.array([1, 0, 1], np.int32), 2)[0].tolist())
"""


def start(*arguments, folder=ROOT, **variables):
    environment = {name: value for name, value in os.environ.items() if not name.startswith("NUMBA_")}
    return subprocess.Popen(
        [sys.executable, *arguments],
        cwd=folder,
        env=environment | {name: str(value) for name, value in variables.items()},
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
    )


def finish(process):
    output, messages = process.communicate(timeout=300)
    assert process.returncode == 0, messages
    return json.loads(output), messages


@pytest.mark.parametrize("switch", ["NUMBA_DISABLE_JIT", "NUMBA_BOUNDSCHECK"])
@pytest.mark.slow
def test_plain_python_and_checked_indices_give_the_same_numbers(switch, tmp_path):
    process = start("-m", "tests.engine.workout", NUMBA_CACHE_DIR=tmp_path, **{switch: 1})
    assert finish(process)[0] == pytest.approx(workout(), abs=1e-12, nan_ok=True)


@pytest.mark.slow
def test_several_processes_can_fill_a_cold_cache(tmp_path):
    results = [
        finish(process) for process in [start("-c", ONE_KERNEL, NUMBA_CACHE_DIR=tmp_path) for _ in range(3)]
    ]
    assert [rows for rows, _ in results] == [[1, 0, 2]] * 3
    assert any(NOTICE in messages for _, messages in results)
    assert finish(start("-c", ONE_KERNEL, NUMBA_CACHE_DIR=tmp_path)) == ([1, 0, 2], "")


@pytest.mark.slow
def test_runs_where_no_cache_can_be_written(tmp_path):
    # A file in the place of each cache folder stops even root, which permissions would not.
    shutil.copytree(ROOT / "detviz", tmp_path / "detviz", ignore=shutil.ignore_patterns("__pycache__"))
    blocked = tmp_path / "detviz" / "engine" / "__pycache__"
    blocked.touch()
    rows, messages = finish(start("-c", ONE_KERNEL, folder=tmp_path, HOME=blocked, XDG_CACHE_HOME=blocked))
    assert rows == [1, 0, 2]
    assert NOTICE in messages
    assert not list(tmp_path.rglob("*.nbi"))
