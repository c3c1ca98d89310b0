"""The image table of formats that number the frames of sequences and name no files."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from detviz._support.columns import as_objects, refuse
from detviz.data.fields import FRAME, SEQUENCE, TRACK_ID, Fields
from detviz.data.readers.fixed_lines import FixedLines
from detviz.data.tables import Images
from detviz.errors import InputError

__all__ = ["MOST_FRAMES", "Video", "frame_table", "track_fields"]

MOST_FRAMES = 5_000_000


@dataclass(frozen=True)
class Video:
    name: str
    frame_file: str  # the path of a frame below the folder `name`, with its number in braces
    first_frame: int = 1
    last_frame: int = -1  # if it is stated; the last labelled one counts in any case
    size: tuple[float, float] = (np.nan, np.nan)

    def images(self, frames: NDArray[np.int64]) -> Images:
        names = [f"{self.name}/{self.frame_file.format(frame)}" for frame in frames.tolist()]
        fields = Fields({SEQUENCE: np.full(len(frames), self.name, object), FRAME: frames})
        return Images(np.tile(self.size, (len(frames), 1)), file_name=as_objects(names), fields=fields)


def frame_table(
    lines: FixedLines, videos: Sequence[Video], *, every_frame: bool
) -> tuple[NDArray[np.int32], Images]:
    """Each line's image, and the image table, given each file's video. The first column is the frame.

    With `every_frame`, as for ground truth, the frames that no line names are images without objects.
    """
    _check_distinct(videos, lines)
    frame = lines.whole(0, "the frame", 0)
    starts = np.searchsorted(lines.file, np.arange(len(videos) + 1))
    image, parts, count = np.zeros(len(frame), np.int32), [], 0
    for video, start, end in zip(videos, starts, starts[1:], strict=False):
        own = frame[start:end]
        if every_frame and count + (last := own.max(initial=video.last_frame)) > MOST_FRAMES:
            place = lines.origin(start + int(own.argmax())) if last in own else video.name
            refuse(place, "the last frame", last, f"the limit is {MOST_FRAMES:,} frames in all")
        frames = np.arange(own.min(initial=video.first_frame), last + 1) if every_frame else np.unique(own)
        image[start:end] = count + np.searchsorted(frames, own)
        parts.append(video.images(frames))
        count += len(frames)
    images = Images.concat(parts)
    return image, replace(images, size=images.size.astype(float))


def _check_distinct(videos: Sequence[Video], lines: FixedLines) -> None:
    first: dict[str, str] = {}
    for video, path in zip(videos, lines.origin.parts, strict=True):
        if first.setdefault(video.name, path) != path:
            raise InputError(
                f"{first[video.name]} and {path} both describe the sequence {video.name!r}. "
                "Pass a folder that holds one file for each sequence."
            )


def track_fields(lines: FixedLines) -> Fields:
    """From the second column, in which -1 is no track."""
    track = lines.whole(1, "the track id", -1)
    if (track < 0).all():
        return Fields()
    return Fields({TRACK_ID: np.where(track < 0, np.array(None), track) if (track < 0).any() else track})
