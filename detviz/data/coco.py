"""COCO data sets and result lists, from files or from memory."""

import os
from pathlib import Path
from typing import Any

import duckdb
import msgspec
import numpy as np
import pandas as pd

from detviz.data.dataset import Dataset
from detviz.data.tables import Boxes, Classes, Images

__all__ = ["read_coco"]


class Annotation(msgspec.Struct, gc=False):
    image_id: int | str
    category_id: int | str
    bbox: tuple[float, float, float, float]
    id: int | str = -1
    area: float = np.nan
    score: float = np.nan
    iscrowd: int = 0
    ignore: int = 0


class Document(msgspec.Struct, gc=False):
    images: list[dict[str, Any]]
    annotations: list[Annotation]
    categories: list[dict[str, Any]]


def read_coco(source: Any) -> Dataset:
    if isinstance(source, str | os.PathLike):
        path = Path(source)
        with path.open("rb") as file:
            is_list = file.read(64).lstrip().startswith(b"[")
        if is_list:
            return _from_results(_read_results(path), path)
        return _from_document(msgspec.json.decode(path.read_bytes(), type=Document), path)
    if isinstance(source, list):
        rows = msgspec.convert(source, list[Annotation])
        columns = {name: np.array([getattr(row, name) for row in rows]) for name in Annotation.__struct_fields__}
        return _from_results(columns, None)
    return _from_document(msgspec.convert(getattr(source, "dataset", source), Document), None)


def _read_results(path: Path) -> dict[str, Any]:
    with duckdb.connect() as connection:
        columns = connection.execute(
            "SELECT image_id, category_id, score, bbox[1] x, bbox[2] y, bbox[3] w, bbox[4] h FROM read_json(?,"
            " columns={image_id: 'BIGINT', category_id: 'BIGINT', bbox: 'DOUBLE[]', score: 'DOUBLE'})",
            [str(path)],
        ).fetchnumpy()
    return columns | {"bbox": np.column_stack([columns[name] for name in "xywh"])}


def _from_results(columns: dict[str, Any], path: Path | None) -> Dataset:
    image, image_ids = pd.factorize(columns["image_id"])
    label, class_ids = pd.factorize(columns["category_id"])
    boxes = Boxes(image.astype("i4"), label.astype("i4"), columns["bbox"].reshape(-1, 4), score=columns["score"])
    return Dataset(Images(np.full((len(image_ids), 2), np.nan), image_ids), Classes(class_ids), boxes, path)


def _from_document(document: Document, path: Path | None) -> Dataset:
    records = pd.DataFrame(document.images, dtype=object).reindex(
        columns=list(dict.fromkeys(["id", "file_name", "width", "height", *document.images[0]]))
    )
    images = Images(
        size=records[["width", "height"]].to_numpy(float),
        id=np.array(records["id"].tolist()),
        file_name=records["file_name"].to_numpy(object),
        fields={name: records[name].to_numpy(object) for name in records.columns[4:]},
    )
    classes = Classes(
        np.array([category["id"] for category in document.categories]),
        np.array([category["name"] for category in document.categories], object),
    )
    rows = document.annotations
    xywh = np.array([row.bbox for row in rows], float).reshape(-1, 4)
    area = np.array([row.area for row in rows], float)
    boxes = Boxes(
        image=pd.Index(images.id).get_indexer(pd.Index([row.image_id for row in rows])).astype("i4"),
        label=pd.Index(classes.id).get_indexer(pd.Index([row.category_id for row in rows])).astype("i4"),
        xywh=xywh,
        id=np.array([row.id for row in rows]),
        area=np.where(np.isnan(area), xywh[:, 2] * xywh[:, 3], area),
        crowd=np.array([row.iscrowd or row.ignore for row in rows], bool),
    )
    return Dataset(images, classes, boxes, path)
