"""The file that every edit is appended to: a header, then one line of JSON for each operation."""

import atexit
import codecs
import errno
import os
import re
import sys
import threading
from collections.abc import Callable
from pathlib import Path
from typing import BinaryIO
from weakref import WeakSet

import msgspec
from platformdirs import user_data_path

from detviz._support.files import atomic_write
from detviz.errors import InputError
from detviz.review.operations import Operation

__all__ = ["EDITING", "Journal", "default_place", "journals_of"]

FORMAT, VERSION = "detviz review journal", 1
LONGEST_HEADER = 65_536
EDITING = threading.RLock()  # a widget's messages may arrive on another thread than cells run on

# A lock belongs to the process, so that running a cell again finds the journal open to it.
_locks: dict[Path, BinaryIO] = {}
_journals: WeakSet["Journal"] = WeakSet()


class Header(msgspec.Struct):
    format: str
    version: int
    fingerprint: str = ""
    ground_truth: str = ""  # where it was, for people to read


def default_place(name: str, fingerprint: str) -> Path:
    """Among the user's own data. It goes by content, so a data set keeps its journal when it is moved."""
    folder = Path(os.environ.get("DETVIZ_JOURNALS") or user_data_path("detviz") / "journals").expanduser()
    ending = f"-{fingerprint[:16]}.jsonl"
    return min(folder.glob(f"*{ending}"), default=folder / (re.sub(r"[^\w-]+", "-", name)[:40] + ending))


def journals_of(ground_truth: str, folder: Path) -> list[Path]:
    """The journals in a folder that were started for the ground truth at this path."""
    headers = {path: _header(path) for path in sorted(folder.glob("*.jsonl"))}
    return [path for path, header in headers.items() if header and header.ground_truth == ground_truth]


class Journal:
    """The file is the only state. Reading creates nothing and takes no lock."""

    def __init__(self, path: Path, fingerprint: str, ground_truth: str) -> None:
        self.path, self.header = (
            path.expanduser().resolve(),
            Header(FORMAT, VERSION, fingerprint, ground_truth),
        )
        self.listeners: list[Callable[[], None]] = []  # called after each append in this process
        self._seen: tuple[int, ...] | None = None
        self._operations: tuple[Operation, ...] = ()
        self._sound = 0  # bytes, up to a torn last line
        _journals.add(self)

    @property
    def operations(self) -> tuple[Operation, ...]:
        """Those not undone. It is the same tuple for as long as the file is the same."""
        with EDITING:
            self._catch_up()
            return self._operations

    def append(self, operation: Operation) -> None:
        """Returns only once the operation is on disk."""
        with EDITING:
            try:
                self._lock()
                self._catch_up()
                if not self._sound:
                    self._start()
                self._write(msgspec.json.encode(operation) + b"\n")
                kept = self._operations
                self._operations = kept[:-1] if operation.kind == "undo" else (*kept, operation)
            except OSError as error:
                raise InputError(
                    f"The edit was not saved: {self.path} cannot be written ({error.strerror}). "
                    "Put that right, or choose another place with journal=."
                ) from error
        for journal in list(_journals):
            for listener in list(journal.listeners) if journal.path == self.path else ():
                listener()

    def release(self) -> None:
        with EDITING:
            if file := _locks.pop(self.path, None):
                file.close()

    def _lock(self) -> None:
        if self.path in _locks:
            return
        self.path.parent.mkdir(parents=True, exist_ok=True)
        # A file of its own: closing any handle on a file drops the process's locks on it.
        file = self.path.with_name(f".{self.path.name}.lock").open("ab")
        try:
            _lock_or_fail(file)
        except OSError as error:
            file.close()
            if error.errno not in (errno.EACCES, errno.EAGAIN):
                raise
            raise InputError(
                f"The edit was not saved: another kernel or process is writing to {self.path}. "
                "Call review.close() there or shut it down, then try again."
            ) from None
        _locks[self.path] = file
        atexit.register(file.close)

    def _start(self) -> None:
        with atomic_write(self.path) as draft:
            draft.write_bytes(msgspec.json.encode(self.header) + b"\n")
        if sys.platform != "win32":  # a new name is durable only once its folder is
            folder = os.open(self.path.parent, os.O_RDONLY)
            try:
                os.fsync(folder)
            finally:
                os.close(folder)
        self._catch_up()

    def _write(self, line: bytes) -> None:
        with self.path.open("rb+", buffering=0) as file:
            file.seek(self._sound - 1)
            line = line if file.read(1) == b"\n" else b"\n" + line
            file.truncate(self._sound)
            try:
                if file.write(line) != len(line):
                    raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
                os.fsync(file.fileno())
            except OSError:
                file.truncate(self._sound)  # what is reported as not saved must not turn up later
                raise
            self._sound, self._seen = file.tell(), _stamp(os.fstat(file.fileno()))

    def _catch_up(self) -> None:
        try:
            status = self.path.stat()
            if (seen := _stamp(status)) != self._seen:
                self._operations, self._sound = self._read() if status.st_size else ((), 0)
                self._seen = seen
        except (FileNotFoundError, NotADirectoryError):
            self._operations, self._sound, self._seen = (), 0, None
        except OSError as error:
            raise InputError(f"The journal {self.path} cannot be read: {error.strerror}.") from error

    def _read(self) -> tuple[tuple[Operation, ...], int]:
        self._check(_header(self.path))
        first, *lines = self.path.read_bytes().splitlines(keepends=True)
        operations: list[Operation] = []
        sound = len(first)
        for number, line in enumerate(lines, 2):
            try:
                operation = msgspec.json.decode(line, type=Operation) if line.strip() else None
            except (msgspec.DecodeError, UnicodeDecodeError) as error:
                if not line.endswith(b"\n") and number > len(lines):
                    break  # torn by a crash, so it never showed as saved
                raise InputError(
                    f"{self.path}, line {number} is damaged: {error}. Correct or remove that line."
                ) from error
            if operation and operation.kind == "undo":
                del operations[-1:]
            elif operation:
                operations.append(operation)
            sound += len(line)
        return tuple(operations), sound

    def _check(self, header: Header | None) -> None:
        if header is None:
            raise InputError(f"{self.path} is not a review journal. Give journal= the name of a new file.")
        if header.version > VERSION:
            raise InputError(
                f"{self.path} has journal version {header.version}, and this release reads up to {VERSION}. "
                "Upgrade detviz."
            )
        if header.fingerprint != self.header.fingerprint:
            raise InputError(
                f"{self.path} holds edits to different ground truth ({header.ground_truth}, as it was then). "
                "Evaluate those labels, or give journal= the name of a new file."
            )


def _stamp(status: os.stat_result) -> tuple[int, ...]:
    return status.st_ino, status.st_size, status.st_mtime_ns


def _header(path: Path) -> Header | None:
    try:
        with path.open("rb") as file:
            line = file.readline(LONGEST_HEADER).removeprefix(codecs.BOM_UTF8)
        header = msgspec.json.decode(line, type=Header)
    except (msgspec.DecodeError, UnicodeDecodeError, IsADirectoryError):
        return None
    return header if header.format == FORMAT else None


def _lock_or_fail(file: BinaryIO) -> None:
    """The system drops this lock when the process ends, however it ends, and forks do not inherit it."""
    if sys.platform == "win32":
        import msvcrt

        msvcrt.locking(file.fileno(), msvcrt.LK_NBLCK, 1)
    else:
        import fcntl

        fcntl.lockf(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
