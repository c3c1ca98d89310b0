"""The widget of a data set's audit."""

from detviz.widgets.audit.widget import AuditWidget

__all__ = ["AuditWidget"]
