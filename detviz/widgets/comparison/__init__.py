"""The widget that compares models."""

from detviz.widgets.comparison.widget import ComparisonWidget

__all__ = ["ComparisonWidget"]
