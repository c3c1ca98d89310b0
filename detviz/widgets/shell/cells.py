"""Closes the widgets that a cell showed once it runs again. ipywidgets keeps every open widget for ever."""

from typing import Any

import ipywidgets
from IPython import get_ipython

__all__ = ["close_when_replaced"]

_shown: list[tuple[str, str, ipywidgets.Widget]] = []  # with the ids of its cell and of that cell's run


def close_when_replaced(widget: ipywidgets.Widget) -> None:
    """For a widget that only the running cell's output refers to. Hosts without cell ids keep it."""
    request: dict[str, Any] = getattr(get_ipython(), "parent_header", None) or {}
    metadata = request.get("metadata") or {}
    if not (cell := metadata.get("cellId")):
        return
    run = request["header"]["msg_id"]
    for earlier_cell, earlier_run, earlier in _shown:
        if earlier_cell == cell and earlier_run != run:
            earlier.close()
    _shown[:] = [*(entry for entry in _shown if entry[2].comm is not None), (cell, run, widget)]
