"""Finding which of the ground truth's classes each predicted class means."""

import re
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any
from unicodedata import normalize

import numpy as np
from numpy.typing import NDArray

from detviz._support.columns import id_from_text, lookup, plain
from detviz.data.annotations import Annotations
from detviz.data.tables import Classes
from detviz.errors import InputError, Message, Option, a_few, unknown_name

__all__ = [
    "RENUMBERINGS",
    "ClassMap",
    "JoinedClasses",
    "TruthClasses",
    "checked_class_map",
    "join_classes",
    "loose_name",
]

ClassMap = str | dict[Any, Any]

_COCO_91 = [id_ for id_ in range(1, 91) if id_ not in (12, 26, 29, 30, 45, 66, 68, 69, 71, 83)]
RENUMBERINGS: dict[str, Callable[[int], int | None]] = {
    "+1": lambda id_: id_ + 1,
    "-1": lambda id_: id_ - 1,
    "coco80_from_0": dict(enumerate(_COCO_91)).get,
    "coco80_from_1": dict(enumerate(_COCO_91, 1)).get,
    "coco91_to_80": {id_: index for index, id_ in enumerate(_COCO_91)}.get,
}


@dataclass(frozen=True, eq=False)
class TruthClasses:
    """The ground truth's classes under unique names."""

    names: list[str]
    by_name: dict[str, int]
    by_id: dict[str, int]  # ids are text here, so that 3 and "3" agree
    rows: NDArray[np.int32]  # from the source's class table; -1 for an unused namesake
    named: bool

    @staticmethod
    def of(truth: Annotations) -> "TruthClasses":
        classes = truth.classes
        ids = [] if classes.id is None else [str(id_) for id_ in classes.id.tolist()]
        stated = ids if classes.name is None else classes.name.tolist()
        used = np.bincount(truth.boxes.label, minlength=len(classes)) > 0
        users = Counter(name for name, is_used in zip(stated, used, strict=True) if is_used)
        last = {name: row for row, name in enumerate(stated)}
        kept = [row for row, name in enumerate(stated) if (used[row] if users[name] else last[name] == row)]
        names = [f"{stated[row]} ({ids[row]})" if users[stated[row]] > 1 else stated[row] for row in kept]
        by_name = {name: index for index, name in enumerate(names)}
        by_id = {ids[row]: index for index, row in enumerate(kept)} if ids else {}
        rows = lookup(np.array(kept, np.int64), np.arange(len(classes)))
        return TruthClasses(names, by_name, by_id, rows, classes.name is not None)

    @cached_property
    def by_loose_name(self) -> dict[str, str]:
        """Names without case, spaces and underscores, where they stay unique."""
        keys = [loose_name(name) for name in self.names]
        counts = Counter(keys)
        return {key: name for key, name in zip(keys, self.names, strict=True) if counts[key] == 1}

    def name_of(self, id_: Any) -> str | None:
        """What the ground truth calls an id, and so what predictions that have only ids are called."""
        return self.names[self.by_id[str(id_)]] if str(id_) in self.by_id else None

    def find(self, key: Any) -> int | None:
        """The class with this name or id; a number is an id first."""
        first, second = (self.by_name, self.by_id) if isinstance(key, str) else (self.by_id, self.by_name)
        return first.get(str(key), second.get(str(key)))


@dataclass(frozen=True, eq=False)
class JoinedClasses:
    names: list[str]  # the ground truth's, then those only predicted
    rows: NDArray[np.int32]  # from the predictions' class table; -1 for a class that is dropped
    notices: tuple[str, ...] = ()


