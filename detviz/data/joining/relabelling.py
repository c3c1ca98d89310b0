"""The user's changes to what the labels mean: objects to ignore, and classes to merge."""

import re
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from detviz._support.columns import as_name, as_objects, plain
from detviz.data.fields import Fields
from detviz.data.joining.selection import class_row
from detviz.data.tables import EvaluationData, to_corners
from detviz.errors import InputError, Option, a_few

__all__ = ["MEMBERS", "Ignore", "MergeClasses", "ignore_objects", "merge_classes", "supercategories"]

Ignore = str | Callable[[pd.DataFrame], Any] | None
MergeClasses = str | Mapping[str, Iterable[str | int]] | None

MEMBERS = "members"  # the field that lists the classes which a merged class stands for
# `class` is a keyword to pandas' parser, so it needs backticks wherever it is not quoted already.
_BARE_CLASS = re.compile(r"""('[^']*'|"[^"]*"|`[^`]*`)|\bclass\b""")


def ignore_objects(data: EvaluationData, rule: Ignore) -> EvaluationData:
    """The objects that meet a query, or that a function of their table marks, become ignore regions."""
    if rule is None:
        return data
    objects, table = data.objects, _object_table(data)
    answer: Any
    try:
        if isinstance(rule, str):
            query = _BARE_CLASS.sub(lambda found: found[1] or "`class`", rule)
            answer = table.eval(query, engine="python", local_dict={}, global_dict={})
        else:
            answer = rule(table)
        marked = pd.Series(answer, table.index).convert_dtypes()
        if marked.dtype != "boolean":
            raise ValueError("it must give True or False for each object")
    except Exception as error:
        raise InputError(
            Option("ignore"), f" failed: {error}. It sees the columns {a_few(table.columns, 30)}."
        ) from error
    ignored = marked.fillna(False).to_numpy(bool)
    by = f"that meet {rule!r}" if isinstance(rule, str) else "that the ignore function marks"
    notice = f"Ignored {(ignored & objects.regular).sum():,} of {objects.regular.sum():,} objects, {by}."
    crowd, ignore = (
        ignored if flags is None else flags | ignored for flags in (objects.crowd, objects.ignore)
    )
    return replace(
        data, objects=replace(objects, crowd=crowd, ignore=ignore), notices=(*data.notices, notice)
    )


def merge_classes(data: EvaluationData, groups: MergeClasses) -> EvaluationData:
    """Each group is one class, on both sides. A class in no group stays as it is."""
    if groups is None:
        return data
    label, names = pd.factorize(_merged_names(data, groups))
    members = [np.flatnonzero(label == merged) for merged in range(len(names))]

    def shared(values: NDArray[Any]) -> NDArray[np.object_]:
        return as_objects(
            [values[rows[0]] if len(set(map(str, values[rows]))) == 1 else None for rows in members]
        )

    fields = Fields({name: shared(values) for name, values in data.class_fields.items()})
    fields[MEMBERS] = as_objects([data.class_names[rows].tolist() for rows in members])
    objects, predictions = (
        replace(side, label=label.astype(np.int32)[side.label]) for side in (data.objects, data.predictions)
    )
    return replace(
        data,
        objects=objects,
        predictions=predictions,
        class_names=names,
        truth_classes=len(set(label[: data.truth_classes])),
        class_fields=fields,
    )


def supercategories(data: EvaluationData) -> NDArray[np.object_]:
    """Each class's, or None. Roboflow writes "none" for a class that has none."""
    stated = data.class_fields.get("supercategory", np.full(len(data.class_names), None))
    return as_objects([None if name in (None, "", "none") else as_name(name) for name in stated])


def _merged_names(data: EvaluationData, groups: MergeClasses) -> NDArray[np.object_]:
    option = Option("merge_classes")
    if isinstance(groups, str) and groups == "supercategory":
        if not any(stated := supercategories(data)):
            raise InputError(option, f": the classes of {data.name} have no supercategory. Give the groups.")
        return np.where(pd.isna(stated), data.class_names, stated)
    if not isinstance(groups, Mapping):
        raise InputError(
            option, f""" is {groups!r}; give "supercategory" or {{"vehicle": ["car", "bus"]}}."""
        )
    group_of: dict[int, str] = {}
    for group, keys in groups.items():
        for key in plain(keys) if np.iterable(keys) and not isinstance(keys, str) else [keys]:
            if (other := group_of.setdefault(class_row(data, key), as_name(group))) != as_name(group):
                raise InputError(option, f" puts {key!r} in both {other!r} and {group!r}. Choose one.")
    return as_objects([group_of.get(row, name) for row, name in enumerate(data.class_names)])


def _object_table(data: EvaluationData) -> pd.DataFrame:
    objects = data.objects
    fields = {name: values[objects.image] for name, values in data.images.fields.items()} | objects.fields
    table = pd.DataFrame(fields, pd.RangeIndex(len(objects))).infer_objects()
    for name in table.columns[table.dtypes.map(lambda dtype: dtype.kind == "O")]:
        with suppress(ValueError, TypeError):  # formats without types hold numbers as text
            table[name] = pd.to_numeric(table[name])
    geometry = dict(zip(("x1", "y1", "x2", "y2"), to_corners(objects.xywh).T, strict=True))
    geometry |= {"width": objects.xywh[:, 2], "height": objects.xywh[:, 3], "area": objects.coco_area}
    return table.assign(**geometry, **{"class": data.class_names[objects.label]})
