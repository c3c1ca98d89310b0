"""Copies of a report that hold only what is meant for whoever receives a file of it."""

from collections.abc import Collection, Mapping
from dataclasses import replace
from itertools import chain
from typing import Any

import numpy as np
from numpy.typing import NDArray
from pandas.api.types import infer_dtype

from detviz._support.columns import as_objects
from detviz._support.public_names import public_name, public_names
from detviz.analysis.slices.attributes import image_tags
from detviz.analysis.slices.fields import source_name
from detviz.data.fields import APPEARANCE, REMOVED_IOU, TRACK_ID, Fields
from detviz.data.groups import as_categorical
from detviz.matching.operating_point import View
from detviz.matching.scopes import terms_of
from detviz.matching.sequences import tracks_of
from detviz.results.report import Report

__all__ = ["shareable", "shareable_reports"]


def shareable(report: Report, model: str | None = None, attributes: Collection[str] = ()) -> Report:
    """The same scores and rows, with public names, and without the fields that are no tags or `attributes`.

    It cannot find its image files, so pictures must come from the original.
    """
    view, data = report.view, report.data
    asked = {source_name(view.matching, name) for name in attributes}
    model = public_name(report.model) if model is None else model
    images, image_ids = data.images, _renamed(data.image_ids)
    file_names = None if images.file_name is None else _renamed(images.file_name)
    if file_names is not images.file_name and image_ids.dtype == object:
        names = np.column_stack([image_ids, np.asarray(images.file_name), np.asarray(file_names)])
        image_ids = as_objects([_public_id(*row) for row in names.tolist()])
    tag_values = {tag: public_names(values.categories) for tag, values in data.tags.items()}
    has_fields = (
        image_tags(view.matching).keys() != data.tags.keys()
        or data.objects.fields.stated()
        or data.predictions.fields.stated()
    )
    has_paths = (
        image_ids is not data.image_ids
        or file_names is not images.file_name
        or any(tag_values.values())
        or public_name(data.name) != data.name
    )
    if not (has_fields or has_paths):
        return report if model == report.model else Report(view, model)  # with all that it has computed
    object_fields = _only(data.objects.fields, {*asked, "dont_care", REMOVED_IOU})  # which bear on outcomes
    if tracks_of(data) is not None and (ids := data.objects.fields.track_ids(or_instances=True)) is not None:
        object_fields[TRACK_ID] = ids
    public = replace(
        data,
        images=replace(images, id=None, file_name=file_names, fields=_only(images.fields, asked)),
        image_ids=image_ids,
        objects=replace(data.objects, fields=object_fields) if data.objects.fields else data.objects,
        predictions=replace(data.predictions, fields=_only(data.predictions.fields, ()))
        if data.predictions.fields
        else data.predictions,
        tags={tag: values.rename_categories(tag_values[tag]) for tag, values in data.tags.items()},
        name=public_name(data.name),
        unredacted=data,
    )
    terms = [(tag, tag_values[tag].get(value, value)) for tag, value in terms_of(view.scope.key)]
    scope = tuple(chain.from_iterable(terms)) or None
    matching = view.matching.with_data(public)
    return Report(View.of(matching, view.assignment.iou_threshold, view.point.setting, scope), model)


def shareable_reports(reports: Mapping[str, Report], attributes: Collection[str] = ()) -> dict[str, Report]:
    """By the models' public names."""
    names = public_names(reports)
    return {
        names.get(name, name): shareable(report, names.get(name), attributes)
        for name, report in reports.items()
    }


def _only(fields: Fields, names: Collection[str]) -> Fields:
    """With lists as text, which is all that a file's tables hold. Appearance stays, as the pictures do."""

    def flat(column: NDArray[Any]) -> NDArray[Any]:
        return (
            np.asarray(as_categorical(column), object) if infer_dtype(column).startswith("mixed") else column
        )

    return Fields(
        {name: flat(fields[name]) for name in fields if name in names or name.startswith(APPEARANCE)}
    )


def _public_id(image_id: Any, name: str, public: str) -> Any:
    """An id that was cut from a file's name may hold a part of it that is not public, such as a signature."""
    return public if str(image_id) in name and str(image_id) not in public else image_id


def _renamed(column: NDArray[Any]) -> NDArray[Any]:
    """The column itself where no name changes."""
    names = public_names(column.tolist()) if column.dtype == object else {}
    return as_objects([names.get(name, name) for name in column.tolist()]) if names else column
