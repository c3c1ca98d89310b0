"""Predictions from a function of an image's path."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from detviz.data.annotations import Annotations
from detviz.data.fields import Fields
from detviz.data.images.source import ImageSource
from detviz.data.joining.images import image_keys, image_names
from detviz.data.readers.outputs import Found, as_found
from detviz.data.readers.per_image import gather
from detviz.data.tables import Images
from detviz.errors import InputError, Message, a_few, remedy

__all__ = ["keeping", "run_over_images"]

_ONE_IMAGE = Images(np.empty((1, 2)))


def run_over_images(function: Callable[[Path], Any], truth: Annotations, name: str) -> Annotations:
    """Call the function on each of the ground truth's images. A failure carries the work done so far."""
    from tqdm.auto import tqdm  # slow to import, and only this path shows progress

    source, keys = _complete_source(truth), image_keys(truth.images).tolist()
    found: list[Found] = []
    try:
        with tqdm(keys, desc=name, unit="image", delay=0.5) as progress:
            for row, key in enumerate(progress):
                with source.local_file(truth.images, row) as path:
                    found.append(_predict(function, path, key, name, truth.geometry))
    except (InputError, KeyboardInterrupt) as error:
        with keeping(_gathered(found, truth, name)):
            raise error
    return _gathered(found, truth, name)


@contextmanager
def keeping(predictions: Annotations) -> Iterator[None]:
    """Attach predictions that took long to make to any error that would otherwise lose them."""
    try:
        yield
    except (InputError, KeyboardInterrupt) as error:
        error.predictions = predictions  # type: ignore[union-attr]
        kept = (
            f"The predictions for {len(predictions.images):,} images are kept as this error's `predictions` "
            "(in a notebook, `sys.last_value.predictions`), which evaluate takes in place of the function."
        )
        error.args = (Message(error, "\n" if error.args else "", kept),)
        raise


def _complete_source(truth: Annotations) -> ImageSource:
    if (source := truth.image_source) is None:
        raise InputError("A function needs image files to run on. ", remedy("Pass their folder as {images}."))
    if missing := image_names(truth.images)[source.missing(truth.images)].tolist():
        raise InputError(
            f"{source} lacks {len(missing):,} of the ground truth's images ({a_few(missing, 3)}), so the "
            "function cannot run on them. ",
            remedy("Correct {images}, or add the files."),
        )
    return source


def _predict(function: Callable[[Path], Any], path: Path, key: Any, name: str, geometry: str) -> Found:
    try:
        result = function(path)
    except Exception as error:
        raise InputError(f"{name} failed on {path} with {error!r}.") from error
    found = replace(as_found(result, f"The result of {name} for {path}", geometry), key=key)
    gather(
        [found], _ONE_IMAGE, name, geometry
    )  # a NaN stops the run here, while the earlier images can still be kept
    return found


def _gathered(found: list[Found], truth: Annotations, name: str) -> Annotations:
    images = truth.images.take(np.arange(len(found)))
    # The ground truth's own keys always lead back to it, even where its file names repeat.
    images = replace(images, file_name=None if images.id is not None else images.file_name, fields=Fields())
    return replace(
        gather(found, images, name, truth.geometry), name=name, label=name, geometry=truth.geometry
    )
