"""`detviz history`."""

from pathlib import Path
from typing import Annotated

from typer import Argument

import detviz
from detviz._support.plain_text import printable, text_table
from detviz.cli.inputs import text_option
from detviz.cli.outputs import OutputOptions, write
from detviz.cli.terminal import headings, show, show_json, show_notices
from detviz.errors import InputError, unknown_name

__all__ = ["history"]


def history(
    folder: Annotated[
        Path, Argument(metavar="FOLDER", help="Where `detviz evaluate --record` added entries.")
    ],
    model: Annotated[str | None, text_option("NAME", "List only this model.")] = None,
    *,
    output: OutputOptions,
) -> None:
    """List the evaluations recorded in a folder."""
    output.check()
    recorded = detviz.History(folder)
    if not recorded.folder.is_dir():
        raise InputError(
            f"{folder} does not exist. Start a history with: detviz evaluate FILES --record FOLDER"
        )
    entries, notices = recorded.table, recorded.notices
    if model is not None:
        if model not in set(entries["model"]):
            raise unknown_name("model", model, entries["model"].unique())
        entries = entries[entries["model"] == model]
    show_notices(notices)
    write(output.html, lambda path: recorded.plot(model).to_html(path))
    if output.json:
        show_json({"entries": entries, "notices": notices})
    elif entries.empty:
        show(f"Nothing is recorded in {printable(folder)} yet.")
    else:
        shown = entries.assign(
            time=entries["time"].dt.strftime("%Y-%m-%d %H:%M"),
            dataset=(entries["dataset"] + " " + entries["scope"]).str.strip(),
            labels=entries["fingerprint"].str[:6],
        )
        columns = headings("entry", "model", "version") | {"time": "time (UTC)", "dataset": "data set"}
        show(text_table(shown, columns | headings("labels", "map", "ap50", "f1", "confidence")))
