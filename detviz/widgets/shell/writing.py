"""Writing a data set at the reader's request: the edited labels, or the images of a selection."""

from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from detviz._support.jobs import Job
from detviz.data.writers import Exported, ExportExistsError
from detviz.errors import InputError
from detviz.results.report import Report

__all__ = ["ExportOutcome", "Writer", "export_job", "writer_of"]

Writer = Callable[[str, str, bool], Exported]  # takes a path, a format, and whether to overwrite


class ExportOutcome(msgspec.Struct):
    path: str
    written: bool  # False if the path is taken
    notices: list[str]
    journal_length: int


def export_job(export: Callable[[], Exported], path: str, journal_length: int = 0) -> Job[ExportOutcome]:
    def write() -> ExportOutcome:
        try:
            exported = export()
        except ExportExistsError:
            return ExportOutcome(path, False, [], journal_length)
        return ExportOutcome(str(exported.path), True, list(exported.notices), journal_length)

    return Job(write)


def writer_of(report: Report, images: Any, others: Iterable[Report] = ()) -> Writer:
    """Writes these image rows of a report. The files that `others` were read from are never replaced."""
    sources = [
        side.path for other in others for side in (other.data.truth_source, other.data.prediction_source)
    ]

    def write(path: str, format: str, overwrite: bool) -> Exported:
        target = Path(path).expanduser().resolve()
        places = (target, target.parent / f"{target.stem}-predictions{target.suffix}")
        for source in (source.resolve() for source in sources if source is not None):
            if any(source.is_relative_to(place) or place.is_relative_to(source) for place in places):
                raise InputError(f"{target} would disturb {source}, an input. Export to another place.")
        return report.export(report.data.image_ids[np.asarray(images)], path, format, overwrite=overwrite)

    return write
