"""What the input doctor catches, and how often it accuses a model whose output is written correctly.

    python -m tests.benchmarks.doctor DATA_FOLDER

Each real detector's predictions are changed in one way, on all its images and on random subsets of them.
"""

import argparse
from collections import Counter
from pathlib import Path
from typing import NamedTuple

import numpy as np

import detviz

DETECTORS = [
    *(
        ("coco-val2017-150", "instances.json", f"predictions/{name}.json")
        for name in ("detr-resnet-50", "yolox-nano", "fastestdet")
    ),
    ("coco-val2017-400", "instances.json", "predictions/yolov2.json"),
    ("blood-cells-yolo-test", "labels/test", "predictions.json"),
    ("roboflow-yolo-cats-dogs", "data.yaml", "predictions.json"),
    ("roboflow-masks-test", "_annotations.coco.json", "run_a_results.json"),
    ("voc-100-formats", "gts/coco_format_v1/instances_default.json", "dets/coco_format/coco_dets.json"),
]
SUBSETS = [None, 50, 15, 15]  # images; None is all
ACCUSATIONS = ("seems to", "confuses whole classes", "would fit it as")  # among the notices


class Output(NamedTuple):
    """One row per prediction."""

    image: np.ndarray
    xywh: np.ndarray
    score: np.ndarray
    label: np.ndarray
    size: np.ndarray  # of its image

    def boxes(self, *columns):
        return self._replace(xywh=np.column_stack(columns))

    @property
    def corner(self):
        return self.xywh[:, :2]

    @property
    def sides(self):
        return self.xywh[:, 2:]

    @property
    def mirrored(self):
        return self.size - self.corner - self.sides


def resized(factor, anchor=0.5):
    return lambda p, rng: p.boxes(p.corner + p.sides * anchor * (1 - np.array(factor)), p.sides * factor)


def jittered(share):
    return lambda p, rng: p.boxes(np.abs(p.xywh + rng.normal(0, share, p.xywh.shape) * np.tile(p.sides, 2)))


def letterboxed(p, rng):
    scale = (416 / p.size).min(axis=1, keepdims=True)
    return p.boxes(p.corner * scale + (416 - p.size * scale) / 2, p.sides * scale)


def untrained(p, rng):
    sides = rng.uniform(0.05, 0.8, p.size.shape) * p.size
    return p.boxes(rng.random(p.size.shape) * (p.size - sides), sides)


FAIR = {
    "As published": lambda p, rng: p,
    "Boxes 20 % small": resized(0.8),
    "Boxes 40 % small": resized(0.6),
    "Boxes 20 % small, from their corner": resized(0.8, anchor=0),
    "Boxes 25 % large": resized(1.25),
    "Boxes 60 % large": resized(1.6),
    "Boxes 30 % narrow": resized([0.7, 1]),
    "Boxes shifted by 15 % of their size": lambda p, rng: p.boxes(p.corner + 0.15 * p.sides, p.sides),
    "Edges off by 20 %, at random": jittered(0.2),
    "Random scores": lambda p, rng: p._replace(score=rng.random(len(p.score))),
    "Random classes": lambda p, rng: p._replace(label=rng.permutation(p.label)),
    "Random boxes": untrained,
}
MISTAKES = {
    "Corners": lambda p, rng: p.boxes(p.corner, p.corner + p.sides),
    "Centres": lambda p, rng: p.boxes(p.corner + p.sides / 2, p.sides),
    "y before x": lambda p, rng: p.boxes(p.xywh[:, [1, 0, 3, 2]]),
    "Fractions of the image": lambda p, rng: p.boxes(p.xywh / np.tile(p.size, 2)),
    "Letterboxed to 416": letterboxed,
    "Stretched to 1,024": lambda p, rng: p.boxes(p.xywh / np.tile(p.size, 2) * 1024),
    "y from the bottom": lambda p, rng: p.boxes(p.corner[:, 0], p.mirrored[:, 1], p.sides),
    "x from the right": lambda p, rng: p.boxes(p.mirrored[:, 0], p.corner[:, 1], p.sides),
    "Turned by 180°": lambda p, rng: p.boxes(p.mirrored, p.sides),
    "Turned by 90°": lambda p, rng: p.boxes(p.mirrored[:, 1], p.corner[:, 0], p.sides[:, ::-1]),
    "y is the lower edge": lambda p, rng: p.boxes(p.corner + p.sides * [0, 1], p.sides),
    "1 − score": lambda p, rng: p._replace(score=1 - p.score),
    "Class ids one too low": lambda p, rng: p._replace(label=p.label - 1),
    "Image ids one too low": lambda p, rng: p._replace(image=p.image - 1),
}


def plain_inputs(data, rows):
    """These images of an evaluation as COCO ground truth and an Output, with ids from 1."""
    number = np.zeros(len(data.images), int)
    number[rows] = np.arange(1, len(rows) + 1)
    objects, found = (
        side.take(np.flatnonzero(number[side.image])) for side in (data.objects, data.predictions)
    )
    columns = number[objects.image], objects.label + 1, objects.xywh, ~objects.regular
    truth = {
        "images": [
            {"id": n, "width": w, "height": h} for n, (w, h) in enumerate(data.images.size[rows].tolist(), 1)
        ],
        "categories": [{"id": n, "name": name} for n, name in enumerate(data.class_names, 1)],
        "annotations": [
            {"id": n, "image_id": image, "category_id": label, "bbox": box, "iscrowd": int(crowd)}
            for n, (image, label, box, crowd) in enumerate(
                zip(*(c.tolist() for c in columns), strict=True), 1
            )
        ],
    }
    size = data.images.size[found.image]
    return truth, Output(number[found.image], found.xywh, found.score, found.label + 1, size)


def outcome(truth, output):
    """("error", "notice" or "silent"), and the message."""
    try:
        notices = detviz.evaluate(truth, np.column_stack(output[:4])).notices
    except detviz.InputError as error:
        return "error", str(error)
    said = [notice for notice in notices if any(words in notice for words in ACCUSATIONS)]
    return ("notice", said[0]) if said else ("silent", "")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--verbose", action="store_true", help="list each false accusation and each miss")
    options = parser.parse_args()
    rng, counts = np.random.default_rng(options.seed), Counter()
    for folder, *files in DETECTORS:
        data = detviz.evaluate(*(options.data / folder / name for name in files)).data
        for images in SUBSETS:
            truth, output = plain_inputs(data, rng.permutation(len(data.images))[:images])
            for change, changed in (FAIR | MISTAKES).items():
                kind, message = outcome(truth, changed(output, rng))
                counts[change, kind, images == 15] += 1
                if options.verbose and (kind == "silent") == (change in MISTAKES):
                    print(f"{folder}/{files[1]}, {len(truth['images'])} images, {change}: {kind} {message}")
    for heading, changes in (("Written correctly", FAIR), ("Mistake", MISTAKES)):
        print(f"\n| {heading} | Error | Notice | Silent | On 15 images: error | Notice | Silent |")
        print("|---" * 7 + "|")
        for change in changes:
            cells = (
                counts[change, kind, few] for few in (False, True) for kind in ("error", "notice", "silent")
            )
            print(f"| {change} |", *(f"{cell} |" for cell in cells))


if __name__ == "__main__":
    main()
