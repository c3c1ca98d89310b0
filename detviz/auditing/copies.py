"""The pairs of images that are the same photograph."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from detviz._support.jobs import progress
from detviz._support.threads import in_parallel
from detviz.auditing.scanning import Scan
from detviz.engine.alignment import agreements
from detviz.engine.lookalikes import Lookalikes, ThumbnailIndex

__all__ = ["Copies", "find_copies"]

SAME_PHOTOGRAPH = 0.8  # the correlation of fine detail, once aligned
IMAGES_AT_ONCE, PAIRS_AT_ONCE = 2048, 128

Rows = NDArray[np.int64]


class Copies(NamedTuple):
    image: Rows
    earlier: Rows  # a lower row
    similarity: NDArray[np.float64]
    exact: NDArray[np.bool_]


def find_copies(scan: Scan, split: Rows) -> Copies:
    """Each pair once. An image with many copies is paired with the closest few, in its split and beyond."""
    content = pd.factorize(scan.digest)[0]
    pairs = pd.concat([_identical(content, split), _altered(scan.thumbnails, split)])
    pairs = pairs.drop_duplicates(["image", "earlier"]).sort_values(["image", "earlier"])
    image, earlier = pairs["image"].to_numpy(np.int64), pairs["earlier"].to_numpy(np.int64)
    return Copies(image, earlier, pairs["similarity"].to_numpy(float), content[image] == content[earlier])


def _identical(content: Rows, split: Rows) -> pd.DataFrame:
    """Each image with the first file of the same bytes in every split, however blank the picture is."""
    images = pd.DataFrame({"image": np.arange(len(content)), "content": content, "split": split})
    images = images[(content >= 0) & images.duplicated("content", keep=False)]
    firsts = images.drop_duplicates(["content", "split"]).rename(columns={"image": "earlier"})
    pairs = images.merge(firsts, on="content")
    return pairs.loc[pairs["earlier"] < pairs["image"], ["image", "earlier"]].assign(similarity=1.0)


def _altered(thumbnails: NDArray[np.uint8], split: Rows) -> pd.DataFrame:
    index, parts = ThumbnailIndex(thumbnails, split), []
    with progress("Looking for copies", len(split)) as stage:
        for images in np.array_split(np.arange(len(split)), len(split) // IMAGES_AT_ONCE + 1):
            parts.append(index.lookalikes(images))
            stage.advance(len(images))
    found = Lookalikes(*map(np.concatenate, zip(*parts, strict=True)))

    def compare(rows: Rows) -> NDArray[np.float64]:
        similarity = agreements(thumbnails, found.whole[rows], found.viewed[rows], found.warp[rows])
        stage.advance(len(rows))
        return similarity

    with progress("Comparing lookalikes", count := len(found.whole)) as stage:
        chunks = np.array_split(np.arange(count), count // PAIRS_AT_ONCE + 1)
        similarity = np.concatenate(in_parallel(compare, chunks))
    image, earlier = np.maximum(found.whole, found.viewed), np.minimum(found.whole, found.viewed)
    pairs = pd.DataFrame({"image": image, "earlier": earlier, "similarity": np.minimum(similarity, 1)})
    return pairs[similarity >= SAME_PHOTOGRAPH].sort_values("similarity", ascending=False)
