"""Understand an object detector: how good it is, why it fails and on which objects."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from detviz.errors import ComparisonError, InputError

if TYPE_CHECKING:
    from detviz import demo, pose
    from detviz.data.dataset import Dataset
    from detviz.evaluation import evaluate
    from detviz.results.report import Report
    from detviz.widgets.report import ReportWidget

__all__ = [
    "ComparisonError",
    "Dataset",
    "InputError",
    "Report",
    "ReportWidget",
    "demo",
    "evaluate",
    "pose",
]

# Names load on first use, so that `import detviz` and `detviz --help` are instant.
_SUBPACKAGES = {"demo", "pose", "rasters", "review"}
_HOMES = {
    "Comparison": "results.comparison",
    "ComparisonWidget": "widgets.comparison",
    "History": "results.history",
    "Revision": "results.revision",
    "RevisionWidget": "widgets.revision",
    "aggregate": "results.aggregate",
    "compare": "results.comparison",
    "compare_revisions": "results.revision",
    "load": "results.storage",
    "Dataset": "data.dataset",
    "Report": "results.report",
    "ReportWidget": "widgets.report",
    "evaluate": "evaluation",
}


def __getattr__(name: str) -> Any:
    if name in _SUBPACKAGES:
        return import_module(f"detviz.{name}")
    if name in _HOMES:
        return getattr(import_module(f"detviz.{_HOMES[name]}"), name)
    raise AttributeError(f"module 'detviz' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
