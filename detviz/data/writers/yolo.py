"""YOLO: `labels/` with a text file for every image, `images/`, and a `data.yaml` that names the classes."""

import re
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import yaml

from detviz._support.loading import read_text
from detviz.data.images.files import is_image
from detviz.data.joining.images import image_names
from detviz.data.readers.folders import SPLITS
from detviz.data.readers.splits import config_of
from detviz.data.tables import Boxes
from detviz.data.writers.edited import Content, Edited, Written, number_text
from detviz.data.writers.shapes import filled_in, largest_outline, stretched

__all__ = ["as_yolo", "image_files", "prediction_files"]

DECIMALS = 10  # far below a pixel, even on a raster
POSE_KEYS = ("kpt_shape", "flip_idx", "kpt_names")


def as_yolo(splits: Sequence[Edited]) -> Written:
    """Named splits each get a folder within `labels/` and `images/`."""
    files: dict[str, Content] = {}
    notices: list[str] = []
    config: dict[str, Any] = {"train": None, "val": None}  # Ultralytics insists on both keys
    for edited in splits:
        inner = f"/{edited.splits[0]}" if edited.splits else ""
        config |= dict.fromkeys(edited.splits or [_likely_split(edited)], f"images{inner}")
        written = _as_split(edited, inner)
        files |= written.files
        notices += [f"{inner[1:]}: {notice}" if len(splits) > 1 else notice for notice in written.notices]
    named = dict(zip(_class_numbers(splits[0]), splits[0].classes.names, strict=True))
    for edited in splits[1:]:  # without a data.yaml, a split knows only the classes that it uses
        named = dict(zip(_class_numbers(edited), edited.classes.names, strict=True)) | named
    config["names"] = {number: named.get(number, str(number)) for number in range(max(named, default=-1) + 1)}
    config |= _pose_settings(splits[0])
    files["data.yaml"] = yaml.safe_dump(config, allow_unicode=True, sort_keys=False).encode()
    return Written(files, notices)


def _as_split(edited: Edited, inner: str) -> Written:
    edited.require_sizes(edited.frame, "YOLO")
    numbers, lines = _class_numbers(edited), _Lines(edited)
    # Written as ordinary labels, these would teach a model that a whole crowd is one object.
    ignored = edited.present & (edited.crowd | edited.difficult)

    def line(row: int) -> str:
        return f"{numbers[edited.boxes.label[row]]} {' '.join(lines.words(row))}\n"

    stems = edited.label_stems()
    per_image = zip(stems, edited.rows_by_image(edited.present & ~ignored), strict=True)
    files = {f"labels{inner}/{stem}.txt": "".join(map(line, rows)).encode() for stem, rows in per_image}

    notices = [] if lines.stated else edited.left_behind("YOLO")
    if ignored.any():
        notices.insert(0, f"YOLO cannot mark crowds or difficult objects, so {ignored.sum():,} are left out.")
    notices += edited.shape_notices(masks=lines.outlined, joints=bool(lines.joints))
    images = image_files(edited, stems)
    if lacking := len(stems) - len(images):
        notices.append(f"{lacking:,} images were not found. Put them in the folder 'images{inner}'.")
    return Written({**files, **{f"images{inner}/{name}": path for name, path in images.items()}}, notices)


def prediction_files(edited: Edited, predictions: Boxes) -> dict[str, Content]:
    """`predictions/`, with lines as Ultralytics saves them: the class, the box and the score."""
    numbers, stems = _class_numbers(edited), edited.label_stems()
    fractions = predictions.xywh / np.tile(edited.frame[predictions.image], 2)
    fractions[:, :2] += fractions[:, 2:] / 2
    lines: list[list[str]] = [[] for _ in stems]
    for row, values in enumerate(np.column_stack([fractions, np.asarray(predictions.score)])):
        lines[predictions.image[row]].append(
            f"{numbers[predictions.label[row]]} {' '.join(_as_words(values))}\n"
        )
    return {f"predictions/{stem}.txt": "".join(own).encode() for stem, own in zip(stems, lines, strict=True)}


