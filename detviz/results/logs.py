"""What `Report.log` sends to an experiment tracker."""

import re
from collections.abc import Sequence
from contextlib import suppress
from io import BytesIO
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import pandas as pd
from PIL import Image, ImageOps

from detviz._support.columns import plain
from detviz.errors import InputError
from detviz.results.trackers import Logged, sender_for

__all__ = ["log"]

USUAL_FIGURES = ("pr", "ap", "confusion", "errors", "confidence")
FIGURE_DPI = 200
IMAGE_BUDGET_MB = 5  # of the page, which may be sent every epoch
GRID_SIDE, TILE = 3, (480, 360)


def log(report: Any, to: Any, step: Any, figures: Sequence[str] | None, html: bool, prefix: str) -> None:
    send, step = sender_for(to), plain(step)
    if not (step is None or (isinstance(step, int) and step >= 0)):
        raise InputError(f"step must be a whole number from 0; got {step!r}.")
    if figures is None:
        figures = [name for name in report.figure_names if name in USUAL_FIGURES]
    names = [figures] if isinstance(figures, str) else figures or ()
    pictures = {f"{name}_figure": _as_picture(report.figure(name)) for name in names}
    if (grid := _failures(report)) is not None:
        pictures["failures"] = grid
    numbers = {
        f"metadata/{name}": value
        for name, value in report.data.metadata.items()
        if not isinstance(value, str)
    }
    scores = pd.concat([report.summary, report.coco_stats.add_prefix("coco/")]).dropna().to_dict() | numbers
    with TemporaryDirectory() as folder:
        page = report.to_html(Path(folder, "report.html"), image_budget_mb=IMAGE_BUDGET_MB) if html else None
        send(
            Logged(
                {_portable(name): float(value) for name, value in scores.items()},
                pictures,
                page,
                prefix,
                step,
            )
        )


def _portable(name: str) -> str:
    """MLflow refuses most punctuation."""
    return "/".join(re.sub(r"[^\w.-]+|\.{2,}|^\.?$", "_", part) for part in name.split("/"))


def _as_picture(figure: Any) -> Image.Image:
    figure.savefig(png := BytesIO(), format="png", dpi=FIGURE_DPI, facecolor="white")
    return Image.open(png).convert("RGB")


def _failures(report: Any) -> Image.Image | None:
    """The images with the most mistakes in a grid; None if there are none that can be drawn."""
    mistakes, tiles = report.per_image[["fp", "fn"]].sum(axis=1), []
    for image_id in mistakes[mistakes > 0].nlargest(GRID_SIDE**2).index:
        with suppress(InputError):  # an image without a file must not end a training run
            tiles.append(ImageOps.pad(report.draw(image_id, size=max(TILE)), TILE, color="white"))
    if not tiles:
        return None
    width, height = (side + 6 for side in TILE)
    grid = Image.new(
        "RGB", (width * min(len(tiles), GRID_SIDE), height * -(-len(tiles) // GRID_SIDE)), "white"
    )
    for number, tile in enumerate(tiles):
        grid.paste(tile, (number % GRID_SIDE * width + 3, number // GRID_SIDE * height + 3))
    return grid
