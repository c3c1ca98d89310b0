"""The name, definition and colour of everything that a widget mentions."""

from typing import NamedTuple

from detviz.charts.colors import COLORS

__all__ = ["TERMS", "Term", "glossary"]


class Term(NamedTuple):
    label: str
    hint: str = ""
    color: str = ""


_METRICS = {
    "map": (
        "mAP 50:95",
        "Average precision, averaged over classes and over IoU thresholds from 0.50 to 0.95.",
    ),
    "ap": ("AP", "Area under the precision-recall curve, averaged over IoU thresholds from 0.50 to 0.95."),
    "ap50": ("AP50", "Average precision when a box needs an IoU of 0.50: were the objects found?"),
    "ap75": ("AP75", "Average precision when a box needs an IoU of 0.75: are the boxes tight?"),
    "ap_at_iou": ("AP at this IoU", "Average precision at the IoU threshold in the header."),
    "precision": ("Precision", "The share of kept predictions that are right: TP / (TP + FP)."),
    "recall": ("Recall", "The share of objects that are found: TP / (TP + FN)."),
    "f1": ("F1", "The harmonic mean of precision and recall: 2 TP / (2 TP + FP + FN)."),
    "confidence": ("Confidence", "Predictions that score at least this are kept."),
    "iou_threshold": ("IoU", "A prediction must overlap an object this much to match it."),
    "mean_iou": ("Mean IoU", "The mean overlap of true positives with their objects."),
    "classification_accuracy": (
        "Classification accuracy",
        "Of the objects located, the share with the right class.",
    ),
    "calibration": ("Calibration", "1 minus the expected calibration error of kept predictions; 1 is best."),
    "ap_small": ("AP, small", "mAP on objects under 0.5 % of their image's area."),
    "ap_medium": ("AP, medium", "mAP on objects from 0.5 % to 5 % of their image's area."),
    "ap_large": ("AP, large", "mAP on objects over 5 % of their image's area."),
    "support": ("Objects", "Ground-truth objects, without crowds and other ignored ones."),
    "ap_gain": ("AP gain", "The rise in AP at this IoU if only this type of error were fixed."),
    "cumulative_ap_gain": ("Cumulative gain", "The rise in AP if this type and all above it were fixed."),
    "false_alarms_per_image": ("False alarms per image", "False positives divided by images."),
    "mistakes": ("Mistakes", "False positives plus false negatives."),
    "priority": ("Priority", "How strongly the predictions speak against the label, from 0 to 1."),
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
_MISSES = {
    "cut_by_cap": ("Cut by the cap", "The prediction is beyond the cap on predictions per image."),
    "below_confidence": ("Below confidence", "The prediction scores under the confidence."),
    "wrong_class": ("Wrong class", "A well-placed prediction names another class."),
    "taken_by_neighbour": ("Taken by a neighbour", "A prediction fits it, but matched another object."),
    "loose_box": ("Loose box", "A kept prediction of its class overlaps it too little."),
    "never_proposed": (
        "Never proposed",
        "Nothing matches it at any score, and no kept box of its class is near.",
    ),
}
_SUSPECTS = {
    "missing_label": ("Missing label", "The model sees an object where nothing is labelled."),
    "imprecise_box": ("Imprecise box", "The model agrees on the class but draws a clearly different box."),
}
_COLUMNS = {
    "class": ("Class",),
    "true_class": ("True class",),
    "predicted_class": ("Predicted as",),
    "labelled_class": ("Labelled",),
    "file_name": ("Image",),
    "image_id": ("Image",),
    "score": ("Score", "The model's confidence in this prediction."),
    "iou": ("IoU", "Intersection over union with its partner."),
    "size": ("Size", "Box area over image area: small under 0.5 %, large over 5 %."),
    "crowding": ("Objects in the image",),
    "neighbour_overlap": ("IoU with nearest object",),
    "matched": ("Matches an object",),
}

TERMS = {
    key: Term(*words)._replace(color=COLORS.get(key, ""))
    for key, words in (_METRICS | _OUTCOMES | _ERRORS | _MISSES | _SUSPECTS | _COLUMNS).items()
}


def glossary(extra: dict[str, Term]) -> dict[str, dict[str, str]]:
    return {key: term._asdict() for key, term in (TERMS | extra).items()}
