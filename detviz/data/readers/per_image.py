"""Boxes image by image, in a list or in a dict from image id or file name."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np

from detviz._support.columns import Values, as_boxes, as_objects, plain, refuse
from detviz.data.annotations import Annotations, Origin, Request
from detviz.data.fields import Fields
from detviz.data.images.stores import FolderImages
from detviz.data.readers.batches import Batch, ImageFacts, read_batch
from detviz.data.readers.box_columns import are_fractions, described
from detviz.data.readers.common import as_sizes, images_of, unknown_sizes
from detviz.data.readers.headings import NamedColumns
from detviz.data.readers.outputs import Found, as_found
from detviz.data.tables import Boxes, Classes, Images
from detviz.errors import InputError
from detviz.geometry import GEOMETRIES

__all__ = ["gather", "gather_batch", "image_key", "named_images", "read_per_image"]


def read_per_image(source: Any, request: Request) -> Annotations:
    if isinstance(getattr(source, "annotations", None), Mapping):  # supervision's DetectionDataset
        return _read_detection_dataset(source, request)
    batch = read_batch(source, request.label, request.geometry)
    return gather_batch(batch, named_images(batch.images, request.label), request.label, request.geometry)


def image_key(image: Found | ImageFacts) -> Any:
    """Its id or file name as a plain value, or None."""
    return str(image.key) if hasattr(image.key, "__fspath__") else plain(image.key)


def named_images(found: Sequence[Found | ImageFacts], label: str) -> Images:
    keys = list(map(image_key, found))
    if all(key is None for key in keys):
        return Images(unknown_sizes(len(found)))
    origin = Origin(label, "image")
    rows, images = images_of(keys, origin)
    if len(images) < len(keys):
        row = int(np.argmax(rows != np.arange(len(rows))))
        refuse(origin(row), "the image", keys[row], "it came before. Give each image once")
    if not all(file_names := [item.file_name for item in found]):
        return images
    return replace(images, id=None if keys == file_names else images.id, file_name=as_objects(file_names))


def _read_detection_dataset(source: Any, request: Request) -> Annotations:
    found = {}
    for path, detections in source.annotations.items():
        item = as_found(detections, f"{request.label}, image {path!r}", request.geometry)
        names = [source.classes[id_] for id_ in item.columns.get("class_id", ())]
        found[path] = replace(item, columns={"class_name": names, **item.columns}) if names else item
    dataset = read_per_image(found, request)
    folders = {Path(path).absolute().parent for path in found}
    if request.image_source is None and len(folders) == 1 and (folder := folders.pop()).is_dir():
        return dataset.with_image_source(FolderImages(folder))
    return dataset


def gather(found: Sequence[Found], images: Images, label: str, geometry: str) -> Annotations:
    """One Dataset from each of these images' boxes."""
    return gather_batch(Batch.of(found), images, label, geometry)


def gather_batch(batch: Batch, images: Images, label: str, geometry: str) -> Annotations:
    """One Dataset from a batch, which has a row of `images` for each of its own."""
    counts, found = batch.counts, batch.images
    places = [
        f"{label}, image {n if item.key is None else repr(plain(item.key))}"
        for n, item in enumerate(found, 1)
    ]
    origin = Origin.of_parts(places, counts, "box")
    filled = [item for item in batch.parts if len(item.boxes)]

    def joined(columns: Iterable[Values | None]) -> Values:
        parts: list[Any] = [
            [None] * len(item.boxes) if column is None else column
            for item, column in zip(filled, columns, strict=True)
        ]
        if parts and all(isinstance(part, np.ndarray) for part in parts):
            return np.concatenate(parts)
        return list(chain.from_iterable(map(plain, parts)))

    if len(formats := {item.box_format for item in filled} or {"xyxy"}) > 1:
        raise InputError(
            f"{label} mixes {' and '.join(sorted(formats))} boxes. Give every image in one form."
        )
    image = np.repeat(np.arange(len(found), dtype=np.int32), np.array(counts, int))
    boxes = Boxes(image, np.zeros_like(image), as_boxes(joined(item.boxes for item in filled), origin))
    if any(item.shapes for item in filled):
        boxes = replace(
            boxes, shape=GEOMETRIES[geometry].parse(joined(item.shapes for item in filled), origin)
        )
        if not all(item.has_own_boxes for item in filled):
            boxes = replace(boxes, area=np.full(len(boxes), np.nan))
    images = replace(
        images,
        size=as_sizes([item.size[0] for item in found], [item.size[1] for item in found], places.__getitem__),
        fields=Fields.of_records([item.fields for item in found]),
    )
    dataset = Annotations(images, Classes(), boxes, format="boxes per image", origin=origin)
    keys = dict.fromkeys(chain.from_iterable(item.columns for item in filled))
    columns = NamedColumns({key: joined(item.columns.get(key) for item in filled) for key in keys}, label)
    fractions = all(item.may_be_fractions for item in filled) and are_fractions(boxes.xywh)
    return described(dataset.written_as(formats.pop() + "_normalized" * fractions), columns)
