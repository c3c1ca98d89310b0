import csv
import io

import pandas as pd
import pytest

from detviz._support.spreadsheets import csv_text, write_csv


def rows(table, **options):
    return list(csv.reader(io.StringIO(csv_text(table, **options), newline="")))


@pytest.mark.parametrize("text", ["=1+1", "+A1", "-1+2", "@SUM(A1)", " =1", "\t1", "\r=1"])
@pytest.mark.parametrize("dtype", [object, "str", "category"])
def test_formulas_stay_text_in_cells_headings_and_the_index(text, dtype):
    table = pd.DataFrame({text: [text]}, index=pd.Index([text], name=text), dtype=dtype)
    assert rows(table) == [[f"'{text}"] * 2] * 2
    assert table.iloc[0, 0] == text


def test_every_level_of_an_index_is_covered():
    index = pd.MultiIndex.from_tuples([("a", "=b")], names=["tag", "value"])
    assert rows(pd.DataFrame({"n": [1]}, index=index)) == [["tag", "value", "n"], ["a", "'=b", "1"]]


def test_numbers_gaps_and_plain_text_are_unchanged():
    table = pd.DataFrame({"x": [-1.5, None], "id": ["-1", None], "note": ["a\r=b", 'c,"d"']})
    assert rows(table, index=False)[1:] == [["-1.5", "-1", "a\r=b"], ["", "", 'c,"d"']]


def test_the_file_holds_the_text_and_nothing_is_left_beside_it(tmp_path):
    table = pd.DataFrame({"class": ["Fußgänger"]})
    write_csv(table, tmp_path / "new" / "table.csv")
    (written,) = (tmp_path / "new").iterdir()
    assert written.read_bytes() == csv_text(table).encode()
