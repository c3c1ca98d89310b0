"""Labels and images that are wrong whatever a model says."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from detviz._support.columns import as_objects
from detviz._support.public_names import public_name
from detviz.analysis.rows import CORNERS
from detviz.auditing.scanning import Scan
from detviz.auditing.splits import AllSplits
from detviz.data.tables import to_corners
from detviz.engine.pairs import find_pairs
from detviz.matching.impossible_boxes import lies_outside

__all__ = ["IMAGE_ISSUES", "LABEL_ISSUES", "image_issues", "label_table"]

LABEL_ISSUES = ("impossible_box", "doubled_label", "conflicting_labels", "wrong_class")
IMAGE_ISSUES = ("unreadable", "wrong_size", "labelled_differently")
SAME_PLACE = 0.9  # IoU

Finding = tuple[str, NDArray[np.integer], list[str]]  # the issue, its rows, and why for each


def label_table(data: AllSplits, size: NDArray[np.float64]) -> pd.DataFrame:
    """Every label, with its `issue` if it has one. `size`, `x` and `y` are fractions of its image."""
    objects, names = data.objects, np.append(data.class_names, "")
    frame = size[objects.image]
    issue, why = np.full(len(objects), -1), np.full(len(objects), "", object)
    for name, rows, reasons in (*_in_one_place(data, names), *_impossible(data, frame)):  # the last one holds
        issue[rows], why[rows] = LABEL_ISSUES.index(name), as_objects(reasons)
    centre = (objects.xywh[:, :2] + objects.xywh[:, 2:] / 2) / frame
    columns = {
        **data.columns(objects.image),
        "image_id": data.image_ids[objects.image],
        "annotation_id": objects.id,
        "class": pd.Categorical.from_codes(objects.label, pd.Index(data.class_names)),
        **dict(zip(CORNERS, to_corners(objects.xywh).T, strict=True)),
        "size": np.sqrt((np.maximum(objects.xywh[:, 2:], 0) / frame).prod(axis=1)),
        "x": centre[:, 0],
        "y": centre[:, 1],
        "issue": pd.Categorical.from_codes(issue, pd.Index(LABEL_ISSUES[:-1])),  # the last needs an embedder
        "why": why,
    }
    return pd.DataFrame(columns).rename_axis("label")


def _impossible(data: AllSplits, frame: NDArray[np.float64]) -> Iterator[Finding]:
    xywh = data.objects.xywh
    # Fractions of an image that cannot be read have no pixels, which is the image's fault.
    is_unplaced = np.isnan(xywh).all(axis=1) & np.isnan(frame[:, 0])
    faults = {
        "It lies wholly outside its image.": lies_outside(xywh, frame),
        "It has no area.": (xywh[:, 2:] == 0).any(axis=1),
        "Its width or height is negative.": (xywh[:, 2:] < 0).any(axis=1),
        "Its box is not four finite numbers.": ~np.isfinite(xywh).all(axis=1) & ~is_unplaced,
        "It has no class.": data.objects.label < 0,
    }
    for why, flags in faults.items():
        yield "impossible_box", np.flatnonzero(flags), [why] * int(flags.sum())


def _in_one_place(data: AllSplits, names: NDArray[np.object_]) -> Iterator[Finding]:
    """The later label of each pair is the one reported."""
    objects = data.objects
    rows = np.flatnonzero(
        objects.regular & (objects.xywh[:, 2:] > 0).all(1) & np.isfinite(objects.xywh).all(1)
    )
    sound = objects.take(rows)
    pairs = find_pairs(sound.xywh, sound.image, sound.xywh, sound.image, floor=SAME_PLACE, crowd=None)
    once = pairs.query > pairs.target
    later, earlier, iou = rows[pairs.query[once]], rows[pairs.target[once]], pairs.value[once]
    is_doubled = objects.label[later] == objects.label[earlier]
    for issue, which in (("conflicting_labels", ~is_doubled), ("doubled_label", is_doubled)):
        others = zip(names[objects.label[earlier[which]]], iou[which], strict=True)
        reasons = [f"Another label, '{name}', has the same box (IoU {value:.2f})." for name, value in others]
        yield issue, later[which], reasons


def image_issues(data: AllSplits, scan: Scan) -> pd.DataFrame:
    """One row for each issue of an image."""
    unreadable = np.flatnonzero(pd.notna(scan.problem))
    resized = np.flatnonzero((np.abs(scan.size - data.size) >= 1).any(axis=1))
    sizes = "The labels say {:g} × {:g}, and the image is {:g} × {:g}."
    findings: list[Finding] = [
        ("unreadable", unreadable, scan.problem[unreadable].tolist()),
        ("wrong_size", resized, [sizes.format(*data.size[row], *scan.size[row]) for row in resized]),
        _labelled_differently(data, scan),
    ]
    issues, rows, reasons = zip(*findings, strict=True)
    image = np.concatenate(rows)
    columns = {
        "issue": pd.Categorical(np.repeat(issues, list(map(len, rows))), IMAGE_ISSUES),
        **data.columns(image),
        "image_id": data.image_ids[image],
        "why": pd.array([why for own in reasons for why in own], dtype=str),
    }
    return pd.DataFrame(columns).rename_axis("image_issue")


def _labelled_differently(data: AllSplits, scan: Scan) -> Finding:
    """Files with the same bytes as an earlier one, and another count of some class."""
    content = pd.factorize(scan.digest)[0]
    _, firsts, inverse = np.unique(content, return_index=True, return_inverse=True)
    first, starts = firsts[inverse], np.searchsorted(data.objects.image, np.arange(len(content) + 1))

    def classes(image: int) -> list[int]:
        return sorted(data.objects.label[starts[image] : starts[image + 1]].tolist())

    copies = np.flatnonzero((content >= 0) & (first != np.arange(len(content))))
    rows = np.array([row for row in copies.tolist() if classes(row) != classes(first[row])], np.int64)
    reasons = [
        f"The same file is in {data.names[data.split[other]]} as {public_name(data.file_names[other])}, "
        "with other classes or counts."
        for other in first[rows]
    ]
    return "labelled_differently", rows, reasons
