"""More like this: the objects that look like a crop, a selection or some words."""

from dataclasses import replace
from typing import Any

import msgspec
import numpy as np
import pandas as pd

from detviz._support.jobs import Job
from detviz.analysis.query import Condition, Filter, LazyTable
from detviz.analysis.rows import CORNERS
from detviz.appearance.stored import Side, embeddings_of, has_embeddings
from detviz.charts.kinds import Block
from detviz.errors import InputError
from detviz.results.report import Report
from detviz.widgets.report.content import ReportContent
from detviz.widgets.shell.blocks import TextSearch
from detviz.widgets.shell.protocol import Query, State
from detviz.widgets.wording import plural

__all__ = ["ACTION", "offer", "search", "searchable"]

ACTION = "similar"
SIDES: dict[str, Side] = {"object": "objects", "detection": "predictions"}  # by the name of a row
MOST_EMBEDDED = 100  # rows of a selection that has no vectors yet


def searchable(report: Report) -> list[str]:
    return ["objects", "detections", "confusions", "suspects"] if has_embeddings(report.data) else []


def offer(report: Report) -> list[Block]:
    """The box for words. An embedder that reads text has named every object, so none is loaded."""
    reads_text = has_embeddings(report.data) and any(embeddings_of(report.data).words)
    return [TextSearch("Find objects that look like", "a red umbrella")] if reads_text else []


def search(content: ReportContent, state: State, query: Any = None, words: str = "") -> Job[Filter]:
    """The objects in scope that are most like the rows of a query, or else the words; the closest first."""
    report = content.at(state)
    wanted, name = (words, f"“{words}”") if query is None else _examples(content, state, query)

    def find() -> Filter:
        if not (rows := tuple(report.similar(wanted).index.tolist())):
            raise InputError("There is no other embedded object in this scope to find. Select fewer.")
        return Filter("objects", (Condition("row", rows, ordered=True, label=f"Most like {name}"),))

    return Job(find)


def _examples(content: ReportContent, state: State, query: Any) -> tuple[pd.DataFrame, str]:
    """The rows to search by, and what to call them."""
    wanted = msgspec.convert(query, Query)
    table = content.select(state, wanted)
    if not len(table):
        raise InputError("There are no rows to search by. Select some first.")
    if wanted.table == "confusions":
        table = replace(table, name="object")
    if not _has_vectors(content.base, table):
        table = table.take(slice(MOST_EMBEDDED))
    rows = table.frame(["image_id", "file_name", "class", *CORNERS])
    if len(rows) > 1:
        return rows, plural(len(rows), *content.about.layouts[wanted.table].noun)
    first = rows.iloc[0]
    return rows, f"the {first['class']} in {first['file_name'] or first['image_id']}"


def _has_vectors(report: Report, table: LazyTable) -> bool:
    side = SIDES.get(table.name)
    if side is None or not has_embeddings(report.data, side):
        return False
    return bool(np.isin(table.rows, embeddings_of(report.data, side).rows).any())
