"""The widget of a `History`."""

from detviz.widgets.history.widget import HistoryWidget

__all__ = ["HistoryWidget"]
