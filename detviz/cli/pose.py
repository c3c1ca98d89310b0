"""`detviz pose`."""

import io
from contextlib import redirect_stdout
from pathlib import Path
from typing import Annotated

import detviz
from detviz._support.plain_text import printable, text_table
from detviz.cli.inputs import text_option
from detviz.cli.outputs import Json
from detviz.cli.terminal import note, show, show_json

__all__ = ["pose"]


class _Notes(io.StringIO):
    """Takes what is printed for progress, which is no part of the result and may quote users' text."""

    def write(self, text: str) -> int:
        if text.strip():
            note(text)
        return len(text)


def pose(
    config: Annotated[Path, text_option("FILE", "A NICE Toolbox evaluation_config.toml.")], json: Json = False
) -> None:
    """Score keypoint time series, as a config file describes."""
    with redirect_stdout(_Notes()):
        results = detviz.pose.run(config)
    scores = {name: result.score() for name, result in results.items()}
    if json:
        show_json(
            {name: {"scores": scores[name], "notices": result.notices} for name, result in results.items()}
        )
    else:
        show(*(f"{printable(name)}\n{text_table(table)}" for name, table in scores.items()))
