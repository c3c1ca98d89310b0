"""Checked columns from the loose values that readers collect. Each error names the first bad row."""

import re
import reprlib
import unicodedata
from collections.abc import Callable, Sequence
from contextlib import suppress
from decimal import Decimal
from itertools import chain
from typing import Any, NoReturn

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from detviz._support.plain_text import escape_surrogates
from detviz.errors import InputError

__all__ = [
    "LARGEST_NUMBER",
    "Values",
    "Where",
    "all_none",
    "as_boxes",
    "as_flags",
    "as_holdable",
    "as_name",
    "as_numbers",
    "as_objects",
    "distinct_ids",
    "factorize",
    "id_from_text",
    "lookup",
    "plain",
    "refuse",
]

Where = Callable[[int], str]  # from a row to its place in the source, such as "val.csv, line 12"
Values = Sequence[Any] | NDArray[Any]

LARGEST_NUMBER = 1e15  # far beyond any image or map, while areas stay far from overflowing
_FIVE_NUMBERS = (
    "it must be four numbers. If the fifth is an angle, say how it turns: give the box under the key obb, as "
    "its centre's x and y, its width and height, and radians clockwise on screen"
)
_WHOLE = re.compile(r"(-?[1-9]\d{0,30}|0)(\.0*)?")
_SCIENTIFIC = re.compile(r"\d\.\d{18}e\+0\d")  # as numpy.savetxt writes every number
_THOUSANDS = re.compile(r"-?[1-9]\d{0,2},\d{3}")
_FLAGS = {"0": False, "0.0": False, "false": False, "no": False, "": False, "none": False, "nan": False}
_FLAGS |= {"-1": False, "unspecified": False, "1": True, "1.0": True, "true": True, "yes": True}


def plain(value: Any) -> Any:
    """Python's own numbers and lists, from NumPy's or from a tensor on any device."""
    return value.tolist() if hasattr(value, "tolist") else value


def as_objects(values: Values) -> NDArray[np.object_]:
    """A one-dimensional array, even if the values are lists."""
    return np.fromiter(values, object, len(values))


def as_name(value: Any) -> str:
    """Text without outer spaces, and with accents composed, which macOS stores apart."""
    return escape_surrogates(unicodedata.normalize("NFC", str(value)).strip())


def as_holdable(column: NDArray[Any] | None) -> NDArray[Any] | None:
    """Ids or file names, `escape_surrogates` if they are text."""
    if column is None or column.dtype != object or "".join(map(str, column)).isascii():
        return column
    return as_objects([escape_surrogates(text) for text in column])


def all_none(values: Values) -> bool:
    return all(value is None for value in values)


def refuse(place: str, what: str, value: Any, fix: str) -> NoReturn:
    found = (
        "missing" if value is None or (isinstance(value, str) and not value) else reprlib.repr(plain(value))
    )
    raise InputError(f"{place}: {what} is {found}; ", fix, ".")


def as_numbers(
    values: Values, what: str, where: Where, *, optional: bool = False, allow_nan: bool = False
) -> NDArray[np.float64]:
    """Finite numbers in a new array.

    If `optional`, None and empty text become NaN. With `allow_nan`, None, NaN and infinities do.
    """
    try:
        numbers = np.array(values, float).reshape(len(values))
    except (TypeError, ValueError, OverflowError, RuntimeError):
        numbers = _parse_numbers(values, what, where)
    if numbers.min(initial=0) >= -LARGEST_NUMBER and numbers.max(initial=0) <= LARGEST_NUMBER:
        return numbers
    for row in np.flatnonzero(~(np.abs(numbers) <= LARGEST_NUMBER)).tolist():
        value = values[row]
        if allow_nan and str(plain(value)).strip("+- ").lower() in ("none", "nan", "inf", "infinity"):
            numbers[row] = np.nan
        elif not (optional and (value is None or (isinstance(value, str) and not value))):
            refuse(where(row), what, value, "it must be a finite number, below 1e15. Correct or remove it")
    return numbers


def _parse_numbers(values: Values, what: str, where: Where) -> NDArray[np.float64]:
    """Read value by value, allowing decimal commas where they cannot be thousands separators."""
    texts = {row: value for row, value in enumerate(values) if isinstance(value, str)}
    commas = [row for row, text in texts.items() if "," in text]
    if commas and (
        any("." in text for text in texts.values()) or all(_THOUSANDS.fullmatch(texts[row]) for row in commas)
    ):
        fix = "its comma could mark decimals or thousands. Write numbers as 1234.5"
        refuse(where(commas[0]), what, values[commas[0]], fix)
    numbers = np.full(len(values), np.nan)
    for row, value in enumerate(values):
        try:
            numbers[row] = float(value.replace(",", ".") if row in texts else plain(value))
        except (TypeError, ValueError, OverflowError):
            continue  # the caller reports what stays NaN
    return numbers


