"""What is true of the package as a whole: how it imports, and that a wheel of it is complete."""

import ast
import re
import shutil
import subprocess
import sys
import zipfile
from collections import defaultdict
from functools import cache
from graphlib import TopologicalSorter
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
    {"appearance"},
    {"analysis"},
    {"results", "doctor"},
    {"evaluation"},
    {"review", "rasters", "pose", "training"},
    {"auditing"},
    {"widgets", "demo"},
    {"cli"},
    {"__main__"},
]
# Public names that load on first use from where all generated data is made.
GENERATED_DATA = {
    ("detviz.pose", "detviz.demo.motion.walkers"),
    ("detviz.rasters", "detviz.demo.forest.tiles"),
}


def run_python(code, **options):
    return subprocess.run(
        [sys.executable, "-c", code], check=True, capture_output=True, text=True, **options
    ).stdout


@cache
def modules():
    """The syntax tree of each module, by its full name."""
    return {
        ".".join(path.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__"): ast.parse(
            path.read_bytes()
        )
        for path in (ROOT / "detviz").rglob("*.py")
    }


def imported_by(module):
    """The modules of detviz that one imports anywhere: also within functions, and for type checking."""
    names = set()
    for node in ast.walk(modules()[module]):
        if isinstance(node, ast.Import):
            names |= {alias.name for alias in node.names}
        elif isinstance(node, ast.ImportFrom):
            submodules = [f"{node.module}.{alias.name}" for alias in node.names]
            names |= {name if name in modules() else node.module for name in submodules}
    return names & modules().keys()


def assert_no_circle(imports):
    TopologicalSorter(imports).prepare()  # its CycleError lists a circle


def test_importing_loads_nothing_heavy():
    loaded = set(run_python("import sys, detviz; print(*sys.modules)").split())
    assert loaded & {"bokeh", "numba", "anywidget", "ipywidgets", "pandas", "duckdb"} == set()


def test_every_public_name_loads():
    assert all(getattr(detviz, name).__doc__ for name in detviz.__all__)


def test_imports_flow_one_way():
    level = {name: number for number, layer in enumerate(LAYERS) for name in layer}
    package = {
        module: [*module.split("."), "widgets"][1] for module in modules()
    }  # public names load widgets
    upward = {
        (module, other)
        for module in modules().keys() - {"detviz"}
        for other in imported_by(module)
        if package[other] != package[module] and level[package[other]] >= level[package[module]]
    }
    assert upward == GENERATED_DATA


def test_no_modules_import_each_other_in_a_circle():
    assert_no_circle({module: imported_by(module) for module in modules()})


def test_no_front_end_modules_import_each_other_in_a_circle():
    def imported(path):
        names = re.findall(r'''(?:from|import)[ (]"(\.[^"]*)"''', path.read_text(encoding="utf-8"))
        return {(path.parent / name).resolve() for name in names}

    imports = {path.resolve().with_suffix(""): imported(path) for path in (ROOT / "js/src").rglob("*.ts*")}
    assert imports[(ROOT / "js/src/loader").resolve()] & imports.keys()
    assert_no_circle(imports)


def test_one_name_means_one_class():
    homes = defaultdict(list)
    for module, tree in modules().items():
        for node in tree.body:
            if isinstance(node, ast.ClassDef) and not node.name.startswith("_"):
                homes[node.name].append(module)
    assert {name: found for name, found in homes.items() if len(found) > 1} == {}


@pytest.mark.skipif(not shutil.which("uv"), reason="building the wheel needs uv")
@pytest.mark.slow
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
