"""One offline HTML file: the same front end, with every answer that it could ask for.

The file holds what `Content.for_export` offers, which is where names lose their folders.
"""

import base64
import gzip
from collections.abc import Iterator, Sequence
from html import escape
from itertools import islice, product
from numbers import Real
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from detviz._support.files import PathLike, atomic_write
from detviz._support.jobs import map_with_progress
from detviz._support.public_names import public_notice
from detviz._support.threads import in_parallel, together
from detviz.analysis.query import LazyTable
from detviz.charts.kinds import Block, Heatmap
from detviz.errors import InputError
from detviz.widgets.shell.assets import LOADER, shared_assets
from detviz.widgets.shell.blocks import Controls, Dropdown, Later, Notices, walk
from detviz.widgets.shell.content import Content
from detviz.widgets.shell.export_tables import ColumnPacker
from detviz.widgets.shell.protocol import Export, ExportedPage, Page, Query, State, encode

__all__ = ["write_html"]

PICTURE_SIDE = 1024
MAX_ROWS = 3_000_000  # a browser cannot parse a much longer string
MAX_VARIANTS = 400  # of one section's controls
MAX_SCOPES = 500

HEAD = """<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<link rel="icon" href="data:,">
<title>{title}</title>
<style>:root {{ color-scheme: light dark }} body {{ margin: 0 }}</style>
<div id="detviz"></div>
<noscript>This report needs JavaScript.</noscript>
"""


def write_html(content: Content, state: State, path: PathLike, image_budget_mb: float) -> Path:
    """Returns the path of the file, which opens in this state."""
    target, about = Path(path).expanduser(), content.introduction()
    if target.suffix.lower() not in (".html", ".htm"):  # which also keeps it from replacing an input
        raise InputError(f"{target}: an export's name must end in .html.")
    if not isinstance(image_budget_mb, Real) or not image_budget_mb >= 0:
        raise InputError(f"image_budget_mb must be a number from 0; got {image_budget_mb!r}.")
    if len(about.scopes) > MAX_SCOPES:
        raise InputError(
            f"An export holds at most {MAX_SCOPES} scopes, and this has {len(about.scopes):,}. "
            "Export one scope, or split by tags with fewer values."
        )
    state = replace(state, options={key: content.renamed.get(v, v) for key, v in state.options.items()})
    state = state if state.section in about.sections else replace(state, section=about.sections[0])
    whole, packer = replace(state, scope=None), ColumnPacker()
    tables = {name: _table(content, whole, name) for name in about.layouts}
    # Packing and pictures release the GIL, which the pages mostly hold.
    pages, (stored, pictures) = together(
        lambda: _pages(content, state),
        lambda: (
            {name: packer.table(table) for name, table in tables.items()},
            _pictures(content, whole, image_budget_mb * 1e6),
        ),
    )
    has_files = len(content.pixels.file_names) > 0  # poses are drawn on empty frames
    held = (
        f"Holds {len(pictures):,} of {len(content.pixels.sizes):,} pictures, within {image_budget_mb:g} MB."
    )
    scopes = [content.scope_images(scope).tolist() for scope in range(len(about.scopes))]
    export = Export(about, state, held if has_files else "", pages, stored, scopes)
    elements = {
        "assets": base64.b64encode(shared_assets().archive),
        "data": base64.b64encode(gzip.compress(encode(export).encode(), compresslevel=1, mtime=0)),
        "planes": b" ".join(packer.planes),
        "pictures": encode(pictures).encode(),
    }
    with atomic_write(target) as draft, draft.open("wb") as file:
        file.write(HEAD.format(title=escape(about.title)).encode())
        for name, text in elements.items():
            file.writelines([f'<script id="{name}" type="text/plain">'.encode(), text, b"</script>\n"])
        file.write(b'<script type="module" data-detviz-export>%b</script>\n</html>\n' % LOADER.read_bytes())
    return target


def _pages(content: Content, state: State) -> list[ExportedPage]:
    """Each section in each scope, first as it opens and then under each setting of its controls."""

    def finished(shown: State) -> list[Block]:
        return [_with_fixed(block, content.fixed_in_export) for block in _finished(content.blocks(shown))]

    def variants(opening: State) -> list[ExportedPage]:
        first, pages = finished(opening), list[ExportedPage]()
        for options in islice(_settings_of_controls(first), MAX_VARIANTS + 1):
            varied = replace(opening, options=state.options | options)
            page = Page(content.confidence_control(varied), finished(varied) if pages else first)
            pages.append(ExportedPage(opening.section, opening.scope, options, page))
        return pages

    places = product([None, *range(len(content.about.scopes))], content.about.sections)
    openings = [replace(state, scope=scope, section=section) for scope, section in places]
    return [page for pages in map_with_progress(variants, openings, "Exporting sections") for page in pages]


def _finished(blocks: Sequence[Block]) -> list[Block]:
    """With the slow blocks computed, and the notices fit to share."""
    parts = [part for block in blocks for part in (block.compute() if isinstance(block, Later) else [block])]
    return [
        replace(part, notices=list(map(public_notice, part.notices))) if isinstance(part, Notices) else part
        for part in parts
    ]


def _with_fixed(block: Block, keys: Sequence[str]) -> Block:
    """The menus of these options offer only what they show."""
    if not isinstance(block, Controls):
        return block
    controls = [
        replace(each, choices=[each.value]) if isinstance(each, Dropdown) and each.key in keys else each
        for each in block.controls
    ]
    return replace(block, controls=controls)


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


def _table(content: Content, state: State, name: str) -> LazyTable:
    table = content.select(state, Query(name))
    if len(table) > MAX_ROWS:
        raise InputError(
            f"An export holds at most {MAX_ROWS:,} rows per table, and {name} has {len(table):,}. "
            "Export a scope, or evaluate fewer images or predictions."
        )
    return table


def _pictures(content: Content, state: State, budget: float) -> dict[int, dict[str, Any]]:
    """As many of the most interesting images as fit, counted at their size in the file."""
    pictures: dict[int, dict[str, Any]] = {}
    waiting = iter(dict.fromkeys(int(image) for image in content.images_by_interest(state)))
    while content.pixels.source is not None and (batch := list(islice(waiting, 16))):
        regions = in_parallel(lambda image: content.pixels.region(image, None, PICTURE_SIDE), batch)
        for image, region in zip(batch, regions, strict=True):
            jpeg = base64.b64encode(region.jpeg).decode()
            budget -= len(jpeg)
            if budget < 0:
                return pictures
            if jpeg:
                pictures[image] = {"jpeg": jpeg, "window": region.window}
    return pictures
