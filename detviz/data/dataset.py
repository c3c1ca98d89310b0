"""`Dataset`: the public way to read one side of an evaluation."""

from typing import Any

from detviz.data.annotations import Annotations
from detviz.data.images.stores import ImagesLike
from detviz.data.invalid_boxes import check_labels
from detviz.data.readers import read

__all__ = ["Dataset"]


class Dataset(Annotations):
    """Ground truth or predictions, read once to be evaluated many times."""

    @classmethod
    def read(
        cls, source: Any, *, images: ImagesLike | None = None, split: str | None = None, geometry: str = "box"
    ) -> "Dataset":
        """Read a file, a folder or an object in memory, recognising its format.

        `images` is as for `evaluate`. `split` chooses a part of a YOLO data set, such as "test".
        With `geometry` "mask" or "keypoints", those are kept beside the boxes.
        """
        dataset = read(source, images=images, split=split, geometry=geometry)
        if dataset.boxes.score is None:
            check_labels(dataset)
        return cls(**vars(dataset))
