"""Public names that are imported on first use."""

from collections.abc import Callable, Collection, Mapping
from typing import Any

from detviz._support.interrupts import import_whole

__all__ = ["lazy_names"]


def lazy_names(
    package: str, homes: Mapping[str, str], subpackages: Collection[str] = ()
) -> Callable[[str], Any]:
    """A package's `__getattr__`. `homes` gives, by name, the module within detviz that defines it."""

    def find(name: str) -> Any:
        if name in subpackages:
            return import_whole(f"{package}.{name}")
        if name in homes:
            return getattr(import_whole(f"detviz.{homes[name]}"), name)
        raise AttributeError(f"module {package!r} has no attribute {name!r}")

    return find
