"""A table is the user's own to edit, also where pandas does not copy on write."""

import inspect
import json
import re
from contextlib import suppress
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import detviz
from detviz import pose, rasters
from detviz.review import Review
from tests.comparison.rivals import rivals
from tests.rasters.scenes import forest
from tests.revision.revisions import generated
from tests.scenes import scene

MANUAL = " ".join(
    page.read_text(encoding="utf-8") for page in (Path(__file__).parents[2] / "docs").glob("*.md")
)
DOCUMENTED = set(re.findall(r"[`.](\w+)", MANUAL))


def history(folder):
    kept = detviz.History(folder)
    for report in rivals():
        kept.record(report)
    return kept


def review(folder):
    truth, predictions = scene()
    (folder / "truth.json").write_text(json.dumps(truth))
    return Review(detviz.evaluate(folder / "truth.json", predictions), journal=folder / "journal.jsonl")


def selection(_):
    widget = rivals()[0].widget()
    widget.selection = widget.report.objects.head(9)
    return widget


def search(_):
    return rasters.search_nms(*forest(trees=9, rasters=2), nms_thresholds=[0.3, 0.9])


RESULTS = {
    "report": lambda _: rivals()[0],
    "comparison": lambda _: detviz.compare(rivals()),
    "revision": lambda _: generated(),
    "gates": lambda _: rivals()[0].check(),
    "history": history,
    "review": review,
    "selection": selection,
    "search": search,
    "benchmark": lambda _: rasters.benchmark(*forest(trees=9, rasters=2), search(_).best),
    "pose": lambda folder: pose.evaluate(
        "missing_points", pose.generate_motion(folder, frames=9).parent / "experiment"
    ),
}


def tables_of(result):
    """What each documented property and method returns, if that is a table and takes no argument."""
    tables = {}
    for name in DOCUMENTED.intersection(dir(result)):
        member = inspect.getattr_static(result, name)
        if not inspect.isfunction(function := member.fget if isinstance(member, property) else member):
            continue
        signature = inspect.signature(function)
        required = [each for each in signature.parameters.values() if each.default is each.empty]
        if signature.return_annotation in (pd.DataFrame, pd.Series) and len(required) == 1:
            with suppress(detviz.InputError):  # a table that this result lacks
                tables[name] = function(result)
    return tables


@pytest.mark.parametrize("kind", RESULTS)
def test_editing_every_table_changes_none(kind, tmp_path):
    result = RESULTS[kind](tmp_path)
    tables = tables_of(result)
    expected = {name: table.copy() for name, table in tables.items()}
    for table in tables.values():
        order = np.roll(np.arange(len(table)), 1)
        if table.ndim == 1:
            table.iloc[:] = table.iloc[order].set_axis(table.index)
        for column in range(table.shape[1] if table.ndim == 2 else 0):
            table.iloc[:, column] = table.iloc[order, column].set_axis(table.index)
    assert any(not table.equals(expected[name]) for name, table in tables.items())
    assert [name for name, table in tables_of(result).items() if not table.equals(expected[name])] == []
