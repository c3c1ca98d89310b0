"""How well a box frames something, by how far the colours inside it differ from those around it.

Labels are moved off their objects on purpose, to learn how much that difference tells in these pictures.
"""

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from detviz._support.jobs import progress
from detviz._support.threads import in_parallel
from detviz.appearance.measures import LONG_SIDE, rows_by_image
from detviz.appearance.stored import Doubted, with_framing
from detviz.data.images.decoding import UnreadableImageError
from detviz.data.tables import Boxes, EvaluationData

__all__ = ["framed"]

FEWEST_EXAMPLES, MOST_EXAMPLES = 30, 1000
MOVED_BY = (0.2, 0.4)  # of a box's side
CORE, SURROUNDINGS = -0.15, 0.3  # margins, as shares of a box's side
COLOURS = 8**3


def framed(data: EvaluationData, counted: NDArray[np.integer], doubted: Doubted) -> EvaluationData:
    """With `framing` for the doubted pairs: its difference is the log-odds that one box is the better."""
    rng = np.random.default_rng(0)
    examples = data.objects.take(rng.permutation(counted)[:MOST_EXAMPLES])
    angle, length = rng.uniform(0, 2 * np.pi, len(examples)), rng.uniform(*MOVED_BY, len(examples))
    moved = examples.xywh.copy()
    moved[:, :2] += moved[:, 2:] * length[:, None] * np.column_stack([np.cos(angle), np.sin(angle)])
    labels, rivals = data.objects.take(doubted.loose_labels), data.predictions.take(doubted.tight_predictions)
    parts = [examples, Boxes(examples.image, examples.label, moved), labels, rivals]
    image, xywh = np.concatenate([part.image for part in parts]), np.vstack([part.xywh for part in parts])
    ends = np.cumsum(list(map(len, parts)))[:-1]
    in_place, displaced, of_labels, of_rivals = np.split(_contrasts(data, image, xywh), ends)
    gains = (in_place - displaced)[np.isfinite(in_place - displaced).all(axis=1)]
    weights = np.zeros(2)
    if len(gains) >= FEWEST_EXAMPLES:  # the linear discriminant of a gain from its negative
        weights = 2 * np.linalg.solve(np.cov(gains.T) + 0.01 * np.eye(2), gains.mean(axis=0))
    return with_framing(data, doubted, of_labels @ weights, of_rivals @ weights)


def _contrasts(
    data: EvaluationData, image: NDArray[np.integer], xywh: NDArray[np.float64]
) -> NDArray[np.float64]:
    """(boxes, 2), for the whole box and for its core. NaN where there is nothing to compare."""
    source, images, found = data.image_source, data.named_images, np.full((len(image), 2), np.nan)
    assert source is not None
    boxes, wanted = rows_by_image(image, len(images)), np.unique(image).tolist()

    def measure(row: int) -> None:
        stage.advance()
        try:
            whole = source.crop(images, row, None, LONG_SIDE)
        except UnreadableImageError:
            return
        assert whole is not None
        colours, scale = _colours(whole.picture), np.tile(np.divide(whole.picture.size, whole.window[2:]), 2)
        found[boxes[row]] = [_contrast(colours, box) for box in xywh[boxes[row]] * scale]

    with progress("Checking boxes", len(wanted)) as stage:
        in_parallel(measure, wanted)
    return found


def _colours(picture: Image.Image) -> NDArray[np.int16]:
    """Each pixel as one of COLOURS. Most chroma lies near grey, so that is where its steps are."""
    light, blue, red = np.moveaxis(np.asarray(picture.convert("YCbCr"), np.int16), 2, 0)
    return light // 32 * 64 + (blue - 96).clip(0, 63) // 8 * 8 + (red - 96).clip(0, 63) // 8


def _contrast(colours: NDArray[np.int16], xywh: NDArray[np.float64]) -> NDArray[np.float64]:
    """The log of the chi-squared distance between histograms."""

    def histogram(margin: float) -> NDArray[np.intp]:
        corners = np.append(xywh[:2] - margin * xywh[2:], xywh[:2] + (1 + margin) * xywh[2:])
        left, top, right, bottom = np.rint(corners.clip(0, LONG_SIDE)).astype(int)
        return np.bincount(colours[top:bottom, left:right].ravel(), minlength=COLOURS)

    box = histogram(0)
    counts = np.array([box, histogram(CORE), histogram(SURROUNDINGS) - box])
    if not counts.any(axis=1).all():
        return np.full(2, np.nan)
    inside, (around,) = np.split(counts / counts.sum(axis=1, keepdims=True), [2])
    return np.log((np.square(inside - around) / (inside + around + 1e-9)).sum(axis=1) / 2 + 0.02)
