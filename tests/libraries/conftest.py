import os
import shutil
import socket
import tempfile
from pathlib import Path

import matplotlib
import pytest

# The libraries read these as they are imported. None may fetch, report or touch the user's own settings.
HOME = tempfile.TemporaryDirectory(prefix="detviz-libraries-")
os.environ |= {
    "YOLO_OFFLINE": "1",
    "YOLO_AUTOINSTALL": "0",
    "YOLO_VERBOSE": "0",
    "YOLO_CONFIG_DIR": HOME.name,
}
os.environ |= {"HF_HUB_OFFLINE": "1", "HF_DATASETS_OFFLINE": "1", "HF_HUB_DISABLE_TELEMETRY": "1"}
os.environ |= {"HF_HOME": HOME.name, "TORCH_HOME": HOME.name, "DO_NOT_TRACK": "1", "OMP_NUM_THREADS": "1"}
os.environ |= {"MLFLOW_DISABLE_TELEMETRY": "true", "MLFLOW_ALLOW_FILE_STORE": "true"}
os.environ |= {"WANDB_MODE": "offline", "WANDB_ERROR_REPORTING": "false", "WANDB_SILENT": "true"}
os.environ |= {f"WANDB_{kind}_DIR": HOME.name for kind in ("CONFIG", "DATA", "CACHE")}
Path(HOME.name, "Ultralytics").mkdir()
FONT = Path(matplotlib.get_data_path(), "fonts", "ttf", "DejaVuSans.ttf")
shutil.copy(FONT, Path(HOME.name, "Ultralytics", "Arial.ttf"))  # which it would download, offline or not


def pytest_unconfigure():
    HOME.cleanup()


@pytest.fixture(autouse=True, scope="session")
def offline():
    """Fails the run if a library looks up any host, even where it would swallow the error."""
    hosts = []

    def refuse(host, *_, **__):
        hosts.append(host)
        raise OSError("these tests are offline")

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(socket, "getaddrinfo", refuse)
        yield
    assert not hosts
