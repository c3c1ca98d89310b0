"""The name, definition and colour of everything that a widget mentions."""

import dataclasses
from dataclasses import dataclass
from functools import cache, cached_property

from msgspec import Struct
from msgspec.structs import replace

from detviz.analysis.metrics.registry import METRICS
from detviz.charts.colors import COLORS
from detviz.geometry import GEOMETRIES
from detviz.matching.protocols import COCO, Protocol
from detviz.results.report import Report

__all__ = ["TERMS", "WORDS", "Glossary", "Term", "words_for"]


class Term(Struct, frozen=True):
    label: str
    hint: str = ""
    color: str = ""


@dataclass(frozen=True)
class Glossary:
    """The terms of the widgets, in one geometry's words."""

    geometry: str
    shape: str
    shapes: str
    exactness: str
    measure: str
    measure_in_full: str
    protocol: Protocol = COCO

    @cached_property
    def terms(self) -> dict[str, Term]:
        entries = _metrics(self) | _ERRORS | _reasons(self) | _columns(self)
        return {key: replace(Term(*entry), color=COLORS.get(key, "")) for key, entry in entries.items()}


def _metrics(words: Glossary) -> dict[str, tuple[str, ...]]:
    gaps = {name: getattr(words, name) for name in ("shape", "measure", "measure_in_full", "exactness")}
    entries: dict[str, tuple[str, ...]] = {
        key: (metric.label.format(**gaps), metric.definition.format(**gaps))
        for key, metric in METRICS.items()
    }
    if len(words.protocol.thresholds) == 1:
        rules = f"at {words.measure} {words.protocol.thresholds[0]:.2f}, by {words.protocol.title}'s rules."
        entries["map"] = ("mAP", f"Average precision, averaged over classes, {rules}")
        entries["ap"] = ("AP", f"Area under the precision-recall curve {rules}")
    return entries


def _reasons(words: Glossary) -> dict[str, tuple[str, ...]]:
    """Why an object is missed, and why a label is suspect."""
    shape = words.shape
    return {
        "cut_by_cap": ("Cut by the cap", "The prediction is beyond the cap on predictions per image."),
        "below_confidence": ("Below confidence", "The prediction scores under the confidence."),
        "wrong_class": ("Wrong class", "A well-placed prediction names another class."),
        "taken_by_neighbour": ("Taken by a neighbour", "A prediction fits it, but matched another object."),
        "loose_box": (f"Loose {shape}", "A kept prediction of its class overlaps it too little."),
        "never_proposed": (
            "Never proposed",
            f"Nothing matches it at any score, and no kept {shape} of its class is near.",
        ),
        "removed_in_merging": (
            "Removed in merging",
            "A tile's prediction fits it, but NMS or the edge band removed that.",
        ),
        "missing_label": ("Missing label", "The model sees an object where nothing is labelled."),
        "impossible_box": (f"Impossible {shape}", "The label has no area, or lies wholly outside its image."),
        "imprecise_box": (
            f"Imprecise {shape}",
            f"The model agrees on the class but draws a clearly different {shape}.",
        ),
    }


def _columns(words: Glossary) -> dict[str, tuple[str, ...]]:
    """Sizes and neighbours go by boxes in every geometry."""
    return {
        "class": ("Class",),
        "true_class": ("True class",),
        "predicted_class": ("Predicted as",),
        "labelled_class": ("Labelled",),
        "file_name": ("Image",),
        "image_id": ("Image",),
        "score": ("Score", "The model's confidence in this prediction."),
        "iou": (words.measure, f"{words.measure_in_full.capitalize()} with its partner."),
        "size": ("Size", "Box area over image area: small under 0.5 %, large over 5 %."),
        "found_from": ("Found from confidence", "The highest confidence at which a prediction finds it."),
        "degrees_off": ("Degrees off", "How far it is turned from its object, either way."),
        "crowding": ("Objects in the image",),
        "neighbour_overlap": ("Box IoU with nearest object",),
        "iou_threshold": (
            words.measure,
            f"The {words.measure_in_full} that a prediction needs to match an object.",
        ),
        "ap_gain": (
            "AP gain",
            f"The rise in AP at this {words.measure} if only this type of error were fixed.",
        ),
        "cumulative_ap_gain": ("Cumulative gain", "The rise in AP if this type and all above it were fixed."),
        "mistakes": ("Mistakes", "False positives plus false negatives."),
        "priority": ("Priority", "How strongly the predictions speak against the label, from 0 to 1."),
        "ignored": ("Ignored", "A crowd or other object that does not count, or a prediction on one."),
    }


_ERRORS = {
    "classification": ("Classification", "Well placed, on an object of another class."),
    "localization": ("Localization", "The right class, but overlapping its object too little."),
    "both": ("Both", "Overlapping too little, and only with an object of another class."),
    "duplicate": ("Duplicate", "On an object that a better-scoring prediction already took."),
    "background": ("Background", "Overlapping no object by 0.1 or more."),
    "missed": (
        "Missed outright",
        "An object that no prediction matches at any score, "
        "and that no classification or localization error aims at.",
    ),
}
WORDS = {name: Glossary(name, **geometry.words._asdict()) for name, geometry in GEOMETRIES.items()}

TERMS = WORDS["box"].terms  # a view that may show masks or keypoints takes its text from `words_for`


def words_for(report: Report) -> Glossary:
    return _under(WORDS[report.data.geometry.name], report.view.matching.protocol)


@cache
def _under(words: Glossary, protocol: Protocol) -> Glossary:
    return dataclasses.replace(words, protocol=protocol)
