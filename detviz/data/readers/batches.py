"""The boxes of several images, copied out of whatever holds them.

The usual dicts of tensors are joined key by key on their own device. They then leave it in one transfer for
each key, and never become Python's numbers.
"""

import sys
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from detviz._support.columns import plain, refuse
from detviz.data.readers.outputs import Found, as_found, is_one_image, with_image
from detviz.data.readers.processor_labels import is_processor_batch, labels_of
from detviz.data.readers.shaped import own_shapes
from detviz.data.readers.tensor_masks import run_lengths

__all__ = ["Batch", "ImageFacts", "read_batch"]

# The keys of torchvision and torchmetrics. With any other list, each image is read by itself.
_COLUMNS = ("labels", "scores", "iscrowd", "area")
_SHAPES = {"mask": "masks", "keypoints": "keypoints"}
_OF_BOXES = {"boxes", *_COLUMNS, *_SHAPES.values(), "keypoints_scores"}
_OF_THE_IMAGE = {"image_id", "orig_size", "size"}


class ImageFacts(NamedTuple):
    """What `Found` says of the image itself."""

    key: Any = None
    file_name: str | None = None
    size: tuple[Any, Any] = (None, None)
    fields: Mapping[str, Any] = {}

    @staticmethod
    def of(found: Found) -> "ImageFacts":
        return ImageFacts(found.key, found.file_name, found.size, found.fields)


@dataclass
class Batch:
    """Images in turn. It holds only NumPy's arrays and plain values, and shares none with its source."""

    images: list[ImageFacts] = field(default_factory=list)
    counts: list[int] = field(default_factory=list)  # of each image's boxes
    parts: list[Found] = field(default_factory=list)  # all the boxes in turn; a part may span images

    @staticmethod
    def of(found: Sequence[Found]) -> "Batch":
        return Batch(list(map(ImageFacts.of, found)), [len(item.boxes) for item in found], list(found))

    def __len__(self) -> int:
        return len(self.images)

    def extend(self, other: "Batch") -> None:
        self.images += other.images
        self.counts += other.counts
        self.parts += other.parts


def read_batch(source: Any, label: str, geometry: str) -> Batch:
    """From one image's boxes, a list of those, or a dict from each image's id or file name to them."""
    source = [source] if is_processor_batch(source) else source
    if isinstance(source, list | tuple) and source and is_processor_batch(source[0]):
        source = [labels for batch in source for labels in labels_of(batch)]
    if (
        hasattr(source, "xyxy")
        or hasattr(source, "orig_shape")
        or (isinstance(source, Mapping) and is_one_image(source))
    ):
        source = [source]
    if isinstance(source, Mapping):
        found = (as_found(value, f"{label}, image {key!r}", geometry) for key, value in source.items())
        return Batch.of(
            [replace(item, key=plain(key), file_name=None) for key, item in zip(source, found, strict=True)]
        )
    if not isinstance(source, Iterable) or isinstance(source, str | bytes) or hasattr(source, "read"):
        refuse(label, "the type", type(source).__name__, "give a path, COCO data, a table or boxes per image")
    if isinstance(source, list | tuple) and source and (batch := _stacked(source, geometry)) is not None:
        return batch
    return Batch.of([as_found(value, f"{label}, image {n}", geometry) for n, value in enumerate(source, 1)])


def _stacked(images: Sequence[Any], geometry: str) -> Batch | None:
    """None unless all are dicts of the usual arrays. The general reader then names any fault."""
    first = images[0]
    if not all(type(image) is dict and image.keys() == first.keys() for image in images):
        return None
    others = first.keys() - _OF_BOXES
    if "boxes" not in first or not all(key in _OF_THE_IMAGE or type(first[key]) is str for key in others):
        return None
    layout, facts = "xyxy", {key: [image[key] for image in images] for key in first if key in others}
    try:
        if hasattr(first["boxes"], "canvas_size"):  # torchvision's own type
            (layout,) = {image["boxes"].format.name.lower() for image in images}
            facts["canvas_size"] = [image["boxes"].canvas_size for image in images]
        counts = [image["boxes"].shape[0] for image in images]
        arrays = {
            key: _joined([image[key] for image in images], counts)
            for key in first
            if key in ("boxes", *_COLUMNS)
        }
        shapes = _shapes(images, counts, geometry)
        described = _described(facts, len(images))
    except (AttributeError, IndexError, TypeError, ValueError, RuntimeError):
        return None
    boxes = arrays.pop("boxes")
    if boxes.shape[1:] != (4,) or any(column.ndim != 1 for column in arrays.values()):
        return None
    return Batch(described, counts, [Found(boxes, arrays, layout, shapes)])


def _joined(parts: list[Any], counts: list[int] | None = None) -> NDArray[Any]:
    """Raises ValueError unless they are numbers, with `counts` rows."""
    if counts is not None and [part.shape[0] for part in parts] != counts:
        raise ValueError("the lengths differ")
    if isinstance(parts[0], np.ndarray):
        whole = np.concatenate(parts)
    else:
        torch = sys.modules.get("torch")  # it is loaded if these are its tensors
        tensor = torch.cat(parts).detach().cpu()  # type: ignore[union-attr]
        whole = (
            tensor.float() if tensor.element_size() < 4 and tensor.is_floating_point() else tensor
        ).numpy()
    if whole.dtype.kind not in "biuf":
        raise ValueError("these are no numbers")
    return whole


def _shapes(images: Sequence[Any], counts: list[int], geometry: str) -> list[Any] | None:
    if (key := _SHAPES.get(geometry)) is None:
        return None
    stated = [image.get(key) for image in images]
    if geometry == "keypoints":
        return _joined(stated, counts).tolist()
    if [masks.shape[0] for masks in stated] != counts:
        raise ValueError("the lengths differ")
    if all(hasattr(masks, "detach") and masks.ndim > 2 and masks.shape[-1] > 2 for masks in stated):
        return list(run_lengths(stated))
    return [shape for masks in stated for shape in own_shapes(masks, geometry) or ()]


def _described(facts: dict[str, list[Any]], count: int) -> list[ImageFacts]:
    if not facts:
        return [ImageFacts()] * count
    columns = {key: _plain_column(values) for key, values in facts.items()}
    if columns.keys() == {"image_id"} and set(map(type, columns["image_id"])) <= {int, str}:
        return list(map(ImageFacts, columns["image_id"]))
    rows = (dict(zip(columns, values, strict=True)) for values in zip(*columns.values(), strict=True))
    return [ImageFacts.of(with_image(Found(), row)) for row in rows]


def _plain_column(values: list[Any]) -> list[Any]:
    """Each image's number, or its list of several."""
    if not hasattr(values[0], "reshape"):
        return list(map(plain, values))
    rows = _joined([value.reshape(1, -1) for value in values])
    return (rows[:, 0] if rows.shape[1] == 1 else rows).tolist()
