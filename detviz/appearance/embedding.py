"""Embedding the objects and false alarms of an evaluation, or a sample of them."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import islice
from numbers import Integral
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from detviz._support.jobs import progress
from detviz.appearance.crops import square_crops
from detviz.appearance.embedders import Embedder, ModelEmbedder, Vectors
from detviz.appearance.framing import framed
from detviz.appearance.measures import rows_by_image
from detviz.appearance.stored import Doubted, Embeddings, with_class_vectors, with_embeddings
from detviz.appearance.vocabulary import WORDS
from detviz.data.images.records import ImageTable
from detviz.data.images.source import ImageSource
from detviz.data.tables import Boxes, EvaluationData
from detviz.errors import InputError
from detviz.matching.operating_point import View

__all__ = ["checked_count", "embed_boxes", "embedded", "most_crops", "name_vectors", "phrase_vectors"]

MOST_ON_A_CPU, MOST_OTHERWISE = 2000, 20_000  # objects, unless the user says
BATCH = 16
SAMPLED = "The embedder saw a sample of"


def embedded(view: View, embedder: Embedder, sample: int | None, doubted: Doubted) -> EvaluationData:
    """The view's data, with vectors for the objects in its scope, its kept predictions and its suspects."""
    data, rows, alarms = view.data, view.regular, view.fp
    most = most_crops(embedder, max(len(rows), 2 * len(alarms)), sample)
    chosen, weights = _sample(~view.point.found[rows], most)
    suspects = doubted.objects[view.scope.includes[data.objects.image[doubted.objects]]][: most // 4]
    objects = _embeddings(embedder, data, data.objects, rows[chosen], weights, suspects)
    drawn, weights = _sample(np.ones(len(alarms), bool), (most + 1) // 2)
    suspects = doubted.predictions[view.scope.includes[data.predictions.image[doubted.predictions]]]
    suspects = suspects[~np.isin(suspects, view.tp)][: min(most // 4, max(len(rows) // 4, 50))]
    predictions = _embeddings(embedder, data, data.predictions, alarms[drawn], weights, suspects)
    notices = [notice for notice in data.notices if not notice.startswith(SAMPLED)]
    if len(chosen) < len(rows) or len(drawn) < len(alarms):
        notices.append(
            f"{SAMPLED} {len(chosen):,} of {len(rows):,} objects, rich in misses, and {len(drawn):,} of "
            f"{len(alarms):,} false alarms. A failure mode counts those, and its rate is weighted to stand "
            "for all. Pass sample= to with_appearance() for more."
        )
    data = with_class_vectors(with_embeddings(data, objects), name_vectors(embedder, data.class_names))
    data = with_embeddings(data, _with_hits(view, predictions, objects), "predictions")
    data = framed(data, rows, doubted)
    return replace(data, notices=tuple(notices), embedder=embedder)


def _embeddings(
    embedder: Embedder,
    data: EvaluationData,
    boxes: Boxes,
    sampled: NDArray[Any],
    stands_for: NDArray[np.float64],
    suspects: NDArray[Any],
) -> Embeddings:
    assert data.image_source is not None
    rows = np.union1d(sampled, suspects)
    weights = np.zeros(len(rows))
    weights[np.searchsorted(rows, sampled)] = stands_for
    image, xywh = boxes.image[rows], boxes.xywh[rows]
    seen, vectors = embed_boxes(embedder, data.image_source, data.named_images, image, xywh)
    return Embeddings(rows[seen], vectors, weights[seen], _words(embedder, vectors), embedder.name)


def _with_hits(view: View, predictions: Embeddings, objects: Embeddings) -> Embeddings:
    """A true positive shows the object that it found, so it takes that vector and costs no crop."""
    hit = np.full(len(view.data.objects), -1)
    hit[view.assignment.object_of.row[view.tp]] = view.tp
    hits = objects._replace(rows=hit[objects.rows]).take(hit[objects.rows] >= 0)
    parts = [part for part in (predictions, hits) if len(part.rows)] or [predictions]
    rows, vectors, weights, words = (np.concatenate(own) for own in zip(*(p[:4] for p in parts), strict=True))
    order = np.argsort(rows)
    return Embeddings(rows[order], vectors[order], weights[order], words[order], objects.model)


def embed_boxes(
    embedder: Embedder, source: ImageSource, images: ImageTable, image: NDArray[Any], xywh: NDArray[Any]
) -> tuple[NDArray[np.intp], Vectors]:
    """The positions of the boxes that have pixels, and their vectors. Only a batch is held in memory."""

    def crops() -> Iterator[tuple[int, Image.Image]]:
        for row, boxes in enumerate(rows_by_image(image, len(images.size))):
            for start in range(0, len(boxes), 16 * BATCH):
                some = boxes[start : start + 16 * BATCH]
                for box, crop in zip(some, square_crops(source, images, row, xywh[some]), strict=True):
                    stage.advance()
                    if crop is not None:
                        yield box, crop

    seen, vectors = list[int](), list[Vectors]()
    with progress("Embedding", len(image)) as stage:
        waiting = crops()
        while batch := dict(islice(waiting, BATCH)):
            vectors.append(embedder.of_pictures(list(batch.values())))
            seen += batch
    order = np.argsort(seen)
    return np.array(seen, np.intp)[order], np.vstack(vectors or [np.empty((0, 1), np.float32)])[order]


def phrase_vectors(embedder: ModelEmbedder, phrases: Any) -> Vectors:
    texts = [f"a photo of {phrase}." for phrase in phrases]
    return np.vstack([embedder.of_texts(texts[at : at + BATCH]) for at in range(0, len(texts), BATCH)])


def name_vectors(embedder: Embedder, class_names: Any) -> Vectors | None:
    """None where the embedder reads no text."""
    if not (len(class_names) and isinstance(embedder, ModelEmbedder) and embedder.reads_text):
        return None
    return phrase_vectors(embedder, [str(name).replace("_", " ") for name in class_names])


def most_crops(embedder: Embedder, wanted: int, sample: int | None) -> int:
    return sample or (MOST_ON_A_CPU if wanted > MOST_ON_A_CPU and embedder.is_slow else MOST_OTHERWISE)


def checked_count(name: str, value: Any) -> int:
    if not isinstance(value, Integral) or isinstance(value, bool) or int(value) < 1:
        raise InputError(f"{name} must be a whole number from 1; got {value!r}.")
    return int(value)


def _sample(missed: NDArray[np.bool_], most: int) -> tuple[NDArray[np.intp], NDArray[np.float64]]:
    """Positions, half of them misses where there are enough, and how many objects each stands for.

    The order of preference is fixed, so that another model's sample shares crops with this one.
    """
    order = np.random.default_rng(0).permutation(len(missed))
    misses, hits = order[missed[order]], order[~missed[order]]
    taken = min(len(misses), max(most // 2, most - len(hits)))
    weights = np.zeros(len(missed))
    for group, count in ((misses, taken), (hits, min(len(hits), most - taken))):
        weights[group[:count]] = len(group) / max(count, 1)
    return np.flatnonzero(weights), weights[weights > 0]


def _words(embedder: Embedder, vectors: Vectors) -> NDArray[np.object_]:
    """The word that fits each crop best, or "" where the embedder reads no text."""
    if not len(vectors) or (words := name_vectors(embedder, WORDS)) is None:
        return np.full(len(vectors), "", object)
    fit = vectors @ words.T
    return np.array(WORDS, object)[(fit - fit.mean(axis=0)).argmax(axis=1)]  # some words fit everything
