"""The name, definition and colour of everything that a widget mentions."""

from dataclasses import dataclass
from functools import cached_property

from msgspec import Struct
from msgspec.structs import replace

from detviz.charts.colors import COLORS
from detviz.matching.geometries import GEOMETRIES
from detviz.results.report import Report

__all__ = ["TERMS", "WORDS", "Term", "Words", "words_for"]


class Term(Struct, frozen=True):
    label: str
    hint: str = ""
    color: str = ""


@dataclass(frozen=True)
class Words:
    """What one geometry calls a prediction, and the measure by which it fits an object."""

    geometry: str
    shape: str
    shapes: str
    measure_in_full: str
    exactness: str  # the question that AP75 answers

    @property
    def measure(self) -> str:
        return GEOMETRIES[self.geometry].measure

    @cached_property
    def terms(self) -> dict[str, Term]:
        entries = _metrics(self) | _OUTCOMES | _ERRORS | _reasons(self) | _columns(self)
        return {key: replace(Term(*entry), color=COLORS.get(key, "")) for key, entry in entries.items()}


def _metrics(words: Words) -> dict[str, tuple[str, ...]]:
    shape, measure = words.shape, words.measure
    return {
        "map": (
            "mAP 50:95",
            f"Average precision, averaged over classes and over {measure} thresholds from 0.50 to 0.95.",
        ),
        "ap": (
            "AP",
            f"Area under the precision-recall curve, averaged over {measure} thresholds from 0.50 to 0.95.",
        ),
        "ap50": (
            "AP50",
            f"Average precision when a {shape} needs an {measure} of 0.50: were the objects found?",
        ),
        "ap75": ("AP75", f"Average precision when a {shape} needs an {measure} of 0.75: {words.exactness}?"),
        "ap_at_iou": (
            f"AP at this {measure}",
            f"Average precision at the {measure} threshold in the header.",
        ),
        "precision": ("Precision", "The share of kept predictions that are right: TP / (TP + FP)."),
        "recall": ("Recall", "The share of objects that are found: TP / (TP + FN)."),
        "f1": ("F1", "The harmonic mean of precision and recall: 2 TP / (2 TP + FP + FN)."),
        "confidence": ("Confidence", "Predictions that score at least this are kept."),
        "iou_threshold": (
            measure,
            f"The {words.measure_in_full} that a prediction needs to match an object.",
        ),
        "mean_iou": (
            f"Mean {measure}",
            f"The mean {words.measure_in_full} of true positives with their objects.",
        ),
        "classification_accuracy": (
            "Classification accuracy",
            "Of the objects located, the share with the right class.",
        ),
        "calibration": (
            "Calibration",
            "1 minus the expected calibration error of kept predictions; 1 is best.",
        ),
        "ap_small": ("AP, small", "mAP on objects under 0.5 % of their image's area."),
        "ap_medium": ("AP, medium", "mAP on objects from 0.5 % to 5 % of their image's area."),
        "ap_large": ("AP, large", "mAP on objects over 5 % of their image's area."),
        "support": ("Objects", "Ground-truth objects, without crowds and other ignored ones."),
        "ap_gain": ("AP gain", f"The rise in AP at this {measure} if only this type of error were fixed."),
        "cumulative_ap_gain": ("Cumulative gain", "The rise in AP if this type and all above it were fixed."),
        "false_alarms_per_image": ("False alarms per image", "False positives divided by images."),
        "mistakes": ("Mistakes", "False positives plus false negatives."),
        "priority": ("Priority", "How strongly the predictions speak against the label, from 0 to 1."),
    }


def _reasons(words: Words) -> dict[str, tuple[str, ...]]:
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
        "missing_label": ("Missing label", "The model sees an object where nothing is labelled."),
        "imprecise_box": (
            f"Imprecise {shape}",
            f"The model agrees on the class but draws a clearly different {shape}.",
        ),
    }


def _columns(words: Words) -> dict[str, tuple[str, ...]]:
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
        "crowding": ("Objects in the image",),
        "neighbour_overlap": ("Box IoU with nearest object",),
        "matched": ("Matches an object",),
    }


_OUTCOMES = {
    "tp": ("True positive", "A kept prediction that matches an object of its class."),
    "fp": ("False positive", "A kept prediction that matches no object."),
    "fn": ("False negative", "An object that no kept prediction matches."),
    "ignored": ("Ignored", "A crowd or other object that does not count, or a prediction on one."),
}
_ERRORS = {
    "classification": ("Classification", "Well placed, on an object of another class."),
    "localization": ("Localization", "The right class, but overlapping its object too little."),
    "both": ("Both", "Overlapping too little, and only with an object of another class."),
    "duplicate": ("Duplicate", "On an object that a better-scoring prediction already took."),
    "background": ("Background", "Overlapping no object by 0.1 or more."),
    "missed": ("Missed", "An unmatched object that no classification or localization error aims at."),
}
WORDS = {
    words.geometry: words
    for words in (
        Words("box", "box", "boxes", "intersection over union", "are the boxes tight"),
        Words("mask", "mask", "masks", "intersection over union", "are the masks tight"),
        Words("keypoints", "pose", "poses", "object keypoint similarity", "are the joints exact"),
    )
}

TERMS = WORDS["box"].terms  # a view that may show masks or keypoints takes its text from `words_for`


def words_for(report: Report) -> Words:
    return WORDS[report.view.matching.settings.geometry]
