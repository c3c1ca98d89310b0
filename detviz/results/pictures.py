"""Images with their objects and predictions drawn on, in the widget's colours."""

from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from PIL import Image, ImageDraw, ImageFont

from detviz.analysis.rows import CORNERS
from detviz.charts.colors import ACCENT, COLORS
from detviz.data.images.source import ImageSource
from detviz.data.tables import Boxes, to_corners
from detviz.errors import InputError
from detviz.matching.operating_point import View
from detviz.results.selections import images_of

__all__ = ["crops", "draw"]

CONTEXT = 0.35  # of a box's longer side, shown around it
MOST_LABELLED = 100  # shapes on an image; more labels would hide it


def draw(view: View, image_id: Any, long_side: int | None, *, labels: bool) -> Image.Image:
    """The kept predictions that are right or wrong, and the objects that are missed."""
    images = images_of(view.data, image_id)
    if len(images) != 1:
        raise InputError(f"draw() takes one image's id or file name; got {len(images)}. See crops().")
    canvas = _Canvas(view, int(images[0]), None, long_side)
    matching, point = view.matching, view.point
    sides = {"fn": matching.objects, "fp": matching.predictions, "tp": matching.predictions}
    shown = {name: (rows := getattr(point, name))[sides[name].image[rows] == images[0]] for name in sides}
    for outcome, rows in shown.items():
        canvas.outline(sides[outcome].take(rows), COLORS[outcome])
    if labels and sum(map(len, shown.values())) <= MOST_LABELLED:
        for outcome, rows in shown.items():
            for row in rows.tolist():
                name = view.data.class_names[sides[outcome].label[row]]
                text = f"{name} missed" if outcome == "fn" else f"{name} {matching.score[row]:.2f}"
                canvas.label(sides[outcome].xywh[row, :2], text, COLORS[outcome])
    return canvas.picture


def crops(view: View, rows: Any, size: int, *, outline: bool) -> list[Image.Image]:
    """Each row's box with some of its surroundings; for rows without a box, their whole images."""
    images = images_of(view.data, rows).tolist()
    if not isinstance(rows, pd.DataFrame) or not set(CORNERS) <= set(rows.columns):
        if not outline:
            return [_Canvas(view, image, None, size).picture for image in images]
        return [draw(view, view.data.image_ids[image], size, labels=False) for image in images]
    outcomes = rows["outcome"] if "outcome" in rows.columns else [None] * len(rows)
    pictures = []
    for image, box, outcome in zip(images, rows[list(CORNERS)].to_numpy(float), outcomes, strict=True):
        centre, reach = (box[:2] + box[2:]) / 2, max((box[2:] - box[:2]).max() * (0.5 + CONTEXT), 16)
        canvas = _Canvas(view, image, [*(centre - reach), *(centre + reach)], size)
        if outline:
            canvas.rectangle(box, COLORS.get(str(outcome), ACCENT))
        pictures.append(canvas.picture)
    return pictures


class _Canvas:
    """A window of an image, to be drawn on in the labels' pixels."""

    def __init__(self, view: View, image: int, window: Any, long_side: Any) -> None:
        is_whole = isinstance(long_side, Integral)
        if long_side is not None and not (is_whole and 16 <= long_side <= 16384):
            raise InputError(f"size must be a whole number of pixels from 16 to 16,384; got {long_side!r}.")
        source: ImageSource | None = view.data.image_source
        if source is None:
            raise InputError('There are no images to draw on. Pass images="path/to/images" to evaluate().')
        images, self.geometry = view.data.named_images, view.data.geometry
        # A box that lies wholly outside its image has no surroundings to show.
        crop = source.crop(images, image, window, long_side) or source.crop(images, image, None, long_side)
        assert crop is not None
        zoom = long_side / max(crop.picture.size) if long_side else 1
        width, height = (max(round(side * zoom), 1) for side in crop.picture.size)
        self.picture = crop.picture.resize((width, height), Image.Resampling.BICUBIC)
        self.origin, far = np.reshape(crop.window, (2, 2))
        self.scale = np.array(self.picture.size) / (far - self.origin)
        self.labelled = np.empty((0, 4))  # the corners of each label so far
        self.pen, self.stroke = ImageDraw.Draw(self.picture), max(round(max(width, height) / 320), 2)

    def outline(self, boxes: Boxes, color: str) -> None:
        shapes = self.geometry.outlines(boxes.instances) if len(boxes) else ()
        for box, lines in zip(to_corners(boxes.xywh), shapes, strict=True):
            if lines is None:
                self.rectangle(box, color)
            for line in lines or ():
                points = self._placed(line)
                if len(points) == 1:
                    self.pen.ellipse([*(points[0] - self.stroke), *(points[0] + self.stroke)], color)
                else:
                    self._ring(points, color)

    def rectangle(self, corners: NDArray[np.float64], color: str) -> None:
        self._ring(self._placed(corners[[0, 1, 2, 1, 2, 3, 0, 3]]), color)

    def label(self, corner: NDArray[np.float64], text: str, color: str) -> None:
        """It is left out where it would cover an earlier one."""
        font, text = ImageFont.load_default(6 * self.stroke), " ".join(text.split())
        extent = np.array([self.pen.textlength(text, font) + 2 * self.stroke, 7.5 * self.stroke])
        above = self._placed(corner)[0] - (self.stroke / 2, extent[1])
        low = np.maximum(np.minimum(above, self.picture.size - extent), 0)
        if ((low < self.labelled[:, 2:]) & (low + extent > self.labelled[:, :2])).all(axis=1).any():
            return
        self.labelled = np.vstack([self.labelled, [*low, *(low + extent)]])
        self.pen.rectangle([*low, *(low + extent)], color)
        self.pen.text((low[0] + self.stroke, low[1]), text, "black", font)

    def _ring(self, points: NDArray[np.float64], color: str) -> None:
        self.pen.line(np.vstack([points, points[:2]]).ravel().tolist(), color, self.stroke, "curve")

    def _placed(self, points: Any) -> NDArray[np.float64]:
        return (np.reshape(points, (-1, 2)) - self.origin) * self.scale
