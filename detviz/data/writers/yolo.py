"""YOLO: `labels/` with a text file for every image, `images/`, and a `data.yaml` that names the classes."""

from pathlib import Path

import numpy as np
import yaml

from detviz.data.images.files import find_image
from detviz.data.joining.images import image_names
from detviz.data.writers.edited import Edited, Written, number_text

__all__ = ["as_yolo"]

DECIMALS = 10  # far below a pixel, even on a raster


def as_yolo(edited: Edited) -> Written:
    edited.require_sizes(edited.frame, "YOLO")
    boxes, numbers, stated = edited.boxes, _class_numbers(edited), _lines_to_keep(edited)
    outlined = any(len(words) > 5 for words in stated)
    fractions = (boxes.xywh / np.tile(edited.frame[boxes.image], 2)).tolist()
    # Written as ordinary labels, these would teach a model that a whole crowd is one object.
    ignored = edited.present & (edited.crowd | edited.difficult)

    def line(row: int) -> str:
        is_as_stated = row < len(stated) and not edited.moved[row]
        words = stated[row][1:] if is_as_stated else _words(*fractions[row], outlined=outlined)
        return f"{numbers[boxes.label[row]]} {' '.join(words)}\n"

    stems = edited.label_stems()
    per_image = zip(stems, edited.rows_by_image(edited.present & ~ignored), strict=True)
    files = {f"labels/{stem}.txt": "".join(map(line, rows)).encode() for stem, rows in per_image}
    named = dict(zip(numbers, edited.classes.names, strict=True))
    names = {number: named.get(number, str(number)) for number in range(max(numbers, default=-1) + 1)}
    config = {"train": None, "val": "images", "names": names}  # Ultralytics insists on both keys
    files["data.yaml"] = yaml.safe_dump(config, allow_unicode=True, sort_keys=False).encode()

    notices = [] if stated else edited.left_behind("YOLO")
    if ignored.any():
        notices.insert(0, f"YOLO cannot mark crowds or difficult objects, so {ignored.sum():,} are left out.")
    if outlined and (drawn := (edited.present & (edited.moved | edited.added)).sum()):
        notices.append(f"Moved and added labels have their box as their outline: {drawn:,}.")
    images = _image_files(edited, stems)
    if lacking := len(stems) - len(images):
        notices.append(f"{lacking:,} images were not found. Put them in a folder 'images' beside 'labels'.")
    return Written({**files, **images}, notices)


def _image_files(edited: Edited, stems: list[str]) -> dict[str, Path]:
    """YOLO finds a label file from its image's path, so the labels are of no use without the images.

    They are copied: Ultralytics follows a linked folder back to the original labels, and whatever
    changed a linked file would change the original.
    """
    if (folder := edited.original.image_folder) is None:
        return {}
    paths = (find_image(folder, str(name)) for name in image_names(edited.original.images))
    return {f"images/{stem}{path.suffix}": path for stem, path in zip(stems, paths, strict=True) if path}


def _words(x: float, y: float, width: float, height: float, *, outlined: bool) -> list[str]:
    """Among outlines a box must be one too, since trainers read a file as either all or none."""
    corners = [x, y, x + width, y, x + width, y + height, x, y + height]
    values = corners if outlined else [x + width / 2, y + height / 2, width, height]
    return [number_text(value, DECIMALS) for value in values]


def _lines_to_keep(edited: Edited) -> list[list[str]]:
    """A YOLO original's own words, if they are boxes and outlines. An added label could have no keypoints."""
    original = edited.original
    is_plain = original.box_format == "cxcywh_normalized" and original.boxes.score is None
    if original.format != "YOLO" or not is_plain or edited.difficult.any():
        return []
    lines = edited.stated_lines()
    boxes_with_more = (
        len(words) > 5 and [float(word.replace(",", ".")) for word in words[1:5]] == box
        for words, box in zip(lines, original.numbers.tolist(), strict=True)
    )
    return [] if any(boxes_with_more) else [[word.replace(",", ".") for word in words] for words in lines]


def _class_numbers(edited: Edited) -> list[int]:
    """A YOLO original keeps its numbers, which a trained model depends on."""
    ids = edited.original.classes.id
    if edited.original.format == "YOLO" and ids is not None:
        return list(ids[edited.source_classes].tolist())
    return list(range(len(edited.classes.names)))
