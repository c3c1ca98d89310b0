"""The files that a command writes. Their names are checked before the work begins."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

import detviz
from detviz.cli.inputs import text_option
from detviz.cli.terminal import note, working
from detviz.cli.values import listed
from detviz.errors import InputError

if TYPE_CHECKING:
    from detviz.results.report import Report

__all__ = ["Json", "OutputOptions", "SaveOptions", "check_output", "write"]

Json = Annotated[bool, Option("--json", help="Print JSON instead of tables.")]


@dataclass
class OutputOptions:
    json: Json = False
    html: Annotated[Path | None, text_option("FILE", "Write the interactive view as one offline page.")] = (
        None
    )
    html_attributes: Annotated[
        list[str] | None, text_option("A,B", "The objects' attributes that the page may hold.")
    ] = None

    def check(self) -> None:
        check_output(self.html, "--html", (".html", ".htm"))

    def export(self, result: Any) -> None:
        names = listed(self.html_attributes or [])
        write(self.html, partial(result.to_html, attributes=names) if names else result.to_html)


@dataclass
class SaveOptions:
    save: Annotated[Path | None, text_option("FILE", "Save the report, such as report.detviz.")] = None
    record: Annotated[Path | None, text_option("FOLDER", "Add the report to this history.")] = None
    version: Annotated[str | None, text_option("NAME", "The model's version, for --record.")] = None

    def check(self, inputs: list[Path]) -> None:
        if self.version is not None and self.record is None:
            raise InputError("--version names an entry of a history. Add --record with the history's folder.")
        if self.record is not None:
            detviz.History(self.record)
        if self.save is not None:
            from detviz.results.storage.reports import check_replaceable

            check_output(self.save, "--save", inputs=inputs)
            check_replaceable(self.save.expanduser())

    def store(self, report: "Report") -> None:
        write(self.save, report.save)
        if self.record is not None:
            with working(f"Recording in {self.record}"):
                entry = detviz.History(self.record).record(report, version=self.version)
            note(f"Recorded as {entry} in {self.record}")


def check_output(path: Path | None, option: str, suffixes: tuple[str, ...] = (), inputs: Any = ()) -> None:
    if path is None:
        return
    if suffixes and path.suffix.lower() not in suffixes:
        raise InputError(f"{option} takes a name that ends in {suffixes[0]}; got {path}.")
    if any(path.expanduser().resolve() == given.expanduser().resolve() for given in inputs):
        raise InputError(f"{option} would replace the input {path}. Choose another name.")


def write(path: Path | None, writer: Callable[[Path], Any]) -> None:
    """Write a file if one was asked for."""
    if path is None:
        return
    try:
        with working(f"Writing {path}"):
            writer(path)
    except OSError as error:
        raise InputError(f"{path} cannot be written: {error.strerror}. Choose another place.") from error
    note(f"Wrote {path}")
