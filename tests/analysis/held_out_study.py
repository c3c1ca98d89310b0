"""What thresholds and calibrators fitted on half of the images give on the other half:

DETVIZ_DATA=path/to/data python -m tests.analysis.held_out_study
"""

import os
from pathlib import Path

import numpy as np
import pandas as pd

import detviz
from detviz.analysis.metrics.calibration import calibration_error, sorted_scores

DETECTORS = [
    ("coco-val2017-400", "yolox-nano"),
    ("coco-val2017-400", "yolov2-608"),
    ("coco-val2017-150", "detr-resnet-50"),
    ("coco-val2017-150", "yolox-nano"),
    ("coco-val2017-150", "yolov2-608"),
    ("coco-val2017-150", "fastestdet"),
]


def halves(folder, detector, count):
    """Yields (the report to fit on, the report to judge on)."""
    files = folder / "instances.json", folder / "predictions" / f"{detector}.json"
    ids, rng = detviz.evaluate(*files).per_image.index, np.random.default_rng(0)
    tags = {f"draw {n}": dict(zip(ids, rng.permutation(len(ids)) % 2, strict=True)) for n in range(count)}
    report = detviz.evaluate(*files, tags=tags, split_by=list(tags))
    for tag in tags:
        yield report.scope(tag, 0), report.scope(tag, 1)


def applied(fitted, new, **options):
    """Returns (precision, recall) on the new images; NaN if no confidence was found."""
    table = fitted.thresholds(**options)
    confidence = table["confidence"] if options.get("per_class") else table["confidence"].item()
    if np.isnan(confidence).any():
        return np.nan, np.nan
    view = new.at(confidence=confidence).view
    kept = len(view.tp) + len(view.fp)
    return len(view.tp) / kept if kept else np.nan, len(view.tp) / len(view.regular)


def outcome(fitted, new):
    row = {}
    for name, per_class in (("pooled", False), ("by class", True)):
        row[name], row[f"{name} recall"] = applied(fitted, new, precision=0.9, per_class=per_class)
        certain, _ = applied(fitted, new, precision=0.9, per_class=per_class, certainty=0.95)
        row[f"{name} offered"] = not np.isnan(certain)
        row[f"{name} holds"] = np.nan if np.isnan(certain) else float(certain >= 0.9)
    calibrate, scores = fitted.calibrator(), sorted_scores(new.view.assignment, new.view.scope)
    return row | {
        "error": calibration_error(*scores),
        "calibrated": calibration_error(*map(calibrate, scores)),
    }


def study(data, detectors=DETECTORS, count=30):
    rows = {
        key: pd.DataFrame([outcome(*pair) for pair in halves(data / key[0], key[1], count)]).mean()
        for key in detectors
    }
    return pd.DataFrame(rows).T


if __name__ == "__main__":
    print(study(Path(os.environ["DETVIZ_DATA"])).round(3).to_string())
