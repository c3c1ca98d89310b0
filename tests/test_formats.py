"""The cases that js/src/data/format.test.ts also runs."""

import json
import math
from pathlib import Path

import pandas as pd
import pytest

from detviz._support.formats import formatted
from detviz._support.spreadsheets import csv_text

SHARED = json.loads((Path(__file__).parent / "fixtures" / "formats.json").read_text(encoding="utf-8"))


@pytest.mark.parametrize(("value", "format", "text"), SHARED["numbers"])
def test_numbers_read_as_in_the_browser(value, format, text):
    assert formatted(math.nan if value is None else value, format) == text


@pytest.mark.parametrize(("value", "text"), SHARED["csv_cells"])
def test_cells_are_written_as_in_the_browser(value, text):
    assert csv_text(pd.DataFrame({"a": [value], "b": [1]}), index=False) == f"a,b\r\n{text},1\r\n"
