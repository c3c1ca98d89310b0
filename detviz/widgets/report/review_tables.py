"""A review's labels and decisions, as tables for the front end."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from detviz._support.columns import as_objects
from detviz.analysis.query import Column, LazyTable
from detviz.analysis.rows import CORNERS, image_columns
from detviz.data.tables import Boxes, to_corners
from detviz.results.report import Report
from detviz.review import Review
from detviz.review.decisions import suspected_labels
from detviz.review.replay import CHANGES, changes_of
from detviz.review.reports import changes_in_report
from detviz.review.shapes import scored_labels

__all__ = ["LABEL_COLUMNS", "edit_rows", "label_rows", "with_decisions", "with_edits"]

LABEL_COLUMNS = ("image_id", "file_name", "annotation_id", "class", *CORNERS, "change")


def with_decisions(suspects: LazyTable, review: Review) -> LazyTable:
    """Adds `decision`, which is missing while a suspect is open, and its row in the table `labels`."""
    editor = review.editor
    made, label = (
        editor.decisions.remove_categories("open"),
        suspected_labels(editor.original, editor.suspects),
    )
    return suspects.with_columns({"decision": lambda rows: made[rows], "label": lambda rows: label[rows]})


def label_rows(review: Review, report: Report) -> LazyTable:
    """The labels as they stand, also of classes that the report leaves out, so nobody draws them again."""
    edited = review.editor.edited
    return _table(review, report, changes_of(edited), edited.present)


def edit_rows(review: Review, report: Report) -> LazyTable:
    """The changed labels, counted as the report's revision counts them."""
    changes = changes_in_report(review.editor.original, review.editor.edited)
    return _table(review, report, changes, changes > 0)


def with_edits(objects: LazyTable, review: Review, report: Report) -> LazyTable:
    """The report's objects, with each edited label in its object's row, and added ones in rows after them."""
    if not review.editor.journal.operations:
        return objects
    edits, object_images = edit_rows(review, report), report.view.matching.objects.image
    rows = np.array(edits["object"], np.int64)
    added = rows < 0
    rows[added] = len(object_images) + np.arange(added.sum())
    index, images = pd.Index(rows), np.append(object_images, np.asarray(edits["image"])[added])

    def column(name: str) -> Column:
        def values(wanted: NDArray[np.int64]) -> NDArray[np.object_]:
            at, merged = index.get_indexer(pd.Index(wanted)), np.full(len(wanted), None)
            merged[at < 0] = as_objects(np.asarray(objects.columns[name](wanted[at < 0])).tolist())
            if name in edits.columns:
                merged[at >= 0] = as_objects(np.asarray(edits.take(at[at >= 0])[name]).tolist())
            return merged

        return values

    columns = {name: column(name) for name in objects.columns} | {"image": lambda wanted: images[wanted]}
    return LazyTable(objects.name, np.append(objects.rows, rows[added]), columns)


def _table(review: Review, report: Report, changes: NDArray[np.int8], wanted: NDArray[np.bool_]) -> LazyTable:
    original, edited = review.editor.original, review.editor.edited
    boxes, geometry = edited.boxes, report.data.geometry
    image = original.report_images[boxes.image]
    in_scope = np.append(report.view.scope.includes, False)[image]
    looks = np.where((edited.crowd | edited.difficult) & (changes == 0), len(CHANGES), changes)

    def named(codes: Any, names: Sequence[str]) -> Column:
        dtype = pd.CategoricalDtype(pd.Index(names))
        return lambda rows: pd.Categorical.from_codes(codes[rows], dtype=dtype)

    def corner(axis: int) -> Column:
        return lambda rows: to_corners(shaped(rows).xywh)[:, axis]

    def shaped(rows: NDArray[np.int64]) -> Boxes:
        return scored_labels(original, edited, rows) if geometry.has_shapes else boxes.take(rows)

    columns: dict[str, Column] = {
        "annotation_id": lambda rows: np.asarray(boxes.id)[rows],
        "class": named(boxes.label, edited.classes.names),
        **{name: corner(axis) for axis, name in enumerate(CORNERS)},
        "change": named(changes, CHANGES),
        "outcome": named(looks, [*CHANGES, "ignored"]),  # which gives a shape its colour
        "object": lambda rows: pd.Index(original.object_rows).get_indexer(pd.Index(rows)),
    }
    if geometry.drawn_as:
        columns[geometry.drawn_as] = lambda rows: geometry.outlines(shaped(rows).instances)
    rows = np.flatnonzero(in_scope & wanted)
    return LazyTable("label", rows, image_columns(report.view.matching, image) | columns, LABEL_COLUMNS)
