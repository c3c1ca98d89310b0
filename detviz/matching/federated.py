"""LVIS's federated labels: each image was checked for a few classes only."""

import numpy as np
from numpy.typing import NDArray

from detviz.data.tables import EvaluationData

__all__ = ["unverified"]


def unverified(data: EvaluationData) -> NDArray[np.bool_]:
    """The predictions that must not count when unmatched, since an unlabelled object may lie under them.

    A class is verified in an image that has its objects or lists it as absent, unless the image also lists
    it as not exhaustively labelled.
    """
    width = len(data.class_names)
    label_of = {
        str(id_): label for label, id_ in enumerate(data.class_fields.get("id", ())) if id_ is not None
    }

    def listed(field: str) -> list[int]:
        lists = enumerate(data.images.fields.get(field, ()))
        pairs = (
            (image, label_of.get(str(id_)))
            for image, ids in lists
            if isinstance(ids, list | tuple)
            for id_ in ids
        )
        return [image * width + label for image, label in pairs if label is not None]

    verified = np.zeros((len(data.images), width), bool)
    verified[data.objects.image, data.objects.label] = True
    verified.flat[listed("neg_category_ids")] = True
    verified.flat[listed("not_exhaustive_category_ids")] = False
    return ~verified[data.predictions.image, data.predictions.label]
