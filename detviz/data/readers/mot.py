"""MOTChallenge: a file per sequence, with the frame, the track and a box on each line."""

import re
from dataclasses import replace
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from detviz._support.columns import as_name, as_objects, refuse
from detviz._support.loading import read_text
from detviz.data.annotations import Annotations, Request
from detviz.data.fields import Fields
from detviz.data.readers.common import classes_of
from detviz.data.readers.fixed_lines import FixedLines, finished
from detviz.data.readers.folders import Listing
from detviz.data.readers.sequences import Video, frame_table, track_fields
from detviz.data.tables import Boxes, Classes

__all__ = ["is_mot", "read_mot", "sequence_files"]

_FLAG_OR_SCORE, _CLASS, _VISIBILITY = 6, 7, 8
_PEDESTRIAN = Classes(np.array([1]), as_objects(["pedestrian"]))
# The benchmark neither rewards nor blames finding a person on a vehicle, a static person, a distractor or
# a reflection, nor in MOT20 a vehicle without a motor.
_DISTRACTORS, _MOT20_DISTRACTOR = (2, 7, 8, 12), 6
_BENCHMARK_SEQUENCE = re.compile(
    r"(MOT\d\d|TUD|ETH|PETS09|ADL|KITTI|Venice|AVG)-|dancetrack\d", re.IGNORECASE
)


def sequence_files(files: Listing, request: Request) -> Listing | None:
    """Each sequence's gt.txt, or for predictions its det.txt; None if the files are laid out otherwise."""
    for wanted in ("det.txt", "gt.txt") if request.is_predictions else ("gt.txt", "det.txt"):
        if names := [name for name in files.names if name.rpartition("/")[2] == wanted]:
            # A tracker's results may lie beside the labels, which are then not what was meant.
            is_rivalled = wanted == "gt.txt" and request.is_predictions and len(names) < len(files.names)
            return None if is_rivalled else Listing(files.folder, names)
    return None


def is_mot(lines: FixedLines) -> bool:
    """Rather than other numbers between commas, such as a class and corners, or a quadrilateral."""
    numbers = lines.numbers
    if lines.width <= _FLAG_OR_SCORE or (numbers[0, :2] % 1).any():
        return False
    has_placeholder = (numbers[:, [1, -1]] == -1).all(axis=0).any()
    seventh = numbers[:, _FLAG_OR_SCORE]
    return bool(
        has_placeholder or ((np.abs(seventh) <= 1).all() and (lines.width > 8 or (seventh % 1).any()))
    )


def read_mot(lines: FixedLines, files: Listing, request: Request) -> Annotations:
    paths = [Path(path).absolute() for path in files.paths]
    videos = list(map(_video, paths))
    flag = lines.numbers[:, _FLAG_OR_SCORE] if lines.width > _FLAG_OR_SCORE else np.ones(len(lines.file))
    is_truth = not request.is_predictions and bool(np.isin(flag, (-1, 0, 1)).all())
    image, images = frame_table(lines, videos, every_frame=is_truth)
    xywh = np.ascontiguousarray(lines.numbers[:, 2:6])
    boxes = Boxes(image, np.zeros_like(image), xywh, fields=track_fields(lines))
    dataset = Annotations(images, _PEDESTRIAN, boxes, format="MOTChallenge", origin=lines.origin)
    if is_truth:
        dataset = _as_labels(dataset, lines, flag == 0, paths[0].with_name("labels.txt"), videos)
    else:  # by id alone, since the one class of a data set of one's own need not be pedestrians
        label, classes = classes_of(_class_ids(lines), lines.origin)
        score = None if (flag == -1).all() or lines.width <= _FLAG_OR_SCORE else flag.copy()
        dataset = replace(dataset, classes=classes, boxes=replace(boxes, label=label, score=score))
    homes = {_home(path).parent for path in paths if (_home(path) / _frame_folder(videos[0])).is_dir()}
    if len(homes) == 1:
        dataset = dataset.with_images_in(homes.pop())
    if len(videos) == 1:
        dataset = replace(dataset, name=videos[0].name if is_truth else None)
        if not _BENCHMARK_SEQUENCE.match(videos[0].name) and images.file_name is not None:
            # A lone file is as often named after the model. If so, its frames go by their numbers.
            numbered = [name.rpartition("/")[2] for name in images.file_name]
            dataset = replace(dataset, stated_names=as_objects(numbered))
    return finished(dataset, request, None)


