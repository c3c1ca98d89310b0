"""What changes from one model to another: objects fixed and broken, false alarms that came and went."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from detviz.analysis.query import LazyTable
from detviz.analysis.rows import CORNERS, detection_rows, object_rows
from detviz.engine.matcher import match
from detviz.engine.pairs import find_pairs
from detviz.matching.operating_point import View
from detviz.matching.same_labels import same_objects

__all__ = ["CHANGES", "PUBLIC_COLUMNS", "ROW_COLUMNS", "Changed", "change_table", "changed"]

CHANGES = ("fixed", "broken", "false_alarm_gone", "false_alarm_new")
PUBLIC_COLUMNS = (
    "change", "image_id", "annotation_id", "class", *CORNERS, "reason", "score_before", "score_after",
)  # fmt: skip
ROW_COLUMNS = ("object_before", "detection_before", "object_after", "detection_after")
SAME_ALARM_IOU = 0.5  # two models' false alarms of one class are the same mistake from this box IoU

Rows = NDArray[np.int64]


class Changed(NamedTuple):
    """Each change as rows of the model that makes the mistake."""

    fixed: Rows  # objects that only the earlier model misses
    broken: Rows  # objects that only the later model misses
    false_alarm_gone: Rows  # predictions of the earlier model
    false_alarm_new: Rows  # predictions of the later model


def changed(before: View, after: View) -> Changed:
    """The counts reconcile: fixed less broken is the change in tp, and new less gone the change in fp."""
    return Changed(
        _missed_only_by(before, after), _missed_only_by(after, before), *_unshared_alarms(before, after)
    )


def change_table(before: View, after: View) -> pd.DataFrame:
    """A row per change. Beside PUBLIC_COLUMNS: `image`, and the rows in each model (-1 for none)."""
    rows = changed(before, after)
    parts = [
        _misses(before, after, rows.fixed, "before", "after"),
        _misses(after, before, rows.broken, "after", "before"),
        _alarms(before, rows.false_alarm_gone, "before"),
        _alarms(after, rows.false_alarm_new, "after"),
    ]
    table = pd.concat(parts, ignore_index=True).astype({"class": "category", "reason": "category"})
    table["change"] = pd.Categorical.from_codes(
        np.repeat(range(4), [len(p) for p in rows]), pd.Index(CHANGES)
    )
    return table[[*PUBLIC_COLUMNS, "image"]].join(table.reindex(columns=ROW_COLUMNS).fillna(-1).astype(int))


def _missed_only_by(view: View, other: View) -> Rows:
    return view.fn[other.point.found[same_objects(view.matching, other.matching)[view.fn]]]


def _unshared_alarms(before: View, after: View) -> tuple[Rows, Rows]:
    old, new = before.matching.predictions.take(before.fp), after.matching.predictions.take(after.fp)
    pairs = find_pairs(new.xywh, new.image, old.xywh, old.image, floor=SAME_ALARM_IOU)
    old_names, new_names = (pd.Index(view.data.class_names) for view in (before, after))
    pairs = pairs.where(old_names.get_indexer(new_names)[new.label[pairs.query]] == old.label[pairs.target])
    shared = pairs.where(match(pairs, [SAME_ALARM_IOU]).pair != 0)
    return np.delete(before.fp, shared.target), np.delete(after.fp, shared.query)


def _misses(view: View, other: View, rows: Rows, side: str, other_side: str) -> pd.DataFrame:
    """Objects that `view` misses and `other` finds, the surest finds first."""
    missed = _at(object_rows(view), rows)
    found = same_objects(view.matching, other.matching)[rows]
    table = _described(missed).assign(
        annotation_id=pd.array(np.asarray(missed["annotation_id"])),
        **_side(side, view, rows, missed["partner"]),
        **_side(other_side, other, found, other.assignment.prediction_of.row[found]),
    )
    return table.sort_values(f"score_{other_side}", ascending=False, kind="stable")


def _alarms(view: View, rows: Rows, side: str) -> pd.DataFrame:
    alarms = _at(detection_rows(view), rows)
    table = _described(alarms).assign(**_side(side, view, alarms["partner"], rows))
    return table.sort_values(f"score_{side}", ascending=False, kind="stable")


def _side(side: str, view: View, objects: Any, detections: Any) -> dict[str, Any]:
    score = np.append(view.matching.score, np.nan)[detections]
    return {f"object_{side}": objects, f"detection_{side}": detections, f"score_{side}": score}


def _at(table: LazyTable, rows: Rows) -> LazyTable:
    return table.take(np.searchsorted(table.rows, rows))


def _described(rows: LazyTable) -> pd.DataFrame:
    return pd.DataFrame(
        {name: np.asarray(rows[name]) for name in ("image", "image_id", "class", *CORNERS, "reason")}
    )
