"""Several image tables as one, for a widget whose reports are not on the same images."""

from bisect import bisect_right
from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from detviz.analysis.query import LazyTable
from detviz.widgets.pixels import Pixels, Region, Window

__all__ = ["JoinedPixels", "shifted"]


class JoinedPixels(Pixels):
    """The images of each part follow those of the part before."""

    def __init__(self, parts: Iterable[Pixels] = ()) -> None:
        super().__init__(None, [], np.empty((0, 2)))
        self._parts: list[Pixels] = []
        self._starts: list[int] = []
        for part in parts:
            self.add(part)

    def add(self, part: Pixels) -> int:
        """Return the row that its first image gets."""
        self._parts.append(part)
        self._starts.append(len(self.sizes))
        self.source, self.file_names = self.source or part.source, [*self.file_names, *part.file_names]
        self.sizes = np.vstack([self.sizes, part.sizes])
        return self._starts[-1]

    def region(self, image: int, window: Window | None, long_side: int) -> Region:
        at = bisect_right(self._starts, image) - 1
        return self._parts[at].region(image - self._starts[at], window, long_side)


def shifted(table: LazyTable, first_image: int) -> LazyTable:
    """A table of a part whose images start at that row."""
    image, start = table.columns["image"], table.image_start
    table = replace(table, image_start=None if start is None else np.pad(start, (first_image, 0)))
    return table.with_columns({"image": lambda rows: np.asarray(image(rows)) + first_image})