def _home(path: Path) -> Path:
    """The sequence's folder, for a file in its gt or det."""
    return path.parent.parent if path.parent.name in ("gt", "det") else path.parent


def _frame_folder(video: Video) -> str:
    return video.frame_file.rpartition("/")[0]


def _video(path: Path) -> Video:
    """What a file's place, and its sequence's seqinfo.ini, say of it."""
    if not (path.stem in ("gt", "det") or path.stem.startswith(f"{path.parent.name}_")):  # gt/gt_val_half.txt
        return Video(path.stem, "img1/{:06d}.jpg")
    home = _home(path)
    text = read_text(info) if (info := home / "seqinfo.ini").is_file() else ""
    stated = {key.lower(): value for key, value in re.findall(r"(?m)^\s*(\w+)\s*=\s*([\w.-]+)\s*$", text)}
    length, width, height = (
        int(value) if (value := stated.get(key, "")).isdecimal() else 0
        for key in ("seqlength", "imwidth", "imheight")
    )
    folder, suffix = stated.get("imdir", "img1"), stated.get("imext", ".jpg")
    digits = 8 if (home / folder / f"00000001{suffix}").is_file() else 6  # DanceTrack has eight
    return Video(
        home.name,
        f"{folder}/{{:0{digits}d}}{suffix}",
        last_frame=length if path.stem == "gt" else -1,
        size=(width, height) if width and height else (np.nan, np.nan),
    )


def _class_ids(lines: FixedLines) -> NDArray[np.int64]:
    """Lines of ten columns have a place in the world where the shorter ones have the class."""
    if lines.width not in (8, 9) or (lines.numbers[:, _CLASS] < 0).all():
        return np.ones(len(lines.file), np.int64)
    return lines.whole(_CLASS, "the class", 0)


def _as_labels(
    dataset: Annotations,
    lines: FixedLines,
    unscored: NDArray[np.bool_],
    names_file: Path,
    videos: list[Video],
) -> Annotations:
    ids, fields = _class_ids(lines), Fields(dataset.boxes.fields)
    if lines.width == 9 and (lines.numbers[:, _VISIBILITY] >= 0).any():
        visibility = lines.numbers[:, _VISIBILITY]
        fields["visibility"] = np.where(visibility < 0, np.nan, visibility)
    boxes = replace(dataset.boxes, ignore=unscored if unscored.any() else None, fields=fields)
    if names_file.is_file():  # as CVAT exports a data set of one's own
        names = [as_name(line) for line in read_text(names_file).splitlines() if line.strip()]
        if (wrong := (ids < 1) | (ids > len(names))).any():
            row = int(wrong.argmax())
            refuse(lines.origin(row), "the class", ids[row], f"{names_file} names 1 to {len(names)}")
        classes = Classes(np.arange(1, len(names) + 1), as_objects(names))
        return replace(dataset, classes=classes, boxes=replace(boxes, label=(ids - 1).astype(np.int32)))
    if (ids[~unscored] != 1).any():  # the benchmark scores no other class, so these numbers are not its
        label, classes = classes_of(ids, lines.origin)
        return replace(dataset, classes=classes, boxes=replace(boxes, label=label))
    is_mot20 = np.array([video.name.startswith("MOT20") for video in videos])[lines.file]
    kept = np.flatnonzero(np.isin(ids, (1, *_DISTRACTORS)) | (is_mot20 & (ids == _MOT20_DISTRACTOR)))
    if len(kept) == len(ids):
        return replace(dataset, boxes=boxes)
    assert lines.origin.number is not None
    return replace(
        dataset,
        boxes=replace(boxes, position=np.arange(len(ids))).take(kept),
        origin=replace(lines.origin, number=lines.origin.number[kept], part=lines.file[kept]),
        notices=(
            f"Skipped {len(ids) - len(kept):,} vehicles and occluders, which MOTChallenge does not score.",
        ),
    )
