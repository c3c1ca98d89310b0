"""The file that every edit is appended to: a header, then one line of JSON for each operation."""

import errno
import os
import sys
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any
from weakref import WeakSet

import msgspec

from detviz._support.files import atomic_write
from detviz.errors import InputError
from detviz.review.ground_truth import GroundTruth
from detviz.review.journal_header import VERSION, Header, read_header
from detviz.review.journal_v1 import OperationV1, migrated
from detviz.review.locking import EDITING, lock, release
from detviz.review.operations import Operation

__all__ = ["Journal"]

_journals: WeakSet["Journal"] = WeakSet()


class Journal:
    """The file is the only state. Reading creates nothing and takes no lock."""

    def __init__(self, path: Path, truth: GroundTruth) -> None:
        self.path, self._truth = path.expanduser().resolve(), truth
        self.listeners: list[Callable[[], None]] = []  # called after each append in this process
        self._stamp: tuple[int, ...] | None = None  # of the file, when it was last read or written
        self._version = VERSION
        self._whole_bytes = 0  # the file's length without a half-written last line
        self._take([])
        _journals.add(self)

    @property
    def lines(self) -> list[Operation]:
        """Every operation, with the undone ones and their undos."""
        with EDITING:
            self._catch_up()
            return self._lines

    @property
    def operations(self) -> tuple[Operation, ...]:
        """Those not undone. It is the same tuple for as long as the file is the same."""
        with EDITING:
            self._catch_up()
            return self._operations

    def append(self, *operations: Operation) -> None:
        """Returns only once the operations are on disk."""
        with EDITING:
            try:
                lock(self.path)
                self._catch_up()
                if not self._whole_bytes or self._version < VERSION:
                    self._start()
                self._write(_encoded(operations))
                self._take([*self._lines, *operations])
            except OSError as error:
                raise InputError(
                    f"The edit was not saved: {self.path} cannot be written ({error.strerror}). "
                    "Put that right, or choose another place with journal=."
                ) from error
        for journal in list(_journals):
            for listener in list(journal.listeners) if journal.path == self.path else ():
                listener()

    def upgrade(self) -> None:
        """Rewrite an old journal in today's version if it is free, before its ground truth can change."""
        if self.lines and self._version < VERSION:
            with suppress(InputError):
                self.append()
            release(self.path)

    def _take(self, lines: list[Operation]) -> None:
        undone = {line.id for line in lines if line.kind == "undo"}
        self._lines = lines
        self._operations = tuple({line.id: line for line in lines if line.id not in undone}.values())

    def _start(self) -> None:
        """Write today's header and the operations so far. A file of an older version is kept beside it."""
        if self._whole_bytes:
            with atomic_write(self.path.with_name(f"{self.path.name}.v{self._version}")) as draft:
                draft.write_bytes(self.path.read_bytes())
        with atomic_write(self.path) as draft:
            draft.write_bytes(_encoded([Header.of(self._truth), *self._lines]))
        if sys.platform != "win32":  # a new name is durable only once its folder is
            folder = os.open(self.path.parent, os.O_RDONLY)
            try:
                os.fsync(folder)
            finally:
                os.close(folder)
        self._catch_up()

    def _write(self, text: bytes) -> None:
        with self.path.open("rb+", buffering=0) as file:
            file.seek(self._whole_bytes - 1)
            text = text if file.read(1) == b"\n" else b"\n" + text
            file.truncate(self._whole_bytes)
            try:
                if file.write(text) != len(text):
                    raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
                os.fsync(file.fileno())
            except OSError:
                file.truncate(self._whole_bytes)  # what is reported as not saved must not turn up later
                raise
            self._whole_bytes, self._stamp = file.tell(), _stamp(os.fstat(file.fileno()))

    def _catch_up(self) -> None:
        try:
            status = self.path.stat() if self.path.exists() else None
            if (stamp := status and _stamp(status)) != self._stamp:
                lines, self._whole_bytes = self._read() if status and status.st_size else ([], 0)
                self._take(lines)
                self._stamp = stamp
        except OSError as error:
            raise InputError(f"The journal {self.path} cannot be read: {error.strerror}.") from error

    def _read(self) -> tuple[list[Operation], int]:
        """The lines, and the bytes that they and the header take."""
        self._version = self._checked_header().version
        decoder = msgspec.json.Decoder(OperationV1 if self._version == 1 else Operation)
        first, *texts = self.path.read_bytes().splitlines(keepends=True)
        lines: list[Any] = []
        length = len(first)
        for number, text in enumerate(texts, 2):
            try:
                lines += [decoder.decode(text)] if text.strip() else []
            except (msgspec.DecodeError, UnicodeDecodeError) as error:
                if not text.endswith(b"\n") and number > len(texts):
                    break  # cut short by a crash, so it never showed as saved
                raise InputError(
                    f"{self.path}, line {number} is damaged: {error}. Correct or remove that line."
                ) from error
            length += len(text)
        try:
            return migrated(lines, self._truth) if self._version == 1 else lines, length
        except ValueError as error:
            raise InputError(
                f"{self.path} cannot be applied: {error}. Correct or remove that line."
            ) from error

    def _checked_header(self) -> Header:
        if (header := read_header(self.path)) is None:
            raise InputError(f"{self.path} is not a review journal. Give journal= the name of a new file.")
        if header.version > VERSION:
            raise InputError(
                f"{self.path} has journal version {header.version}, and this release reads up to {VERSION}. "
                "Upgrade detviz."
            )
        if not header.fits(self._truth):
            fix = (
                "It has version 1, which fits only those very labels. Start a review with another journal, "
                "and call review.merge(journal, original=those_labels)."
                if header.version == 1
                else "Evaluate those labels, or give journal= the name of a new file."
            )
            raise InputError(
                f"{self.path} holds edits to different ground truth ({header.ground_truth}, as it was "
                f"then). {fix}"
            )
        return header


def _encoded(lines: Sequence[msgspec.Struct]) -> bytes:
    return msgspec.json.Encoder().encode_lines(lines)


def _stamp(status: os.stat_result) -> tuple[int, ...]:
    return status.st_ino, status.st_size, status.st_mtime_ns
