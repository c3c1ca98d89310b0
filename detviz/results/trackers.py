"""Sending scores, pictures and a page to MLflow, TensorBoard or Weights & Biases."""

import shutil
from collections.abc import Callable
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

import numpy as np
from PIL import Image

from detviz._support.files import atomic_write
from detviz.errors import InputError

__all__ = ["Logged", "sender_for"]


class Logged(NamedTuple):
    scores: dict[str, float]
    pictures: dict[str, Image.Image]
    page: Path | None  # an HTML file
    prefix: str  # of every name
    step: int | None

    def named(self, values: dict[str, Any]) -> dict[str, Any]:
        return {f"{self.prefix}/{name}": value for name, value in values.items()}

    @property
    def folder(self) -> str:
        """For this step's files."""
        return self.prefix if self.step is None else f"{self.prefix}/step-{self.step:04d}"


def sender_for(to: Any) -> Callable[[Logged], None]:
    """Trackers are recognised by their attributes, also inside Lightning's loggers."""
    tracker = getattr(to, "experiment", to)
    if (tracker if isinstance(tracker, str) else getattr(tracker, "__name__", None)) == "mlflow":
        return _to_mlflow
    if hasattr(tracker, "add_scalar") and hasattr(tracker, "add_image"):
        return partial(_to_tensorboard, tracker)
    if hasattr(tracker, "log") and hasattr(tracker, "define_metric"):
        return partial(_to_wandb, tracker)
    raise InputError(f'log() takes "mlflow", a TensorBoard SummaryWriter or a W&B run; got {to!r}.')


def _to_mlflow(logged: Logged) -> None:
    import mlflow

    mlflow.log_metrics(logged.named(logged.scores), step=logged.step)
    with TemporaryDirectory() as folder:
        for name, picture in logged.pictures.items():
            picture.save(Path(folder, f"{name}.png"))
        if logged.page is not None:
            shutil.copy(logged.page, folder)
        mlflow.log_artifacts(folder, logged.folder)


def _to_tensorboard(writer: Any, logged: Logged) -> None:
    """TensorBoard shows no HTML, so the page goes beside its files."""
    for name, value in logged.named(logged.scores).items():
        writer.add_scalar(name, value, logged.step)
    for name, picture in logged.named(logged.pictures).items():
        writer.add_image(name, np.array(picture), logged.step, dataformats="HWC")
    if logged.page is not None:
        place = f"{logged.folder}/{logged.page.name}"
        with atomic_write(Path(writer.file_writer.get_logdir(), place)) as draft:
            shutil.copyfile(logged.page, draft)
        writer.add_text(f"{logged.prefix}/report", f"`{place}`, in this run's folder", logged.step)
    writer.flush()


def _to_wandb(run: Any, logged: Logged) -> None:
    import wandb

    media = {name: wandb.Image(picture) for name, picture in logged.pictures.items()}
    if logged.page is not None:
        media["report"] = wandb.Html(str(logged.page), inject=False)
    run.log(logged.named(logged.scores | media), step=logged.step)
