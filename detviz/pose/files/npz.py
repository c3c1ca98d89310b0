"""NPZ files whose `data_description` names the positions on each axis of each array."""

import io
import math
import threading
import zipfile
import zlib
from collections.abc import Mapping, Sequence
from pathlib import Path
from tokenize import TokenError
from typing import IO, Any

import numpy as np
from numpy.lib import format as npy
from numpy.typing import NDArray

from detviz._support.files import atomic_write
from detviz._support.threads import stop_if_abandoned
from detviz.errors import InputError, a_few, unknown_name
from detviz.pose.files.named_arrays import AXES, NamedArray, name_keys
from detviz.pose.files.unpickling import load_plain

__all__ = ["MissingDataError", "read_array", "write_arrays"]

AxisNames = Mapping[str, Sequence[str]]  # by the names in AXES

_DESCRIPTION = "data_description"
_CHUNK = 1 << 18  # bytes
_PARSING = threading.Lock()  # headers are Python literals, and Python 3.11's parser fails on two threads
_DAMAGED = (zipfile.BadZipFile, zlib.error, EOFError, ValueError, RuntimeError, SyntaxError, TokenError)


class MissingDataError(InputError):
    """A sound file does not hold what was asked for, though other files of the experiment may."""


def read_array(path: Path, keys: Sequence[str]) -> NamedArray:
    """Read the first of `keys` that the file holds. An array with four axes gains a data axis of one."""
    try:
        with zipfile.ZipFile(path) as archive:
            return _read(archive, keys)
    except InputError as error:
        raise type(error)(f"{path}: {error}") from None
    except OSError as error:
        raise InputError(f"{path}: cannot be read ({error.strerror}). Check the path.") from None
    except MemoryError:
        raise InputError(f"{path}: does not fit in the memory that is free. Split the recording.") from None
    except _DAMAGED as error:
        raise InputError(
            f"{path}: is not a complete NPZ file of numeric arrays ({error}). Copy or export it again."
        ) from None


def _read(archive: zipfile.ZipFile, keys: Sequence[str]) -> NamedArray:
    held = [name.removesuffix(".npy") for name in archive.namelist() if name.endswith(".npy")]
    if _DESCRIPTION not in held:
        raise InputError(
            f"has no {_DESCRIPTION}. Add one that lists the subjects, cameras, frames and labels of each "
            "array, as {key: {'axis0': [...], 'axis1': [...], ...}}."
        )
    description = _read_description(archive)
    key = next((key for key in keys if key in held), None)
    if key is None:
        raise MissingDataError(
            str(unknown_name("key", keys[0], [name for name in held if name != _DESCRIPTION]))
        )
    values = _read_values(archive, key)
    names = {AXES[axis]: _axis_names(description, key, axis, size) for axis, size in enumerate(values.shape)}
    if values.ndim == 4:
        values, names["data"] = values[..., None], [key]
    return NamedArray(values, names, {axis: np.arange(len(names[axis])) for axis in AXES})


def _read_values(archive: zipfile.ZipFile, key: str) -> NDArray[Any]:
    member = archive.getinfo(f"{key}.npy")
    with archive.open(member) as stream:
        shape, is_fortran, dtype = _read_header(stream)
        if len(shape) not in (4, 5) or dtype.kind not in "biuf" or 0 in shape:
            raise InputError(
                f"{key!r} is an array of {dtype} with shape {shape}. It must hold numbers by "
                "subject, camera, frame, label and, optionally, coordinate."
            )
        # The header decides what is allocated, and ZIP tests its checksum only at the member's end.
        if math.prod(shape) * dtype.itemsize != (size := member.file_size - stream.tell()):
            raise ValueError(f"{key!r} is not of the size that its header states")
        content = np.empty(size, np.uint8)
        for start in range(0, size, _CHUNK):
            stop_if_abandoned()
            content[start : start + _CHUNK] = np.frombuffer(stream.read(_CHUNK), np.uint8)
    return content.view(dtype).reshape(shape, order="F" if is_fortran else "C")


def _read_description(archive: zipfile.ZipFile) -> dict[str, Any]:
    stream = io.BytesIO(archive.read(f"{_DESCRIPTION}.npy"))  # whole, so that its checksum is tested first
    _read_header(stream)
    try:
        (description,) = load_plain(stream)
        return dict(description)
    except InputError:
        raise
    except Exception:  # pickle names no end to the errors of a broken stream
        raise InputError(f"its {_DESCRIPTION} is not a dict of axis names. Save it as one.") from None


def _read_header(stream: IO[bytes]) -> tuple[tuple[int, ...], bool, np.dtype[Any]]:
    major, _ = npy.read_magic(stream)
    with _PARSING:
        return (npy.read_array_header_1_0 if major == 1 else npy.read_array_header_2_0)(stream)


def _axis_names(description: dict[str, Any], key: str, axis: int, size: int) -> list[str]:
    where = f"{_DESCRIPTION}[{key!r}]['axis{axis}']"
    axes = description.get(key)
    listed = axes.get(f"axis{axis}") if isinstance(axes, dict) else None
    listed = [listed] if isinstance(listed, str | bytes) else listed  # as NICE Toolbox names a single label
    if not isinstance(listed, list | tuple):
        raise InputError(f"{where} is missing or not a list. List the {size:,} {AXES[axis]} names there.")
    if len(listed) != size:
        raise InputError(f"{where} has {len(listed):,} names, but that axis has {size:,} entries. Name each.")
    names = [name.decode(errors="replace") if isinstance(name, bytes) else str(name) for name in listed]
    keys = name_keys(AXES[axis], names)
    if repeated := keys[keys.duplicated()].unique().tolist():
        raise InputError(f"{where} repeats {a_few(repeated)}. Give each {AXES[axis]} its own name.")
    return names


def write_arrays(
    path: Path, arrays: Mapping[str, tuple[NDArray[Any], AxisNames]], *, compress: bool = True
) -> None:
    """Write arrays by key, each with the names on its axes."""
    members: dict[str, Any] = {key: values for key, (values, _) in arrays.items()}
    members[_DESCRIPTION] = {
        key: {f"axis{axis}": list(names[AXES[axis]]) for axis in range(values.ndim)}
        for key, (values, names) in arrays.items()
    }
    # What numpy.savez_compressed writes, but at the fastest level, which it does not offer.
    method = zipfile.ZIP_DEFLATED if compress else zipfile.ZIP_STORED
    with atomic_write(path) as draft, zipfile.ZipFile(draft, "w", method, compresslevel=1) as archive:
        for key, member in members.items():
            with archive.open(f"{key}.npy", "w", force_zip64=True) as stream:
                npy.write_array(stream, np.asarray(member))
