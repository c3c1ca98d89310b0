"""The cases that js/src/data/query.test.ts runs too."""

import json
from pathlib import Path

import msgspec
import pandas as pd
import pytest

from detviz.analysis.query import LazyTable
from detviz.widgets.shell.protocol import Query

SHARED = json.loads((Path(__file__).parents[1] / "fixtures" / "queries.json").read_text())


@pytest.mark.parametrize("categorical", [False, True])
@pytest.mark.parametrize("case", SHARED["cases"], ids=lambda case: case["name"])
def test_shared_case(case, categorical):
    table = LazyTable.of(pd.DataFrame(SHARED["table"]).astype({"class": "category"} if categorical else {}))
    query = msgspec.convert({"table": ""} | case["query"], Query)
    assert query.run(table).rows.tolist() == case["rows"]
