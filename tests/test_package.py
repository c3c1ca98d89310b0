"""What is true of the package as a whole: how it imports, and that a wheel of it is complete."""

import ast
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

import detviz

ROOT = Path(__file__).parents[1]
# A package may import only those on earlier lines.
LAYERS = [
    {"errors"},
    {"_support"},
    {"engine", "charts"},
    {"geometry"},
    {"data"},
    {"matching"},
    {"analysis"},
    {"results", "doctor"},
    {"evaluation"},
    {"review", "rasters", "pose"},
    {"widgets", "demo"},
    {"cli"},
    {"__main__"},
]


def run_python(code, **options):
    return subprocess.run(
        [sys.executable, "-c", code], check=True, capture_output=True, text=True, **options
    ).stdout


def parts_imported(node):
    """What follows `detviz.` in the names that a statement imports."""
    if not isinstance(node, ast.Import | ast.ImportFrom):
        return set()
    prefix = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
    names = [f"{prefix}{alias.name}.".split(".") for alias in node.names]
    return {name[1] for name in names if name[0] == "detviz"}


def test_importing_loads_nothing_heavy():
    loaded = set(run_python("import sys, detviz; print(*sys.modules)").split())
    assert loaded & {"bokeh", "numba", "anywidget", "ipywidgets", "pandas", "duckdb"} == set()


def test_every_public_name_loads():
    assert all(getattr(detviz, name).__doc__ for name in detviz.__all__)


def test_imports_flow_one_way():
    level = {name: number for number, layer in enumerate(LAYERS) for name in layer}
    upward = []
    for path in (ROOT / "detviz").rglob("*.py"):
        own = path.relative_to(ROOT).with_suffix("").parts[1]
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            for other in parts_imported(node) - {own} if own != "__init__" else ():
                if level.get(other, level["widgets"]) >= level[own]:  # public names load the widgets too
                    upward.append(f"{path.relative_to(ROOT)} imports {other}")
    assert upward == []


@pytest.mark.skipif(not shutil.which("uv"), reason="building the wheel needs uv")
def test_the_wheel_holds_the_front_end_and_the_tutorials(tmp_path):
    subprocess.run(["uv", "build", "--quiet", "--wheel", "--out-dir", tmp_path, ROOT], check=True)
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        wheel.extractall(tmp_path)
    code = (
        "from detviz.widgets.shell import assets; print(assets.LOADER, len(assets.shared_assets().archive))"
    )
    loader, size = run_python(code, cwd=tmp_path).rsplit(maxsplit=1)
    assert Path(loader).is_relative_to(tmp_path)
    assert int(size) > 100_000
    packed = {path.name for path in (tmp_path / "detviz/demo/notebooks").glob("*.ipynb")}
    assert packed == {path.name for path in (ROOT / "notebooks").glob("*.ipynb")}
