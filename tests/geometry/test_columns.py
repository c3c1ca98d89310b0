"""Columns of shapes, and whole evaluations, can be cut up and put together again."""

import numpy as np
import pandas as pd
import pytest

import detviz
from detviz.geometry import GEOMETRIES
from detviz.matching.matches import Matching
from detviz.matching.measuring import Measured, measure
from tests.geometry.scenes import mask_scene, pose_scene
from tests.scenes import scene

SCENES = {"box": scene, "mask": mask_scene, "keypoints": pose_scene}


@pytest.mark.parametrize("name", ["mask", "keypoints"])
def test_rows_survive_taking_joining_and_storing(name):
    geometry, made = GEOMETRIES[name], SCENES[name](4)
    values = [entry[geometry.keys[0]] for entry in made.truth["annotations"] + made.predictions]
    shapes, rows = geometry.parse(values, str), np.random.default_rng(0).integers(len(values), size=40)
    expected = geometry.parse([values[row] for row in rows], str).to_coco().tolist()
    joined = shapes.take(rows[:15]).concat(shapes.take(rows[:0]), shapes.take(rows[15:]))
    stored = geometry.store(shapes.take(rows))
    restored = geometry.restore(lambda column, kind: stored[column].astype(kind).ravel(), str)
    assert joined.to_coco().tolist() == restored.to_coco().tolist() == expected


@pytest.mark.parametrize("name", SCENES)
def test_images_measured_apart_score_as_the_whole(name):
    whole = detviz.evaluate(*SCENES[name](5), geometry=name)
    parts = np.array_split(np.arange(len(whole.data.images)), 3)
    measured = Measured.concat([measure(whole.data.take_images(rows)) for rows in parts])
    matching = Matching(measured, whole.view.matching.settings)
    joined = detviz.Report.of(matching, model="", iou_threshold=0.5, confidence="auto")
    assert whole.summary["tp"] > 0
    for table in ("detections", "objects", "per_class"):
        pd.testing.assert_frame_equal(getattr(joined, table), getattr(whole, table))
