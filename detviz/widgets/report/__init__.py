"""The widget for one model's report."""

from detviz.widgets.report.widget import ReportWidget

__all__ = ["ReportWidget"]
