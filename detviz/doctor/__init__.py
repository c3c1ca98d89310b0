"""The input doctor: tries other readings of the predictions, so that a slip cannot pass as a low score."""

from detviz.doctor.examination import examine

__all__ = ["examine"]
