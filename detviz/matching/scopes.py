"""Subsets of the images, as weights over the same matches."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from detviz.data.tables import EvaluationData
from detviz.errors import InputError, remedy, unknown_name

__all__ = ["Scope", "find_scope", "scope_keys"]


@dataclass(frozen=True)
class Scope:
    """All images, or those with one value of one tag."""

    key: tuple[str, Any] | None
    includes: NDArray[np.bool_]  # per image

    @cached_property
    def weights(self) -> NDArray[np.int32]:
        return self.includes.astype(np.int32)

    def select(self, rows: NDArray[np.int64], image: NDArray[np.int32]) -> NDArray[np.int64]:
        """Those of `rows` that lie in the scope, given the `image` column of their table."""
        return rows if self.key is None else rows[self.includes[image[rows]]]

    def __hash__(self) -> int:
        return hash(self.key)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Scope) and self.key == other.key


def scope_keys(data: EvaluationData) -> list[tuple[str, Any]]:
    """Each (tag, value) that has an image."""
    return [(tag, value) for tag in data.split_by for value in _values_in_use(data, tag)]


def find_scope(data: EvaluationData, key: tuple[str, Any] | None) -> Scope:
    if key is None:
        return Scope(None, np.ones(len(data.images), bool))
    tag, value = key
    if not data.tags:
        raise InputError(
            f"There is no scope {tag!r}: ", remedy("pass {split_by} or {tags} when evaluating.", split_by=tag)
        )
    if tag not in data.tags:
        raise unknown_name("tag", tag, data.tags)
    values = _values_in_use(data, tag)
    if value not in values:
        raise unknown_name(f"value of {tag!r}:", value, values)
    return Scope((tag, value), np.asarray(data.tags[tag] == value))


def _values_in_use(data: EvaluationData, tag: str) -> list[Any]:
    codes = np.unique(data.tags[tag].codes)
    return data.tags[tag].categories[codes[codes >= 0]].tolist()
