import pytest

import detviz
from detviz.review import Review
from tests.review.farm import PREDICTIONS, as_coco


@pytest.fixture(autouse=True)
def journals(tmp_path, monkeypatch):
    """Where journals go by default, in place of the user's own folder."""
    monkeypatch.setenv("DETVIZ_JOURNALS", str(tmp_path / "journals"))
    return tmp_path / "journals"


@pytest.fixture
def labels(tmp_path):
    return as_coco(tmp_path / "data")


@pytest.fixture
def report(labels):
    return detviz.evaluate(labels, PREDICTIONS, split_by="weather")


@pytest.fixture
def review(report):
    return Review(report)
