"""Labels in the network's pixels, as a data loader yields them, beside the original image files.

Such labels state no size, so each image gets its file's, and the boxes crowd into a corner or spill out.
The network's input is the one on which they fill their images instead.
"""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from detviz.data.annotations import Annotations
from detviz.data.joining.input_pair import Conventions
from detviz.data.tables import to_corners
from detviz.errors import Message, Option
from detviz.geometry.box_formats import FITS, InputSize, is_normalized, to_xywh

__all__ = ["in_original_pixels"]

Floats = NDArray[np.float64]

SIDES = (
    224,
    256,
    300,
    320,
    384,
    416,
    448,
    480,
    512,
    544,
    560,
    608,
    640,
    768,
    800,
    896,
    960,
    1024,
    1280,
    1536,
)
CANVASES = (
    *(InputSize(side, side, fit) for side in SIDES for fit in FITS),
    *(InputSize(*sides, "stretch") for sides in ((640, 384), (640, 480), (1280, 720))),
    *(InputSize(*sides, "shortest_side") for sides in ((1333, 800), (1000, 600))),
)
FEWEST_BOXES, MOST_BOXES = 20, 4000
USUAL_BONUS = 1.25  # the commonest inputs win a close call
STRAYS = 0.01  # the share of boxes that may leave their image
FILLED = 0.85  # how far across and down their images the boxes must reach
CORNER = 0.25  # of an image's area; sound labels are not all within it, and also fill a usual canvas


def in_original_pixels(
    truth: Annotations, predicted: Annotations, conventions: Conventions
) -> tuple[Annotations, Conventions]:
    """The labels moved onto the image files, and the conventions that move the predictions with them."""
    is_measured = len(truth.measured) > 0 and len(truth.measured) == (truth.images.size[:, 0] > 0).sum()
    if not is_measured or is_normalized(truth.box_format) or truth.boxes.shape is not None:
        return truth, conventions
    size = truth.images.size[truth.boxes.image]
    rows = np.flatnonzero(size[:, 0] > 0)
    rows = rows[:: len(rows) // MOST_BOXES + 1]
    given = conventions.input_size
    if (canvas := _canvas_of(truth.boxes.xywh[rows], size[rows], given)) is None:
        return truth, conventions
    xywh = canvas.to_image(truth.boxes.xywh, size)
    area = truth.boxes.area
    if area is not None:
        area = area * canvas.to_image(np.ones_like(xywh), size)[:, 2:].prod(axis=1)
    both = given is not None or _is_on(canvas, predicted, conventions)
    notice = Message(
        f"The {'labels and predictions' if both else 'labels'} are in the network's pixels, ",
        Option("input_size", canvas.as_option()),
        ", and were moved onto the image files. "
        "If they are in the files' own pixels, give the labels each image's width and height.",
    )
    moved = replace(
        truth,
        boxes=replace(truth.boxes, xywh=xywh, area=area),
        stated=None,
        box_format="xywh",
        path=None,  # a review must start from these boxes, not from the file's
        format="tables",
        notices=(*truth.notices, notice),
    )
    return moved, replace(conventions, input_size=canvas) if both else conventions


def _canvas_of(xywh: Floats, size: Floats, given: InputSize | None) -> InputSize | None:
    """The canvas that holds the boxes most tightly, if their images as they are clearly do not."""
    if len(xywh) < (FEWEST_BOXES if given is None else 1):
        return None
    as_read = _fractions(xywh, size)
    spilling = _strays(as_read, 0.05) > 10 * STRAYS
    if not spilling and np.quantile(as_read[:, 2:], 0.95, axis=0).min() > FILLED:
        return None
    offered = (
        CANVASES if given is None else [replace(given, fit=fit) for fit in FITS if given.fit in (None, fit)]
    )
    fitting = {}
    for canvas in offered:
        moved = canvas.to_image(xywh, size)
        corners = _fractions(moved, size)
        if _strays(corners, 0.01) > STRAYS:
            continue
        # The share of each image's area that the canvas would cover, with its pixels taken as the image's.
        share = float(np.exp(-np.log(canvas.to_image(np.ones_like(xywh), size)[:, 2:].prod(axis=1)).mean()))
        reach = np.quantile(corners[:, 2:], 1 - STRAYS, axis=0, method="higher").min()
        is_filled = reach > FILLED and corners[:, :2].min(axis=0).max() < 1 - FILLED
        # Objects that the frame cuts off end exactly at its edge.
        is_cut = (np.abs(corners[:, 2:] - 1) < 0.003).sum(axis=0).min() >= 3
        is_far_off = share < CORNER or (given is not None and spilling)
        is_off = spilling or share < FILLED
        if (is_far_off and (is_filled or (given is not None and len(xywh) >= FEWEST_BOXES))) or (
            is_off and is_filled and (is_cut or given is not None)
        ):
            fitting[canvas] = share / (USUAL_BONUS if canvas.width in (416, 512, 640, 1024, 1333) else 1)
    return min(fitting, key=fitting.__getitem__, default=None)


def _fractions(xywh: Floats, size: Floats) -> Floats:
    return to_corners(xywh) / np.tile(size, 2)


def _strays(corners: Floats, slack: float) -> float:
    return float(((corners < -slack) | (corners > 1 + slack)).any(axis=1).mean())


def _is_on(canvas: InputSize, predicted: Annotations, conventions: Conventions) -> bool:
    """Whether the predictions are in these pixels too, rather than in the original images'."""
    box_format = conventions.box_format or predicted.box_format
    if is_normalized(box_format) or not len(predicted.boxes):
        return True
    xywh = to_xywh(predicted.numbers, box_format)
    longest = max(canvas.width, canvas.height) * (3 if canvas.fit == "shortest_side" else 1)
    return bool(((xywh[:, :2] + xywh[:, 2:] / 2) <= longest).all(axis=1).mean() > 0.95)
