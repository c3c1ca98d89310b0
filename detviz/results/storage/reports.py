"""Saving a report as one file, and loading it.

The file holds what was evaluated and how, and loading matches it again. It also holds the overlaps of shapes,
which are slow to measure and depend on how they were measured: as pixels or, on a raster, as exact polygons.
"""

import os
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from detviz._support import files
from detviz._support.files import PathLike
from detviz.errors import InputError
from detviz.matching.matches import Matching
from detviz.matching.operating_point import View
from detviz.matching.rematching import MeasuredMatching
from detviz.matching.settings import Settings
from detviz.results.storage.archive import ENTRY, SIGNATURE, open_archive, write_archive
from detviz.results.storage.tables import overlap_members, read_overlaps, read_tables, table_members

__all__ = ["check_replaceable", "report_members", "restore", "save"]


def save(view: View, model: str, path: PathLike) -> Path:
    target = Path(path).expanduser()
    check_replaceable(target)
    write_archive(target, report_members(view, model, target.parent))
    return target


def check_replaceable(path: Path) -> None:
    outside_a_history = SIGNATURE + rb"(?!.{0,64}%b)" % ENTRY.encode()
    files.check_replaceable(path, outside_a_history, "a saved report outside a history")


def report_members(view: View, model: str, folder: Path) -> dict[str, Any]:
    """The members of the archive, for a file in `folder`."""
    data, settings = view.data, view.matching.settings
    described = {
        "model": model,
        "geometry": settings.geometry,
        "max_detections": settings.max_detections,
        "error_order": settings.error_order,
        "keypoint_sigmas": settings.keypoint_sigmas,
        "iou_threshold": view.assignment.iou_threshold,
        "confidence": view.point.setting,
        "scope": view.scope.key,
        "image_folder": _stored_path(data.image_folder, folder),
        "truth_path": _stored_path(data.truth_path, folder),
    }
    overlaps = {} if settings.geometry == "box" else overlap_members(view.matching.overlaps)
    return {"report.json": described, **table_members(data), **overlaps}


def restore(path: PathLike, images: PathLike | None) -> tuple[View, str]:
    """Returns the saved view and its model's name."""
    source = Path(path).expanduser()
    if images is not None and not Path(images).expanduser().is_dir():
        raise InputError(f"{images} is not a folder. Pass the folder that holds the image files as images=.")
    with open_archive(source) as archive:
        stored, folder = archive.document("report.json"), source.resolve().parent
        data = replace(
            read_tables(archive, stored["geometry"]),
            image_folder=Path(images).expanduser().absolute()
            if images
            else _found(stored["image_folder"], folder),
            truth_path=_found(stored["truth_path"], folder),
        )
        settings = Settings(
            max_detections=stored["max_detections"],
            geometry=stored["geometry"],
            error_order=stored["error_order"],
            keypoint_sigmas=stored["keypoint_sigmas"],
        )
        if settings.geometry == "box":
            matching = Matching(data, settings)
        else:
            matching = MeasuredMatching(data, settings, read_overlaps(archive, data))
        scope = stored["scope"] and tuple(stored["scope"])
        return View.of(matching, stored["iou_threshold"], stored["confidence"], scope), str(stored["model"])


def _stored_path(path: Path | None, folder: Path) -> dict[str, str] | None:
    if path is None:
        return None
    stored = {"absolute": str(path.absolute())}
    with suppress(ValueError):  # no relative path leads to another drive
        # A link may move along with the file while its target stays, so the last step is not resolved.
        stored["relative"] = Path(
            os.path.relpath(path.parent.resolve() / path.name, folder.resolve())
        ).as_posix()
    return stored


def _found(stored: dict[str, str] | None, folder: Path) -> Path | None:
    """Where it was, if it is still there: a namesake beside a file that moved alone may be something else."""
    if stored is None:
        return None
    places = [Path(stored["absolute"])]
    if "relative" in stored:
        places.append(Path(os.path.normpath(folder / stored["relative"])))
    # Unlike Path.exists, this is False for a place that this user may not look into.
    return next(filter(os.path.exists, places), places[0])
