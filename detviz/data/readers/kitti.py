"""KITTI's labels and results: a file per image for objects, and a file per sequence for tracking."""

from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from detviz._support.columns import as_objects
from detviz.data.annotations import Annotations, Request
from detviz.data.fields import Fields
from detviz.data.images.stores import FolderImages
from detviz.data.readers.common import classes_of
from detviz.data.readers.fixed_lines import FixedLines, finished, image_per_file, read_fixed_lines
from detviz.data.readers.folders import Listing
from detviz.data.readers.sequences import Video, frame_table, track_fields
from detviz.data.tables import Boxes, Images

__all__ = ["read_kitti", "read_kitti_tracking"]

# Each field's column, counted from the class, and what KITTI writes there for "not known".
_FIELDS = {
    "truncated": (1, -1),
    "occluded": (2, -1),
    "alpha": (3, -10),
    "height_3d": (8, -1),
    "width_3d": (9, -1),
    "length_3d": (10, -1),
    "location_x": (11, -1000),
    "location_y": (12, -1000),
    "location_z": (13, -1000),
    "rotation_y": (14, -10),
}
_CORNERS, _SCORE = slice(4, 8), 15


def read_kitti(files: Listing, request: Request) -> Annotations:
    lines = read_fixed_lines(files.paths, name_column=0)
    return _dataset(lines, lines.file, image_per_file(files), files.folder, request)


def read_kitti_tracking(files: Listing, request: Request) -> Annotations:
    lines = read_fixed_lines(files.paths, name_column=2)
    videos = [Video(Path(name).stem, "{:06d}.png", first_frame=0) for name in files.names]
    image, images = frame_table(lines, videos, every_frame=not request.is_predictions)
    return _dataset(lines, image, images, files.folder, request, is_video=True)


def _dataset(
    lines: FixedLines,
    image: NDArray[np.int32],
    images: Images,
    folder: Path,
    request: Request,
    is_video: bool = False,
) -> Annotations:
    columns = lines.numbers[:, 2 * is_video :]
    name = columns[:, 0].astype(int)
    label, classes = classes_of(as_objects(lines.names)[name], lines.origin)
    dont_care = np.array([each.lower() == "dontcare" for each in lines.names])[name]
    score = columns[:, _SCORE].copy() if columns.shape[1] > _SCORE else None
    fields = track_fields(lines) if is_video else Fields()
    for field, (column, unknown) in _FIELDS.items():
        values = np.where((columns[:, column] == unknown) | dont_care, np.nan, columns[:, column])
        stated = np.unique(values[~np.isnan(values)])
        if len(stated) > (score is not None):  # a detector fills what it does not predict with a constant
            fields[field] = values
    boxes = Boxes(image, label, np.ascontiguousarray(columns[:, _CORNERS]), score, fields=fields)
    folder = folder.absolute()
    beside = folder.parent / folder.name.replace("label", "image")  # label_2 and image_2
    dataset = Annotations(
        images,
        classes,
        boxes,
        format="KITTI",
        origin=lines.origin,
        image_source=FolderImages(beside) if beside != folder and beside.is_dir() else None,
    )
    return finished(dataset.written_as("xyxy"), request, dont_care)
