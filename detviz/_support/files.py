"""Writing files so that a reader never sees half of one, and no input is lost."""

import os
import re
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from detviz.errors import InputError

__all__ = ["PathLike", "atomic_write", "check_replaceable", "starts_like"]

PathLike = str | os.PathLike[str]


@contextmanager
def atomic_write(path: PathLike) -> Iterator[Path]:
    """Yield a temporary path to write to; it replaces `path` only if the block succeeds."""
    target = Path(path).expanduser()
    target.parent.mkdir(parents=True, exist_ok=True)
    # The suffix stays last because some writers choose their format by it.
    draft = target.with_name(f".{uuid.uuid4().hex}.part{target.suffix}")
    try:
        yield draft
        with draft.open("rb+") as written:
            os.fsync(written.fileno())
        if target.is_file():
            shutil.copymode(target, draft)  # a private file stays private
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)


def starts_like(path: Path, pattern: bytes) -> bool:
    """Whether this is a file whose first bytes match a regular expression."""
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return re.match(pattern, file.read(256), re.DOTALL) is not None


def check_replaceable(path: PathLike, pattern: bytes, kind: str) -> None:
    """Only an empty file, or an earlier output that `starts_like` the pattern, may give way to a new one."""
    target = Path(path).expanduser()
    if target.exists() and not starts_like(target, rb"\Z|" + pattern):
        raise InputError(f"{target} exists and is not {kind}, so it was left as it is. Choose another name.")
