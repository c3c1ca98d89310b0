"""The saved report's tables. docs/stored-formats.md describes them.

Users keep these files, so the names and types are spelt out here instead of being derived from the classes
that hold them today. Changing one takes a new format version, with its migration.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from detviz._support.columns import as_holdable, as_name, as_objects
from detviz._support.plain_text import escape_surrogates
from detviz.data.fields import Fields
from detviz.data.tables import Boxes, EvaluationData, Images, Provenance
from detviz.engine.overlaps import Overlaps
from detviz.geometry import Geometry
from detviz.results.metadata import checked_metadata
from detviz.results.storage.archive import Archive

__all__ = ["overlap_members", "read_overlaps", "read_tables", "table_members"]

# A column of numbers is the member `{name}.bin`, of this type; any other is the list in `{name}.json`.
_NUMBERS = {
    "size": "<f8",
    "image": "<i4",
    "label": "<i4",
    "xywh": "<f8",
    "score": "<f8",
    "id": "<i8",
    "key": "<i8",
    "area": "<f8",
    "crowd": "?",
    "ignore": "?",
    "position": "<i8",
    "prediction": "<i4",
    "object": "<i4",
    "value": "<f8",
}
_BOX_COLUMNS = ("image", "label", "xywh", "score", "id", "area", "crowd", "ignore", "position")


def table_members(data: EvaluationData) -> dict[str, Any]:
    """Everything of `data` but its paths, by the name of its member in the archive."""
    images = data.images
    columns = {
        "images": {
            "size": images.size,
            "key": data.image_ids,
            "id": images.id,
            "file_name": images.file_name,
        },
        "objects": {name: getattr(data.objects, name) for name in _BOX_COLUMNS},
        "predictions": {name: getattr(data.predictions, name) for name in _BOX_COLUMNS},
    }
    members = dict(member for table, own in columns.items() for member in _members(table, own))
    for table, boxes in (("objects", data.objects), ("predictions", data.predictions)):
        for name, values in data.geometry.store(boxes.shape).items():
            members[f"{table}/shape/{name}.bin"] = values.astype(values.dtype.newbyteorder("<"), copy=False)
    fields = {
        "images": images.fields,
        "classes": data.class_fields,
        "objects": data.objects.fields,
        "predictions": data.predictions.fields,
    }
    described = {
        "name": data.name,
        "members": list(members),
        "class_names": data.class_names.tolist(),
        "truth_classes": int(data.truth_classes),
        "truth_format": data.truth_source.format,
        "prediction_format": data.prediction_source.format,
        "notices": data.notices,
        "left_out": data.left_out,
        "metadata": data.metadata,
        "split_by": data.split_by,
        "tags": [
            {"name": name, "values": tag.categories.tolist(), "codes": tag.codes.tolist()}
            for name, tag in data.tags.items()
        ],
        "fields": {
            table: [
                {"name": name, "type": field.dtype.name, "values": field.tolist()}
                for name, field in own.items()
            ]
            for table, own in fields.items()
        },
    }
    return {"dataset.json": described, **members}


def _members(table: str, columns: dict[str, Any]) -> Iterator[tuple[str, Any]]:
    for name, values in columns.items():
        if values is not None and name in _NUMBERS and np.can_cast(values.dtype, _NUMBERS[name]):
            yield f"{table}/{name}.bin", values.astype(_NUMBERS[name], copy=False)
        elif values is not None:
            yield f"{table}/{name}.json", values.tolist()


def read_tables(archive: Archive, described: dict[str, Any], geometry: Geometry) -> EvaluationData:
    def column(table: str, name: str) -> Any:
        # The list decides, so that a member whose name is damaged cannot pass for an absent column.
        if (member := f"{table}/{name}.bin") in described["members"]:
            return archive.numbers(member, _NUMBERS[name])
        if (member := f"{table}/{name}.json") in described["members"]:
            values = as_objects(archive.document(member))
            return as_holdable(values) if name in ("key", "id") else values
        return None

    def fields(table: str) -> Fields:
        stored = described["fields"][table]
        return Fields(
            {one["name"]: as_objects(one["values"]).astype(one.get("type", object)) for one in stored}
        )

    def boxes(table: str) -> Boxes:
        columns, where = {name: column(table, name) for name in _BOX_COLUMNS}, f"{table} row {{}}".format
        if (as_json := column(table, "shape")) is not None:  # as version 1 holds them
            shape = geometry.parse(as_json, where)
        else:
            shape = geometry.restore(
                lambda name, kind: archive.numbers(f"{table}/shape/{name}.bin", kind), where
            )
        return Boxes(
            **columns | {"xywh": np.reshape(columns["xywh"], (-1, 4))}, shape=shape, fields=fields(table)
        )

    data = EvaluationData(
        images=Images(
            size=np.reshape(column("images", "size"), (-1, 2)),
            id=column("images", "id"),
            file_name=column("images", "file_name"),
            fields=fields("images"),
        ),
        image_ids=column("images", "key"),
        class_names=as_objects(described["class_names"]),
        truth_classes=described["truth_classes"],
        objects=boxes("objects"),
        predictions=boxes("predictions"),
        tags={
            tag["name"]: pd.Categorical.from_codes(tag["codes"], tag["values"]) for tag in described["tags"]
        },
        split_by=tuple(described["split_by"]),
        geometry=geometry,
        class_fields=fields("classes"),
        name=escape_surrogates(described["name"]),
        notices=tuple(map(escape_surrogates, described["notices"])),
        left_out={as_name(name): as_name(why) for name, why in described.get("left_out", {}).items()},
        metadata=checked_metadata(described["metadata"]),
        truth_source=Provenance(described["truth_format"]),
        prediction_source=Provenance(described["prediction_format"]),
    )
    _check(data)
    return data


def overlap_members(overlaps: Overlaps) -> dict[str, Any]:
    columns: dict[str, Any] = {
        "prediction": overlaps.query,
        "object": overlaps.target,
        "value": overlaps.value,
    }
    return {f"overlaps/{name}.bin": values.astype(_NUMBERS[name]) for name, values in columns.items()}


def read_overlaps(archive: Archive, data: EvaluationData) -> Overlaps:
    query, target, value = (
        archive.numbers(f"overlaps/{name}.bin", _NUMBERS[name]) for name in ("prediction", "object", "value")
    )
    sizes = len(data.predictions), len(data.objects)
    _require(_all_of_length([query, target], len(value)), "the overlaps' columns differ in length")
    _require(_within(query, sizes[0]) and _within(target, sizes[1]), "an overlap is of an unknown box")
    _require((np.diff(query) >= 0).all(), "the overlaps are out of order")
    return Overlaps(query, target, value, *sizes)


def _check(data: EvaluationData) -> None:
    """Compiled code trusts lengths, row numbers and runs, so none may be wrong, whatever wrote the file."""
    images, classes = data.images, len(data.class_names)
    per_image = [
        data.image_ids,
        images.id,
        images.file_name,
        *images.fields.values(),
        *data.tags.values(),
    ]
    _require(data.image_ids is not None, "the images' keys are missing")
    _require(_all_of_length(per_image, len(images)), "the images' columns differ in length")
    _require(0 <= data.truth_classes <= classes, "classes are missing")
    values = (value for tag in data.tags.values() for value in tag.categories.tolist())
    _require(not any(map(pd.api.types.is_list_like, values)), "a tag's value is a list")
    _require(set(data.split_by) <= set(data.tags), "tags are missing")
    for boxes in (data.objects, data.predictions):
        columns = [*(getattr(boxes, name) for name in _BOX_COLUMNS), boxes.shape, *boxes.fields.values()]
        _require(_all_of_length(columns, len(boxes)), "the boxes' columns differ in length")
        _require(_within(boxes.image, len(images)), "a box is on an unknown image")
        _require(_within(boxes.label, classes), "a box has an unknown class")
        _require(np.isfinite(boxes.xywh).all() and boxes.id is not None, "a box is incomplete")
    data.geometry.fitted(data.objects.shape, data.predictions.shape, ("the objects", "the predictions"))
    _require(
        _all_of_length(list(data.class_fields.values()), classes), "the classes' fields differ in length"
    )
    score = data.predictions.score
    _require(score is not None and ((score >= 0) & (score <= 1)).all(), "a score is not from 0 to 1")


def _all_of_length(columns: list[Any], length: int) -> bool:
    return all(column is None or len(column) == length for column in columns)


def _within(rows: NDArray[np.int32], count: int) -> bool:
    return not len(rows) or 0 <= rows.min() <= rows.max() < count


def _require(holds: Any, problem: str) -> None:
    if not holds:
        raise ValueError(problem)
