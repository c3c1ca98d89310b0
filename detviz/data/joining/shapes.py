"""Making both sides' shapes ready to be scored: in pixels, boxed and sized."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from detviz._support.columns import refuse
from detviz.data.annotations import Annotations
from detviz.data.joining.images import image_names
from detviz.data.joining.input_pair import Conventions, InputPair
from detviz.errors import InputError, Option, Phrase, remedy
from detviz.geometry.base import Geometry, Side
from detviz.geometry.box_formats import is_normalized

__all__ = ["fit_shapes_to_images", "prepare_shapes", "prepared_side"]


def prepare_shapes(
    inputs: InputPair, conventions: Conventions, geometry: Geometry
) -> tuple[InputPair, Conventions]:
    """Shapes in pixels, with boxes that are now their own, and the conventions that are left to apply."""
    if not geometry.keys:
        return inputs, conventions
    if conventions.input_size is not None:
        raise InputError(
            Option("input_size"),
            f" moves boxes only, and cannot resample {geometry.plural}. ",
            remedy("Give them in the pixels of the original images, and leave {input_size} out."),
        )
    size = inputs.truth.images.size
    # A prediction on an unknown image is skipped later, so any size will do for it.
    predicted_size = np.where((inputs.image_rows < 0)[:, None], 1, size[inputs.image_rows])
    truth = prepared_side(inputs.truth, inputs.truth.box_format, size, geometry, is_truth=True)
    predicted = prepared_side(inputs.predicted, inputs.box_format(conventions), predicted_size, geometry)
    return replace(inputs, truth=truth, predicted=predicted), Conventions(
        "xywh", class_map=conventions.class_map
    )


def fit_shapes_to_images(inputs: InputPair, geometry: Geometry) -> InputPair:
    """Sizes and areas, once it is settled which image each prediction is on."""
    if not geometry.keys:
        return inputs
    size = inputs.truth.images.size.copy()
    sides = (
        (inputs.truth, inputs.truth.boxes.image),
        (inputs.predicted, inputs.image_rows[inputs.predicted.boxes.image]),
    )
    for side, image in sides:
        if (stated := geometry.image_sizes(side.boxes.shape)) is None:
            continue
        rows = np.flatnonzero((image >= 0) & ~np.isnan(stated[:, 0]))
        unsized = rows[np.isnan(size[image[rows], 0])][::-1]  # reversed, so that the first RLE decides
        size[image[unsized]] = stated[unsized]
        if (wrong := rows[(stated.take(rows, axis=0) != size.take(image[rows], axis=0)).any(axis=1)]).size:
            row, name = int(wrong[0]), image_names(inputs.truth.images).tolist()[image[wrong[0]]]
            fix = (
                f"image {name!r} has the [height, width] {size[image[row], ::-1].astype(int).tolist()} "
                f"({wrong.size:,} masks differ from their image). Resize each mask to its image"
            )
            refuse(side.origin(row), "the RLE's size", stated[row, ::-1].astype(int), fix)
    truth, predicted = (
        replace(
            side,
            boxes=replace(side.boxes, area=geometry.areas(side.boxes.instances._replace(image=image), size)),
        )
        for side, image in sides
    )
    return replace(inputs, truth=truth.with_sizes(size), predicted=predicted)


def prepared_side(
    side: Annotations,
    box_format: str,
    size: NDArray[np.float64],
    geometry: Geometry,
    *,
    is_truth: bool = False,
) -> Annotations:
    """One side with its shapes, and the boxes that go with them, in pixels of these image sizes."""
    if side.boxes.shape is None and len(side.boxes):
        raise InputError(
            f"{side.label} ({side.format}) holds no {geometry.plural}. ",
            remedy("Give data that does, or pass {geometry}.", geometry="box"),
            Phrase(f' A Dataset keeps them if it is read with geometry="{geometry.name}".', ""),
        )
    scale = size[side.boxes.image] if is_normalized(box_format) else None
    if scale is not None and (unsized := np.isnan(scale[:, 0])).any():
        raise InputError(
            f"{side.origin(int(unsized.argmax()))} is in fractions of an image whose size is unknown, and "
            f"{geometry.plural} are compared in pixels. ",
            remedy("Pass the folder of these images as {images}."),
        )
    boxes = replace(side, images=replace(side.images, size=size)).written_as(box_format).boxes
    boxes = replace(boxes, shape=geometry.parse([], side.origin)) if boxes.shape is None else boxes
    notices = list(side.notices)
    prepared = geometry.prepare(boxes.instances, scale, Side(is_truth, side.label, side.origin, notices))
    boxes = replace(boxes, **prepared._asdict())
    return replace(side, boxes=boxes, box_format="xywh", stated=None, notices=tuple(notices))
