"""The input doctor: scores a sample under other conventions, so that no mistake passes as a weak model."""

from detviz.doctor.examination import examine

__all__ = ["examine"]
