"""One pass over the pictures, which keeps of each only its size, a digest and a small grey thumbnail."""

import hashlib
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from detviz._support.jobs import progress
from detviz._support.threads import in_parallel
from detviz.data.annotations import Annotations
from detviz.data.images.decoding import (
    UnreadableImageError,
    byte_stream,
    image_size,
    is_tiff_content,
    open_image,
)
from detviz.data.images.source import ImageSource
from detviz.data.tables import Images

__all__ = ["Scan", "scan"]

SIDE = 48  # of a thumbnail
DECODED = 96  # pixels along the long side, at least
FLAT = 10  # grey levels by which compression may disturb a bar of padding
PADDING_GREYS = (0, 114)  # of frameworks that pad only below or to the right


class Scan(NamedTuple):
    """One row per image of all splits in turn. An image that was not read has no digest and is blank."""

    thumbnails: NDArray[np.uint8]  # (n, SIDE, SIDE)
    size: NDArray[np.float64]  # (n, 2), of the image itself
    digest: NDArray[np.object_]
    problem: NDArray[np.object_]  # why it cannot be read, or None


def scan(splits: Sequence[Annotations]) -> Scan:
    places = [(split, row) for split in splits for row in range(len(split.images))]
    count = len(places)
    found = Scan(
        np.zeros((count, SIDE, SIDE), np.uint8),
        np.full((count, 2), np.nan),
        np.full(count, None),
        np.full(count, None),
    )

    def look_at(image: int) -> None:
        split, row = places[image]
        if split.image_source is not None:
            try:
                picture, found.size[image], found.digest[image] = _read(split.image_source, split.images, row)
                found.thumbnails[image] = _thumbnail(picture)
            except UnreadableImageError as error:
                found.problem[image] = f"It {error.reason}."
        stage.advance()

    with progress("Reading images", count) as stage:
        in_parallel(look_at, range(count))
    return found


def _read(source: ImageSource, images: Images, row: int) -> tuple[Image.Image, tuple[int, int], bytes]:
    """Returns (a reduced picture, the full size, the digest of the file or of the pixels in memory)."""
    digest = hashlib.sha256()
    with source.content(images, row) as content:
        size = image_size(content)
        if isinstance(content, Image.Image | np.ndarray):
            digest.update(repr(size).encode() + content.tobytes())
        else:
            with byte_stream(content) as file:
                while chunk := file.read(1 << 20):
                    digest.update(chunk)
        if not is_tiff_content(content):
            return open_image(content, at_least=DECODED), size, digest.digest()
    return source.picture(images, row, 2 * DECODED), size, digest.digest()  # it may be too large to decode


def _thumbnail(picture: Image.Image) -> NDArray[np.uint8]:
    grey = picture.convert("L")
    pixels = np.asarray(grey.reduce(max(min(grey.size) // (2 * DECODED), 1)))
    for _ in range(4):  # rows and columns in turn, twice: a picture with a border may be padded again
        pixels = _without_bars(pixels).T
    return np.asarray(Image.fromarray(pixels).resize((SIDE, SIDE), Image.Resampling.BILINEAR))


def _without_bars(pixels: NDArray[np.uint8]) -> NDArray[np.uint8]:
    """Without the rows that letterboxing adds. A flat sky is kept, since it has no twin below."""
    grey = int(pixels[-1, 0])
    if np.ptp(pixels[-1]) > FLAT:
        return pixels
    is_flat = np.abs(pixels.astype(np.int16) - grey).max(axis=1) <= FLAT
    above, below = int(is_flat.argmin()), int(is_flat[::-1].argmin())
    if above:
        above = below = min(above, below)
    elif grey not in PADDING_GREYS or np.ptp(pixels[-1]):
        return pixels
    return pixels[above : len(pixels) - below]
