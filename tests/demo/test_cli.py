import json
import socket
import subprocess
import sys
import time
from urllib.request import ProxyHandler, build_opener

import pytest
from jupyterlab.labapp import LabApp
from typer.testing import CliRunner

from detviz import cli
from detviz.cli import demo


@pytest.fixture
def launches(monkeypatch, tmp_path):
    """The arguments that JupyterLab would be started with, by a detviz laid out as in a wheel."""
    packaged = tmp_path / "site" / "detviz" / "demo" / "notebooks"
    packaged.mkdir(parents=True)
    for name in demo.FIRST_TUTORIAL, "02-next.ipynb":
        (packaged / name).write_text("original")
    calls = []
    monkeypatch.setattr(demo, "__file__", str(packaged.parents[1] / "cli" / "demo.py"))
    monkeypatch.setattr(LabApp, "launch_instance", calls.append)
    monkeypatch.chdir(tmp_path)
    return calls


def run(*arguments):
    return CliRunner().invoke(cli.app, arguments)


def test_help_lists_demo_without_heavy_imports():
    command = [sys.executable, "-X", "importtime", "-c", "from detviz.cli import app; app()", "--help"]
    result = subprocess.run(command, capture_output=True, text=True, check=True)
    imported = {line.split("|")[-1].strip() for line in result.stderr.splitlines()}
    assert "demo" in result.stdout
    assert "typer" in imported
    assert not imported & {"numpy", "pandas", "numba", "jupyterlab"}


def test_demo_copies_the_tutorials_and_passes_options_on(launches, tmp_path):
    assert run("demo", "--no-browser", "--port", "8890").exit_code == 0
    copies = sorted(path.name for path in (tmp_path / "detviz-tutorials").iterdir())
    assert copies == [demo.FIRST_TUTORIAL, "02-next.ipynb"]
    assert launches[0][-3:] == ["--no-browser", "--port", "8890"]


def test_demo_keeps_an_edited_notebook(launches, tmp_path):
    (tmp_path / demo.FIRST_TUTORIAL).write_text("edited")
    assert run("demo", "--folder", ".").exit_code == 0
    assert (tmp_path / demo.FIRST_TUTORIAL).read_text() == "edited"
    assert (tmp_path / "02-next.ipynb").read_text() == "original"


def test_a_checkout_takes_the_notebooks_beside_the_package(monkeypatch, launches, tmp_path):
    (tmp_path / "notebooks").mkdir()
    (tmp_path / "notebooks" / demo.FIRST_TUTORIAL).write_text("from the checkout")
    monkeypatch.setattr(demo, "__file__", str(tmp_path / "detviz" / "cli" / "demo.py"))
    run("demo")
    assert (tmp_path / "detviz-tutorials" / demo.FIRST_TUTORIAL).read_text() == "from the checkout"


def test_demo_without_jupyterlab_says_how_to_install_it(monkeypatch, launches, tmp_path):
    monkeypatch.setitem(sys.modules, "jupyterlab", None)
    result = run("demo")
    assert result.exit_code == 2
    assert "pip install jupyterlab" in result.stderr
    assert not (tmp_path / "detviz-tutorials").exists()


def test_demo_explains_an_unusable_folder(launches, tmp_path):
    (tmp_path / "taken").write_text("a file")
    result = run("demo", "--folder", "taken")
    assert (result.exit_code, launches) == (2, [])
    assert "--folder" in result.stderr


@pytest.mark.slow
def test_jupyterlab_really_starts_on_the_first_tutorial(monkeypatch, tmp_path):
    for variable in "JUPYTER_RUNTIME_DIR", "JUPYTER_CONFIG_DIR", "JUPYTER_DATA_DIR":
        monkeypatch.setenv(variable, str(tmp_path))
    folder = tmp_path / "my tutorials"
    command = [sys.executable, "-c", "from detviz.cli import app; app()", "demo", "--folder", folder]

    def is_listening():
        if not list(tmp_path.glob("jpserver-*-open.html")):  # which Jupyter writes a moment before it listens
            return False
        port = json.loads(next(tmp_path.glob("jpserver-*.json")).read_text())["port"]
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", port)) == 0

    with subprocess.Popen([*command, "--no-browser", "--allow-root", "--ip=127.0.0.1"]) as server:
        try:
            deadline = time.monotonic() + 90
            while not is_listening():
                assert server.poll() is None
                assert time.monotonic() < deadline
                time.sleep(0.1)
            info = json.loads(next(tmp_path.glob("jpserver-*.json")).read_text())
            with build_opener(ProxyHandler({})).open(f"{info['url']}?token={info['token']}") as page:
                assert f"/lab/tree/{demo.FIRST_TUTORIAL}" in page.url
            assert info["root_dir"] == str(folder)
        finally:
            server.terminate()
