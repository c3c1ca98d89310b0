"""Labels whose crops look like another class."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from detviz.analysis.label_issues.looks import FEWEST_LABELS, class_doubts, why_another_class
from detviz.appearance.embedders import Embedder
from detviz.appearance.embedding import embed_boxes, most_crops, name_vectors
from detviz.auditing.splits import AllSplits
from detviz.data.annotations import Annotations
from detviz.errors import InputError, Message, remedy

__all__ = ["with_wrong_classes"]

WORTH_A_LOOK = 0.1  # twice the chance that a label picked blindly is wrong


def with_wrong_classes(
    labels: pd.DataFrame, data: AllSplits, parts: list[Annotations], embedder: Embedder, sample: int | None
) -> tuple[pd.DataFrame, list[str]]:
    """Returns (the label table with these issues, `suggested_class` and `priority`; notices)."""
    has_pixels = np.array([part.image_source is not None for part in parts])[data.split[data.objects.image]]
    if not any(part.image_source is not None for part in parts):
        raise InputError(Message("An embedder needs the images. ", remedy("Pass their folder as {images}.")))
    is_sound = labels["issue"].isna().to_numpy()
    sound = np.flatnonzero(
        is_sound & has_pixels & data.objects.regular & np.isfinite(data.objects.xywh).all(1)
    )
    chosen = np.sort(np.random.default_rng(0).permutation(sound)[: most_crops(embedder, len(sound), sample)])
    notices: list[str] = []
    if len(chosen) < len(sound):
        problem = f"The embedder checked the class of {len(chosen):,} of {len(sound):,} labels, at random. "
        notices.append(Message(problem, remedy("For more, raise {sample}.")))
    rows, vectors = _embedded(data, parts, embedder, chosen)
    issue, why = (
        pd.Categorical(labels["issue"]).add_categories(["wrong_class"]),
        labels["why"].to_numpy(object, copy=True),
    )
    suggested, priority = np.full(len(labels), None), np.where(is_sound, np.nan, 1.0)
    names = data.class_names
    doubts = class_doubts(data.objects.take(rows), vectors, len(names), name_vectors(embedder, names))
    if doubts is None:
        notices.append(f"No class was checked by looks, which takes {FEWEST_LABELS} labels and two classes.")
    else:
        doubted = doubts.has_reason & (doubts.chance >= WORTH_A_LOOK)
        rows = rows[doubted]
        issue[rows], priority[rows] = "wrong_class", doubts.chance[doubted]
        suggested[rows] = names[doubts.proposed[doubted]]
        for row, by_looks in zip(rows, doubts.by_looks[doubted], strict=True):
            why[row] = why_another_class(names[data.objects.label[row]], suggested[row], by_looks=by_looks)
    return labels.assign(issue=issue, why=why, suggested_class=suggested, priority=priority), notices


def _embedded(
    data: AllSplits, parts: list[Annotations], embedder: Embedder, rows: NDArray[np.intp]
) -> tuple[NDArray[np.intp], NDArray[np.float32]]:
    """Those of these labels that have pixels, and their vectors. Each split has its own image source."""
    found, image = [], data.objects.image
    for split, part in enumerate(parts):
        own, first = rows[data.split[image[rows]] == split], np.searchsorted(data.split, split)
        if part.image_source is not None:
            boxes = image[own] - first, data.objects.xywh[own]
            seen, vectors = embed_boxes(embedder, part.image_source, part.images, *boxes)
            found.append((own[seen], vectors))
    seen_rows, seen_vectors = zip(*([pair for pair in found if len(pair[0])] or found[:1]), strict=True)
    return np.concatenate(seen_rows), np.concatenate(seen_vectors)
