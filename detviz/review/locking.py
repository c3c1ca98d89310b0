"""One writing process per journal.

These are the system's record locks: a forked child does not inherit one, and it is dropped when its process
ends, however it ends.
"""

import atexit
import errno
import os
import sys
import threading
from pathlib import Path
from typing import BinaryIO

from detviz.errors import InputError

__all__ = ["EDITING", "lock", "release"]

EDITING = threading.RLock()  # a widget's messages may arrive on another thread than cells run on

# By process id too, since a forked child has a copy of this dict but none of the locks.
_held: dict[tuple[int, Path], BinaryIO] = {}


def lock(journal: Path) -> None:
    """Take the lock for this process, so that running a cell again finds the journal open to it."""
    if (key := (os.getpid(), journal)) in _held:
        return
    journal.parent.mkdir(parents=True, exist_ok=True)
    # A file of its own: closing any handle on a file drops the process's locks on it.
    file = journal.with_name(f".{journal.name}.lock").open("ab")
    try:
        _lock_or_fail(file)
    except OSError as error:
        file.close()
        if error.errno not in (errno.EACCES, errno.EAGAIN):
            raise
        raise InputError(
            f"The edit was not saved: another kernel or process is writing to {journal}. "
            "Call review.close() there or shut it down, then try again."
        ) from None
    _held[key] = file
    atexit.register(file.close)


def release(journal: Path) -> None:
    with EDITING:
        if file := _held.pop((os.getpid(), journal), None):
            file.close()


def _lock_or_fail(file: BinaryIO) -> None:
    if sys.platform == "win32":
        import msvcrt

        msvcrt.locking(file.fileno(), msvcrt.LK_NBLCK, 1)
    else:
        import fcntl

        fcntl.lockf(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
