"""What an embedder adds to label suspects: `python -m tests.benchmarks.label_suspects_by_looks DATA_FOLDER`.

The errors are those of `label_suspects`. Random vectors show how much of the gain needs no pixels.
It downloads the default embedder, and a first run embeds some 7,000 crops.
"""

import sys
from pathlib import Path

import numpy as np

import detviz
from tests.benchmarks.label_suspects import SEEDS, hits, plant, print_row, ranking_scores, read

COCO, CELLS = "coco-val2017-150", "blood-cells-revision-27"
CELL_IMAGES, VOC = "blood-cells-yolo-test/images/test", "voc-100-formats"
SETS = {  # labels, predictions, images
    "COCO, DETR": (f"{COCO}/instances.json", f"{COCO}/predictions/detr-resnet-50.json", f"{COCO}/images"),
    "COCO, YOLOX": (f"{COCO}/instances.json", f"{COCO}/predictions/yolox-nano.json", f"{COCO}/images"),
    "Cells": (f"{CELLS}/revised.json", f"{CELLS}/predictions.json", CELL_IMAGES),
    "VOC": (
        f"{VOC}/gts/coco_format_v1/instances_default.json",
        f"{VOC}/dets/coco_format/coco_dets.json",
        f"{VOC}/images",
    ),
}


def measure(name, truth, predictions, images):
    rng, scores, audited = np.random.default_rng(0), {"none": [], "random": [], "SigLIP": []}, []
    for damaged, errors in (plant(read(truth), seed) for seed in SEEDS):
        report = detviz.evaluate(damaged, predictions, images=images)
        random = report.with_appearance(lambda pictures: rng.normal(size=(len(pictures), 64)))
        for own, each in zip(scores.values(), (report, random, report.with_appearance(True)), strict=True):
            own.append(ranking_scores(each.annotation_issues, errors))
        issues = detviz.audit(damaged, images, embedder=True).label_issues
        found = hits(issues, errors, "wrong_class")
        audited.append([ranking_scores(issues, errors, ["wrong_class"])[0], found.mean()])
    for embedder, own in scores.items():
        print_row(name, embedder, np.mean(own, axis=0))
    print("Audit: average precision {:.2f}, and {:.0%} of its suspects planted".format(*np.mean(audited, 0)))


if __name__ == "__main__":
    for name in sys.argv[2:] or SETS:
        measure(name, *(Path(sys.argv[1], part) for part in SETS[name]))
