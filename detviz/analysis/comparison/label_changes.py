"""What a revision did to the labels. They are paired by overlap, because ids seldom survive a revision."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from detviz.analysis.rows import CORNERS
from detviz.data.tables import Boxes, to_corners
from detviz.engine.matcher import match
from detviz.engine.overlaps import Overlaps
from detviz.engine.pairs import find_pairs
from detviz.matching.matches import Matching

__all__ = ["CHANGES", "MOVED_IOU", "PUBLIC_COLUMNS", "RELABELLED_IOU", "known_label_changes", "label_changes"]

CHANGES = ("added", "removed", "relabelled", "moved", "flagged")
PUBLIC_COLUMNS = (
    "change", "image_id", "class", "original_class", *CORNERS, "iou",
    "original_annotation_id", "revised_annotation_id",
)  # fmt: skip

ROUNDING = 0.05  # pixels by which an edge may shift when labels are written in another format
RELABELLED_IOU = 0.5  # from here, labels of two classes are on one object
MOVED_IOU = 0.3  # and from here, labels of one class; below it, neighbours in a crowd would pair up

Flags = NDArray[np.bool_]
Rows = NDArray[np.int64]


def label_changes(original: Matching, revised: Matching) -> pd.DataFrame:
    """A row per changed label, by image. Both sides must number their images alike.

    The class and box are the revised ones, except for a removed label. Beside PUBLIC_COLUMNS there are
    `image`, and the object's row on each side (-1 for none) as `object_original` and `object_revised`.
    """
    old, new = original.objects, revised.objects
    pairs = find_pairs(_padded(new), new.image, _padded(old), old.image, floor=MOVED_IOU)
    old_names, new_names = (pd.Index(side.data.class_names) for side in (original, revised))
    old_label = old_names.get_indexer(new_names)[new.label]
    same_class = old_label[pairs.query] == old.label[pairs.target]
    in_place = (
        np.abs(to_corners(new.xywh)[pairs.query] - to_corners(old.xywh)[pairs.target]).max(axis=1) <= ROUNDING
    )
    same_flags = _flags(revised)[pairs.query] == _flags(original)[pairs.target]
    untouched = same_class & in_place & same_flags & _same_shapes(old, new, pairs, in_place)

    chosen = _one_to_one(pairs, _by_preference(pairs.value, same_class, in_place, untouched))
    edited = chosen & ~untouched
    added = np.setdiff1d(np.arange(len(new)), pairs.query[chosen])
    removed = np.setdiff1d(np.arange(len(old)), pairs.target[chosen])
    edit = np.select([~same_class[edited], same_flags[edited]], ["relabelled", "moved"], "flagged")
    return _table(
        original,
        revised,
        change=["added"] * len(added) + ["removed"] * len(removed) + edit.tolist(),
        before=np.concatenate([np.full(len(added), -1), removed, pairs.target[edited]]),
        after=np.concatenate([added, np.full(len(removed), -1), pairs.query[edited]]),
        iou=np.concatenate([np.full(len(added) + len(removed), np.nan), pairs.value[edited]]),
    )


def known_label_changes(
    original: Matching, revised: Matching, *, change: list[str], before: Rows, after: Rows
) -> pd.DataFrame:
    """The same table, for changes whose object rows on each side (-1 for none) are known."""
    both = np.flatnonzero((before >= 0) & (after >= 0))
    own = np.arange(len(both), dtype=np.int32)  # as if each pair had an image to itself
    old, new = _padded(original.objects)[before[both]], _padded(revised.objects)[after[both]]
    pairs, iou = find_pairs(new, own, old, own, floor=1e-9), np.full(len(change), np.nan)
    iou[both] = np.bincount(pairs.query, pairs.value, len(both))
    return _table(original, revised, change=change, before=before, after=after, iou=iou)


def _by_preference(
    iou: NDArray[np.float64], same_class: Flags, in_place: Flags, untouched: Flags
) -> Iterator[Flags]:
    """Sets of pairs, the surest first, so that a new label cannot take an old one from its closer heir."""
    yield untouched
    yield in_place & same_class
    yield in_place
    for least in (0.9, 0.8, 0.7, 0.6, RELABELLED_IOU):
        yield same_class & (iou >= least)
    for least in (0.9, 0.7, RELABELLED_IOU):
        yield iou >= least
    for least in (0.4, MOVED_IOU):
        yield same_class & (iou >= least)


def _one_to_one(pairs: Overlaps, rounds: Iterator[Flags]) -> Flags:
    """Per pair, whether it is a match. Each round matches what earlier ones left free."""
    chosen = np.zeros(len(pairs), bool)
    free_query, free_target = np.ones(pairs.queries, bool), np.ones(pairs.targets, bool)
    for allowed in rounds:
        offered = allowed & free_query[pairs.query] & free_target[pairs.target]
        chosen[offered] = match(pairs.where(offered), [MOVED_IOU]).pair != 0
        free_query[pairs.query[chosen]] = free_target[pairs.target[chosen]] = False
    return chosen


def _padded(boxes: Boxes) -> NDArray[np.float64]:
    """A box without area overlaps nothing, not even itself, so it gets a little."""
    return np.hstack([boxes.xywh[:, :2], np.maximum(boxes.xywh[:, 2:], ROUNDING)])


def _flags(matching: Matching) -> NDArray[np.int64]:
    return 2 * matching.crowd + matching.objects.regular


def _same_shapes(old: Boxes, new: Boxes, pairs: Overlaps, among: Flags) -> Flags:
    """A mask or a pose can be redrawn within the same box."""
    same = among.copy()
    if old.shape is not None and new.shape is not None:
        before, after = old.shape.take(pairs.target[among]), new.shape.take(pairs.query[among])
        shapes = zip(before.to_coco(), after.to_coco(), strict=True)
        same[among] = [np.array_equal(a, b) if isinstance(a, np.ndarray) else a == b for a, b in shapes]
    return same


def _table(
    original: Matching, revised: Matching, *, change: list[str], before: Rows, after: Rows, iou: Any
) -> pd.DataFrame:
    old, new = _described(original, before), _described(revised, after)
    shown = new.where(new["image"].notna(), old, axis=0).astype({"image": int})
    table = shown[["image", *CORNERS]].assign(
        change=pd.Categorical(change, CHANGES),
        image_id=original.data.image_ids[shown["image"]],
        **{"class": pd.Categorical(shown["class"])},
        original_class=pd.Categorical(old["class"]),
        iou=iou,
        original_annotation_id=old["id"],
        revised_annotation_id=new["id"],
        object_original=before,
        object_revised=after,
    )
    return table.sort_values(["image", "change"], kind="stable", ignore_index=True)


def _described(matching: Matching, rows: Rows) -> pd.DataFrame:
    """These objects, with an empty row for each -1."""
    objects = matching.objects
    table = pd.DataFrame(to_corners(objects.xywh), columns=CORNERS).assign(
        image=objects.image,
        id=pd.Series(objects.id, dtype=object),  # as floats, long ids would be rounded
        **{"class": pd.Series(matching.data.class_names[objects.label], dtype=object)},
    )
    return table.reindex(rows).reset_index(drop=True)
