"""Appearance as fields of a report's tables, so that it follows their rows into scopes and saved files."""

from base64 import b64decode, b64encode
from dataclasses import replace
from typing import Any, Literal, NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from detviz.data.fields import APPEARANCE, Fields
from detviz.data.tables import Boxes, EvaluationData, Images
from detviz.errors import InputError

__all__ = [
    "MEASURES",
    "Doubted",
    "Embeddings",
    "Side",
    "class_vectors",
    "embeddings_of",
    "framing_of",
    "has_embeddings",
    "image_measures",
    "object_measures",
    "with_class_vectors",
    "with_embeddings",
    "with_framing",
    "with_measures",
]

Table = TypeVar("Table", Boxes, Images)
Side = Literal["objects", "predictions"]

MEASURES = ("brightness", "contrast", "sharpness", "noise", "saturation")
EMBEDDING_FIELDS = ("vector", "weight", "word", "model")


class Doubted(NamedTuple):
    """Rows of the boxes that label suspects rest on, the most suspect first."""

    objects: NDArray[np.integer]  # perhaps of a wrong class
    predictions: NDArray[np.integer]  # perhaps of an object without a label
    loose_labels: NDArray[np.integer]  # perhaps imprecise
    tight_predictions: NDArray[np.integer]  # one for each of those


class Embeddings(NamedTuple):
    """Of the objects, or the predictions, that an embedder has seen."""

    rows: NDArray[np.int64]  # ascending
    vectors: NDArray[np.float32]
    weights: NDArray[np.float64]  # how many each stands for in a sample; 0 if it is no part of the sample
    words: NDArray[np.object_]  # what each looks like, or ""
    model: str  # "" for a function

    def take(self, kept: NDArray[np.bool_]) -> "Embeddings":
        return Embeddings(
            self.rows[kept], self.vectors[kept], self.weights[kept], self.words[kept], self.model
        )


def with_embeddings(data: EvaluationData, found: Embeddings, side: Side = "objects") -> EvaluationData:
    columns = {name: np.full(len(getattr(data, side)), None) for name in EMBEDDING_FIELDS}
    columns["vector"][found.rows], columns["weight"][found.rows] = _as_texts(found.vectors), found.weights
    columns["word"][found.rows], columns["model"][found.rows] = found.words, found.model
    return replace(data, **{side: _with(getattr(data, side), columns)})


def has_embeddings(data: EvaluationData, side: Side = "objects") -> bool:
    return APPEARANCE + "vector" in getattr(data, side).fields


def embeddings_of(data: EvaluationData, side: Side = "objects") -> Embeddings:
    if not has_embeddings(data, side):
        raise InputError("This needs an embedder. Call report.with_appearance(embedder=True) first.")
    fields = getattr(data, side).fields
    texts, weights, words, models = (fields[APPEARANCE + name] for name in EMBEDDING_FIELDS)
    rows = np.flatnonzero([isinstance(text, str) for text in texts])
    vectors = _as_vectors(texts[rows])
    return Embeddings(rows, vectors, weights[rows].astype(float), words[rows], next(iter(models[rows]), ""))


def with_class_vectors(data: EvaluationData, names: NDArray[np.float32] | None) -> EvaluationData:
    """Of the classes' names, or None, which removes those of an earlier embedder."""
    column = {} if names is None else {APPEARANCE + "vector": _as_texts(names)}
    return replace(data, class_fields=Fields(data.class_fields.stated() | column))


def class_vectors(data: EvaluationData) -> NDArray[np.float32] | None:
    texts = data.class_fields.get(APPEARANCE + "vector")
    return None if texts is None or not all(isinstance(text, str) for text in texts) else _as_vectors(texts)


def with_framing(
    data: EvaluationData, doubted: Doubted, of_labels: NDArray[Any], of_predictions: NDArray[Any]
) -> EvaluationData:
    def filled(boxes: Boxes, rows: NDArray[np.integer], values: NDArray[Any]) -> Boxes:
        column = np.full(len(boxes), np.nan)
        column[rows] = values.round(4)
        return _with(boxes, {"framing": column})

    objects = filled(data.objects, doubted.loose_labels, of_labels)
    predictions = filled(data.predictions, doubted.tight_predictions, of_predictions)
    return replace(data, objects=objects, predictions=predictions)


def framing_of(boxes: Boxes) -> NDArray[np.float64]:
    """NaN where it was not measured."""
    return np.asarray(boxes.fields.get(APPEARANCE + "framing", np.full(len(boxes), np.nan)), float)


def _as_texts(vectors: NDArray[np.float32]) -> NDArray[np.object_]:
    """A field holds one plain value per row, so a vector is the base64 of its 16-bit floats."""
    return np.array([b64encode(vector.tobytes()).decode() for vector in vectors.astype("<f2")], object)


def _as_vectors(texts: NDArray[np.object_]) -> NDArray[np.float32]:
    numbers = np.frombuffer(b"".join(map(b64decode, texts)), "<f2").astype(np.float32)
    return numbers.reshape(len(texts), -1 if len(texts) else 1)


def with_measures(data: EvaluationData, of_images: NDArray[Any], of_objects: NDArray[Any]) -> EvaluationData:
    """Each array has a column for each of `MEASURES`."""
    return replace(
        data,
        images=_with(data.images, dict(zip(MEASURES, of_images.T, strict=True))),
        objects=_with(data.objects, dict(zip(MEASURES, of_objects.T, strict=True))),
    )


def object_measures(data: EvaluationData) -> dict[str, NDArray[np.float64]]:
    """Per object, by name. Empty until appearance is measured."""
    return _measures(data.objects.fields, "")


def image_measures(data: EvaluationData) -> dict[str, NDArray[np.float64]]:
    """Per image, by names such as `image_brightness`."""
    return _measures(data.images.fields, "image_")


def _measures(fields: Fields, prefix: str) -> dict[str, NDArray[np.float64]]:
    held = [name for name in MEASURES if APPEARANCE + name in fields]
    return {prefix + name: np.asarray(fields[APPEARANCE + name], float) for name in held}


def _with(table: Table, columns: dict[str, NDArray[Any]]) -> Table:
    return replace(table, fields=Fields(table.fields | {APPEARANCE + n: c for n, c in columns.items()}))
