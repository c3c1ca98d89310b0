"""Federated labels, as LVIS and Open Images have them: each image was checked for a few classes only."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from detviz.data.fields import Fields
from detviz.data.tables import Boxes, EvaluationData

__all__ = ["as_labelled", "by_lvis_rules", "by_open_images_rules", "inherited"]

INHERITED = "inherited"  # the field that marks a label's copy in a class above its own

Keys = NDArray[np.int64]  # image * classes + class


def by_lvis_rules(data: EvaluationData) -> EvaluationData:
    """A class is verified in an image that has its objects or lists it as absent, unless it lists it as
    not exhaustively labelled.
    """
    verified = np.append(_keys(data, data.objects), _listed(data, "neg_category_ids"))
    return _excusing_others(data, np.setdiff1d(verified, _listed(data, "not_exhaustive_category_ids")))


def by_open_images_rules(data: EvaluationData) -> EvaluationData:
    """An object is also one of each class above its own, and an absent class has none below it."""
    below, above = _hierarchy(data)
    rows, labels = _related(data.objects.label, below, above)
    copies = replace(data.objects.take(rows), label=labels.astype(np.int32))
    copies = replace(copies, fields=Fields(copies.fields, **{INHERITED: np.full(len(rows), True, object)}))
    # The challenge's files come both plain and with these copies made already.
    stated, made = (
        pd.MultiIndex.from_arrays([_keys(data, side), *side.xywh.T]) for side in (data.objects, copies)
    )
    if (new := np.flatnonzero(~made.isin(stated))).size:
        data = replace(data, objects=Boxes.concat([data.objects, copies.take(new)]))
    if "neg_category_ids" not in data.images.fields:
        notice = "No image-level labels came with the boxes, so every class counts as verified."
        return replace(data, notices=(*data.notices, notice))
    verified = [_keys(data, data.objects)]
    for field, relation in (("pos_category_ids", (below, above)), ("neg_category_ids", (above, below))):
        image, label = np.divmod(keys := _listed(data, field), len(data.class_names))
        rows, labels = _related(label, *relation)
        verified += [keys, image[rows] * len(data.class_names) + labels]
    return _excusing_others(data, np.concatenate(verified))


def as_labelled(data: EvaluationData) -> EvaluationData:
    """Without the copies that a class hierarchy added."""
    copies = inherited(data.objects)
    return replace(data, objects=data.objects.take(np.flatnonzero(~copies))) if copies.any() else data


def inherited(objects: Boxes) -> NDArray[np.bool_]:
    return objects.fields.get(INHERITED, np.zeros(len(objects))).astype(bool)


def _excusing_others(data: EvaluationData, verified: Keys) -> EvaluationData:
    """An unlabelled object may lie under a prediction of any other class."""
    excused = ~pd.Index(_keys(data, data.predictions)).isin(verified)
    return replace(data, predictions=replace(data.predictions, ignore=excused))


def _keys(data: EvaluationData, boxes: Boxes) -> Keys:
    return boxes.image.astype(np.int64) * len(data.class_names) + boxes.label


def _listed(data: EvaluationData, field: str) -> Keys:
    """The classes that each image lists in a field, by id or by name."""
    label_of = {name: label for label, name in enumerate(data.class_names)}
    label_of |= {str(id_): n for n, id_ in enumerate(data.class_fields.get("id", ())) if id_ is not None}
    lists = (
        (image, ids)
        for image, ids in enumerate(data.images.fields.get(field, ()))
        if isinstance(ids, list | tuple)
    )
    pairs = ((image, label_of.get(str(id_))) for image, ids in lists for id_ in ids)
    return np.array(
        [image * len(data.class_names) + label for image, label in pairs if label is not None], np.int64
    )


def _hierarchy(data: EvaluationData) -> NDArray[np.int64]:
    """(2, n): each class with each of those above it, by its `parents`, or else its `supercategory`."""
    names, stated = data.class_names.tolist(), data.class_fields
    label_of = {name: label for label, name in enumerate(names)}
    parents: Any = stated.get(
        "parents", [[name] for name in stated.get("supercategory", [None] * len(names))]
    )
    pairs = []
    for label in range(len(names)):
        lineage = [label]
        for member in lineage:  # which grows
            found = dict.fromkeys(label_of[name] for name in parents[member] or () if name in label_of)
            lineage += [parent for parent in found if parent not in lineage]
        pairs += [(label, ancestor) for ancestor in lineage[1:]]
    return np.array(pairs, np.int64).reshape(-1, 2).T


def _related(labels: NDArray[np.integer], own: Keys, other: Keys) -> tuple[Keys, Keys]:
    """Returns (row, class) for each class that a row's label is paired with."""
    rows = pd.DataFrame({"own": labels, "row": np.arange(len(labels))})
    pairs = rows.merge(pd.DataFrame({"own": own, "other": other}))
    return pairs["row"].to_numpy(), pairs["other"].to_numpy()
