"""What makes a function a command: shared groups of options, and errors as messages."""

import atexit
import gc
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import is_dataclass
from functools import wraps
from inspect import Parameter, Signature, signature
from typing import Any

from detviz.cli.terminal import fail
from detviz.cli.wording import in_flags
from detviz.errors import ComparisonError, InputError

__all__ = ["command"]


def command(function: Callable[..., None]) -> Callable[..., None]:
    """A parameter whose type is a dataclass stands for that class's fields, which Typer makes options."""
    own = signature(function).parameters
    groups: dict[str, Any] = {
        name: one.annotation for name, one in own.items() if is_dataclass(one.annotation)
    }
    members = {name: signature(group).parameters for name, group in groups.items()}
    flat = [one for name in own for one in (members[name].values() if name in groups else [own[name]])]

    @wraps(function)
    def run(**given: Any) -> None:
        grouped = {
            name: groups[name](**{key: given.pop(key) for key in keys}) for name, keys in members.items()
        }
        with _collecting_seldom(), _reporting_errors():
            function(**given, **grouped)

    run.__signature__ = Signature([one.replace(kind=Parameter.KEYWORD_ONLY) for one in flat])  # type: ignore[attr-defined]
    run.__annotations__ = {one.name: one.annotation for one in flat}
    return run


@contextmanager
def _collecting_seldom() -> Iterator[None]:
    """Importing the libraries makes many objects and no garbage. Sweeping them, or at exit, only costs."""
    thresholds = gc.get_threshold()
    gc.set_threshold(1_000_000)
    atexit.register(gc.freeze)
    try:
        yield
    finally:
        gc.set_threshold(*thresholds)


@contextmanager
def _reporting_errors() -> Iterator[None]:
    """Left to itself, Python would exit with 1, which a pipeline takes for a failed gate."""
    try:
        yield
    except BrokenPipeError:
        raise  # the reader has seen enough, and Typer ends quietly
    except Exception as error:
        if os.environ.get("DETVIZ_TRACEBACK"):
            raise
        fail(_explained(error))


def _explained(error: Exception) -> str:
    if isinstance(error, InputError | ComparisonError | ImportError):
        return in_flags(error)
    if isinstance(error, OSError):
        return f"{error.filename2 or error.filename or 'A file'}: {error.strerror or error}."
    return f"detviz stopped on {error!r}. Set DETVIZ_TRACEBACK=1 to see where."
