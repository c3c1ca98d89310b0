"""What an image table says of each image: its key, its name and its whole record."""

from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from detviz._support.columns import as_objects, plain
from detviz.data.images.files import stem_of

__all__ = ["ImageTable", "image_keys", "image_names", "image_record"]


class ImageTable(Protocol):
    """The columns of `Images`."""

    @property
    def size(self) -> NDArray[np.float64]: ...
    @property
    def id(self) -> NDArray[Any] | None: ...
    @property
    def file_name(self) -> NDArray[np.object_] | None: ...
    @property
    def fields(self) -> dict[str, NDArray[Any]]: ...


def image_keys(images: ImageTable) -> NDArray[Any]:
    """What identifies each image: its id, else its stem (its path, where stems repeat), else its position."""
    if images.id is not None:
        return images.id
    if images.file_name is None:
        return np.arange(len(images.size))
    stems = [stem_of(name) for name in images.file_name]
    return as_objects(stems) if len(set(stems)) == len(stems) else images.file_name


def image_names(images: ImageTable) -> NDArray[Any]:
    """What best tells a person, or a folder, which image is meant."""
    return image_keys(images) if images.file_name is None else images.file_name


def image_record(images: ImageTable, keys: NDArray[Any], row: int) -> dict[str, Any]:
    """What a user's function gets: the image's fields, `id`, `file_name`, `width` and `height`."""
    width, height = images.size[row].tolist()
    name = None if images.file_name is None else images.file_name[row]
    fields = {field: column[row] for field, column in images.fields.items()}
    return fields | {"id": plain(keys[row]), "file_name": name, "width": width, "height": height}
