"""Other evaluators' answers for a scene."""

import contextlib
import io
from copy import deepcopy

import numpy as np
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval


def pycocotools(scene, *, change_areas=None, **parameters):
    """An accumulated COCOeval. `change_areas` maps any annotation or result to its area."""
    with contextlib.redirect_stdout(io.StringIO()):
        truth = COCO()
        truth.dataset = deepcopy(scene.truth) | {"info": {}}
        truth.createIndex()
        results = truth.loadRes(deepcopy(scene.predictions))
        if change_areas:
            for annotation in [*truth.anns.values(), *results.anns.values()]:
                annotation["area"] = change_areas(annotation)
        evaluation = COCOeval(truth, results, "bbox")
        vars(evaluation.params).update(parameters)
        evaluation.evaluate()
        evaluation.accumulate()
        if not parameters:
            evaluation.summarize()
    return evaluation


def undefined_as_nan(values):
    return np.where(np.asarray(values) == -1, np.nan, values)


def assert_close(actual, expected):
    np.testing.assert_allclose(np.asarray(actual, float), np.asarray(expected, float), rtol=0, atol=1e-12)
