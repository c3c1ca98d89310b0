"""What Open Images keeps in files beside its boxes: verified image-level labels, and the class hierarchy."""

import re
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from detviz._support.columns import as_numbers, as_objects
from detviz._support.loading import parse_json, read_bytes
from detviz.data.annotations import Annotations, Origin
from detviz.data.fields import Fields
from detviz.data.readers.common import unknown_sizes
from detviz.data.readers.frames import read_frame
from detviz.data.readers.headings import column_key
from detviz.data.tables import Classes, Images
from detviz.errors import InputError, a_few

__all__ = ["with_files_beside"]

_LABEL_COLUMNS = ("imageid", "labelname", "confidence")
_SPLIT = re.compile("train|val|test")


def with_files_beside(dataset: Annotations, path: Path) -> Annotations:
    """For boxes read from `path`. The names are those of the downloads, or of FiftyOne's copy of them."""
    notices = list(dataset.notices)
    if labels := _only(path, "*human-imagelabels*.csv", "classifications.csv"):
        dataset = _with_image_labels(dataset, labels)
        notices.append(f"Image-level labels were taken from {labels}.")
    if dataset.classes.id is None and (tree := _only(path, "*hierarchy*.json", "../metadata/hierarchy.json")):
        dataset = _with_hierarchy(dataset, tree)
        notices.append(f"The class hierarchy was taken from {tree}.")
    return replace(dataset, notices=tuple(notices))


def _only(path: Path, *patterns: str) -> Path | None:
    """The file of the same split, and as expanded or not as the boxes."""
    split = set(_SPLIT.findall(path.name))
    found = [file for pattern in patterns for file in sorted(path.parent.glob(pattern))]
    found = [file for file in found if not split or set(_SPLIT.findall(file.name)) <= split]
    found = [file for file in found if ("expanded" in file.name) == ("expanded" in path.name)] or found
    if len(found) > 1:
        raise InputError(
            f"{a_few(file.name for file in found)} could each go with {path}. Keep one beside it."
        )
    return found[0] if found else None


def _with_image_labels(dataset: Annotations, path: Path) -> Annotations:
    """An image without boxes is known only by these, and false alarms on it count."""
    table = read_frame(path, _LABEL_COLUMNS, needed=3).rename(columns=column_key)
    is_present = (
        as_numbers(
            table["confidence"].tolist(), "Confidence", Origin(str(path), "line", table.index.to_numpy())
        )
        > 0
    )
    images = dataset.images
    key = "file_name" if images.id is None else "id"
    known = pd.Index(map(str, getattr(images, key)))
    added = pd.Index(table["imageid"].unique()).difference(known, sort=False)
    ids = as_objects([*known, *added])
    fields = Fields.concat([images.fields, Fields()], [len(known), len(added)])
    for name, rows in (("pos_category_ids", is_present), ("neg_category_ids", ~is_present)):
        lists = table[rows].groupby("imageid")["labelname"].agg(list).to_dict()
        fields[name] = as_objects([lists.get(id_, []) for id_ in ids])
    named: dict[str, Any] = {key: ids}
    images = Images(np.vstack([images.size, unknown_sizes(len(added))]), fields=fields, **named)
    return replace(dataset, images=images)


def _with_hierarchy(dataset: Annotations, path: Path) -> Annotations:
    """The root is no class. A class may have several parents, and its `Part`s are not its kind."""
    parents: dict[str, list[str]] = {name: [] for name in dataset.classes.keys()}  # noqa: SIM118
    try:
        nodes = [(node, None) for node in parse_json(read_bytes(path), path)["Subcategory"]]
        for node, parent in nodes:  # which grows
            parents.setdefault(node["LabelName"], []).extend([parent] if parent else [])
            nodes += [(child, node["LabelName"]) for child in node.get("Subcategory", ())]
    except (KeyError, TypeError, AttributeError) as error:
        raise InputError(
            f"{path} is not a tree of LabelName and Subcategory. Move it away from the boxes."
        ) from error
    classes = Classes(
        name=as_objects(list(parents)), fields=Fields(parents=as_objects(list(parents.values())))
    )
    return replace(dataset, classes=classes)
