"""The other evaluators' jobs. Each function does the imports and returns the job, which returns mAP."""

import json
from collections import defaultdict
from importlib import import_module
from itertools import product
from pathlib import Path

IOU_TYPES = {"box": "bbox", "mask": "segm", "keypoints": "keypoints", "oriented": "obb"}
MODULES = {"hotcoco": "hotcoco", "ultrafast": "ultrafast_pycocotools"}
GEOMETRIES = {"hotcoco": [*IOU_TYPES], "ultrafast": ["box", "mask", "keypoints"], "vernier": ["box"]}
TAGS = ("weather", "camera")


def cocoeval(module, dataset, predictions, geometry="box"):
    evaluation = module.COCOeval(dataset, dataset.loadRes(predictions), IOU_TYPES[geometry])
    evaluation.evaluate()
    evaluation.accumulate()
    evaluation.summarize()
    return evaluation


def statistics(peer, truth, predictions, geometry):
    """From files to COCO's statistics."""
    if peer == "vernier":
        evaluator = import_module("vernier.instance").Evaluator(parity_mode="strict")
        return lambda: evaluator.evaluate(Path(truth).read_bytes(), Path(predictions).read_bytes()).stats[0]
    module = import_module(MODULES[peer])
    return lambda: cocoeval(module, module.COCO(truth), predictions, geometry).stats[0]


def report(peer, truth, predictions, geometry):
    """From files to hotcoco's whole analysis, with a slice for each value of the workloads' tags."""
    module, slices = import_module(MODULES[peer]), defaultdict(list)
    for image, tag in product(json.loads(Path(truth).read_bytes())["images"], TAGS):
        if tag in image:
            slices[f"{tag}={image[tag]}"].append(image["id"])

    def run():
        evaluation = cocoeval(module, module.COCO(truth), predictions, geometry)
        evaluation.tide_errors()
        evaluation.confusion_matrix()
        evaluation.calibration()
        evaluation.image_diagnostics()
        if slices:
            evaluation.slice_by(dict(slices))
        return evaluation.stats[0]

    return run


def loop(peer, truth, array):
    """From a loaded data set and an N x 7 array to COCO's statistics."""
    module = import_module(MODULES[peer])
    dataset = module.COCO(truth)
    return lambda: cocoeval(module, dataset, array).stats[0]


def new_confidence(peer, truth, array):
    module = import_module(MODULES[peer])
    evaluation = cocoeval(module, module.COCO(truth), array)
    return lambda: (evaluation.confusion_matrix(), evaluation.image_diagnostics(), evaluation.stats[0])[-1]
