"""How often intervals cover the truth: a large population is the truth, and test sets are drawn from it."""

from dataclasses import replace

import numpy as np
import pandas as pd

import detviz
from detviz.data.tables import Boxes, EvaluationData, Images
from detviz.matching.matches import Matching
from detviz.matching.measuring import measure
from detviz.matching.settings import Settings
from detviz.results.report import Report

__all__ = ["coverage", "false_leads", "population", "related_images", "repeated"]


def population(images, classes, *, seed=0):
    """Two models' reports. Classes are uneven, and both models find the same images and objects hard."""
    rng = np.random.default_rng(seed)
    image = np.repeat(np.arange(images, dtype=np.int32), rng.geometric(0.2, images))
    frequency = 1 / np.arange(1, classes + 1)
    label = rng.choice(classes, len(image), p=frequency / frequency.sum()).astype(np.int32)
    xywh = np.hstack([rng.uniform(0, 500, (len(image), 2)), rng.uniform(20, 140, (len(image), 2))])
    objects = Boxes(image, label, xywh, id=np.arange(len(image)))
    ease = rng.normal(size=images)[image] + rng.normal(size=len(image))

    def report(model, skill, jitter):
        odds = skill + ease + rng.normal(size=len(image))
        seen = np.flatnonzero(odds > -1)
        clutter = rng.integers(len(image), size=len(image))
        boxes = objects.take(np.concatenate([seen, clutter]))
        spread = np.repeat([jitter, 0.5], [len(seen), len(clutter)])[:, None]
        moved = (
            boxes.xywh + np.clip(rng.normal(0, spread, boxes.xywh.shape), -0.9, 2) * boxes.xywh[:, [2, 3] * 2]
        )
        score = 1 / (1 + np.exp(-np.concatenate([odds[seen], rng.normal(-1, 1.2, len(clutter))])))
        names = np.array([f"class {number}" for number in range(classes)], object)
        sizes = Images(np.full((images, 2), 640.0))
        predictions = replace(boxes, xywh=moved, score=score)
        return _report(EvaluationData(sizes, np.arange(images), names, classes, objects, predictions), model)

    return report("a", 1.2, 0.06), report("b", 0.9, 0.065)


def repeated(report, rows):
    """The report on copies of these image rows, each a new image."""
    data = report.data

    def copies(boxes):
        start = np.searchsorted(boxes.image, np.arange(len(data.images) + 1, dtype=np.int32))
        count = np.diff(start)[rows]
        taken = np.arange(count.sum()) + np.repeat(start[rows] - (np.cumsum(count) - count), count)
        return replace(boxes.take(taken), image=np.repeat(np.arange(len(rows), dtype=np.int32), count))

    sample = {
        "images": data.images.take(rows),
        "image_ids": np.arange(len(rows)),
        "tags": {},
        "split_by": (),
    }
    boxes = {"objects": copies(data.objects), "predictions": copies(data.predictions)}
    return _report(replace(data, **sample, **boxes), report.model)


def coverage(one, other, *, images, trials, resamples):
    """Two shares of the test sets: those whose interval of the difference holds the population's, and those
    whose interval of `one`'s mAP holds its mean over test sets of this size."""
    rng = np.random.default_rng(1)
    truth = {report.model: report.summary["map"] for report in (one, other)}
    differences, own = [], []
    for trial in range(trials):
        rows = rng.integers(one.view.matching.images, size=images)
        table = detviz.compare(repeated(one, rows), repeated(other, rows)).intervals(resamples, seed=trial)
        best, second = table.index
        differences.append(table.delta_low[second] <= truth[second] - truth[best] <= table.delta_high[second])
        own.append(table.loc[one.model, ["low", "map", "high"]])
    low, observed, high = np.transpose(own)
    return np.mean(differences), np.mean((low <= observed.mean()) & (observed.mean() <= high))


def _report(data, model):
    return Report.of(Matching(measure(data), Settings()), model=model, iou_threshold=0.5, confidence="auto")


def related_images(rng, sources, members, name="photo{source}_jpg.rf.{member:032x}.jpg"):
    """Two equally good models' reports, on images whose outcomes are the same within each source."""
    source = np.repeat(np.arange(sources), members)
    names = [name.format(source=each, member=row % members) for row, each in enumerate(source)]
    truth = pd.DataFrame(rng.uniform(50, 250, (sources, 4))[source], columns=["x", "y", "w", "h"])
    truth = truth.assign(file_name=names, label="cat")

    def report(model):
        found = rng.random(sources) < 0.7
        score = np.where(found, rng.uniform(0.3, 1, sources), rng.uniform(0, 0.6, sources))[source]
        predictions = truth.assign(x=truth.x + 300 * ~found[source], score=score)
        return detviz.evaluate(truth, predictions, model=model, box_format="xywh", class_map={})

    return report("a"), report("b")


def false_leads(*, trials, resamples, **layout):
    """How often the lead between equal models is called real: by default, and by single images."""
    rng = np.random.default_rng(0)
    comparisons = (detviz.compare(related_images(rng, **layout)) for _ in range(trials))
    verdicts = [[each.verdict(resamples, group_by=by) for by in (None, "image_id")] for each in comparisons]
    return np.mean([[verdict.status == "clear" for verdict in pair] for pair in verdicts], axis=0)
