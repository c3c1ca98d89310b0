import pytest

import detviz
from tests.comparison.rivals import rivals
from tests.scenes import draw

A, B, C, D, E, F = ((100 * n, 10, 40, 40) for n in range(6))


def test_each_change_has_its_object_and_reason():
    objects = [(1, "cat", A), (1, "cat", B), (1, "cat", C)]
    old = [(1, "cat", A, 0.2), (1, "cat", B, 0.9), (1, "cat", C, 0.9), (1, "dog", D, 0.8), (1, "dog", E, 0.7)]
    new = [(1, "cat", A, 0.6), (1, "cat", C, 0.9), (1, "dog", (302, 12, 40, 40), 0.9), (1, "cat", F, 0.8)]
    reports = [
        detviz.evaluate(*draw(objects, p), model=m, confidence=0.5) for m, p in (("old", old), ("new", new))
    ]
    changes = detviz.compare(reports).changes("old", "new").fillna({"score_before": 0, "score_after": 0})
    assert changes[["change", "x1", "reason", "score_before", "score_after"]].to_numpy().tolist() == [
        ["fixed", 0, "below_confidence", 0.2, 0.6],
        ["broken", 100, "never_proposed", 0.9, 0],
        ["false_alarm_gone", 400, "background", 0.7, 0],
        ["false_alarm_new", 500, "background", 0, 0.8],
    ]
    assert changes.annotation_id.dropna().tolist() == [1, 2]


@pytest.mark.parametrize("seed", range(5))
def test_changes_reconcile_with_the_counts(seed):
    whole = detviz.compare(rivals(seed=seed, split_by="weather"))
    for comparison in (whole, whole.scope("weather", "sun"), whole.at(iou_threshold=0.75, confidence=0.2)):
        count = comparison.changes("model 0", "model 1").change.value_counts()
        old, new = (comparison.ranking.loc[f"model {n}"] for n in range(2))
        assert count["fixed"] - count["broken"] == new.tp - old.tp
        assert count["false_alarm_new"] - count["false_alarm_gone"] == new.fp - old.fp


def test_fixed_objects_are_those_the_reports_list(coco):
    after, before = (set(r.objects.query("outcome == 'tp'").annotation_id) for r in coco[:2])
    changes = detviz.compare(coco).changes()
    assert set(changes.query("change == 'fixed'").annotation_id) == after - before
    assert set(changes.query("change == 'broken'").annotation_id) == before - after


def test_models_are_checked():
    comparison = detviz.compare(rivals())
    with pytest.raises(detviz.InputError, match="Unknown model 'model 7'"):
        comparison.changes("model 7")
    with pytest.raises(detviz.InputError, match="two different models"):
        comparison.changes("model 0", "model 0")
