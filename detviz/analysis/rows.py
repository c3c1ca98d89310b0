"""One row per prediction, per object and per image: the tables that every filter selects from."""

from collections.abc import Callable, Sequence
from functools import cache
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from detviz._support.caching import cached
from detviz.analysis.errors.angles import angle_errors
from detviz.analysis.errors.confusion import FALSE_ALARM, MISSED, confused
from detviz.analysis.errors.error_types import CLASSIFICATION, ERROR_TYPES, diagnose, nearest_objects
from detviz.analysis.errors.joints import joint_errors, joint_names
from detviz.analysis.errors.misses import explain_misses, reasons_for
from detviz.analysis.metrics.counts import counts_by
from detviz.analysis.query import Column, LazyTable
from detviz.analysis.ratios import rates
from detviz.analysis.slices import attributes, fields
from detviz.appearance.stored import image_measures, object_measures
from detviz.data.tables import Boxes
from detviz.engine.overlaps import Partners
from detviz.geometry import ORIENTED
from detviz.matching.matches import Matching
from detviz.matching.operating_point import OperatingPoint, View
from detviz.matching.scopes import Scope
from detviz.matching.sequences import frames_of, tracks_of

__all__ = ["detection_rows", "image_columns", "image_rows", "object_rows"]

Rows = NDArray[np.int64]

CORNERS = ("x1", "y1", "x2", "y2")
DETECTION_OUTCOMES = ("tp", "fp", "ignored", "below_confidence", "cut_by_cap")
OBJECT_OUTCOMES = ("tp", "fn", "ignored")
VERDICT = ("outcome", "reason", "partner", "iou")


def detection_rows(view: View) -> LazyTable:
    matching, assignment, point = view.matching, view.assignment, view.point
    true_label = np.append(matching.objects.label, [matching.classes, -1])

    def outcome(rows: Rows) -> NDArray[np.int8]:
        rules = [~matching.kept[rows], ~point.active[rows], assignment.true[rows], assignment.false[rows]]
        return np.select(rules, [np.int8(code) for code in (4, 3, 0, 1)], np.int8(2))

    def true_class(rows: Rows) -> NDArray[np.integer]:
        """The prediction's row in the confusion matrix."""
        mistaken_for = confused(point).object_of.row[rows]
        partner = np.where(assignment.true[rows], assignment.object_of.row[rows], mistaken_for)
        return true_label[np.where(outcome(rows) > 1, -1, np.where(partner < 0, -2, partner))]

    columns: dict[str, Column] = {
        "prediction_id": _column(matching.predictions.id),
        "score": _column(matching.score),
        "outcome": _named(outcome, DETECTION_OUTCOMES),
        "reason": _named(lambda rows: diagnose(assignment).kind[rows], ERROR_TYPES),
        "true_class": _named(true_class, [*matching.data.class_names, FALSE_ALARM]),
        "matched": lambda rows: np.where(
            assignment.true[rows] | assignment.false[rows], assignment.true[rows], np.nan
        ),
        "size": lambda rows: attributes.relative_sizes(matching)[1][rows],
        **_partner_columns(lambda rows: _objects_behind(point, rows)),
    }
    public = ("image_id", "prediction_id", "class", "score", *CORNERS, *VERDICT, "true_class", "size")
    if matching.data.geometry is ORIENTED:
        columns["angle_error"] = lambda rows: angle_errors(assignment)[rows]
        return _box_table("detection", view, "predictions", columns, (*public, "angle_error"))
    return _box_table("detection", view, "predictions", columns, public)


def object_rows(view: View) -> LazyTable:
    matching, point = view.matching, view.point
    predicted_label = np.append(matching.predictions.label, matching.classes)

    def predicted_class(rows: Rows) -> NDArray[np.int64]:
        """The object's column in the confusion matrix."""
        mistaken_as = predicted_label[confused(point).prediction_of.row[rows]]
        label = np.where(point.found[rows], matching.objects.label[rows], mistaken_as)
        return np.where(matching.regular[rows], label, -1)

    def partners(rows: Rows) -> Partners:
        row, overlap = explain_misses(point).partner
        return Partners(np.where(matching.regular[rows], row[rows], -1), overlap[rows])

    def attribute_column(attribute: Callable[[Matching], pd.Categorical]) -> Column:
        return lambda rows: attribute(matching)[rows]

    def group_column(name: str) -> Column:
        return lambda rows: fields.attribute(matching, name).of_objects(matching).cells[rows]

    def joint_column(joint: int) -> Column:
        """The joint's own similarity, where the object is found and has it labelled."""
        return lambda rows: np.where(
            point.found[rows], joint_errors(view.assignment).similarity[rows, joint], np.nan
        )

    columns = {
        "annotation_id": _column(matching.objects.id),
        "outcome": _named(
            lambda rows: np.where(matching.regular[rows], ~point.found[rows], 2), OBJECT_OUTCOMES
        ),
        "reason": _named(lambda rows: explain_misses(point).reason[rows], reasons_for(matching.data)),
        "predicted_class": _named(predicted_class, [*matching.data.class_names, MISSED]),
        "error": _named(lambda rows: diagnose(view.assignment).missed[rows].astype(np.int8) - 1, ["missed"]),
        **{name: attribute_column(attribute) for name, attribute in attributes.OBJECT_ATTRIBUTES.items()},
        **{f"joint:{name}": joint_column(n) for n, name in enumerate(joint_names(matching.data))},
        **{fields.group_column(name): group_column(name) for name in fields.column_names(matching)},
        **_partner_columns(partners),
    }
    public: Sequence[str]
    public = ("image_id", "annotation_id", "class", *CORNERS, *VERDICT, "predicted_class", "size")
    measures = {name: _column(values) for name, values in object_measures(matching.data).items()}
    columns, public = columns | measures, (*public, *measures, *image_measures(matching.data))
    if (tracks := tracks_of(matching.data)) is not None and (frames := frames_of(matching.data)) is not None:
        columns["track"] = _column(tracks.of_object)
        columns["frame"] = lambda rows: frames.number[matching.objects.image[rows]]
        return _box_table("object", view, "objects", columns, (*public, "track", "frame"))
    return _box_table("object", view, "objects", columns, public)


