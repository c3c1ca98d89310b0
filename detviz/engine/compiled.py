"""How kernels are compiled."""

import sys
from collections.abc import Callable
from typing import Any, TypeVar

import numba
from numba.core import event

from detviz._support.interrupts import uninterrupted

__all__ = ["kernel"]

Function = TypeVar("Function", bound=Callable[..., Any])


def kernel(function: Function) -> Function:
    """Compile a plain loop over arrays. It releases the GIL and is cached on disk where that is possible."""
    # No fastmath: overlaps must round exactly as pycocotools' do.
    options: dict[str, Any] = {"nogil": True, "error_model": "numpy"}
    try:
        compiled: Any = numba.njit(cache=True, **options)(function)
    except RuntimeError:  # neither the package nor the user's cache folder is writable
        compiled = numba.njit(**options)(function)
    if compiled is not function:  # which it is under NUMBA_DISABLE_JIT
        # LLVM's callbacks swallow an interrupt, and one elsewhere leaves numba's registries half filled.
        compiled.compile = uninterrupted()(compiled.compile)
    return compiled


class _CompilationNotice(event.Listener):
    """Explains the pause of a first evaluation. numba sends no event for a kernel found in its cache."""

    shown = False

    def on_start(self, started: event.Event) -> None:
        if not self.shown and started.data["dispatcher"].py_func.__module__.startswith("detviz."):
            self.shown = True
            print("detviz: compiling for this machine, once; this takes a few seconds.", file=sys.stderr)

    def on_end(self, ended: event.Event) -> None:
        pass


event.register("numba:compile", _CompilationNotice())
