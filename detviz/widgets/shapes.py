"""How masks and keypoints are drawn, and the words for them where the glossary speaks of boxes."""

import re
from collections.abc import Iterable
from typing import Any, TypeVar

import numpy as np
from msgspec.structs import replace
from numpy.typing import NDArray

from detviz.analysis.geometries import GEOMETRIES, joints_of
from detviz.analysis.matching import Matching
from detviz.analysis.query import Column
from detviz.charts.kinds import Block, Lines
from detviz.data.columns import as_objects
from detviz.data.keypoints import stated_joints
from detviz.data.tables import Boxes
from detviz.engine.contours import outline
from detviz.widgets.blocks import Card, Cards, Fact, Facts, Field, Lead, Span, Switch, Table
from detviz.widgets.glossary import TERMS, Term

__all__ = ["drawn_columns", "geometry_terms", "reworded"]

MOST_TRACED = 30_000  # masks at once, which only an export asks for; those scored lower show as boxes
_WORDS = {
    "box": {},
    "mask": {
        "a box needs": "a mask needs",
        "boxes tight": "masks tight",
        "Loose box": "Loose mask",
        "kept box": "kept mask",
        "Imprecise box": "Imprecise mask",
        "different box": "different mask",
    },
    "keypoints": {
        "IoU": "OKS",
        "a box needs": "a pose needs",
        "boxes tight": "joints exact",
        "Loose box": "Loose pose",
        "kept box": "kept pose",
        "Intersection over union": "Object keypoint similarity",
        "must overlap an object this much": "needs this object keypoint similarity to an object",
        "mean overlap": "mean keypoint similarity",
    },
}
_THRESHOLD = re.compile(r"(?<=[Aa]t )IoU(?= \d)|IoU(?= thresholds)")
_PREDICTED = re.compile(
    r"\bbox(es)?(?= (?:with the wrong|on background|to a neighbour|proposed))|(?<=loose )box(es)?"
)
_NOUNS = {"mask": "mask", "keypoints": "pose"}
_OWN_LABELS = {"IoU threshold", *(term.label for term in TERMS.values())}  # others may be the user's names

Item = TypeVar("Item", Card, Fact, Field)


def drawn_columns(matching: Matching, boxes: Boxes) -> dict[str, Column]:
    """The `outline` or `skeleton` column for one side of an evaluation, if it has shapes."""
    if matching.settings.geometry == "mask":
        return {"outline": lambda rows: _outlines(boxes.take(rows))}
    if matching.settings.geometry == "keypoints":
        return {"skeleton": lambda rows: _skeletons(boxes.take(rows), matching)}
    return {}


def geometry_terms(geometry: str) -> dict[str, Term]:
    """The glossary's terms that read differently. Neighbours are compared by box in every geometry."""
    terms = {
        key: term._replace(label=_worded(term.label, geometry), hint=_worded(term.hint, geometry))
        for key, term in TERMS.items()
    }
    if geometry != "box":
        terms["neighbour_overlap"] = Term("Box IoU with nearest object")
    return {key: term for key, term in terms.items() if term != TERMS[key]}


def reworded(blocks: Iterable[Block], geometry: str) -> list[Block]:
    """Blocks carry their own copy of a term's words. The user's names among them stay as they are."""

    def item(shown: Item) -> Item:
        label = _worded(shown.label, geometry) if shown.label in _OWN_LABELS else shown.label
        return replace(shown, label=label, hint=_worded(shown.hint, geometry))

    def sentence(text: Any) -> Any:
        if isinstance(text, Span):
            return replace(text, text=sentence(text.text))
        text = _THRESHOLD.sub(GEOMETRIES[geometry].measure, text)
        return _PREDICTED.sub(lambda found: _NOUNS[geometry] + "s" * (found[0] == "boxes"), text)

    def block(shown: Block) -> Block:
        shown = replace(shown, title=sentence(shown.title), note=sentence(shown.note))
        if isinstance(shown, Lead):
            return replace(shown, parts=[sentence(part) for part in shown.parts])
        if isinstance(shown, Switch):
            return replace(shown, cases={name: reworded(own, geometry) for name, own in shown.cases.items()})
        if isinstance(shown, Lines) and shown.x_label in _OWN_LABELS:
            return replace(shown, x_label=_worded(shown.x_label, geometry))
        if isinstance(shown, Table):
            return replace(shown, fields=[item(field) for field in shown.fields])
        if isinstance(shown, Cards):
            return replace(shown, cards=[item(card) for card in shown.cards])
        return (
            replace(shown, facts=[item(fact) for fact in shown.facts]) if isinstance(shown, Facts) else shown
        )

    return list(blocks if geometry == "box" else map(block, blocks))


def _worded(text: str, geometry: str) -> str:
    for usual, own in _WORDS[geometry].items():
        text = text.replace(usual, own)
    return text


def _outlines(boxes: Boxes) -> NDArray[np.object_]:
    assert boxes.shape is not None
    is_rle = np.array([isinstance(mask, dict) for mask in boxes.shape], bool)
    outlines, rows = np.where(is_rle, np.array(None), boxes.shape), np.flatnonzero(is_rle)
    rows = rows if boxes.score is None else rows[np.argsort(-boxes.score[rows], kind="stable")]
    for row in rows[:MOST_TRACED].tolist():
        outlines[row] = outline(boxes.shape[row], boxes.xywh[row])
    return outlines


def _skeletons(boxes: Boxes, matching: Matching) -> NDArray[np.object_]:
    """A line per bone whose ends are both known, and a dot for every other known joint."""
    skeleton = matching.paired.skeleton
    joints = joints_of(boxes, len(skeleton.joints))

    def lines(points: list[list[float]], known: list[bool]) -> list[Any]:
        bones = [(a, b) for a, b in skeleton.bones if known[a] and known[b]]
        joined = {joint for bone in bones for joint in bone}
        dots = [point for joint, point in enumerate(points) if known[joint] and joint not in joined]
        return [points[a] + points[b] for a, b in bones] + dots

    return as_objects(list(map(lines, joints[..., :2].round(1).tolist(), stated_joints(joints).tolist())))
