"""The container of a saved report: a ZIP file of JSON documents and columns of numbers.

Nothing in it is compressed, so it is read at the speed of the disk and cannot expand beyond its own size.
ZIP's checksums reveal damage.
"""

import base64
import datetime
import json
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from decimal import Decimal
from pathlib import Path
from typing import Any
from zipfile import ZIP_STORED, BadZipFile, ZipFile, ZipInfo

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from detviz._support.files import atomic_write, starts_like
from detviz._support.loading import LARGEST_FILE, MEGABYTE
from detviz.errors import InputError

__all__ = ["ENTRY", "SIGNATURE", "SUFFIX", "Archive", "is_saved_report", "open_archive", "write_archive"]

SUFFIX = ".detviz"
FORMAT_VERSION = 2
MARKER = "detviz-report.json"  # the first member; it holds the version and nothing else
SIGNATURE = rb"PK\x03\x04.{26}" + MARKER.encode()  # a ZIP file's first header, which ends in that name
ENTRY = "entry.json"  # the second member, if the report is an entry of a history
_TYPE = "$detviz"  # {"$detviz": [type, value]} stands for a value that JSON lacks

_RESTORERS: dict[str, Callable[[Any], Any]] = {
    "bytes": base64.b64decode,
    "array": lambda stored: np.array(stored["values"], stored["dtype"]).reshape(stored["shape"]),
    "datetime": pd.Timestamp,
    "date": datetime.date.fromisoformat,
    "time": datetime.time.fromisoformat,
    "timedelta": pd.Timedelta,
    "decimal": Decimal,
    "interval": lambda stored: pd.Interval(*stored),
    "period": lambda stored: pd.Period(*stored),
}
# All that reading can raise once a checksum, a length or a type is not what was written.
_DAMAGE = (
    BadZipFile,
    EOFError,
    OSError,
    ValueError,
    TypeError,
    LookupError,
    ArithmeticError,
    RuntimeError,
)


def is_saved_report(path: Path) -> bool:
    """Judged by its first bytes, so a report of any version counts, and so does one that is cut off."""
    return starts_like(path, SIGNATURE)


def write_archive(path: Path, members: Mapping[str, Any]) -> None:
    """Members whose names end in `.json` are any values; the others are arrays."""
    with atomic_write(path) as draft:
        with ZipFile(draft, "w") as archive:
            for name, value in {MARKER: {"version": FORMAT_VERSION}, **members}.items():
                is_document = name.endswith(".json")
                data = (
                    json.dumps(value, default=_as_json, separators=(",", ":"))
                    if is_document
                    else value.tobytes()
                )
                # A ZipInfo carries no time of writing, so equal reports give equal files.
                archive.writestr(ZipInfo(name), data)
        _check_size(draft.stat().st_size, path)


class Archive:
    def __init__(self, members: ZipFile) -> None:
        self._members = members
        self.version = self.document(MARKER)["version"]

    def __contains__(self, name: str) -> bool:
        return name in self._members.namelist()

    def document(self, name: str) -> Any:
        return json.loads(self._read(name), object_hook=_from_json)

    def numbers(self, name: str, dtype: str) -> NDArray[Any]:
        """A writable copy in this machine's byte order, as the kernels are compiled for."""
        return np.frombuffer(self._read(name), dtype).astype(np.dtype(dtype).type)

    def _read(self, name: str) -> bytes:
        member = self._members.getinfo(name)
        if member.compress_type != ZIP_STORED or member.compress_size > LARGEST_FILE:
            raise ValueError(f"{name} is compressed or has an impossible size")
        return self._members.read(member)


@contextmanager
def open_archive(path: Path) -> Iterator[Archive]:
    """Whatever goes wrong within the block is reported as damage to the file."""
    try:
        recognised, size = is_saved_report(path), path.stat().st_size
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}. Check the path.") from error
    if not recognised:
        raise InputError(
            f"{path} is not a saved detviz report. To score labels and predictions, evaluate them."
        )
    _check_size(size, path)
    try:
        with ZipFile(path) as members:
            archive = Archive(members)
            version = archive.version
            if version <= FORMAT_VERSION:
                yield archive
    except _DAMAGE as error:
        raise InputError(f"{path} is damaged ({error}). Copy it again, or save the report again.") from error
    if not version <= FORMAT_VERSION:
        raise InputError(
            f"{path} was saved by a newer detviz: its format is version {version}, and this release "
            f"reads up to {FORMAT_VERSION}. Upgrade detviz to open it."
        )


def _check_size(size: int, path: Path) -> None:
    if size > LARGEST_FILE:
        raise InputError(
            f"{path} is over the limit of {LARGEST_FILE // MEGABYTE:,} MB for a saved report. "
            "Evaluate fewer images or predictions."
        )


def _as_json(value: Any) -> Any:
    """Values of any other type are kept as their text."""
    match value:
        case _ if value is pd.NA or value is pd.NaT:
            return None
        case np.datetime64() | datetime.datetime():
            return {_TYPE: ["datetime", pd.Timestamp(value).isoformat()]}
        case np.timedelta64() | datetime.timedelta():
            return {_TYPE: ["timedelta", pd.Timedelta(value).isoformat()]}
        case datetime.date():
            return {_TYPE: ["date", value.isoformat()]}
        case datetime.time():
            return {_TYPE: ["time", value.isoformat()]}
        case bytes():
            return {_TYPE: ["bytes", base64.b64encode(value).decode()]}
        case Decimal():
            return {_TYPE: ["decimal", str(value)]}
        case pd.Interval():
            return {_TYPE: ["interval", [value.left, value.right, value.closed]]}
        case pd.Period():
            return {_TYPE: ["period", [str(value), value.freqstr]]}
        case np.ndarray() if value.dtype.kind in "biuf":
            return {
                _TYPE: ["array", {"dtype": value.dtype.name, "shape": value.shape, "values": value.tolist()}]
            }
        case np.ndarray() | np.generic():
            return value.tolist()
    return str(value)


def _from_json(mapping: dict[str, Any]) -> Any:
    if _TYPE not in mapping:
        return mapping
    kind, stored = mapping[_TYPE]
    return _RESTORERS[kind](stored)
