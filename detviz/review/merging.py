"""Bringing the operations of one journal into another."""

from pathlib import Path
from typing import Any

from detviz.errors import InputError
from detviz.review.ground_truth import GroundTruth
from detviz.review.journal import Journal
from detviz.review.journal_header import read_header
from detviz.review.operations import Operation
from detviz.review.original import Original, readings, with_known_sizes

__all__ = ["lines_to_merge"]


def lines_to_merge(own: Journal, path: Path, original: Original, their_source: Any) -> list[Operation]:
    """The lines of the journal at `path` that `own` lacks. `their_source` is its ground truth, or None."""
    path = path.expanduser()
    if not path.is_file() or (header := read_header(path)) is None:
        raise InputError(
            f"{path} is not a review journal. Pass the file that the other review.journal names."
        )
    truth: GroundTruth = original
    if their_source is not None:
        datasets = readings(their_source, original.data)
        versions = (GroundTruth(with_known_sizes(dataset, original.data)) for dataset in datasets)
        truth = next((one for one in versions if header.fits(one) and original.resembles(one.sample)), truth)
    known = {(line.kind, line.id) for line in own.lines}
    return [line for line in Journal(path, truth).lines if (line.kind, line.id) not in known]
