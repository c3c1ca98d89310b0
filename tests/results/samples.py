"""Small synthetic reports of each geometry. To add the files of a new format version to the fixtures:

python -m tests.results.samples tests/fixtures/saved/v2
"""

import json
import sys
from pathlib import Path

import numpy as np
from pycocotools import mask as coco_mask

import detviz
from tests.scenes import HEIGHT, WIDTH, scene

__all__ = ["GEOMETRIES", "observed", "sample"]

GEOMETRIES = ("box", "mask", "keypoints")


def sample(geometry):
    """Labels have polygons, or RLE if they are crowds; predictions have RLE. All have three keypoints."""
    truth, predictions = scene(7, images=4, objects=3)
    for category in truth["categories"]:
        category |= {"keypoints": ["nose", "paw", "tail"], "skeleton": [[1, 2], [2, 3]]}
    for row in (*truth["annotations"], *predictions):
        x, y, width, height = row["bbox"]
        corners = [[x, y], [x + width, y], [x + width / 2, y + height]]
        row["keypoints"] = [number for corner in corners for number in (*corner, 2)]
        row["segmentation"] = [np.ravel(corners).tolist()]
        if row.get("iscrowd", True):
            (runs,) = coco_mask.frPyObjects(row["segmentation"], HEIGHT, WIDTH)
            row["segmentation"] = runs | {"counts": runs["counts"].decode()}
    return detviz.evaluate(
        truth,
        predictions,
        model=f"synthetic {geometry}",
        geometry=geometry,
        keypoint_sigmas=[0.2, 0.3, 0.25] if geometry == "keypoints" else None,
        iou_threshold=0.6,
        metadata={"latency_ms": 12.5, "optimizer": "SGD"},
        confidence={"class 0": 0.3},
        tags={"hour": {1: 7, 2: 7, 3: 22}, "indoors": {1: True, 4: False}},
        split_by=["weather", "hour", "indoors"],
    )


def observed(report):
    """What a user would notice if it changed, as JSON values."""
    return {
        "model": report.model,
        "iou_threshold": report.iou_threshold,
        "confidence": report.confidence,
        "scopes": [f"{tag}={value!r}" for tag, value in report.scopes],
        "scores": report.summary[["map", "ap50", "tp", "fp", "fn"]].round(12).to_dict(),
        "missed": report.objects.query("outcome == 'fn'")["annotation_id"].tolist(),
        "skeleton": repr(report.data.geometry.options().get("bones", ())),
    }


if __name__ == "__main__":
    folder = Path(sys.argv[1])
    folder.mkdir(parents=True)  # the files of a released version are never written again
    history, reports = detviz.History(folder), {geometry: sample(geometry) for geometry in GEOMETRIES}
    for geometry, report in reports.items():
        history.record(report, version=geometry)
    expected = {geometry: observed(report) for geometry, report in reports.items()}
    (folder / "expected.json").write_text(json.dumps(expected, indent=1) + "\n")
