"""One table of images and one of classes for all shards, once they are known to go together."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from detviz._support.columns import as_objects
from detviz.data.fields import Fields
from detviz.data.tables import EvaluationData
from detviz.errors import InputError, a_few
from detviz.training.shards.outcomes import ShardOutcomes

__all__ = ["check_alike", "check_apart", "join_shard_classes", "join_shard_images", "on_classes"]

_DECLARE_CLASSES = ("COCO", "LVIS")  # other formats may list only the classes that their objects have


def check_alike(shards: Sequence[ShardOutcomes]) -> None:
    """Raises InputError if "auto" was settled differently for two shards, or they declare other classes."""
    settled: dict[str, Callable[[ShardOutcomes], str]] = {
        "protocol": lambda shard: shard.protocol,
        "geometry": lambda shard: shard.described.geometry.name,
    }
    for number, shard in enumerate(shards, 1):
        for option, value_of in settled.items():
            if value_of(shard) != value_of(shards[0]):
                raise InputError(
                    f"Shard 1 has the {option} {value_of(shards[0])!r}, and shard {number} has "
                    f"{value_of(shard)!r}. Pass {option} to choose one."
                )
        pair = shards[0].described, shard.described
        ours, theirs = (set(data.class_names[: data.truth_classes]) for data in pair)
        if ours != theirs and all(data.truth_source.format in _DECLARE_CLASSES for data in pair):
            raise InputError(
                f"Shards 1 and {number} disagree on classes: only one has {a_few(sorted(ours ^ theirs))}. "
                "Give every shard the same categories."
            )


def check_apart(shards: Sequence[ShardOutcomes]) -> None:
    """Raises InputError if shards share an image, disagree on a class, or hold each other's predictions."""
    join_shard_images(shards)
    _names_by_id([shard.described for shard in shards])
    strays = {str(key): number for number, shard in enumerate(shards, 1) for key in shard.evidence.strays}
    for number, shard in enumerate(shards if strays else (), 1):
        for key in sorted(strays.keys() & map(str, shard.image_ids.tolist())):
            raise InputError(
                f"Shard {strays[key]} has predictions on the image {key}, whose labels are in shard "
                f"{number}. Put each image's predictions in the shard of its labels."
            )


def join_shard_images(shards: Sequence[ShardOutcomes]) -> tuple[NDArray[Any], list[NDArray[np.int32]]]:
    """Returns all ids in COCO's ranking order, and for each shard its images' rows among them."""
    ids = [shard.image_ids for shard in shards]
    if len({own.dtype for own in ids}) > 1:
        ids = [as_objects(list(map(str, own))) for own in ids]
    distinct, rows, uses = np.unique(np.concatenate(ids), return_inverse=True, return_counts=True)
    by_shard = np.split(rows.astype(np.int32), np.cumsum(list(map(len, ids)))[:-1])
    if (uses > 1).any():
        shared = int((uses > 1).argmax())
        first, second, *_ = (number for number, own in enumerate(by_shard, 1) if shared in own)
        raise InputError(
            f"Shards {first} and {second} share the image {distinct.tolist()[shared]!r} "
            f"({(uses > 1).sum():,} are in several). Put each image in one shard, under an id of its own."
        )
    return distinct, by_shard


def join_shard_classes(parts: Sequence[EvaluationData]) -> tuple[EvaluationData, list[NDArray[np.int32]]]:
    """Returns the first with the classes of all, and for each shard its classes' rows among them."""
    name_of = _names_by_id(parts)
    # A shard without objects of a class knows its predictions only by id.
    known = {f"id {id_}": name for id_, name in name_of.items()}
    parts = [
        replace(part, class_names=as_objects([known.get(n, n) for n in part.class_names])) for part in parts
    ]
    whole = EvaluationData.concat(parts)
    if any(not np.array_equal(part.class_names, whole.class_names) for part in parts):
        id_of = {name: id_ for id_, name in name_of.items()}

        def place(row: int) -> tuple[Any, ...]:
            """As readers sort them."""
            key = id_of.get(name := whole.class_names[row], name)
            key = int(digits) if (digits := str(key).removeprefix("id ")).isdecimal() else key
            return row >= whole.truth_classes, isinstance(key, str), key

        order = np.array(sorted(range(len(whole.class_names)), key=place))
        names, fields = whole.class_names[order], whole.class_fields.take(order)
        ids = {"id": as_objects([id_of.get(name) for name in names])} if id_of else {}
        whole = replace(whole, class_names=names, class_fields=Fields(fields | ids))
    return whole, [
        pd.Index(whole.class_names).get_indexer(pd.Index(part.class_names)).astype(np.int32) for part in parts
    ]


def on_classes(data: EvaluationData, whole: EvaluationData, rows: NDArray[np.int32]) -> EvaluationData:
    """A shard's data over the classes of all."""
    objects, predictions = (
        replace(side, label=rows[side.label]) for side in (data.objects, data.predictions)
    )
    classes = {name: getattr(whole, name) for name in ("class_names", "truth_classes", "class_fields")}
    return replace(data, objects=objects, predictions=predictions, **classes)


def _names_by_id(parts: Sequence[EvaluationData]) -> dict[Any, str]:
    first: dict[tuple[str, Any], tuple[Any, int]] = {}
    for number, part in enumerate(parts, 1):
        for id_, name in zip(list(part.class_fields.get("id", ())), part.class_names, strict=False):
            for key, value in [] if id_ is None else [(("id", id_), name), (("name", name), id_)]:
                earlier, where = first.setdefault(key, (value, number))
                if earlier != value:
                    raise InputError(
                        f"Shards {where} and {number} disagree on classes: the {key[0]} {key[1]} goes with "
                        f"{earlier} in one and with {value} in the other. Give every shard the same classes."
                    )
    return {id_: name for (kind, id_), (name, _) in first.items() if kind == "id"}
