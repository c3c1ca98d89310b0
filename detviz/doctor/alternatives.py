"""The other readings that the predictions could have been meant in."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from detviz.data.box_formats import FITS, LAYOUTS, InputSize, is_normalized, to_xywh
from detviz.data.class_join import RENUMBERINGS
from detviz.data.sides import Reading
from detviz.doctor.sample import Sample

__all__ = ["class_readings", "describe", "layout_readings", "scale_readings", "spell"]

# The usual sizes come first, because they win a close call.
NETWORK_SIDES = (640, 1024, 512, 416, 320, 1280, 800, 608, 300, 256, 224, 384, 448, 768, 960, 1000, 352, 560)
_MEANINGS = {
    "xywh": "left, top, width and height",
    "xyxy": "corners",
    "cxcywh": "centres with width and height",
    "yxyx": "corners with y before x",
    "+1": "class ids one too low",
    "-1": "class ids one too high",
    "coco80_from_0": "COCO's 80 classes numbered from 0, where the ground truth has its 91 ids",
    "coco80_from_1": "COCO's 80 classes numbered from 1, where the ground truth has its 91 ids",
    "coco91_to_80": "COCO's 91 ids, where the ground truth numbers its 80 classes from 0",
}


def layout_readings(sample: Sample, given: Reading) -> list[Reading]:
    """The layouts that the numbers allow."""
    unit = "_normalized" if np.median(sample.numbers.max(axis=1)) <= 1.5 else ""
    formats = [layout + unit for layout in LAYOUTS]
    possible = [name for name in formats if (to_xywh(sample.numbers, name)[:, 2:] >= 0).mean() > 0.98]
    current = sample.sides.box_format(given)
    return [given if name == current else replace(given, box_format=name) for name in possible]


def scale_readings(sample: Sample, given: Reading, *, slack: float) -> Iterator[Reading]:
    """Square canvases that hold the boxes, up to `slack` times as large as most of them reach."""
    box_format = sample.sides.box_format(given)
    if is_normalized(box_format):  # fractions of a square canvas mean the same at any size
        yield replace(given, input_size=InputSize(640, 640, "letterbox"))
    xywh = to_xywh(sample.numbers, box_format)
    reach = np.quantile((xywh[:, :2] + xywh[:, 2:]).max(axis=1), 0.9)
    for side in NETWORK_SIDES:
        if 0.9 * reach <= side <= slack * reach:
            yield from (replace(given, input_size=InputSize(side, side, fit)) for fit in FITS)


def class_readings(sample: Sample, given: Reading) -> Iterator[Reading]:
    ids = sample.sides.predicted.classes.id
    if ids is not None and ids.dtype.kind == "i" and sample.sides.classes.by_id and not sample.pooled:
        names = [name for name in RENUMBERINGS if not name.startswith("coco") or ids.max() <= 91]
        yield from (replace(given, class_map=name) for name in names)
        if given.class_map is not None:  # it was settled by the range of ids, which can mislead
            yield replace(given, class_map={})


def describe(better: Reading, current: Reading) -> str:
    """What the predictions hold, if the better reading is right."""
    found = []
    if better.box_format and better.box_format != current.box_format:
        unit = " as fractions of the image" if is_normalized(better.box_format) else ""
        found.append(_MEANINGS[better.box_format.removesuffix("_normalized")] + unit)
    if better.input_size != current.input_size:
        found.append("boxes at the network's input scale")
    if better.class_map != current.class_map:
        found.append(_MEANINGS.get(str(better.class_map), "other class ids"))
    return " and ".join(found)


def spell(better: Reading, current: Reading) -> str:
    """The options that ask for the better reading."""
    options = []
    if better.box_format != current.box_format:
        options.append(f'box_format="{better.box_format}"')
    if (canvas := better.input_size) is not None and canvas != current.input_size:
        options.append(f'input_size=({canvas.width:g}, "{canvas.fit}")')
    if better.class_map != current.class_map:
        is_name = isinstance(better.class_map, str)
        options.append(f'class_map="{better.class_map}"' if is_name else f"class_map={better.class_map!r}")
    return ", ".join(options)
