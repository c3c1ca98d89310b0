"""Which class a crop shows, learnt from the labels themselves.

Several cues each rate every class for a label, and none of them sees that label. A softmax regression learns
how far to trust each cue, so one that tells nothing here, such as the name of a kind of cell, gets no weight.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from detviz._support.threads import stop_if_abandoned
from detviz.appearance.embedders import Vectors, unit_length
from detviz.data.tables import Boxes

__all__ = ["FEWEST_LABELS", "ClassDoubts", "Sightings", "class_doubts", "class_fit", "why_another_class"]

WRONG_SHARE = 0.05  # of labels, before any evidence
CLEAR_LEAD = 0.5  # in log-odds, of one class over another
FIRST_LOOK = 6  # the cues before this one need no pixels
FEWEST_LABELS = 30
NEIGHBOURS, DECAY = 40, 12  # a neighbour's vote falls by e over this many ranks
FAINT = 0.01  # a detector's score that says next to nothing
CHUNK, MOST_CELLS = 256, 500_000  # labels rated at once; labels times classes to learn from

Floats = NDArray[np.float64]


class Sightings(NamedTuple):
    """What a detector sees on the labels: one entry for each prediction on one."""

    row: NDArray[np.integer]
    label: NDArray[np.integer]
    strength: Floats


class ClassDoubts(NamedTuple):
    """Per label."""

    chance: Floats  # that its class is wrong
    proposed: NDArray[np.intp]  # the likeliest other class
    has_reason: NDArray[np.bool_]  # whether more speaks for that one than that it is common
    by_looks: NDArray[np.bool_]  # whether the crop's looks do


def class_doubts(
    labels: Boxes, vectors: Vectors, classes: int, names: Vectors | None, sightings: Sightings | None = None
) -> ClassDoubts | None:
    """`names` are the vectors of the classes' names. None if there is too little to learn from."""
    if len(labels) < FEWEST_LABELS or len(np.unique(labels.label)) < 2:
        return None
    cues, every = _Cues(labels, vectors, classes, names, sightings), np.arange(len(labels))
    examples = every[:: len(labels) * classes // MOST_CELLS + 1]
    weights = _fit(np.concatenate(list(map(cues.of, _chunks(examples)))), labels.label[examples])

    def judge(rows: NDArray[np.intp]) -> ClassDoubts:
        rated, own = cues.of(rows), (np.arange(len(rows)), labels.label[rows])
        chances = _softmax(rated @ weights)
        chance = _chance_wrong(rated, chances, labels.label[rows])
        chances[own] = -1
        proposed = chances.argmax(axis=1)
        lead = (rated[own[0], proposed] - rated[own]) * weights
        has_reason, by_looks = (lead[:, first:].sum(axis=1) >= CLEAR_LEAD for first in (1, FIRST_LOOK))
        return ClassDoubts(chance, proposed, has_reason | by_looks, by_looks)

    return ClassDoubts(*map(np.concatenate, zip(*map(judge, _chunks(every)), strict=True)))


def why_another_class(labelled: str, proposed: str, *, by_looks: bool) -> str:
    if by_looks:
        return f"Labelled '{labelled}', but its crop looks more like '{proposed}'."
    return f"Labelled '{labelled}', but its size, shape and the boxes around it better fit '{proposed}'."


def class_fit(boxes: Boxes, crops: Vectors, labels: Boxes, vectors: Vectors, names: Vectors | None) -> Floats:
    """(boxes, cues): how much each crop looks like its class, by labels in other images and by its name."""
    centre, votes = vectors.mean(axis=0), []
    known, asked = unit_length(vectors - centre), unit_length(crops - centre)
    for rows in _chunks(np.arange(len(boxes))):
        near, weight = _nearest(asked[rows], known, boxes.image[rows, None] == labels.image)
        votes.append((weight * (labels.label[near] == boxes.label[rows, None])).sum(axis=1))
    share = (np.bincount(labels.label, minlength=boxes.label.max() + 1) + 0.5) / len(labels)
    cues = [_beyond_chance(np.concatenate(votes), share[boxes.label])]
    if names is not None:
        fit = _text_fit(np.vstack([crops, vectors]), names)
        cues.append((fit[: len(crops)] - fit[len(crops) :].mean(axis=0))[np.arange(len(crops)), boxes.label])
    size = _log_size(boxes)
    return np.column_stack([*cues, *((cue - cue.mean()) * size for cue in cues)])


def _log_size(boxes: Boxes) -> Floats:
    return np.log(np.sqrt(boxes.box_area.clip(16**2, 256**2)) / 64)


def _nearest(asked: Vectors, known: Vectors, barred: NDArray[np.bool_]) -> tuple[NDArray[np.intp], Floats]:
    """(asked, neighbours): their rows, and the weights of their votes."""
    stop_if_abandoned()
    distance, count = np.where(barred, np.inf, -asked @ known.T), min(NEIGHBOURS, len(known) - 1)
    near = np.argpartition(distance, count, axis=1)[:, :count]
    near = np.take_along_axis(near, np.take_along_axis(distance, near, 1).argsort(axis=1), 1)
    return near, np.exp(-np.arange(count) / DECAY) * ~np.take_along_axis(barred, near, 1)


def _beyond_chance(votes: Floats, share: Floats) -> Floats:
    return np.log((votes + 0.01) / share + 0.5)


def _text_fit(vectors: Vectors, names: Vectors) -> Floats:
    """(crops, classes): how much better each name fits than the others do, in standard deviations."""
    fit = (vectors @ (names - names.mean(axis=0)).T).astype(float)
    return fit / max(fit.std(), 1e-6)


class _Cues:
    def __init__(
        self, labels: Boxes, vectors: Vectors, classes: int, names: Vectors | None, seen: Sightings | None
    ) -> None:
        self.labels, self.classes, self.seen = labels, classes, seen
        self.vectors = unit_length(vectors - vectors.mean(axis=0))
        self.count = np.bincount(labels.label, minlength=classes)
        self.size = _log_size(labels)
        self.aspect = np.log(np.divide(*labels.xywh[:, 2:].clip(1).T)).clip(-2, 2)
        self.text = None
        if names is not None:
            fit = _text_fit(vectors, names)
            self.text = fit, fit.mean(axis=0), fit.std(axis=0).clip(0.1)  # some names fit everything

    def of(self, rows: NDArray[np.intp]) -> Floats:
        """(rows, classes, cues). The first is the log of the class's share, and the looks come last."""
        own = self.labels.label[rows, None] == np.arange(self.classes)
        share = (self.count - own + 0.5) / (len(self.labels) + self.classes / 2)
        return np.stack([np.log(share), *self._of_boxes(rows, own), *self._of_looks(rows, share)], axis=-1)

    def _of_boxes(self, rows: NDArray[np.intp], own: NDArray[np.bool_]) -> list[Floats]:
        """The image's other labels, the detector, and the class's usual size and shape."""
        label, image = self.labels.label, self.labels.image
        in_image, sighted = np.zeros((2, *own.shape))
        at, other = np.nonzero(image[rows, None] == image)
        np.add.at(in_image, (at, label[other]), 1)
        if self.seen is not None:
            here = np.isin(self.seen.row, rows)
            where = np.searchsorted(rows, self.seen.row[here]), self.seen.label[here]
            np.maximum.at(sighted, where, self.seen.strength[here])
        cues = [np.sign(in_image - own), np.log1p(in_image - own), np.log1p(sighted / FAINT)]
        for values in (self.size, self.aspect):
            total = np.bincount(label, values, self.classes) - own * values[rows, None] + values.mean()
            cues.append(-np.square(total / (self.count - own + 1) - values[rows, None]))
        return cues

    def _of_looks(self, rows: NDArray[np.intp], share: Floats) -> list[Floats]:
        """The nearest crops' labels and the class's name, each also by size: a small crop tells less."""
        near, weight = _nearest(self.vectors[rows], self.vectors, rows[:, None] == np.arange(len(self.size)))
        votes, size = np.zeros(share.shape), self.size[rows, None]
        np.add.at(votes, (np.arange(len(rows))[:, None], self.labels.label[near]), weight)
        alike = _beyond_chance(votes, share)
        if self.text is None:
            return [alike, alike * size]
        fit, usual, spread = self.text
        beyond_usual = fit[rows] - usual
        return [alike, alike * size, fit[rows], beyond_usual, beyond_usual / spread, beyond_usual * size]


def _fit(cues: Floats, label: NDArray[np.integer]) -> Floats:
    """Newton's steps with a unit normal prior, in which a label counts as far as it seems right."""
    own, weights = cues[np.arange(len(label)), label], np.zeros(cues.shape[2])
    for _ in range(40):
        chances = _softmax(cues @ weights)
        trust, expected = 1 - _chance_wrong(cues, chances, label), np.einsum("nk,nkc->nc", chances, cues)
        spread = (cues - expected[:, None]) * np.sqrt(chances * trust[:, None])[..., None]
        curvature = np.tensordot(spread, spread, ((0, 1), (0, 1))) + np.eye(len(weights))
        step = np.linalg.solve(curvature, trust @ (own - expected) - weights)
        weights += step / max(1, 2 * np.abs(step).max())  # a full step overshoots where a class is rare
        if np.abs(step).max() < 1e-3:
            break
    return weights


def _chance_wrong(cues: Floats, chances: Floats, label: NDArray[np.integer]) -> Floats:
    """A careless label names any other class, as often as that class is used."""
    own, share = (np.arange(len(label)), label), np.exp(cues[..., 0])
    mistaken = chances / (1 - share)
    mistaken[own] = 0
    wrong = WRONG_SHARE * share[own] * mistaken.sum(axis=1)
    return wrong / (wrong + (1 - WRONG_SHARE) * chances[own])


def _softmax(scores: Floats) -> Floats:
    raised = np.exp(scores - scores.max(axis=1, keepdims=True))
    return raised / raised.sum(axis=1, keepdims=True)


def _chunks(rows: NDArray[np.intp]) -> list[NDArray[np.intp]]:
    return np.split(rows, range(CHUNK, len(rows), CHUNK))
