"""Ways to spoil a file's bytes, or a value in memory, in one place."""

import copy
import re
from decimal import Decimal
from pathlib import Path

import numpy as np
import pandas as pd

TOKEN = re.compile(rb'(?<=[:=]) ?(?:\[[^][]*\]|\{[^{}]*\}|"[^"]*")|[\w.]+')
JUNK = [
    *(b"", b"null", b"[]", b"{}", b"[[1]]", b"[null]", b'["x"]', b'{"a": 1}', b"{a = 1}", b"true", b"\n"),
    *(b'""', b'"x"', b"x", b'"\\u0000"', b'"\\ud800"', b"\xff", "²".encode(), b"x" * 5000, b"[" * 5000),
    *(b"0", b"-1", b"0.5", b"NaN", b"1e-320", b"1e14", b"1e308", b"1e999", b"9" * 30, b"9" * 5000),
]
VALUES = [
    *(None, True, 0, -1, 0.5, 1e14, 1e308, np.nan, np.inf, 10**30, 10**400, 1j, Decimal(1), pd.NA, pd.NaT),
    *("", "x", "1", "\ud800", b"x", Path("x"), object(), np.datetime64("2020-01-01"), np.float16(3)),
    *(
        [],
        [[]],
        [None],
        [1],
        [[1, 2], [3]],
        ["x"] * 4,
        (1, 2, 3, 4),
        {1, 2},
        range(4),
        {},
        {"a": 1},
        {1: [1]},
    ),
    *(np.array(1.0), np.zeros(0), np.ones(4), np.ones((1, 4)), np.ones((2, 2, 2)), np.array(["x"])),
    *(pd.Series([1.0, 2.0]), pd.DataFrame(), pd.DataFrame({"a": [1]})),
]


def damaged_bytes(content, chance):
    at = chance.randrange(len(content))
    match chance.choice(["token"] * 5 + ["flip", "byte", "drop", "repeat", "cut"]):
        case "token":
            start, end = chance.choice([token.span() for token in TOKEN.finditer(content)])
            return content[:start] + chance.choice(JUNK) + content[end:]
        case "flip":
            return content[:at] + bytes([content[at] ^ 1 << chance.randrange(8)]) + content[at + 1 :]
        case "byte":
            return content[:at] + bytes([chance.choice([0, 127, 255, *b'",\n'])]) + content[at + 1 :]
        case "drop":
            return content[:at] + content[at + chance.randint(1, 40) :]
        case "repeat":
            return content[: at + chance.randint(1, 40)] + content[at:]
    return content[:at]


def damaged_arguments(arguments, chance):
    name = chance.choice(list(arguments))
    return arguments | {name: damaged_value(arguments[name], chance)}


def damaged_value(value, chance):
    """A copy with one part, at any depth, replaced, left out or given another shape."""
    junk = copy.deepcopy(chance.choice(VALUES))
    if chance.random() < 0.12:
        return junk
    if isinstance(value, pd.DataFrame):
        columns = {name: column.tolist() for name, column in value.items()}
        name = chance.choice(list(columns))
        columns[name][chance.randrange(len(value))] = junk
        table = pd.DataFrame({name: pd.Series(cells, dtype=object) for name, cells in columns.items()})
        return chance.choice([table, table, value.drop(columns=name), value[[*value, name]], value.T])
    if isinstance(value, np.ndarray) and value.size:
        cells = value.astype(object)
        cells[np.unravel_index(chance.randrange(value.size), value.shape)] = junk
        shapes = [value[None], value[..., 1:], value[1:], value.ravel(), value.T]
        return chance.choice([cells, -value, value * np.nan, value.astype(str), value > 0, *shapes])
    if not isinstance(value, dict | list) or not value:
        return junk
    changed = value.copy()
    key = chance.choice(list(value if isinstance(value, dict) else range(len(value))))
    if chance.random() < 0.1:
        del changed[key]
    else:
        changed[key] = damaged_value(value[key], chance)
    return changed