def checked_class_map(class_map: Any) -> ClassMap | None:
    """A renumbering's name, or a dict; a list of names becomes a dict from their positions."""
    if class_map is None or (isinstance(class_map, str) and class_map in RENUMBERINGS):
        return class_map
    if isinstance(class_map, str):
        raise unknown_name(Option("class_map"), class_map, RENUMBERINGS)
    if hasattr(class_map, "items"):
        pairs = list(class_map.items())
    elif isinstance(class_map, Sequence | np.ndarray):
        pairs = list(enumerate(class_map))
    else:
        raise InputError(
            Option("class_map"),
            f" is {class_map!r}; give a dict, a list of names or one of {a_few(RENUMBERINGS)}.",
        )
    for key, value in pairs:
        if not (isinstance(plain(key), int | str) and isinstance(plain(value), int | str | None)):
            raise InputError(
                Option("class_map"), f" has {key!r}: {value!r}; classes are names or whole numbers."
            )
    return {id_from_text(str(plain(key))): plain(value) for key, value in pairs}


def join_classes(truth: TruthClasses, predicted: Classes, class_map: ClassMap | None) -> JoinedClasses:
    """By name where both sides have names, else by id; `class_map` comes before either."""
    ids = [None] * len(predicted) if predicted.id is None else predicted.id.tolist()
    stated = [None] * len(predicted) if predicted.name is None else predicted.name.tolist()
    mapping: Mapping[Any, Any] = _renumber(class_map, ids) if isinstance(class_map, str) else class_map or {}
    targets = [_target(truth, mapping, id_, name) for id_, name in zip(ids, stated, strict=True)]
    respelt = _respellings(truth, targets)
    names, rows = dict(truth.by_name), []
    for target in targets:
        row = -1 if target is None else truth.find(respelt.get(target, target))
        if row is None:
            name = f"id {target}" if truth.named and not isinstance(target, str) else str(target)
            row = names.setdefault(name, len(names))
        rows.append(row)
    used = {*ids, *(name or truth.name_of(id_) for id_, name in zip(ids, stated, strict=True))}
    unused = [key for key in mapping if isinstance(key, str) and key not in used]
    alike = sorted(set(truth.names) - set(truth.by_loose_name.values()))
    findings = {
        "Predicted classes were joined to names that differ only in spelling": list(respelt),
        "The ground truth has separate classes that differ only in spelling": alike,
        Message(Option("class_map"), " names classes that the predictions do not have"): unused,
    }
    notices = tuple(Message(finding, f": {a_few(found)}.") for finding, found in findings.items() if found)
    return JoinedClasses(list(names), np.array(rows, np.int32), notices)


def _target(truth: TruthClasses, mapping: Mapping[Any, Any], id_: Any, name: str | None) -> Any:
    """The name or id under which a predicted class is looked up; None drops it."""
    key = next((key for key in (name, id_, name or truth.name_of(id_)) if key in mapping), None)
    if key is None:
        has_namesake = name not in truth.by_name and f"{name} ({id_})" in truth.by_name
        return name if id_ is None or (name is not None and truth.named and not has_namesake) else id_
    target = mapping[key]
    # A model's table of ids may name classes that the ground truth lacks; renaming to one is a slip.
    if isinstance(key, str) and target not in (None, key) and truth.find(target) is None:
        raise unknown_name(Message("class in ", Option("class_map")), target, truth.names)
    return target


def _respellings(truth: TruthClasses, targets: list[Any]) -> dict[str, str]:
    """Such as "Traffic_Light" for "traffic light", unless the model has both, as it may "a" and "A"."""
    unknown = [target for target in targets if isinstance(target, str) and truth.find(target) is None]
    nearest = {target: truth.by_loose_name.get(loose_name(target)) for target in unknown}
    return {target: name for target, name in nearest.items() if name is not None and name not in targets}


def _renumber(name: str, ids: list[Any]) -> dict[Any, Any]:
    if not all(isinstance(id_, int) for id_ in ids):
        raise InputError(
            Option("class_map", name),
            " renumbers class ids, which the predictions lack. Give a dict of names.",
        )
    # An id outside the scheme keeps counting as a class of its own.
    return {id_: f"id {id_}" if (new := RENUMBERINGS[name](id_)) is None else new for id_ in ids}


def loose_name(name: str) -> str:
    """Without what people type either way: case, spaces, underscores, hyphens and the width of letters."""
    return re.sub(r"[\s_-]+", "", normalize("NFKC", name)).casefold()
