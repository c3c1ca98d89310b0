"""Exporting a review: the ground truth is read again, so that the export holds all that it has now."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from detviz._support.files import PathLike
from detviz.data.readers import read
from detviz.data.readers.splits import splits_of
from detviz.data.writers import Edited, Exported, export
from detviz.errors import InputError
from detviz.review.ground_truth import GroundTruth
from detviz.review.journal import Journal
from detviz.review.journal_header import default_journal
from detviz.review.original import Original, document_of, readings, with_known_sizes
from detviz.review.replay import Replay

__all__ = ["export_review"]


def export_review(
    known: Original, source: Any, journal: Journal, path: PathLike, format: Any, *, overwrite: bool
) -> Exported:
    """Write `source` with the journal's edits and, if it has other splits, those with their own."""
    if (source := known.data.truth_source.in_memory if source is None else source) is None:
        raise InputError(
            "This report has no ground truth file, and keeps only the boxes that it scored. "
            "To lose nothing, pass it again: review.export(path, original=ground_truth)."
        )
    truth = _read_again(known, source)
    replay = Replay(truth, journal.operations)
    notices = _conflict_notices(replay, "")
    if known.source is not None and truth.fingerprint != known.fingerprint:
        notices.append(f"{truth.dataset.label} has changed since the review began. Those changes are kept.")
    splits = [replace(replay.edited, document=document_of(truth.dataset, source))]
    if truth.dataset.path is not None and truth.dataset.format == "YOLO":
        splits = _with_other_splits(splits[0], truth.dataset.path, notices)
    exported = export(
        splits, path, format, overwrite=overwrite, predictions=known.data.prediction_source.path
    )
    if exported.format != "YOLO" and len(splits) > 1:
        notices.append(f"{exported.format} has no splits, so this holds only {splits[0].splits[0]!r}.")
    return replace(exported, notices=(*exported.notices, *notices))


def _read_again(known: Original, source: Any) -> GroundTruth:
    """The reading that is the same as the review's or, failing that, a version of it."""
    versions = []
    for dataset in readings(source, known.data):
        truth = GroundTruth(with_known_sizes(dataset, known.data))
        if truth.fingerprint == known.fingerprint:
            return truth
        if truth.resembles(known.sample) or not len(known.boxes):
            versions.append(truth)
    if not versions:
        raise InputError("That ground truth does not hold the labels that were reviewed. Restore them.")
    return max(versions, key=lambda truth: len(set(truth.keys.tolist()) & set(known.keys.tolist())))


def _with_other_splits(reviewed: Edited, source: Path, notices: list[str]) -> list[Edited]:
    """The reviewed split first. Splits that are the same files are written once."""
    by_files = {reviewed.original.origin.parts: reviewed}
    for name in splits_of(source):
        try:
            dataset = read(source, split=name)
        except InputError as error:
            notices.append(f"The split {name!r} is left out. {error}")
            continue
        if (edited := by_files.get(files := dataset.origin.parts)) is None:
            truth = GroundTruth(dataset)
            replay = Replay(truth, Journal(default_journal(truth, name), truth).operations)
            if replay.operations:
                notices += [
                    f"The split {name!r} has the edits of its own review.",
                    *_conflict_notices(replay, name),
                ]
            edited = replay.edited
        by_files[files] = replace(edited, splits=(*edited.splits, name))
    return list(by_files.values())


def _conflict_notices(replay: Replay, split: str) -> list[str]:
    where = f" of {split!r}" if split else ""
    count = len(replay.conflicts)
    return [f"Edits that conflict with the labels{where} are left out: {count:,}."] if count else []
