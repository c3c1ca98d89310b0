"""One side of an evaluation, as read from a file or an object."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from detviz.data.tables import Boxes, Classes, Images

__all__ = ["Dataset"]


@dataclass(frozen=True, eq=False, repr=False)
class Dataset:
    """Ground truth or predictions as column tables. Read it once to evaluate against it many times."""

    images: Images
    classes: Classes
    boxes: Boxes
    path: Path | None = None  # where it was read from; None for an object in memory
    name: str | None = None  # what the source calls itself
    notices: tuple[str, ...] = ()

    @staticmethod
    def read(source: Any) -> "Dataset":
        """Read a file, a folder or an object in memory, recognising its format."""
        from detviz.data.coco import read_coco  # readers return a Dataset, so they import this module

        return source if isinstance(source, Dataset) else read_coco(source)

    def __repr__(self) -> str:
        return f"<Dataset: {len(self.images):,} images, {len(self.boxes):,} boxes, {len(self.classes):,} classes>"
