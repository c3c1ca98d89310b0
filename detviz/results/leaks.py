"""Evaluated images that a model was trained on: finding exact copies, and scoring without them."""

import os
from collections import defaultdict
from contextlib import suppress
from dataclasses import replace
from hashlib import sha256
from pathlib import Path
from typing import Protocol

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from detviz._support.caching import cached
from detviz._support.formats import score
from detviz.analysis.metrics import counts
from detviz.data.images.stores import FolderImages
from detviz.data.readers.yolo import training_images
from detviz.data.tables import EvaluationData
from detviz.errors import InputError
from detviz.matching.operating_point import View
from detviz.matching.scopes import Scope, nested

__all__ = ["KnowsLeaks", "leak_notices", "without_leaks"]

TAG = "leaked"
START = 4096  # bytes that tell most files of one size apart


class KnowsLeaks(Protocol):
    def leaked_among(self, data: EvaluationData) -> NDArray[np.bool_]: ...


def without_leaks(view: View, audit: KnowsLeaks | None) -> View:
    """The same matches and confidence, in the scope of the images that are not leaked."""
    data = view.data
    if audit is not None and not hasattr(audit, "leaked_among"):
        raise InputError(f"without_leaks takes the result of detviz.audit(); got a {type(audit).__name__}.")
    leaked = _exact_copies(data) if audit is None else audit.leaked_among(data)
    if leaked is None:
        raise InputError(
            f"No training images are known beside {data.name}. "
            "Pass an audit of all splits: report.without_leaks(detviz.audit(...))."
        )
    if not (view.scope.includes & ~leaked).any():
        raise InputError("Every evaluated image is leaked, so none is left to score.")
    split_by = tuple(dict.fromkeys([*data.split_by, TAG]))
    tagged = replace(data, tags=data.tags | {TAG: pd.Categorical(leaked)}, split_by=split_by)
    point, key = view.point, nested(view.scope.key, (TAG, False))
    return View.of(view.matching.with_data(tagged), view.assignment.iou_threshold, point.setting, key)


def leak_notices(view: View) -> list[str]:
    """Says how many images in the scope are files of the training split, and the score without them."""
    leaked, includes = _exact_copies(view.data.unredacted or view.data), view.scope.includes
    if leaked is None or not (count := int((leaked & includes).sum())):
        return []
    said = f"Exact copies of training images: {count:,} of the {includes.sum():,} evaluated."
    if (rest := includes & ~leaked).any():
        clean = View(view.point, Scope(nested(view.scope.key, (TAG, "exact copies")), rest))
        said += f" Without them, mAP is {score(counts.summary(clean)['map'])}."
    return [f"{said} An audit of the data set also finds altered copies."]


@cached
def _exact_copies(data: EvaluationData) -> NDArray[np.bool_] | None:
    """A flag per image; None without a training split apart from it. Only files of equal size are opened."""
    path, source = data.truth_source.path, data.image_source
    if path is None or data.truth_source.format != "YOLO" or not isinstance(source, FolderImages):
        return None
    with suppress(InputError, OSError):  # a saved report outlives its files
        if training := training_images(path):
            evaluated = [os.fspath(file or "") for file in source.paths(data.named_images)]
            if not set(filter(None, evaluated)) <= set(training):
                return _have_twins(evaluated, training)
    return None


def _have_twins(files: list[str], others: list[str]) -> NDArray[np.bool_]:
    sides = [files, others]
    # Each key is dearer than the last, and is worked out only for files that all before it left paired.
    for key in (os.path.getsize, lambda file: _digest(file, START), _digest):
        groups: dict[object, tuple[list[str], list[str]]] = defaultdict(lambda: ([], []))
        for side, own in enumerate(sides):
            for file in own:
                with suppress(OSError):
                    groups[key(file)][side].append(file)
        paired = [group for value, group in groups.items() if value and all(group)]
        sides = [[file for group in paired for file in group[side]] for side in (0, 1)]
    return pd.Index(files).isin(sides[0])


def _digest(file: str, length: int = -1) -> bytes:
    with Path(file).open("rb") as stream:
        return sha256(stream.read(length)).digest()
