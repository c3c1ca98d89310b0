"""`Report.log`, read back from the files that each tracker writes."""

import mlflow
import pytest
import wandb
from lightning.pytorch.loggers import TensorBoardLogger
from PIL import Image
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

import detviz
from tests.libraries import scene


@pytest.fixture(scope="module")
def report(tmp_path_factory):
    folder = scene.save_pictures(tmp_path_factory.mktemp("images"))[0].parent
    metadata = {"latency (ms)": 12, "optimizer": "SGD"}
    return detviz.evaluate(scene.document(), scene.perfect()[3:], images=folder, metadata=metadata)


def test_mlflow(report, tmp_path):
    mlflow.set_tracking_uri(tmp_path.as_uri())
    with mlflow.start_run(experiment_id=mlflow.create_experiment("detviz")) as run:
        report.log("mlflow", step=3)
    client = mlflow.MlflowClient()
    (logged,) = client.get_metric_history(run.info.run_id, "detviz/map")
    assert (logged.step, logged.value) == (3, report.summary["map"])
    assert client.get_run(run.info.run_id).data.metrics["detviz/metadata/latency_ms_"] == 12
    files = {path.name: path for path in tmp_path.glob("**/detviz/step-0003/*")}
    assert files.keys() >= {"report.html", "pr_figure.png", "errors_figure.png", "failures.png"}
    with Image.open(files["failures.png"]) as grid:
        assert grid.size == (2 * 486, 366)  # two images have misses


def test_tensorboard(report, tmp_path):
    logger = TensorBoardLogger(tmp_path)
    report.log(logger.experiment, step=1, figures=["pr"], prefix="val")
    report.log(logger, step=2, figures=[], html=False, prefix="val")
    events = EventAccumulator(logger.log_dir).Reload()
    logged = {event.step: event.value for event in events.Scalars("val/coco/AP")}
    assert logged == pytest.approx(dict.fromkeys([1, 2], report.coco_stats["AP"]))
    assert set(events.Tags()["images"]) == {"val/pr_figure", "val/failures"}
    assert [path.parent.name for path in tmp_path.glob("**/report.html")] == ["step-0001"]


def test_weights_and_biases(report, tmp_path):
    with wandb.init(dir=tmp_path, mode="offline") as run:
        report.log(run, step=3, figures="errors")
        run.log({}, commit=True)
        assert run.summary["detviz/map"] == report.summary["map"]
    assert len(list(tmp_path.glob("wandb/offline-run-*/files/media/images/**/*.png"))) == 2
    (page,) = tmp_path.glob("wandb/offline-run-*/files/media/html/**/*.html")
    assert "data-detviz-export" in page.read_text(encoding="utf-8")


def test_anything_else_is_refused(report):
    with pytest.raises(detviz.InputError, match="SummaryWriter or a W&B run; got 'wandb'"):
        report.log("wandb")
