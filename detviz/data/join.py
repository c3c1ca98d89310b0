"""Put ground truth and predictions on one image table and one class table."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from detviz.data.dataset import Dataset
from detviz.data.tables import Paired

__all__ = ["join"]


def join(
    truth: Dataset, predicted: Dataset, *, image_folder: Path | None = None, split_by: Sequence[str] = ()
) -> Paired:
    assert truth.images.id is not None
    assert truth.classes.name is not None
    images = truth.images.take(np.argsort(truth.images.id))
    assert images.id is not None
    image_ids, class_ids = pd.Index(images.id), pd.Index(truth.classes.id)
    objects = replace(truth.boxes, image=image_ids.get_indexer(truth.images.id).astype("i4")[truth.boxes.image])
    predictions = replace(
        predicted.boxes,
        image=image_ids.get_indexer(predicted.images.id).astype("i4")[predicted.boxes.image],
        label=class_ids.get_indexer(predicted.classes.id).astype("i4")[predicted.boxes.label],
        id=np.arange(len(predicted.boxes)),
    )
    return Paired(
        images=images,
        image_ids=images.id,
        class_names=truth.classes.name,
        truth_classes=len(truth.classes),
        objects=objects,
        predictions=predictions,
        tags={name: pd.Categorical(images.fields[name]) for name in split_by},
        split_by=tuple(split_by),
        image_folder=image_folder,
        name=truth.path.stem if truth.path else "ground truth",
    )
