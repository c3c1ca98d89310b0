"""Scalabel's JSON, which BDD100K's labels and results are in, and the forms of its first release."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from detviz.data.annotations import Annotations, Request
from detviz.data.fields import FRAME, SEQUENCE, TRACK_ID
from detviz.data.readers.drawn import Drawings
from detviz.errors import InputError

__all__ = ["is_scalabel", "read_scalabel"]

Frame = Mapping[str, Any]

_CORNERS = ("x1", "y1", "x2", "y2")
_BDD_NAME = re.compile(r"(.*/)?[0-9a-f]{8}-[0-9a-f]{8}(-\d{7})?(\.jpg)?")
_BDD_SIZE = {"width": 1280, "height": 720}
# BDD100K scores none of these, and lets each excuse predictions of the class that it resembles.
_BDD_DISTRACTORS = {"other person": "pedestrian", "other vehicle": "car", "trailer": "truck"}


def is_scalabel(content: Any) -> bool:
    if isinstance(content, Mapping):
        content = content.get("frames") if "name" not in content else [content]
    if not (isinstance(content, list) and content and isinstance(first := content[0], Mapping)):
        return False
    if "name" not in first or first.keys() & {"boxes", "bboxes", "image_id", "file_name"}:
        return False
    is_flat_result = first.keys() >= {"timestamp", "category"} and first.keys() & {"bbox", "box2d"}
    return bool(is_flat_result or first.keys() & {"labels", "videoName", "frames"})


def read_scalabel(documents: Iterable[tuple[str, Any]], request: Request) -> Annotations:
    """From each file's path and content. Both corners of a box are pixels inside it, as Scalabel has it."""
    if request.geometry in ("mask", "keypoints"):
        raise InputError(f"Only boxes are read from Scalabel's format. Convert {request.label} to COCO.")
    drawings, place = Drawings("Scalabel"), request.label
    try:
        frames = []
        for place, content in documents:
            if not is_scalabel(content):
                raise InputError(f"{place} is not in Scalabel's format, as the files beside it are. Move it.")
            frames += [(f"{place}, frame {n}", frame) for n, frame in enumerate(_frames(content), 1)]
        repeats = max(Counter(frame.get("name") for _, frame in frames).values()) > 1
        for place, frame in frames:
            _add_frame(drawings, place, frame, within_video=repeats)
    except (AttributeError, KeyError, TypeError) as error:
        raise InputError(f"{place} is incomplete ({error!r}). Correct it, or export it again.") from error
    dataset = drawings.dataset()
    return replace(dataset, stated=dataset.numbers + np.array([0, 0, 1, 1])).written_as("xyxy")


def _frames(content: Any) -> Iterator[Frame]:
    """In today's form, whichever the file has."""
    if isinstance(content, Mapping) and "name" not in content:
        size = (content.get("config") or {}).get("imageSize")
        yield from ({**frame, "size": frame.get("size") or size} for frame in content["frames"])
    elif isinstance(content, Mapping):  # a file per image
        labels = [label for frame in content.get("frames", ()) for label in frame["objects"]]
        yield {"labels": labels, **content}
    elif "category" in content[0]:  # an entry per prediction
        by_name: dict[str, list[Any]] = {}
        for entry in content:
            box = entry.get("bbox") or entry["box2d"]
            box = box if isinstance(box, Mapping) else dict(zip(_CORNERS, box, strict=False))
            by_name.setdefault(entry["name"], []).append({**entry, "box2d": box})
        yield from ({"name": name, "labels": labels} for name, labels in by_name.items())
    else:
        yield from content


def _add_frame(drawings: Drawings, place: str, frame: Frame, within_video: bool) -> None:
    name, video = str(frame["name"]), frame.get("videoName") or None
    is_bdd = _BDD_NAME.fullmatch(name) is not None
    size = frame.get("size") or (_BDD_SIZE if is_bdd else {})
    fields = dict(frame.get("attributes") or {})
    if video is not None:
        fields |= {SEQUENCE: video, FRAME: frame.get("frameIndex", frame.get("index"))}
        name = f"{video}/{name}" if within_video else name
    drawings.add_image(place, name, size.get("width"), size.get("height"), fields)
    for label in frame.get("labels") or ():
        if not (box := label.get("box2d")):
            drawings.skipped.append(str(label.get("category")))
            continue
        category, stated = label.get("category"), dict(label.get("attributes") or {})
        if (score := label.get("score")) is not None:
            stated["score"] = score
        if video is not None:
            stated[TRACK_ID] = label.get("id")
        if is_bdd and category in _BDD_DISTRACTORS:
            category, stated["crowd"] = _BDD_DISTRACTORS[category], True
        drawings.add_box(category, [box.get(corner) for corner in _CORNERS], stated)
