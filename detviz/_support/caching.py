"""Remembering a result on the object that it was computed from."""

from collections.abc import Callable
from functools import wraps
from typing import Any, TypeVar, cast

__all__ = ["cached"]

Function = TypeVar("Function", bound=Callable[..., Any])


def cached(function: Function) -> Function:
    """Cache on the first argument, by the other (positional, hashable) ones, for as long as it lives.

    A result must not refer back to that first argument: the cycle would keep large arrays alive until the
    garbage collector happens to run.
    """

    @wraps(function)
    def lookup(owner: Any, *arguments: Any) -> Any:
        results = vars(owner).setdefault("_cached", {})
        key = (
            function.__module__,
            function.__qualname__,
            arguments,
        )  # names, so that the owner can be pickled
        if key not in results:
            results[key] = function(owner, *arguments)
        return results[key]

    return cast(Function, lookup)
