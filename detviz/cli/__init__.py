"""The `detviz` command. Commands import what they need themselves, so that `--help` is instant."""

from typing import Annotated

import typer

from detviz.cli import audit, demo, history, pose, rasters, reports
from detviz.cli.commands import command

__all__ = ["app"]

app = typer.Typer(
    help="Understand an object detector.",
    epilog="Exit status: 0 for success, 1 for a failed gate, 2 for bad input.",
    context_settings={"help_option_names": ["-h", "--help"]},
    add_completion=False,
    no_args_is_help=True,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)


def _show_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        typer.echo(f"detviz {version('detviz')}")
        raise typer.Exit


@app.callback()
def _options(
    _: Annotated[bool, typer.Option("--version", callback=_show_version, help="Show the version.")] = False,
) -> None: ...


for function in (reports.evaluate, reports.compare, reports.check, audit.audit, history.history, pose.pose):
    app.command()(command(function))
app.command(context_settings={"allow_extra_args": True, "ignore_unknown_options": True})(demo.demo)

_rasters = typer.Typer(help="Tune and score rasters that were predicted tile by tile.", no_args_is_help=True)
_rasters.command()(command(rasters.search))
_rasters.command()(command(rasters.benchmark))
app.add_typer(_rasters, name="rasters")
