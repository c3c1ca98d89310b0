import json

import detviz
from tests.benchmarks.agreement import scores
from tests.comparison.rivals import shuffled
from tests.scenes import draw

PHANTOM = (500, 50, 60, 60)


def test_what_every_model_sees_comes_before_one_models_phantom():
    objects = [(n, "cat", (10 + n, 10, 60, 60)) for n in range(1, 31)]
    found = [(*labelled, 0.9) for labelled in objects]
    reports = []
    for n in range(3):
        extra = [(1, "cat", (300 + 2 * n, 200, 60, 60), 0.9), *[(2, "cat", PHANTOM, 0.99)] * (n == 0)]
        truth, predictions = draw(objects, found + extra, images=30)
        reports.append(detviz.evaluate(shuffled(truth, n), predictions, model=f"m{n}"))
    issues = detviz.compare(reports).annotation_issues
    assert issues[["issue", "image_id", "votes"]].to_numpy().tolist() == [
        ["missing_label", 1, 3],
        ["missing_label", 2, 1],
    ]
    assert issues.why[0].startswith("Raised by 3 of 3 models")


def test_agreement_beats_each_real_model_on_planted_errors(real_data):
    folder = real_data / "coco-val2017-150"
    truth = json.loads((folder / "instances.json").read_text())
    found = scores(truth, sorted(folder.glob("predictions/*.json")), seeds=range(2))
    assert found.pop("agreement") > max(found.values())
