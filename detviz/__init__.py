"""Understand an object detector: how good it is, why it fails and on which objects."""

from typing import TYPE_CHECKING

from detviz._support.lazy import lazy_names
from detviz.errors import ComparisonError, InputError

if TYPE_CHECKING:
    from detviz import demo, pose, rasters, review, training
    from detviz.auditing.audit import Audit, audit
    from detviz.data.dataset import Dataset
    from detviz.evaluation import evaluate
    from detviz.results.aggregate import aggregate
    from detviz.results.comparison import Comparison, compare
    from detviz.results.history import History
    from detviz.results.report import Report, load
    from detviz.results.revision import Revision, compare_revisions
    from detviz.training.evaluator import Evaluator
    from detviz.training.shards import evaluate_shards
    from detviz.widgets.audit import AuditWidget
    from detviz.widgets.comparison import ComparisonWidget
    from detviz.widgets.report import ReportWidget
    from detviz.widgets.revision import RevisionWidget

__all__ = [
    "Audit",
    "AuditWidget",
    "Comparison",
    "ComparisonError",
    "ComparisonWidget",
    "Dataset",
    "Evaluator",
    "History",
    "InputError",
    "Report",
    "ReportWidget",
    "Revision",
    "RevisionWidget",
    "aggregate",
    "audit",
    "compare",
    "compare_revisions",
    "demo",
    "evaluate",
    "evaluate_shards",
    "load",
    "pose",
    "rasters",
    "review",
    "training",
]

# Names load on first use, so that `import detviz` and `detviz --help` are instant.
_SUBPACKAGES = {"demo", "pose", "rasters", "review", "training"}
_HOMES = {
    "Audit": "auditing.audit",
    "AuditWidget": "widgets.audit",
    "audit": "auditing.audit",
    "Comparison": "results.comparison",
    "ComparisonWidget": "widgets.comparison",
    "Evaluator": "training.evaluator",
    "History": "results.history",
    "Revision": "results.revision",
    "RevisionWidget": "widgets.revision",
    "aggregate": "results.aggregate",
    "compare": "results.comparison",
    "compare_revisions": "results.revision",
    "load": "results.report",
    "Dataset": "data.dataset",
    "Report": "results.report",
    "ReportWidget": "widgets.report",
    "evaluate_shards": "training.shards",
    "evaluate": "evaluation",
}

__getattr__ = lazy_names(__name__, _HOMES, _SUBPACKAGES)


def __dir__() -> list[str]:
    return __all__
