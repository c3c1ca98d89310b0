"""More like this: the objects, or the unlabelled images, that look most like some rows or words."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from detviz._support.columns import as_objects
from detviz._support.files import PathLike
from detviz.analysis.rows import CORNERS, object_rows
from detviz.appearance.embedders import Embedder, ModelEmbedder, Vectors, unit_length
from detviz.appearance.embedding import checked_count, embed_boxes, phrase_vectors
from detviz.appearance.stored import Embeddings, embeddings_of, has_embeddings
from detviz.data.images.files import is_image, list_files
from detviz.data.images.stores import FolderImages
from detviz.data.tables import Images
from detviz.errors import InputError
from detviz.matching.operating_point import View
from detviz.results.selections import images_of

__all__ = ["similar"]

# A pool's image is seen whole and in four overlapping parts, as x, y, width and height out of 1,000.
PARTS = np.array([[0, 0, 1000, 1000], *([x, y, 550, 550] for x in (0, 450) for y in (0, 450))], float)
NEAR_REPEAT = 0.95  # the cosine similarity of two whole images


def similar(view: View, query: Any, pool: PathLike | None, count: int) -> pd.DataFrame:
    held, count = embeddings_of(view.data), checked_count("count", count)
    if not isinstance(query, str | pd.DataFrame):
        query = _objects_at(view, query)
    wanted = _query_vector(view, held, query)
    if pool is not None:
        return _from_pool(_embedder(view, held), wanted, Path(pool).expanduser(), count)
    asked: Any = query.index if isinstance(query, pd.DataFrame) and query.index.name == "object" else []
    held = held.take(np.isin(held.rows, view.regular) & ~np.isin(held.rows, asked))
    similarity = held.vectors @ wanted if len(held.rows) else np.empty(0)
    best = np.argsort(-similarity, kind="stable")[:count]
    table = object_rows(view)
    return (
        table.take(np.searchsorted(table.rows, held.rows[best])).frame().assign(similarity=similarity[best])
    )


def _objects_at(view: View, indexes: Any) -> pd.DataFrame:
    table, rows = object_rows(view), np.ravel(indexes)
    if rows.dtype.kind not in "iu" or not np.isin(rows, table.rows).all():
        raise InputError("similar() takes words, rows of objects or detections, or indexes of objects.")
    return table.take(np.searchsorted(table.rows, rows)).frame()


def _query_vector(view: View, held: Embeddings, query: str | pd.DataFrame) -> Vectors:
    if isinstance(query, str):
        embedder = _embedder(view, held)
        if not (isinstance(embedder, ModelEmbedder) and embedder.reads_text):
            raise InputError("This embedder reads no text. Pass rows, or use with_appearance(embedder=True).")
        return phrase_vectors(embedder, [query])[0]
    if query.empty or not set(CORNERS) <= set(query.columns):
        raise InputError("similar() needs at least one row with a box, from objects or detections.")
    of_predictions = query.index.name == "detection" and has_embeddings(view.data, "predictions")
    own = embeddings_of(view.data, "predictions") if of_predictions else held
    vectors = own.vectors[np.isin(own.rows, query.index) & (of_predictions or query.index.name == "object")]
    if not len(vectors) and (source := view.data.image_source) is not None:
        corners, image = query[list(CORNERS)].to_numpy(float), images_of(view.data, query)
        xywh = np.hstack([corners[:, :2], corners[:, 2:] - corners[:, :2]])
        _, vectors = embed_boxes(_embedder(view, held), source, view.data.named_images, image, xywh)
    if not len(vectors):
        raise InputError("The images of these rows cannot be read. Pass images= to evaluate() or load().")
    return unit_length(vectors.sum(axis=0, keepdims=True))[0]


def _embedder(view: View, held: Embeddings) -> Embedder:
    """A saved report names its model, but a file must not be able to start a download."""
    if view.data.embedder is None and not held.model:
        raise InputError("A saved report does not keep its function. Call with_appearance(embedder) again.")
    return view.data.embedder or ModelEmbedder(held.model, may_download=False)


def _from_pool(embedder: Embedder, wanted: Vectors, folder: Path, count: int) -> pd.DataFrame:
    names = sorted(filter(is_image, list_files(folder))) if folder.is_dir() else []
    images = Images(np.full((len(names), 2), 1000.0), file_name=as_objects(names))
    image, boxes = np.arange(len(names)).repeat(len(PARTS)), np.tile(PARTS, (len(names), 1))
    seen, vectors = embed_boxes(embedder, FolderImages(folder.absolute()), images, image, boxes)
    if not len(seen):
        raise InputError(f"pool must be a folder of images, and {folder} holds none that can be read.")
    image, parts = image[seen][:: len(PARTS)], vectors.reshape(-1, len(PARTS), len(wanted))
    similarity, chosen = (parts @ wanted).max(axis=1), list[int]()
    for row in np.argsort(-similarity, kind="stable"):
        if (parts[chosen, 0] @ parts[row, 0] < NEAR_REPEAT).all():
            chosen.append(row)
        if len(chosen) == count:
            break
    return pd.DataFrame({"file_name": [names[n] for n in image[chosen]], "similarity": similarity[chosen]})
