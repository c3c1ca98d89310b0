import json
from pathlib import Path

import pytest
from typer.testing import CliRunner

from detviz.cli import app
from tests.scenes import scene


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    """A working folder with truth.json, and the predictions good.json and poor.json."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("DETVIZ_TRACEBACK", raising=False)
    truth, predictions = scene(6, images=40)
    for name, content in {"truth": truth, "good": predictions, "poor": predictions[::4]}.items():
        Path(f"{name}.json").write_text(json.dumps(content))


@pytest.fixture
def run():
    def invoke(line, *more, status=0):
        result = CliRunner().invoke(app, [*line.split(), *map(str, more)], catch_exceptions=False)
        assert result.exit_code == status, result.output
        return result

    return invoke


@pytest.fixture
def run_json(run):
    """The standard output of a command with --json, which must be strict JSON and nothing else."""

    def invoke(line, *more, status=0):
        return json.loads(run(line, *more, "--json", status=status).stdout, parse_constant=pytest.fail)

    return invoke
