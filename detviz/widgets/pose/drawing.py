"""Poses and signals as lines on an empty frame."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

__all__ = ["CANVAS", "Drawing", "Links", "Points", "Polylines", "Projection", "draw_poses", "draw_signals"]

CANVAS = np.array([500.0, 350.0])
MARGIN = 24
MOST_RINGS = 6  # past this, only joints without a line from the truth are ringed
RING = 7 * np.column_stack([np.cos(turn := np.linspace(0, 2 * np.pi, 17)[:-1]), np.sin(turn)])

Points = NDArray[np.float64]  # (joints, coordinates); NaN where a joint is missing
LineBatch = NDArray[np.float64]  # (lines, points, 2), all of one length
Links = NDArray[np.intp]  # (n, 2), pairs of joints


class Polylines(NamedTuple):
    """One shape of the viewer. Each line is a flat list x, y, x, y, ..."""

    box: list[float]  # where its name goes
    skeleton: list[list[float]]  # open lines, with a dot on each point
    outline: list[list[float]]  # closed ones

    @classmethod
    def of(
        cls, lines: Iterable[LineBatch], rings: Iterable[LineBatch] = (), *, labelled: bool = False
    ) -> "Polylines | None":
        """Whatever lacks a point is left out. A `labelled` figure has its box round its first part."""
        skeleton, outline = (
            [whole for batch in batches if len(whole := batch[np.isfinite(batch).all(axis=(1, 2))])]
            for batches in (lines, rings)
        )
        if not (batches := [*outline, *skeleton]):
            return None
        named = batches[0][0] if labelled else np.vstack([batch.reshape(-1, 2) for batch in batches])
        return cls([*named.min(axis=0) - 4, *named.max(axis=0) + 4], _listed(skeleton), _listed(outline))


class Drawing(NamedTuple):
    truth: Polylines | None
    predicted: Polylines | None
    errors: Polylines | None
    caption: str = ""


class Projection(NamedTuple):
    """Two orthographic views of 3D points, side by side."""

    up: int  # the coordinate that is drawn upright
    sign: float  # whether it grows towards the top

    @classmethod
    def upright(cls, poses: Points, joints: Sequence[str]) -> "Projection":
        """From (frames, joints, 3): the axis from the legs to the head, or else that of the poses' length."""
        high, low = (
            np.array([any(part in name for part in parts) for name in joints])
            for parts in (("nose", "head", "neck", "shoulder"), ("hip", "pelvis", "knee", "ankle"))
        )
        known = np.ma.masked_invalid(poses)
        if high.any() and low.any():
            spine = np.ma.filled((known[:, high].mean(axis=1) - known[:, low].mean(axis=1)).mean(axis=0), 0)
        else:
            spine = np.ma.filled(known.std(axis=1).mean(axis=0), 0)
        up = int(np.abs(spine).argmax())
        return cls(up, -1.0 if spine[up] < 0 else 1.0)

    def views(self, points: Points) -> list[Points]:
        height = -self.sign * points[:, self.up]
        return [np.column_stack([points[:, across], height]) for across in range(3) if across != self.up]

    def describe(self, names: Sequence[str]) -> str:
        axes = [name.removeprefix("coordinate_") for name in names]
        up, (left, right) = axes[self.up], (axis for at, axis in enumerate(axes[:3]) if at != self.up)
        return (
            f"Orthographic views with {'−' * (self.sign < 0)}{up} up: "
            f"{left} runs across the left one, and {right} across the right one."
        )


def draw_poses(
    predicted: Points, truth: Points, links: Links, blamed: Links, projection: Projection | None
) -> Drawing:
    """Fit both poses to the frame. `blamed` holds bones, and joints as pairs of one joint with itself."""
    both = np.vstack([predicted, truth])
    views = [np.split(view, 2) for view in _fitted([both] if projection is None else projection.views(both))]
    joints, bones = blamed[blamed[:, 0] == blamed[:, 1], 0], blamed[blamed[:, 0] != blamed[:, 1]]

    def skeleton(points: Points) -> list[LineBatch]:
        dotted = np.ones(len(points), bool)  # a joint without a line to another still shows
        dotted[links[np.isfinite(points[links]).all(axis=(1, 2))]] = False
        return [points[links], points[dotted, None]]

    offsets = [np.vstack([ours[bones], np.stack([theirs, ours], 1)[joints]]) for ours, theirs in views]
    if len(joints) > MOST_RINGS:
        joints = joints[~np.isfinite(predicted[joints] + truth[joints]).all(axis=1)]
    # A ring goes round the predicted joint, or round the true one where that is missing.
    rings = [np.where(np.isfinite(ours), ours, theirs)[joints, None] + RING for ours, theirs in views]
    return Drawing(
        Polylines.of(lines for _, theirs in views for lines in skeleton(theirs)),
        Polylines.of(lines for ours, _ in views for lines in skeleton(ours)),
        Polylines.of(offsets, rings, labelled=len(blamed) == 1),
    )


def draw_signals(predicted: NDArray[np.float64], truth: NDArray[np.float64], *, apart: bool) -> Drawing:
    """Two values over some frames, with a ring on the middle one. With `apart`, each has its own scale."""
    signals = np.stack([predicted, truth])
    levels = np.stack([_from_0_to_1(signal) for signal in signals]) if apart else _from_0_to_1(signals)
    across = np.linspace(MARGIN, CANVAS[0] - MARGIN, len(predicted))
    ours, theirs = (
        np.column_stack([across, CANVAS[1] - 2 * MARGIN - level * (CANVAS[1] - 4 * MARGIN)])
        for level in levels
    )

    def trace(points: Points) -> Polylines | None:
        gaps = np.flatnonzero(np.isnan(points[:, 1]))
        methods = (method[~np.isnan(method[:, 1])] for method in np.split(points, gaps))
        return Polylines.of(method[None] for method in methods if len(method))

    middle = np.stack([ours[len(ours) // 2], theirs[len(ours) // 2]])
    return Drawing(
        trace(theirs), trace(ours), Polylines.of([middle[None]], [middle[:, None] + RING], labelled=True)
    )


def _listed(batches: list[LineBatch]) -> list[list[float]]:
    return [line for batch in batches for line in batch.reshape(len(batch), -1).round(1).tolist()]


def _from_0_to_1(values: NDArray[np.float64]) -> NDArray[np.float64]:
    """Flags stay as they are, so that a constant yes is at the top."""
    values = np.where(np.isfinite(values), values, np.nan)
    known = values[~np.isnan(values)]
    return values if np.isin(known, (0, 1)).all() else (values - known.min()) / (np.ptp(known) or 1)


def _fitted(views: list[Points]) -> list[Points]:
    """Each view in the middle of its share of the frame, all at one scale."""
    views = [np.where(np.isfinite(view).all(axis=1, keepdims=True), view, np.nan) for view in views]
    if any(np.isnan(view).all() for view in views):
        return views
    low, high = (np.array([end(view, axis=0) for view in views]) for end in (np.nanmin, np.nanmax))
    share = CANVAS / [len(views), 1]
    scale = 1 / (((high - low) / (share - 2 * MARGIN)).max() or 1)
    return [
        (view - (low[at] + high[at]) / 2) * scale + share * [at + 0.5, 0.5] for at, view in enumerate(views)
    ]
