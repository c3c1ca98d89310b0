"""Time COCO's statistics for masks and keypoints, from files, beside hotcoco.

python -m tests.benchmarks.masks [GROUND_TRUTH.json MASK_PREDICTIONS.json]
"""

import contextlib
import io
import json
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import hotcoco
import numpy as np

import detviz
from tests.geometry.scenes import as_rle, pose_scene
from tests.scenes import HEIGHT, WIDTH, draw

IMAGES, CLASSES, PREDICTIONS = 2000, 80, 50  # the last per image
CORNERS = np.linspace(0, 2 * np.pi, 24, endpoint=False)  # as many as COCO's polygons have on average


def mask_workload():
    """Seven polygons per image, as in COCO, and RLE predictions of which half lie on one of them."""
    rng, names = np.random.default_rng(0), [f"class {number}" for number in range(CLASSES)]

    def anywhere():
        size = np.exp(rng.uniform(np.log(12), np.log(300))) * rng.uniform(0.6, 1.4, 2)
        return rng.choice(names), np.array([*rng.uniform(0, np.array([WIDTH, HEIGHT]) - size), *size])

    def polygon(box):
        rim = np.column_stack([np.cos(CORNERS), np.sin(CORNERS)]) * rng.uniform(0.42, 0.5, (len(CORNERS), 1))
        return [(box[:2] + (rim + 0.5) * box[2:]).round(2).ravel().tolist()]

    objects, predictions = [], []
    for image in range(1, IMAGES + 1):
        own = [anywhere() for _ in range(1 + rng.poisson(6.3))]
        objects += [(image, name, box.round(2)) for name, box in own]
        for _ in range(PREDICTIONS):
            name, box = own[rng.integers(len(own))] if rng.random() < 0.5 else anywhere()
            error = rng.normal(0, spread := rng.uniform(0.02, 0.25), 4) * np.tile(box[2:], 2)
            name = name if rng.random() < 0.6 else rng.choice(names)
            predictions.append((image, name, np.abs(box + error).round(2), rng.random() * (1 - 3 * spread)))
    truth, results = draw(objects, predictions, images=IMAGES, classes=names)
    for annotation in truth["annotations"]:
        annotation["segmentation"] = polygon(np.array(annotation["bbox"]))
    for result in results:
        result["segmentation"] = as_rle(polygon(np.array(result["bbox"])))
    return truth, results


def written(folder, name, sides):
    paths = [str(folder / f"{name}-{side}.json") for side in ("truth", "predictions")]
    for path, side in zip(paths, sides, strict=True):
        Path(path).write_text(json.dumps(side))
    return paths


def ours(paths, kind):
    return detviz.evaluate(*paths, geometry="mask" if kind == "segm" else kind).coco_stats.fillna(-1)


def theirs(paths, kind):
    truth = hotcoco.COCO(paths[0])
    evaluation = hotcoco.COCOeval(truth, truth.load_res(paths[1]), kind)
    with contextlib.redirect_stdout(io.StringIO()):
        evaluation.evaluate()
        evaluation.accumulate()
        evaluation.summarize()
    return evaluation.stats


def row(name, paths, kind, rounds=3):
    times, stats = np.empty((rounds, 2)), [None, None]
    for turn, job in np.ndindex(times.shape):
        start = time.perf_counter()
        stats[job] = np.array((ours, theirs)[job](paths, kind))
        times[turn, job] = time.perf_counter() - start
    own, other = times.min(axis=0)
    return (
        f"| {name} | {own:.2f} | {other:.2f} | {other / own:.2f}x | {np.abs(stats[0] - stats[1]).max():.0e} |"
    )


def main(paths):
    with TemporaryDirectory() as scratch:
        if paths:
            rows = [row(Path(paths[1]).name, paths, "segm")]
        else:
            masks = written(Path(scratch), "masks", mask_workload())
            poses = pose_scene(images=IMAGES, classes=1, objects=8)
            rows = [
                row(f"{IMAGES * PREDICTIONS:,} masks", masks, "segm"),
                row(f"{len(poses.predictions):,} poses", written(Path(scratch), "poses", poses), "keypoints"),
            ]
    print("| Files to COCO's statistics | detviz, s | hotcoco, s | Ratio | Largest difference |")
    print("|---|---:|---:|---:|---:|", *rows, sep="\n")


if __name__ == "__main__":
    main(sys.argv[1:])
