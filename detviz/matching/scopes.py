"""Subsets of the images, as weights over the same matches."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from detviz._support.caching import cached
from detviz.data.groups import Groups, groups_of, in_range
from detviz.data.tables import EvaluationData
from detviz.errors import InputError, remedy, unknown_name

__all__ = ["Scope", "ScopeKey", "find_scope", "nested", "scope_keys", "scope_name", "tag_groups", "terms_of"]

ScopeKey = tuple[Any, ...]  # a tag and its value; for a scope within a scope, each tag and value in turn


@dataclass(frozen=True)
class Scope:
    """All images, or those with one value each of some tags."""

    key: ScopeKey | None
    includes: NDArray[np.bool_]  # per image

    @cached_property
    def weights(self) -> NDArray[np.int32]:
        return self.includes.astype(np.int32)

    def select(self, rows: NDArray[np.int64], image: NDArray[np.int32]) -> NDArray[np.int64]:
        """Those of `rows` that lie in the scope, given the `image` column of their table."""
        return rows if self.key is None else rows.compress(self.includes.take(image.take(rows)))

    def __hash__(self) -> int:
        return hash(self.key)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Scope) and self.key == other.key


def terms_of(key: ScopeKey | None) -> list[tuple[str, Any]]:
    """Each (tag, value), the outermost first."""
    return [] if key is None else list(zip(key[::2], key[1::2], strict=True))


def nested(outer: ScopeKey | None, inner: tuple[str, Any]) -> ScopeKey:
    return outer if outer is not None and inner in terms_of(outer) else (*(outer or ()), *inner)


def scope_name(key: ScopeKey | None, between: str = ": ") -> str:
    """
    >>> scope_name(("weather", "fog", "camera", 2))
    'weather: fog, camera: 2'
    """
    return ", ".join(f"{tag}{between}{value}" for tag, value in terms_of(key))


@cached
def tag_groups(data: EvaluationData, tag: str) -> Groups:
    return groups_of(tag, data.tags[tag])


def scope_keys(data: EvaluationData, within: Scope | None = None) -> list[tuple[str, Any]]:
    """Each (tag, value) that has an image. Continuous numbers are in bins."""
    images = slice(None) if within is None else within.includes
    return [(tag, value) for tag in data.split_by for value in tag_groups(data, tag).in_use(images)]


def find_scope(data: EvaluationData, key: ScopeKey | None) -> Scope:
    includes = np.ones(len(data.images), bool)
    for tag, value in terms_of(key):
        includes &= _images_with(data, tag, value)
    if key is not None and not includes.any():
        raise InputError(f"No image is in the scope {scope_name(key)}. Begin again from all images.")
    return Scope(key, includes)


def _images_with(data: EvaluationData, tag: str, value: Any) -> NDArray[np.bool_]:
    if not data.tags:
        raise InputError(
            f"There is no scope {tag!r}: ", remedy("pass {split_by} or {tags} when evaluating.", split_by=tag)
        )
    if tag not in data.tags:
        raise unknown_name("tag", tag, data.tags)
    groups = tag_groups(data, tag)
    if value in (values := groups.in_use()):
        return groups.includes(value)
    # One number of a tag in bins, or a bin that was chosen on more images, as that of a saved scope was.
    is_numeric = data.tags[tag].categories.dtype.kind in "iuf"
    if is_numeric and (inside := in_range(np.asarray(data.tags[tag], float), str(value))).any():
        return inside
    raise unknown_name(f"value of {tag!r}:", value, values)
