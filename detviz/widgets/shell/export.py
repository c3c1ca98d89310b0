"""One offline HTML file: the same front end, with every answer that it could ask for."""

import base64
import gzip
import re
from collections.abc import Iterator, Sequence
from html import escape
from itertools import islice, product
from numbers import Real
from pathlib import Path, PureWindowsPath
from typing import Any

import msgspec
import numpy as np
import pandas as pd

from detviz._support.files import PathLike, atomic_write
from detviz._support.threads import in_parallel
from detviz.charts.kinds import Block, Heatmap
from detviz.errors import InputError
from detviz.widgets.shell.assets import LOADER, shared_assets
from detviz.widgets.shell.blocks import Controls, Dropdown, Later, walk
from detviz.widgets.shell.content import Content
from detviz.widgets.shell.protocol import Page, Query, State, encode, listed

__all__ = ["write_html"]

PICTURE_SIDE = 1024
MAX_ROWS = 3_000_000  # a browser cannot parse a much longer string
MAX_VARIANTS = 400  # of one section's controls
COORDINATES = {"x1", "y1", "x2", "y2"}
# Two folders and a name, or a name with a suffix: Open Images' class "/m/01g317" is no path.
ABSOLUTE_PATH = re.compile(r"(?:[A-Za-z]:[/\\]|\\\\|/(?=[^/]+/[^/]+/|.*\.\w+$)).*")
PATH_IN_TEXT = re.compile(r"(?<![\w.:/\\])(?:[A-Za-z]:)?(?:[/\\][^/\\'\"\n:]*[^/\\'\"\s:]){2,}[/\\]")

PAGE = """<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<link rel="icon" href="data:,">
<title>{title}</title>
<style>:root {{ color-scheme: light dark }} body {{ margin: 0 }}</style>
<div id="detviz"></div>
<noscript>This report needs JavaScript.</noscript>
<script id="assets" type="text/plain">{assets}</script>
<script id="data" type="text/plain">{data}</script>
<script id="pictures" type="application/json">{pictures}</script>
<script type="module" data-detviz-export>{loader}</script>
</html>
"""


def write_html(content: Content, state: State, path: PathLike, image_budget_mb: float) -> Path:
    target = Path(path).expanduser()
    if target.suffix.lower() not in (".html", ".htm"):  # which also keeps it from replacing an input
        raise InputError(f"{target}: an export's name must end in .html.")
    if not isinstance(image_budget_mb, Real) or not image_budget_mb >= 0:
        raise InputError(f"image_budget_mb must be a number from 0; got {image_budget_mb!r}.")
    whole = msgspec.structs.replace(state, scope=None)
    about = content.about
    tables = {name: _table(content, whole, name) for name in about.layouts}
    pictures = _pictures(content, whole, image_budget_mb * 1e6)
    has_files = len(content.pixels.file_names) > 0  # poses are drawn on empty frames
    held = f"{len(pictures):,} of {len(content.pixels.sizes):,}"
    described = {
        "about": content.introduction(),
        "state": state,
        "pages": list(_pages(content, state)),
        "note": f"Holds {held} pictures, within {image_budget_mb:g} MB." if has_files else "",
    }
    data = _without_paths(msgspec.json.decode(encode(described))) | {
        "tables": tables,
        "scopes": [content.scope_images(scope) for scope in range(len(about.scopes))],
    }
    html = PAGE.format(
        title=escape(data["about"]["title"]),
        assets=_base64(shared_assets().archive),
        data=_base64(gzip.compress(encode(data).encode(), compresslevel=3, mtime=0)),
        pictures=encode(pictures),
        loader=LOADER.read_text(encoding="utf-8"),
    )
    with atomic_write(target) as draft:
        draft.write_text(html, encoding="utf-8")
    return target


def _pages(content: Content, state: State) -> Iterator[dict[str, Any]]:
    """Each section in each scope, first as it opens and then under each setting of its controls."""
    for scope, section in product([None, *range(len(content.about.scopes))], content.about.sections):
        opening = msgspec.structs.replace(state, scope=scope, section=section)
        first = _resolved(content.blocks(opening))
        for variant, options in enumerate(islice(_settings_of_controls(first), MAX_VARIANTS + 1)):
            varied = msgspec.structs.replace(opening, options=state.options | options)
            page = Page(content.dial(varied), _resolved(content.blocks(varied)) if variant else first)
            yield {"section": section, "scope": scope, "options": options, "page": page}


def _resolved(blocks: Sequence[Block]) -> list[Block]:
    return [part for block in blocks for part in (block.compute() if isinstance(block, Later) else [block])]


def _settings_of_controls(blocks: Sequence[Block]) -> Iterator[dict[str, Any]]:
    """Every combination of options that the blocks can set, starting with the one they show."""
    alternatives: list[list[dict[str, Any]]] = []
    for block in walk(blocks):
        if isinstance(block, Heatmap) and block.sets:
            alternatives.append([dict.fromkeys(block.sets[0]), *block.sets])
        for control in block.controls if isinstance(block, Controls) else ():
            if isinstance(control, Dropdown):
                alternatives.append(
                    [{control.key: v} for v in dict.fromkeys([control.value, *control.choices])]
                )
    for combination in product(*alternatives):
        yield {key: value for options in combination for key, value in options.items()}


def _table(content: Content, state: State, name: str) -> dict[str, Any]:
    table = content.select(state, Query(name))
    if len(table) > MAX_ROWS:
        raise InputError(
            f"An export holds at most {MAX_ROWS:,} rows per table, and {name} has {len(table):,}. "
            "Export a scope, or evaluate fewer images or predictions."
        )
    return {column: _column(column, table[column]) for column in ("row", *table.columns)}


def _column(name: str, values: Any) -> Any:
    """Numbers and shapes as a list; text as codes into its distinct values."""
    if name in COORDINATES:
        return np.round(values, 2)
    if name in ("outline", "skeleton") or (isinstance(values, np.ndarray) and values.dtype.kind in "biuf"):
        return values
    codes, distinct = pd.factorize(values)
    return {"codes": codes, "names": _without_paths(listed(distinct))}


def _pictures(content: Content, state: State, budget: float) -> dict[int, dict[str, Any]]:
    """As many of the most interesting images as fit, counted at their size in the file."""
    pictures: dict[int, dict[str, Any]] = {}
    waiting = iter(dict.fromkeys(int(image) for image in content.images_by_interest(state)))
    while content.pixels.source is not None and (batch := list(islice(waiting, 16))):
        regions = in_parallel(lambda image: content.pixels.region(image, None, PICTURE_SIDE), batch)
        for image, region in zip(batch, regions, strict=True):
            jpeg = _base64(region.jpeg)
            budget -= len(jpeg)
            if budget < 0:
                return pictures
            if jpeg:
                pictures[image] = {"jpeg": jpeg, "window": region.window}
    return pictures


def _without_paths(value: Any) -> Any:
    """An export is made to be sent around, so absolute paths shrink to their last part."""
    if isinstance(value, str):
        return PureWindowsPath(value).name if ABSOLUTE_PATH.fullmatch(value) else PATH_IN_TEXT.sub("", value)
    if isinstance(value, list):
        return [_without_paths(item) for item in value]
    if isinstance(value, dict):
        return {_without_paths(key): _without_paths(item) for key, item in value.items()}
    return value


def _base64(data: bytes) -> str:
    return base64.b64encode(data).decode()
