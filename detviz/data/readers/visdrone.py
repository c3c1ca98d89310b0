"""VisDrone's labels and results: a file per image, or a file per sequence for its videos."""

from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from detviz._support.columns import as_objects, lookup, refuse
from detviz.data.annotations import Annotations, Request
from detviz.data.fields import Fields
from detviz.data.readers.common import classes_of
from detviz.data.readers.fixed_lines import FixedLines, finished, image_per_file
from detviz.data.readers.folders import Listing
from detviz.data.readers.sequences import Video, frame_table, track_fields
from detviz.data.tables import Boxes, Classes, Images

__all__ = ["is_visdrone", "is_visdrone_video", "read_visdrone", "read_visdrone_video"]

_CLASSES: tuple[str, ...] = (
    "ignored region",
    "pedestrian",
    "people",
    "bicycle",
    "car",
    "van",
    "truck",
    "tricycle",
)
_CLASSES += ("awning-tricycle", "bus", "motor", "others")
_DONT_CARE = (0, 11)
_SCORE, _CLASS, _TRUNCATION, _OCCLUSION = 4, 5, 6, 7  # a video's lines have the frame and the track first


def is_visdrone(lines: FixedLines) -> bool:
    """Rather than MOTChallenge with eight columns, whose sixth is a height and whose seventh is a score."""
    return lines.width == 8 and _ends_like_visdrone(lines) and bool(np.median(lines.numbers[:, 2:4]) > 0)


def is_visdrone_video(lines: FixedLines, files: Listing) -> bool:
    """Rather than MOTChallenge, whose last three columns are -1 or a place in the world."""
    is_named = all(Path(name).name.startswith("uav") for name in files.names)
    return lines.width == 10 and _ends_like_visdrone(lines) and (is_named or lines.numbers[:, -3].max() > 1)


def _ends_like_visdrone(lines: FixedLines) -> bool:
    """Most lines decide, so that a slip in one is reported as such."""
    fits = np.isin(lines.numbers[:, -3], range(len(_CLASSES)))
    return bool((fits & np.isin(lines.numbers[:, -2:], (-1, 0, 1, 2)).all(axis=1)).mean() >= 0.5)


def read_visdrone(lines: FixedLines, files: Listing, request: Request) -> Annotations:
    images = image_per_file(files)
    return _dataset(lines, lines.file, images, Fields(), files.folder.absolute().parent / "images", request)


def read_visdrone_video(lines: FixedLines, files: Listing, request: Request) -> Annotations:
    videos = [Video(Path(name).stem, "{:07d}.jpg") for name in files.names]
    image, images = frame_table(lines, videos, every_frame=not request.is_predictions)
    beside = files.folder.absolute().parent / "sequences"
    return _dataset(lines, image, images, track_fields(lines), beside, request)


def _dataset(
    lines: FixedLines,
    image: NDArray[np.int32],
    images: Images,
    fields: Fields,
    image_folder: Path,
    request: Request,
) -> Annotations:
    columns = lines.numbers[:, -8:]
    ids, flag = lines.whole(_CLASS - 8, "the class", 0), columns[:, _SCORE].copy()
    xywh = np.ascontiguousarray(columns[:, :4])
    for name, column in (("truncation", _TRUNCATION), ("occlusion", _OCCLUSION)):
        if (columns[:, column] >= 0).any():
            fields[name] = np.where(columns[:, column] < 0, np.nan, columns[:, column])
    if request.is_predictions or not np.isin(flag, (0, 1)).all():
        label, classes = classes_of(ids, lines.origin)  # by id alone, as models often count from 0 instead
        boxes, dont_care = Boxes(image, label, xywh, flag, fields=fields), None
    else:
        if ids.max() >= len(_CLASSES):
            refuse(lines.origin(int(ids.argmax())), "the class", ids.max(), "VisDrone's run from 0 to 11")
        dont_care = np.isin(ids, _DONT_CARE)
        declared = np.union1d(ids, np.setdiff1d(range(len(_CLASSES)), _DONT_CARE))
        classes = Classes(declared, as_objects(_CLASSES)[declared])
        boxes = Boxes(image, lookup(declared, ids), xywh, ignore=flag == 0, fields=fields)
    dataset = Annotations(images, classes, boxes, format="VisDrone", origin=lines.origin).with_images_in(
        image_folder
    )
    return finished(dataset, request, dont_care)
