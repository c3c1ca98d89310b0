"""How well `annotation_issues` ranks label errors: `python -m tests.benchmarks.label_suspects DATA_FOLDER`.

A twentieth of COCO's objects each is dropped, given another class, or shifted. The demo has errors of its
own, and the blood cells have a real revision.
"""

import json
import sys
from pathlib import Path

import numpy as np
import pandas as pd
from pycocotools.mask import iou

import detviz
import detviz.demo

ISSUES = ("missing_label", "wrong_class", "imprecise_box")
CORNERS = ["x1", "y1", "x2", "y2"]
SEEDS = range(5)


def read(path):
    return json.loads(path.read_bytes())


def errors_table(errors):
    """(issue, annotation) pairs in the layout of the demo's `label_errors`."""
    rows = [(issue, a["image_id"], a["id"], *a["bbox"]) for issue, a in errors]
    table = pd.DataFrame(rows, columns=["issue", "image_id", "annotation_id", *CORNERS])
    return table.assign(x2=table.x1 + table.x2, y2=table.y1 + table.y2)


def plant(truth, seed):
    rng, kept, errors = np.random.default_rng(seed), [], []
    classes = np.array([annotation["category_id"] for annotation in truth["annotations"]])
    for original in truth["annotations"]:
        annotation = {key: value for key, value in original.items() if key != "segmentation"}
        lot = 20 if original.get("iscrowd") else rng.integers(20)
        issue = ISSUES[lot] if lot < len(ISSUES) else None
        if issue == "wrong_class":
            annotation["category_id"] = int(rng.choice(classes[classes != original["category_id"]]))
        if issue == "imprecise_box":
            x, y, width, height = original["bbox"]
            across, down = (rng.choice([-1, 1], 2) * rng.uniform(0.12, 0.3, 2)).tolist()
            annotation["bbox"] = [x + across * width, y + down * height, width, height]
        errors += [(issue, original)] if issue else []
        kept += [annotation] if issue != "missing_label" else []
    return truth | {"annotations": kept}, errors_table(errors)


def xywh(table):
    corners = table[CORNERS].to_numpy(float)
    return np.hstack([corners[:, :2], corners[:, 2:] - corners[:, :2]]).tolist()


def hits(suspects, errors, issue):
    """Per suspect of one kind, in order: whether it is the first to name one of the errors."""
    suspects, errors = suspects[suspects.issue == issue], errors[errors.issue == issue]
    if issue != "missing_label" or suspects.empty:
        return suspects.annotation_id.isin(errors.annotation_id).to_numpy(bool)
    names = iou(xywh(suspects), xywh(errors), [0] * len(errors)) >= 0.5
    names &= suspects.image_id.to_numpy()[:, None] == errors.image_id.to_numpy()
    for rank, row in enumerate(names):
        names[rank + 1 :, row.argmax()] &= not row.any()
    return names.any(axis=1)


def average_precisions(truth, predictions, errors):
    return ranking_scores(detviz.evaluate(truth, predictions).annotation_issues, errors)


def ranking_scores(suspects, errors, issues=ISSUES):
    ranks = {issue: np.flatnonzero(hits(suspects, errors, issue)) + 1 for issue in issues}
    return [
        (np.arange(1, len(rank) + 1) / rank).sum() / (errors.issue == issue).sum()
        for issue, rank in ranks.items()
    ]


def print_row(data, model, scores):
    print(f"| {data} | {model} | " + " | ".join(f"{x:.2f}" for x in [*scores, np.mean(scores)]) + " |")


def planted_in_coco(name, truth, path):
    ids = {image["id"] for image in truth["images"]}
    predictions = [prediction for prediction in read(path) if prediction["image_id"] in ids]
    planted = (plant(truth, seed) for seed in SEEDS)
    scores = [average_precisions(damaged, predictions, errors) for damaged, errors in planted]
    print_row(name, path.stem, np.mean(scores, axis=0))


def print_calibration(truth, path):
    judged = []
    for damaged, errors in (plant(truth, seed) for seed in SEEDS):
        suspects = detviz.evaluate(damaged, path).annotation_issues
        judged += [suspects[suspects.issue == i].assign(planted=hits(suspects, errors, i)) for i in ISSUES]
    table = pd.concat(judged)
    print("\n| Priority | Planted |\n|---|---|")
    for band, share in table.groupby(pd.cut(table.priority, [0, 0.1, 0.3, 0.6, 1])).planted.mean().items():
        print(f"| {band} | {share:.0%} |")


def revision(folder):
    original, revised = (read(folder / name)["annotations"] for name in ("original.json", "revised.json"))

    def is_new(annotation):
        before = [a["bbox"] for a in original if a["image_id"] == annotation["image_id"]]
        return not before or iou([annotation["bbox"]], before, [0] * len(before)).max() < 0.5

    added = errors_table([("missing_label", a) for a in revised if is_new(a)])
    suspects = detviz.evaluate(folder / "original.json", folder / "predictions.json").annotation_issues
    found = hits(suspects, added, "missing_label")
    print(
        f"\nThe revisers of {folder.name} added {len(added)} labels.\n\n| Top suspects | Added |\n|---|---|"
    )
    for top in (50, 100, 200, len(found)):
        print(f"| {len(found[:top])} | {found[:top].sum()} |")


def main(data):
    print(f"| Labels | Model | {' | '.join(ISSUES)} | mean |\n" + "|---" * 6 + "|")
    small, large = data / "coco-val2017-150", data / "coco-val2017-400"
    few, many = read(small / "instances.json"), read(large / "instances.json")
    for model in ("detr-resnet-50", "yolox-nano", "fastestdet"):
        planted_in_coco(small.name, few, small / "predictions" / f"{model}.json")
    seen = {image["id"] for image in few["images"]}
    unseen = many | {
        "images": [image for image in many["images"] if image["id"] not in seen],
        "annotations": [a for a in many["annotations"] if a["image_id"] not in seen],
    }
    for name, truth in ((large.name, many), ("its other 250 images", unseen)):
        planted_in_coco(name, truth, large / "predictions" / "yolox-nano.json")
    demo = detviz.demo.load()
    for model, path in demo.predictions.items():
        print_row("demo", model, average_precisions(demo.ground_truth, path, demo.label_errors))
    print_calibration(many, large / "predictions" / "yolox-nano.json")
    revision(data / "blood-cells-revision-27")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