def as_boxes(boxes: Values, where: Where) -> NDArray[np.float64]:
    """(n, 4) numbers in a new array. Those that are not finite become NaN, for the caller to judge."""
    if isinstance(boxes, np.ndarray) and boxes.shape[1:] == (4,):
        flat: Values = boxes.ravel()
    else:
        if not (set(map(type, boxes)) <= {list, tuple} and set(map(len, boxes)) <= {4}):
            boxes = [plain(box) for box in boxes]
            for row, box in enumerate(boxes):
                if not isinstance(box, list | tuple) or len(box) != 4:
                    is_rotated = isinstance(box, list | tuple) and len(box) == 5
                    refuse(
                        where(row),
                        "the box",
                        box,
                        _FIVE_NUMBERS if is_rotated else "it must be four numbers. Correct or remove it",
                    )
        flat = list(chain.from_iterable(boxes))
    return as_numbers(flat, "a box coordinate", lambda index: where(index // 4), allow_nan=True).reshape(
        -1, 4
    )


def as_flags(values: Values, what: str, where: Where) -> NDArray[np.bool_] | None:
    """Yes or no per row, or None if no row says yes."""
    codes, distinct = factorize(values)
    flags = [_FLAGS.get(str(plain(value)).strip().lower()) for value in distinct]
    if None in flags:
        code = flags.index(None)
        refuse(where(int(np.argmax(codes == code))), what, distinct[code], "it must be 0 or 1")
    return np.array(flags, bool)[codes] if any(flags) else None


def id_from_text(text: str) -> int | str:
    """An id from a format without types. Leading zeros mark a name, and are kept.

    >>> id_from_text("12"), id_from_text("12.0"), id_from_text("0012")
    (12, 12, '0012')
    """
    if _SCIENTIFIC.fullmatch(text) and float(text).is_integer():
        return int(float(text))
    return int(whole[1]) if (whole := _WHOLE.fullmatch(text)) else text


def distinct_ids(values: Values, what: str, where: Where) -> tuple[NDArray[np.int32], NDArray[Any]]:
    """Each row's index into the distinct ids, and those ids: int64 if all fit, otherwise text.

    >>> distinct_ids([7.0, 3, np.int8(7)], "id", str)
    (array([0, 1, 0], dtype=int32), array([7, 3]))
    """
    codes, distinct = factorize(values)
    if distinct.dtype.kind == "i" or (
        distinct.dtype.kind == "f" and ((np.abs(distinct) < 2**53) & (distinct == distinct.round())).all()
    ):
        return codes, distinct.astype(np.int64)
    ids = [_as_id(value) for value in distinct]
    if None in ids or ((0 in ids or 1 in ids) and bool in map(type, values)):  # pandas takes True for 1
        row = next(row for row, value in enumerate(values) if _as_id(value) is None)
        refuse(where(row), what, values[row], "it must be a whole number or text. Correct it")
    fit = all(isinstance(id_, int) and -(2**63) <= id_ < 2**63 for id_ in ids)
    merged, unique = pd.factorize(np.array(ids, np.int64) if fit else as_objects([str(id_) for id_ in ids]))
    return merged.astype(np.int32)[codes], unique


def _as_id(value: Any) -> int | str | None:
    value = plain(value)
    if isinstance(value, list) and len(value) == 1:  # torchvision wraps an image's id in a tensor
        value = value[0]
    if isinstance(value, float | Decimal):
        return int(value) if float(value).is_integer() and abs(float(value)) < 2**53 else None
    if isinstance(value, str):
        return escape_surrogates(value) or None
    return value if isinstance(value, int) and not isinstance(value, bool) else None


def factorize(values: Values) -> tuple[NDArray[np.int32], NDArray[Any]]:
    """Each row's index into the distinct values, and those values, of which None may be one."""
    if not isinstance(values, np.ndarray):
        values = as_objects(values)
        if pd.api.types.infer_dtype(values, skipna=False) == "integer":
            with suppress(OverflowError):
                values = values.astype(np.int64)
    try:
        codes, distinct = pd.factorize(values, use_na_sentinel=False)
    except TypeError:  # lists and arrays have no hash, so each counts as distinct
        codes, distinct = np.arange(len(values)), values
    return codes.astype(np.int32), distinct


def lookup(known: NDArray[Any], wanted: NDArray[Any]) -> NDArray[np.int32]:
    """Each wanted id's row among the known ids, or -1. The number 12 and the text "012" are one id.

    >>> lookup(np.array(["a", "012"], object), np.array([12, 5])).tolist()
    [1, -1]
    """
    if known.dtype.kind == wanted.dtype.kind == "i":
        return pd.Index(known).get_indexer(pd.Index(wanted)).astype(np.int32)
    rows = {str(id_): row for row, id_ in enumerate(known.tolist())}
    numbers = {text.lstrip("0"): row for text, row in rows.items() if text.isdigit()}
    either_is_number = "i" in (known.dtype.kind, wanted.dtype.kind)

    def find(text: str) -> int:
        by_value = text.isdigit() and (either_is_number or not text.startswith("0"))
        return rows.get(text, numbers.get(text.lstrip("0"), -1) if by_value else -1)

    return np.array([find(str(id_)) for id_ in wanted.tolist()], np.int32)
