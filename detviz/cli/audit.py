"""`detviz audit`."""

import sys
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

import detviz
from detviz._support.plain_text import printable, text_table
from detviz.cli.inputs import text_option
from detviz.cli.outputs import OutputOptions
from detviz.cli.terminal import headings, show, show_json, show_notices
from detviz.errors import InputError

__all__ = ["audit"]

FINDINGS = {
    "leaks": ("split", "file_name", "other_split", "other_file_name"),
    "duplicates": ("split", "file_name", "other_file_name"),
    "label_issues": ("split", "file_name", "annotation_id", "class", "why"),
    "image_issues": ("split", "file_name", "why"),
    "drift": ("split", "measure", "class", "value", "reference"),
}
LISTED = 10  # rows of each table


def audit(
    sources: Annotated[
        list[str],
        Argument(
            metavar="DATA...", help="A data.yaml, a folder or a label file; or SPLIT=PATH for each split."
        ),
    ],
    images: Annotated[
        list[str] | None,
        text_option("PLACE", "The images' folder, zip or URL; or SPLIT=PLACE for each split."),
    ] = None,
    embedder: Annotated[
        str | None,
        text_option(
            "MODEL",
            'Find wrong classes by looks, with "default", or a vision model by name or folder.',
        ),
    ] = None,
    sample: Annotated[int | None, Option(min=1, help="The most labels that the embedder looks at.")] = None,
    fail_on_leaks: Annotated[
        bool, Option("--fail-on-leaks", help="Exit with 1 if a photograph is in two splits.")
    ] = False,
    *,
    output: OutputOptions,
) -> None:
    """Check a data set for leaks between splits, duplicates, bad labels and bad images."""
    output.check()
    model = True if embedder == "default" else embedder
    found = detviz.audit(_by_split(sources), _by_split(images) if images else None, model, sample=sample)
    show_notices(found.notices)
    output.export(found)
    tables = {name: getattr(found, name) for name in FINDINGS}
    if output.json:
        listed = {name: table.reset_index(drop=True) for name, table in tables.items()}
        show_json({"splits": found.splits, "classes": found.classes, **listed, "notices": found.notices})
    else:
        counts = text_table(found.splits, headings("split", *found.splits.columns))
        listings = [_listing(name, table) for name, table in tables.items() if len(table)]
        show(f"Audit of {printable(found.name)}", counts, *listings)
    if fail_on_leaks and len(tables["leaks"]):
        sys.exit(1)
    if fail_on_leaks and (
        len(found.parts) < 2 or len(set(found.data.split[found.is_read])) < len(found.parts)
    ):
        raise InputError("--fail-on-leaks needs two or more splits, and the images of each.")


def _by_split(given: list[str]) -> Any:
    """One place, or a dict by split.

    >>> _by_split(["train=a.json", "val=b.json"]), _by_split(["s3://bucket/day=1"])
    ({'train': 'a.json', 'val': 'b.json'}, 's3://bucket/day=1')
    """
    pairs = [one.partition("=") for one in given]
    named = {split: place for split, _, place in pairs if place and split.replace("-", "_").isidentifier()}
    if len(given) == 1 and (not named or Path(given[0]).exists()):
        return given[0]
    if len(named) < len(given):
        raise InputError("Name each of several splits once, as in train=train.json val=val.json.")
    return named


def _listing(name: str, table: Any) -> str:
    more = f"\n... and {len(table) - LISTED:,} more, which --json lists" if len(table) > LISTED else ""
    listed = table.head(LISTED).astype(object)
    rows = text_table(listed.where(listed.notna(), ""), headings(*FINDINGS[name]))
    return f"{name.replace('_', ' ').capitalize()}:\n{rows}{more}"