class _Lines:
    """The numbers after each label's class. A YOLO original keeps its own words where it is not edited."""

    def __init__(self, edited: Edited) -> None:
        self._edited, original = edited, edited.original
        is_plain = original.box_format == "cxcywh_normalized" and original.boxes.score is None
        is_kept = original.format == "YOLO" and is_plain and not edited.difficult.any()
        lines = edited.stated_lines() if is_kept else []
        self.stated = [[word.replace(",", ".") for word in words[1:]] for words in lines]
        longer = next((row for row, words in enumerate(self.stated) if len(words) > 4), None)
        values = [] if longer is None else list(map(float, self.stated[longer]))
        is_pose = longer is not None and values[:4] == original.numbers[longer].tolist()
        self.outlined = bool(values) and not is_pose
        shape = _pose_settings(edited).get("kpt_shape")
        self._per_joint = shape[-1] if isinstance(shape, list) else 2 if (len(values) - 4) % 3 else 3
        self.joints = (len(values) - 4) // self._per_joint if is_pose else 0
        self._fractions = edited.boxes.xywh / np.tile(edited.frame[edited.boxes.image], 2)

    def words(self, row: int) -> list[str]:
        edited = self._edited
        stated = self.stated[row] if row < len(self.stated) else []
        if stated and not edited.moved[row]:
            return stated
        if edited.rotated is not None:
            return _as_words(edited.rotated[row] / np.tile(edited.frame[edited.boxes.image[row]], 4))
        if self.outlined:  # a box must be an outline too, since trainers read a file as either all or none
            return _as_words(self._outline(row, stated))
        x, y, width, height = self._fractions[row].tolist()
        words = _as_words([x + width / 2, y + height / 2, width, height])
        if self.joints and (keypoints := edited.shapes.get(row, {}).get("keypoints")):
            joints = np.reshape(keypoints, (-1, 3)) / [*edited.frame[edited.boxes.image[row]], 1]
            joints[:, :2] = joints[:, :2].clip(0, 1)
            return words + _as_words(joints[:, : self._per_joint].ravel())
        return words + (stated[4:] or ["0"] * (self.joints * self._per_joint))

    def _outline(self, row: int, stated: list[str]) -> Any:
        edited = self._edited
        size, fields = edited.frame[edited.boxes.image[row]], dict(edited.shapes.get(row, {}))
        if "segmentation" not in fields and len(stated) > 4:
            own = np.array(stated, float).reshape(-1, 2) * size
            box = np.concatenate([own.min(axis=0), own.max(axis=0)])
            fields = stretched({"segmentation": [own.ravel()]}, box, edited.corners(row))
        fields |= filled_in(fields, edited.corners(row), masks=True, joints=0)
        return (np.reshape(largest_outline(fields["segmentation"]), (-1, 2)) / size).clip(0, 1).ravel()


def _as_words(values: Any) -> list[str]:
    return [number_text(value, DECIMALS) for value in values]


def _likely_split(edited: Edited) -> str:
    """For labels that were read without a split, such as instances_train2017.json."""
    words = re.findall("[a-z]+", (edited.original.name or "").lower())
    return "train" if set(words) & set(SPLITS["train"]) else "val"


def _pose_settings(edited: Edited) -> dict[str, Any]:
    path = edited.original.path
    if not (
        path and edited.original.format == "YOLO" and (config := config_of(path)) and config.keypoint_shape
    ):
        return {}
    values = yaml.safe_load(read_text(config.path))  # with its numbers as numbers
    return {key: values[key] for key in POSE_KEYS if key in values}


def image_files(edited: Edited, stems: list[str]) -> dict[str, Content]:
    """YOLO finds a label file from its image's path, so the labels are of no use without the images.

    Each is linked by itself, since Ultralytics follows a linked folder back to the original labels.
    """
    images, source = edited.original.images, edited.original.image_source
    if source is None:
        return {}

    def fetch(row: int) -> bytes:
        with source.local_file(images, row) as path:
            return path.read_bytes()

    files: dict[str, Content] = {}
    names = image_names(images)
    for row in sorted(set(range(len(images))) - set(source.missing(images))):
        if source.folder is None:
            suffix = Path(name).suffix if is_image(name := str(names[row])) else ".png"
            files[stems[row] + suffix] = partial(fetch, row)
        else:
            with source.local_file(images, row) as path:
                files[stems[row] + path.suffix] = path
    return files


def _class_numbers(edited: Edited) -> list[int]:
    """A YOLO original keeps its numbers, which a trained model depends on."""
    ids = edited.original.classes.id
    if edited.original.format == "YOLO" and ids is not None:
        return list(ids[edited.source_classes].tolist())
    return list(range(len(edited.classes.names)))