def image_rows(view: View) -> LazyTable:
    counts = counts_by(view, "image")
    measures = counts | rates(**counts) | {"mistakes": counts["fp"] + counts["fn"]}
    columns = image_columns(view.matching, np.arange(view.matching.images))
    columns |= {name: _column(values) for name, values in measures.items()}
    return LazyTable(
        "image", np.flatnonzero(view.scope.includes), columns, ("image_id", "file_name", *measures)
    )


def image_columns(matching: Matching, image: NDArray[np.integer]) -> dict[str, Column]:
    """What any table can say about its rows' images, given their `image` column."""
    data = matching.data
    per_image: dict[str, Any] = {
        "image_id": data.image_ids,
        "file_name": data.image_ids if data.images.file_name is None else data.images.file_name,
        **{f"tag:{tag}": values for tag, values in attributes.image_tags(matching).items()},
        **image_measures(data),
    }

    def through_image(values: Any) -> Column:
        return lambda rows: values[image[rows]]

    def in_video(part: str) -> Column:
        def values(rows: Rows) -> NDArray[np.float64]:
            if (frames := frames_of(data)) is None:
                return np.full(len(rows), np.nan)
            return np.where(frames.sequence >= 0, getattr(frames, part), np.nan)[image[rows]]

        return values

    video = {"video:sequence": in_video("sequence"), "video:frame": in_video("number")}
    return (
        {"image": _column(image)}
        | video
        | {name: through_image(values) for name, values in per_image.items()}
    )


def _box_table(
    name: str, view: View, side: str, columns: dict[str, Column], public: Sequence[str]
) -> LazyTable:
    matching = view.matching
    boxes: Boxes = getattr(matching, side)
    xywh = boxes.xywh
    label = cache(lambda: np.where(boxes.dont_care, -1, boxes.label))  # a don't-care region has no class
    shared: dict[str, Column] = {
        "class": _named(lambda rows: label()[rows], matching.data.class_names),
        "x1": lambda rows: xywh[rows, 0],
        "y1": lambda rows: xywh[rows, 1],
        "x2": lambda rows: xywh[rows, 0] + xywh[rows, 2],
        "y2": lambda rows: xywh[rows, 1] + xywh[rows, 3],
    }
    rows, image_start = _rows_in_scope(matching, side, view.scope)
    stated = {name: _field_column(values) for name, values in fields.source_fields(boxes).items()}
    columns = image_columns(matching, boxes.image) | shared | stated | columns
    return LazyTable(name, rows, columns, (*public, *stated), image_start)


def _field_column(values: NDArray[Any]) -> Column:
    """Numbers and flags in a column of their own type, whichever reader they came from."""
    if values.dtype != object:
        return _column(values)
    typed = cache(lambda: pd.Series(values).infer_objects().to_numpy())
    return lambda rows: typed()[rows]


@cached
def _rows_in_scope(matching: Matching, side: str, scope: Scope) -> tuple[Rows, Rows]:
    image = getattr(matching, side).image
    rows = np.arange(len(image)) if scope.key is None else np.flatnonzero(scope.includes[image])
    return rows, np.searchsorted(image, np.arange(matching.images + 1, dtype=np.int32))


def _objects_behind(point: OperatingPoint, rows: Rows) -> Partners:
    """The object that a prediction matched or was confused with, or else the one its error type speaks of."""
    own, other = (nearest.take(rows) for nearest in nearest_objects(point.matching))
    own.row[diagnose(point.assignment).kind[rows] == CLASSIFICATION] = -1
    matched, mistaken = point.assignment.object_of.take(rows), confused(point).object_of.take(rows)
    return matched.otherwise(mistaken).otherwise(own).otherwise(other)


def _partner_columns(partners: Callable[[Rows], Partners]) -> dict[str, Column]:
    def iou(rows: Rows) -> NDArray[np.float64]:
        row, overlap = partners(rows)
        return np.where(row >= 0, overlap, np.nan)

    return {"partner": lambda rows: partners(rows).row, "iou": iou}


def _column(values: Any) -> Column:
    return lambda rows: values[rows]


def _named(codes: Callable[[Rows], Any], names: Any) -> Column:
    """A categorical column; the code -1 is missing."""
    dtype = pd.CategoricalDtype(pd.Index(names).unique())
    return lambda rows: pd.Categorical.from_codes(codes(rows), dtype=dtype, validate=False)
