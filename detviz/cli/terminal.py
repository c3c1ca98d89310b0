"""Results go to standard output. Progress, notices and errors go to standard error."""

import json
import math
import sys
import threading
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any, NoReturn, TextIO

from detviz._support.plain_text import printable
from detviz.analysis.metrics.registry import METRICS
from detviz.cli.wording import in_flags

__all__ = ["fail", "headings", "note", "show", "show_json", "show_notices", "working"]

PATIENCE, REMINDER = 2, 10  # seconds before a step is announced, and between reminders that it still runs


def headings(*keys: str) -> dict[str, str]:
    """What `text_table` should call these columns."""
    return {key: METRICS[key].name if key in METRICS else key.replace("_", " ") for key in keys}


def show(*paragraphs: str) -> None:
    """Print text whose parts from users are `printable` already."""
    _write("\n\n".join(filter(None, paragraphs)), sys.stdout)


def show_json(result: dict[str, Any]) -> None:
    _write(json.dumps(_as_json(result), indent=2, allow_nan=False, default=str), sys.stdout)


def note(message: str) -> None:
    _write(printable(message), sys.stderr)


def show_notices(notices: Iterable[str]) -> None:
    for notice in notices:
        note(f"Note: {in_flags(notice)}")


def fail(message: str) -> NoReturn:
    _write("\n  ".join(map(printable, f"Error: {message}".split("\n"))), sys.stderr)
    sys.exit(2)


@contextmanager
def working(doing: str) -> Iterator[None]:
    """Say what is going on once it takes a while, in whole lines that read as well in a log."""
    done, start = threading.Event(), time.monotonic()

    def remind() -> None:
        wait = PATIENCE
        while not done.wait(wait):
            note(f"{doing} ({time.monotonic() - start:.0f} s so far)")
            wait = REMINDER

    reminder = threading.Thread(target=remind, daemon=True)
    reminder.start()
    try:
        yield
    finally:
        done.set()
        reminder.join()


def _write(text: str, stream: TextIO) -> None:
    encoding = stream.encoding or "utf-8"  # a redirected stream on Windows lacks most letters
    print(text.encode(encoding, "backslashreplace").decode(encoding), file=stream, flush=True)


def _as_json(value: Any) -> Any:
    """Tables become lists of rows, and what is undefined becomes null."""
    import pandas as pd

    if isinstance(value, pd.DataFrame):
        value = value.reset_index(drop=not any(value.index.names)).to_dict("records")
    if isinstance(value, dict | pd.Series):
        return {str(key): _as_json(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_as_json(item) for item in value]
    if isinstance(value, pd.Timestamp):
        return value.isoformat()
    return None if isinstance(value, float) and not math.isfinite(value) else value
