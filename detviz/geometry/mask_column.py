"""A column of masks, each of them either run lengths (RLE) or polygons."""

from dataclasses import dataclass, replace
from typing import Any, NoReturn

import numpy as np
from numpy.typing import NDArray

from detviz._support.columns import Where, as_objects, refuse
from detviz.engine.polygons import draw
from detviz.engine.ragged import Ragged
from detviz.engine.runs import decode, measure_counts, pixels_within
from detviz.geometry.base import Shapes

__all__ = ["FARTHEST_POINT", "LARGEST_RLE", "Masks", "check_rle_sizes", "refuse_counts"]

LARGEST_RLE = 2**30  # pixels; pycocotools counts them in 32 bits
LONGEST_OUTLINE = 4e6  # pixels; drawing takes memory for each column that an outline crosses
FARTHEST_POINT = 1e8

Floats = NDArray[np.float64]
Integers = NDArray[np.int64]


@dataclass(frozen=True, eq=False)
class Masks(Shapes):
    counts: Ragged  # the letters of RLE
    size: Integers  # (n, 2), the width and height that RLE states; zeros for polygons
    polygons: Ragged  # rings of (x, y) points
    xywh: Floats  # envelopes; zeros for an empty mask
    area: Floats  # of RLE; NaN for polygons, whose pixels depend on their image
    is_absent: NDArray[np.bool_]  # the source gave an empty list

    @staticmethod
    def checked(counts: Ragged, size: Integers, polygons: Ragged, where: Where) -> "Masks":
        """Masks that kernels can trust."""
        if not len(counts) == len(size) == len(polygons):
            raise ValueError("the masks' columns differ in length")
        rle = np.flatnonzero(size[:, 0] | size[:, 1] | counts.lengths)
        check_rle_sizes(size[rle], lambda row: where(rle[row]))
        covered, area, xywh = measure_counts(counts, size[:, 1].clip(1))
        if (wrong := covered != size[:, 0] * size[:, 1]).any():
            row = int(wrong.argmax())
            refuse_counts(counts[row].tobytes().decode("latin-1"), covered[row], size[row], where(row))
        area[size[:, 0] == 0] = np.nan
        is_absent = np.isnan(area) & (polygons.lengths == 0)
        return Masks(counts, size, polygons, xywh, area, is_absent)._with_polygons(polygons, where)

    @staticmethod
    def of_rle(counts: Ragged, size: Integers, where: Where) -> "Masks":
        no_rings = Ragged.of(Ragged.of(np.empty((0, 2)), []), np.zeros(len(size)))
        return Masks.checked(counts, size, no_rings, where)

    @property
    def is_rle(self) -> NDArray[np.bool_]:
        return self.size[:, 0] > 0

    def scaled(self, scale: Floats, where: Where) -> "Masks":
        """With each row's polygons multiplied by its (x, y)."""
        rings = self.polygons.flat()
        factors = np.repeat(np.repeat(scale, self.polygons.lengths, axis=0), rings.lengths, axis=0)
        rings = Ragged.of(rings.flat() * factors, rings.lengths)
        return self._with_polygons(Ragged.of(rings, self.polygons.lengths), where)

    def runs(self, image_size: Integers) -> Ragged:
        """Each mask's pixels as runs, on its image of (width, height)."""
        if self.is_rle.all():
            return decode(self.counts)
        drawn = draw(self.polygons, image_size)
        if not self.is_rle.any():
            return drawn
        return Ragged.concat([drawn, decode(self.counts)]).take(
            np.arange(len(self)) + len(self) * self.is_rle
        )

    def pixels(self, row: int) -> tuple[NDArray[np.bool_], Integers]:
        """Returns the pixels within an RLE mask's envelope, and their left and top."""
        xywh, runs = self.xywh[row].astype(np.int64), decode(self.counts.take(np.array([row])))
        return pixels_within(runs[0], self.size[row, 1], xywh.tolist()), xywh[:2]

    def to_coco(self) -> NDArray[np.object_]:
        rings = self.polygons.flat()
        flat = Ragged.of(rings.flat().ravel(), 2 * rings.lengths)
        masks = as_objects(Ragged.of(flat, self.polygons.lengths).tolist())
        rle = np.flatnonzero(self.is_rle)
        letters, sizes = memoryview(self.counts.values), self.size[rle, ::-1].tolist()
        texts = (str(letters[first:last], "ascii") for first, last in self.counts.span[rle].tolist())
        masks[rle] = as_objects(
            [{"size": size, "counts": text} for size, text in zip(sizes, texts, strict=True)]
        )
        return masks

    def _with_polygons(self, polygons: Ragged, where: Where) -> "Masks":
        rings, drawn = polygons.flat(), np.flatnonzero(polygons.lengths)
        if not drawn.size:
            return self
        if rings.lengths.min() < 3:
            raise ValueError("a polygon has fewer than three points")
        points, owner = rings.flat(), np.repeat(np.arange(len(polygons)), polygons.lengths)
        first_point, first_ring = np.cumsum(rings.lengths) - rings.lengths, np.searchsorted(owner, drawn)
        x, y = np.ascontiguousarray(points.T)
        low, high = (
            np.column_stack([extreme.reduceat(axis, first_point) for axis in (x, y)])
            for extreme in (np.minimum, np.maximum)
        )
        within = np.maximum(-low, high).max(axis=1) <= FARTHEST_POINT
        for ring in np.flatnonzero(~within | ((high - low).max(axis=1) * rings.lengths > LONGEST_OUTLINE)):
            if not within[ring] or np.abs(np.diff(rings[ring], axis=0)).max(axis=1).sum() > LONGEST_OUTLINE:
                fix = (
                    f"an outline may be {LONGEST_OUTLINE:,.0f} pixels long and {FARTHEST_POINT:,.0f} from "
                    "the origin at most. Give it in its image's pixels"
                )
                refuse(where(owner[ring]), "a polygon", rings[ring].ravel(), fix)
        low, high, xywh = (
            np.minimum.reduceat(low, first_ring),
            np.maximum.reduceat(high, first_ring),
            self.xywh.copy(),
        )
        xywh[drawn] = np.hstack([low, high - low])
        return replace(self, polygons=polygons, xywh=xywh)


def check_rle_sizes(size: NDArray[Any], where: Where) -> None:
    width, height = size.T.astype(float)
    wrong = (np.minimum(width, height) < 1) | (width != width.round()) | (height != height.round())
    if (wrong := wrong | (width * height > LARGEST_RLE)).any():
        fix = f"it must be the image's [height, width], of {LARGEST_RLE:,} pixels at most. Or give polygons"
        stated = size[row := int(wrong.argmax()), ::-1].tolist()
        refuse(where(row), "the RLE's size", [side if side % 1 else int(side) for side in stated], fix)


def refuse_counts(counts: Any, covered: int, size: Integers, place: str) -> NoReturn:
    width, height = size.tolist()
    problem = f"its runs cover {covered:,} pixels, but its size of {height} × {width} has {height * width:,}"
    problem = "these are not run lengths" if covered < 0 else problem
    fix = "Encode the mask again with pycocotools.mask.encode, and save its counts with .decode()"
    refuse(place, "the RLE's counts", counts, f"{problem}. {fix}")
