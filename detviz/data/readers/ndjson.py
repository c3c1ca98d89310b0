"""Ultralytics' NDJSON: a line that describes the data set, then one for each image with its labels."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path, PurePosixPath
from typing import Any

import numpy as np

from detviz._support.columns import as_objects, id_from_text, refuse
from detviz.data.annotations import Annotations, Origin, Request
from detviz.data.readers.common import as_sizes
from detviz.data.readers.folders import SPLITS
from detviz.data.readers.text_lines import parse_lines
from detviz.data.readers.yolo import from_lines
from detviz.data.readers.yolo_config import Config
from detviz.data.tables import Images
from detviz.errors import InputError, Message, a_few, remedy

__all__ = ["is_ndjson", "read_ndjson"]


def is_ndjson(records: Sequence[Any]) -> bool:
    return bool(records) and isinstance(records[0], Mapping) and records[0].get("type") == "dataset"


def read_ndjson(records: Sequence[Any], path: Path, request: Request) -> Annotations:
    """One split: by default the first of val, test and train. No address in the file is opened."""
    if (task := records[0].get("task")) in ("classify", "depth", "semantic"):
        raise InputError(f"{path} is a data set for the task {task!r}, which has no objects to find.")
    try:
        return _read(records[0], dict(enumerate(records[1:], 1)), path, request)
    except InputError:
        raise
    except (AttributeError, KeyError, TypeError, ValueError) as error:
        raise InputError(f"{path}: an image's line is incomplete ({error!r}). Export it again.") from error


def _read(header: Any, records: dict[int, Any], path: Path, request: Request) -> Annotations:
    present = [split for split in SPLITS if any(record["split"] == split for record in records.values())]
    split = next((s for s in present if request.split is None or request.split in SPLITS[s]), None)
    if split is None:
        raise InputError(f"{path} has no images of {request.split or 'val'!r}; it has {a_few(present)}.")
    chosen = {number: record for number, record in records.items() if record["split"] == split}
    names = [str(record["file"]) for record in chosen.values()]
    places = [f"{path}, image {name!r}" for name in names]
    labels: list[Any] = [
        next(iter((record.get("annotations") or {}).values()), []) for record in chosen.values()
    ]
    config = Config.of({**header, "names": header.get("class_names") or {}}, path)
    rows = [[str(value) for value in label] or [""] for own in labels for label in own]
    origin = Origin.of_parts(places, list(map(len, labels)), "label")
    lines = parse_lines(rows, origin, config.keypoint_shape, request.geometry)
    for row, label in enumerate(lines.labels):
        if not isinstance(id_from_text(label), int):
            refuse(origin(row), "the class", label, "it must be a whole number. Correct it")
    widths, heights = ([record.get(side) for record in chosen.values()] for side in ("width", "height"))
    converted = as_objects([_converted_name(number, record) for number, record in chosen.items()])
    images = Images(
        as_sizes(widths, heights, places.__getitem__),
        file_name=as_objects(names) if len(set(names)) == len(names) else converted,
    )
    dataset = from_lines(lines, images, np.arange(len(names), dtype=np.int32), config, request, certain=True)
    if request.split is None and present != ["val"]:
        notice = Message(f"Read the {split!r} split of {path}; ", remedy("{split} chooses another."))
        dataset = replace(dataset, notices=(notice, *dataset.notices))
    dataset = replace(dataset, stated_names=converted)
    folder = path.absolute().parent / str(header.get("path") or "") / "images" / split
    return dataset.with_images_in(folder)


def _converted_name(number: int, record: Mapping[str, Any]) -> str:
    """Ultralytics copies each image under the number of its line, and its predictions then use that name."""
    file = PurePosixPath(record["file"])
    stems = (PurePosixPath(str(record.get("url") or "").partition("?")[0]).stem.lower(), file.stem.lower())
    digest = next((f"{stem}_" for stem in stems if re.fullmatch("[0-9a-f]{32}", stem)), "")
    return f"{digest}{number}{file.suffix or '.jpg'}"
