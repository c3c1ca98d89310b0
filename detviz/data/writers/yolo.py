"""YOLO: `labels/` with a text file for every image, and a `data.yaml` that names the classes."""

import numpy as np
import yaml

from detviz.data.writers.edited import Edited, Written, number_text

__all__ = ["as_yolo"]

DECIMALS = 10  # far below a pixel, even on a raster


def as_yolo(edited: Edited) -> Written:
    edited.require_sizes(edited.frame, "YOLO")
    boxes, numbers = edited.boxes, _class_numbers(edited)
    centred = np.hstack([boxes.xywh[:, :2] + boxes.xywh[:, 2:] / 2, boxes.xywh[:, 2:]])
    fractions = (centred / np.tile(edited.frame[boxes.image], 2)).tolist()
    # Written as ordinary labels, these would teach a model that a whole crowd is one object.
    ignored = edited.present & (edited.crowd | edited.difficult)

    def line(row: int) -> str:
        values = (number_text(value, DECIMALS) for value in fractions[row])
        return f"{numbers[boxes.label[row]]} {' '.join(values)}\n"

    per_image = zip(edited.label_stems(), edited.rows_by_image(edited.present & ~ignored), strict=True)
    files = {f"labels/{stem}.txt": "".join(map(line, rows)).encode() for stem, rows in per_image}
    named = dict(zip(numbers, edited.classes.names, strict=True))
    names = {number: named.get(number, str(number)) for number in range(max(numbers, default=-1) + 1)}
    config = {"val": "images", "names": names}
    files["data.yaml"] = yaml.safe_dump(config, allow_unicode=True, sort_keys=False).encode()

    notices = edited.left_behind("YOLO")
    if ignored.any():
        notices.insert(0, f"YOLO cannot mark crowds or difficult objects, so {ignored.sum():,} are left out.")
    return Written(
        files, [*notices, "Images are not copied. YOLO looks for them in `images`, beside `labels`."]
    )


def _class_numbers(edited: Edited) -> list[int]:
    """A YOLO original keeps its numbers, which a trained model depends on."""
    ids = edited.original.classes.id
    if edited.original.format == "YOLO" and ids is not None:
        return list(ids[edited.source_classes].tolist())
    return list(range(len(edited.classes.names)))
