"""Turning files into bytes, text and trees, within limits that real data stays far below."""

import gc
import gzip
import json
import os
import sys
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import duckdb
import msgspec
import yaml

from detviz.errors import InputError

__all__ = [
    "LARGEST_FILE",
    "LARGEST_TEXT",
    "LINES_SUFFIXES",
    "MEGABYTE",
    "bulk_parsing",
    "connect",
    "literal_path",
    "parse_json",
    "parse_json_lines",
    "read_bytes",
    "read_text",
    "read_xml",
    "read_yaml",
    "suffix_of",
]

MEGABYTE = 2**20
LARGEST_FILE = 8192 * MEGABYTE
LARGEST_XML = 1024 * MEGABYTE
LARGEST_TEXT = 256 * MEGABYTE
LARGEST_YAML = 4 * MEGABYTE
LARGEST_EXPANSION = 200  # annotations shrink 5 to 40 times under gzip
SWITCH_INTERVAL = 2e-4  # seconds
LINES_SUFFIXES = (".jsonl", ".ndjson")


def suffix_of(path: Path) -> str:
    """The lower-case suffix, looking through `.gz`."""
    return Path(path.name.lower().removesuffix(".gz")).suffix


def read_bytes(path: str | Path, limit: int = LARGEST_FILE) -> bytes:
    """A file's content, unpacked if its name ends in `.gz`."""
    try:
        with open(path, "rb", buffering=0) as file:  # noqa: PTH123
            if os.fstat(file.fileno()).st_size > limit:
                raise _too_large(path, limit)
            return _unpack(file, path, limit) if str(path).lower().endswith(".gz") else file.read()
    except FileNotFoundError:
        raise InputError(
            f"{path} cannot be read: it does not exist. Check the path; the working folder is {Path.cwd()}."
        ) from None
    except (OSError, EOFError, zlib.error, UnicodeError) as error:
        raise InputError(f"{path} cannot be read: {error}. Check the file, or copy it again.") from error


def _unpack(file: Any, path: str | Path, limit: int) -> bytes:
    chunks, size = [], 0
    with gzip.open(file) as unpacked:
        while chunk := unpacked.read(16 * MEGABYTE):
            chunks.append(chunk)
            size += len(chunk)
            if size > limit:
                raise _too_large(path, limit)
            if size > max(32 * MEGABYTE, LARGEST_EXPANSION * file.tell()):
                raise InputError(
                    f"{path} unpacks to over {LARGEST_EXPANSION} times its size, which is the limit. "
                    "If you trust it, unpack it first."
                )
    return b"".join(chunks)


def _too_large(path: str | Path, limit: int) -> InputError:
    return InputError(f"{path} is over the limit of {limit // MEGABYTE:,} MB for its kind of file. Split it.")


def read_text(path: str | Path, limit: int = LARGEST_TEXT) -> str:
    data = read_bytes(path, limit)
    try:
        text = data.decode().removeprefix("\ufeff")
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise InputError(f"{path}, line {line}: this is not UTF-8 text. Save the file as UTF-8.") from error
    if "\0" in text:
        raise InputError(f"{path} holds zero bytes, so it is not UTF-8 text. Save the file as UTF-8.")
    return text


def parse_json(data: bytes, path: str | Path) -> Any:
    try:
        try:
            return msgspec.json.decode(data)
        except msgspec.DecodeError as error:
            if "truncated" in str(error):
                raise ValueError("it is empty or cut off") from error
            # Python writes NaN, which strict JSON lacks, and its own parser names the line of a mistake.
            return json.loads(data)
    except RecursionError:
        raise _too_deep(path) from None
    except UnicodeDecodeError as error:
        raise InputError(f"{path} is not UTF-8 text. Save the file as UTF-8.") from error
    except ValueError as error:
        raise InputError(f"{path} is not valid JSON: {error}. Correct it, or export it again.") from error


def parse_json_lines(data: bytes, path: str | Path) -> list[Any]:
    lines = enumerate(data.splitlines(), 1)
    return [parse_json(line, f"{path}, line {number}") for number, line in lines if line.strip()]


def _too_deep(path: str | Path) -> InputError:
    return InputError(f"{path} is nested hundreds of levels deep, which is over the limit. Export it again.")


@contextmanager
def bulk_parsing() -> Iterator[None]:
    """Tunes the interpreter for as long as large files are read.

    Parsed data holds no cycles, yet Python's search for them takes a third of the time. And a thread that
    returns from DuckDB would wait 5 ms each time for the one that parses in Python to let go of the GIL.
    """
    was_enabled, interval = gc.isenabled(), sys.getswitchinterval()
    gc.disable()
    sys.setswitchinterval(min(interval, SWITCH_INTERVAL))
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()
        if interval > SWITCH_INTERVAL:  # otherwise another thread's block is open, and will restore it
            sys.setswitchinterval(interval)


def read_xml(path: str | Path) -> ElementTree.Element:
    data = read_bytes(path, LARGEST_XML)
    if b"<!ENTITY" in data.replace(b"\0", b""):  # without its zero bytes, UTF-16 looks like ASCII
        raise InputError(f"{path} declares XML entities, which can expand without bound. Remove its DOCTYPE.")
    try:
        return ElementTree.fromstring(data.lstrip())
    except (ElementTree.ParseError, ValueError, LookupError) as error:
        raise InputError(f"{path} is not valid XML: {error}. Correct it, or export it again.") from error


def read_yaml(path: Path) -> Any:
    """Plain lists, dicts and strings, so that a class called `no` or `007` keeps its name."""
    text = read_text(path, LARGEST_YAML)
    try:
        # This loader shares aliases instead of copying them, and does not expand merge keys.
        return yaml.load(text, yaml.BaseLoader)
    except RecursionError:
        raise _too_deep(path) from None
    except yaml.YAMLError as error:
        raise InputError(f"{path} is not valid YAML: {error}") from error


@contextmanager
def connect() -> Iterator[duckdb.DuckDBPyConnection]:
    """A connection for one call. DuckDB itself starts once, as that takes longer than a small file."""
    try:
        with _database(os.getpid()).cursor() as connection:
            yield connection
    except RuntimeError as error:
        if str(error) == "Query interrupted":  # all that DuckDB leaves of a KeyboardInterrupt
            raise KeyboardInterrupt from None
        raise


@cache
def _database(_process: int) -> duckdb.DuckDBPyConnection:
    """A private DuckDB that fetches no extension, spills into no folder and remembers no file."""
    return duckdb.connect(
        config={
            "autoinstall_known_extensions": False,
            "autoload_known_extensions": False,
            "temp_directory": "",
            "enable_external_file_cache": False,
            "threads": 1,  # each query runs on its caller's thread, and callers bring their own
        }
    )


def literal_path(path: Path) -> str:
    """A path in which DuckDB will find no wildcard.

    >>> literal_path(Path("run[1]*.json"))
    'run[[]1][*].json'
    """
    return "".join(f"[{letter}]" if letter in "*?[" else letter for letter in str(path))
