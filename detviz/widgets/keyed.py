"""A source whose shapes are coloured by something other than true and false positives."""

from collections.abc import Sequence

from detviz.widgets.protocol import Source

__all__ = ["KeyedSource"]


class KeyedSource(Source):
    legend: Sequence[str] = ()  # the glossary terms that its shapes have as `outcome`
