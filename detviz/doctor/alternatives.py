"""The other readings that the predictions could have been meant in."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from detviz.data.joining.classes import RENUMBERINGS
from detviz.data.joining.input_pair import Conventions
from detviz.doctor.sample import SOUND_MAP, Sample, Trial
from detviz.errors import Message, Option, option_list
from detviz.geometry.box_formats import LAYOUTS, is_normalized, to_xywh

__all__ = ["MEANINGS", "class_readings", "describe", "layout_readings", "spell"]

MEANINGS = {
    "xywh": "left, top, width and height",
    "xyxy": "corners",
    "cxcywh": "centres with width and height",
    "yxyx": "corners with y before x",
    "yxhw": "top, left, height and width",
    "+1": "class ids one too low",
    "-1": "class ids one too high",
    "coco80_from_0": "COCO's 80 classes numbered from 0, where the ground truth has its 91 ids",
    "coco80_from_1": "COCO's 80 classes numbered from 1, where the ground truth has its 91 ids",
    "coco91_to_80": "COCO's 91 ids, where the ground truth numbers its 80 classes from 0",
}


def layout_readings(sample: Sample, given: Conventions, as_read: Trial) -> list[Conventions]:
    """The layouts that the numbers allow. Near the origin, corners can pass for sizes even in exact boxes."""
    numbers, most = sample.numbers, 0.98 * len(sample)
    unit = "_normalized" if np.count_nonzero(numbers > 1.5) < len(sample) / 2 else ""
    possible = [
        layout + unit
        for layout in (("xywh", "xyxy") if as_read.is_sound() else LAYOUTS)
        for xywh in [to_xywh(numbers, layout)]
        if np.count_nonzero(np.minimum(xywh[:, 2], xywh[:, 3]) >= 0) > most
    ]
    current = sample.inputs.box_format(given)
    return [given if name == current else replace(given, box_format=name) for name in possible]


def class_readings(sample: Sample, given: Conventions, as_read: Trial) -> Iterator[Conventions]:
    """Unless the ids look wrong as they are, only renumberings under which they all mean a class."""
    ids, known = sample.inputs.predicted.classes.id, sample.inputs.classes.by_id
    if ids is None or ids.dtype.kind != "i" or not known or sample.pooled:
        return
    is_doubtful = as_read.is_broken() or as_read.has_strangers
    if not is_doubtful and as_read.map >= SOUND_MAP:
        return
    for name, renumber in RENUMBERINGS.items():
        applies = not name.startswith("coco") or ids.max() <= 91
        if applies and (is_doubtful or all(str(renumber(id_)) in known for id_ in ids.tolist())):
            yield replace(given, class_map=name)
    if given.class_map is not None:  # it was settled by the range of ids, which can mislead
        yield replace(given, class_map={})


def describe(better: Conventions, current: Conventions) -> str:
    """What the predictions hold, if the better reading is right."""
    found = []
    if better.box_format and better.box_format != current.box_format:
        unit = " as fractions of the image" if is_normalized(better.box_format) else ""
        found.append(MEANINGS[better.box_format.removesuffix("_normalized")] + unit)
    if better.input_size != current.input_size:
        found.append("boxes at the network's input scale")
    if better.class_map != current.class_map:
        found.append(MEANINGS.get(str(better.class_map), "other class ids"))
    return " and ".join(found)


def spell(better: Conventions, current: Conventions) -> Message:
    """The options that ask for the better reading."""
    options = []
    if better.box_format != current.box_format:
        options.append(Option("box_format", better.box_format))
    if (canvas := better.input_size) is not None and canvas != current.input_size:
        sides = (int(side) if side == int(side) else float(side) for side in (canvas.width, canvas.height))
        options.append(Option("input_size", (*dict.fromkeys(sides), canvas.fit)))
    if better.class_map != current.class_map:
        options.append(Option("class_map", better.class_map))
    return option_list(options)
