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
from detviz._support.plain_text import printable
from detviz.data.images.source import ImageSource
from detviz.data.images.stores import FolderImages, ImagesLike, SavedUrlImages, ZipImages, image_source
from detviz.errors import InputError, Phrase
from detviz.geometry import GEOMETRIES
from detviz.matching.matches import Matching
from detviz.matching.measuring import measure
from detviz.matching.operating_point import View
from detviz.matching.protocols import PROTOCOLS
from detviz.matching.settings import Settings
from detviz.results.storage.archive import ENTRY, SIGNATURE, open_archive, write_archive
from detviz.results.storage.migrations import upgraded
from detviz.results.storage.scopes import scope_alone
from detviz.results.storage.tables import overlap_members, read_overlaps, read_tables, table_members

__all__ = ["check_replaceable", "report_members", "restore", "save"]


def save(view: View, model: str, path: PathLike) -> Path:
    target = Path(path).expanduser()
    check_replaceable(target)
    write_archive(target, report_members(scope_alone(view), model, target.parent))
    return target


def check_replaceable(path: Path) -> None:
    if path.suffix.lower() in (".html", ".htm"):
        raise InputError(
            f"{path} would not open in a browser. Save it as a .detviz file, or write a page with ",
            Phrase("to_html", "--html"),
            ".",
        )
    outside_a_history = SIGNATURE + rb"(?!.{0,64}%b)" % ENTRY.encode()
    files.check_replaceable(path, outside_a_history, "a saved report outside a history")


def report_members(view: View, model: str, folder: Path) -> dict[str, Any]:
    """The members of the archive, for a file in `folder`."""
    data, settings = view.data, view.matching.settings
    described = {
        "model": model,
        "geometry": data.geometry.name,
        "geometry_options": data.geometry.options(),
        "protocol": settings.protocol.name,
        "max_detections": settings.max_detections,
        "error_order": settings.error_order,
        "iou_threshold": view.assignment.iou_threshold,
        "confidence": view.point.setting,
        "scope": view.scope.key,
        "image_folder": _stored_images(data.image_source, folder),
        "truth_path": _stored_path(data.truth_source.path, folder),
        "prediction_path": _stored_path(data.prediction_source.path, folder),
    }
    overlaps = overlap_members(view.matching.overlaps) if data.geometry.keys else {}
    return {"report.json": described, **table_members(data), **overlaps}


def restore(path: PathLike, images: ImagesLike | None) -> tuple[View, str, str | None]:
    """Returns the saved view, its model's name and, for a history's entry, its version."""
    source = Path(path).expanduser()
    given = image_source(images)
    with open_archive(source) as archive:
        stored, described = upgraded(archive)
        folder = source.resolve().parent
        geometry = GEOMETRIES[stored["geometry"]].with_options(stored["geometry_options"])
        data = read_tables(archive, described, geometry)
        data = replace(
            data,
            image_source=given or _found_images(stored["image_folder"], folder),
            truth_source=data.truth_source._replace(path=_found(stored["truth_path"], folder)),
            prediction_source=data.prediction_source._replace(path=_found(stored["prediction_path"], folder)),
        )
        settings = Settings(stored["max_detections"], stored["error_order"], PROTOCOLS[stored["protocol"]])
        overlaps = (lambda _: read_overlaps(archive, data)) if geometry.keys else settings.protocol.overlaps
        measured = measure(data, overlaps)
        matching = Matching(measured, settings)
        scope = stored["scope"] and tuple(stored["scope"])
        version = printable(archive.document(ENTRY)["version"]) if ENTRY in archive else None
        return (
            View.of(matching, stored["iou_threshold"], stored["confidence"], scope),
            str(stored["model"]),
            version,
        )


def _stored_images(source: ImageSource | None, folder: Path) -> dict[str, str] | None:
    address = None if source is None else source.address
    if isinstance(address, str):
        return {"url": address}
    stored = _stored_path(address, folder)
    return {**stored, "zipped": source.within} if stored and isinstance(source, ZipImages) else stored


def _found_images(stored: dict[str, str] | None, folder: Path) -> ImageSource | None:
    if stored is not None and "url" in stored:
        return SavedUrlImages(stored["url"])
    if stored is None or (path := _found(stored, folder)) is None:
        return None
    return ZipImages(path, stored["zipped"]) if "zipped" in stored else FolderImages(path)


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
