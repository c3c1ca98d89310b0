"""`detviz pose`."""

import sys
from contextlib import redirect_stdout
from pathlib import Path
from typing import Annotated

import detviz
from detviz.cli.inputs import text_option
from detviz.cli.outputs import Json
from detviz.cli.terminal import show, show_json
from detviz.plain_text import printable, text_table

__all__ = ["pose"]


def pose(
    config: Annotated[Path, text_option("FILE", "A NICE Toolbox evaluation_config.toml.")], json: Json = False
) -> None:
    """Score keypoint time series, as a config file describes."""
    with redirect_stdout(sys.stderr):  # its progress is no part of the result
        results = detviz.pose.run(config)
    scores = {name: result.score() for name, result in results.items()}
    if json:
        show_json(
            {name: {"scores": scores[name], "notices": result.notices} for name, result in results.items()}
        )
    else:
        show(*(f"{printable(name)}\n{text_table(table)}" for name, table in scores.items()))
