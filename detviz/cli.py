"""The `detviz` command. Commands import what they need themselves, so that `--help` is instant."""

import shutil
from importlib.util import find_spec
from pathlib import Path
from typing import Annotated, NoReturn

import typer

from detviz.files import atomic_write

__all__ = ["app"]

FIRST_TUTORIAL = "01-evaluate-a-detector.ipynb"

app = typer.Typer(add_completion=False, no_args_is_help=True, rich_markup_mode=None)


@app.callback()
def main() -> None:
    """Understand an object detector."""


@app.command(context_settings={"allow_extra_args": True, "ignore_unknown_options": True})
def demo(
    context: typer.Context,
    folder: Annotated[Path, typer.Option(help="Where to copy the notebooks.")] = Path("detviz-tutorials"),
) -> None:
    """Open the tutorials, on synthetic data, in JupyterLab.

    Notebooks that are already in the folder are kept as they are. Other options, such as --no-browser or
    --port=8890, go to JupyterLab.
    """
    if find_spec("jupyterlab") is None:
        _fail("The tutorials open in JupyterLab, which is not installed. Run: pip install jupyterlab")
    folder = folder.expanduser().absolute()
    try:
        _copy_tutorials(folder)
    except OSError as error:
        _fail(f"Cannot copy the tutorials to {folder}: {error.strerror}. Choose another place with --folder.")
    typer.echo(f"The tutorials are in {folder}")

    from jupyterlab.labapp import LabApp

    # Unlike a file argument, a default URL also leads to the notebook from the link that Jupyter prints.
    start = [f"--ServerApp.root_dir={folder}", f"--LabApp.default_url=/lab/tree/{FIRST_TUTORIAL}"]
    LabApp.launch_instance([*start, "--allow-root", *context.args])


def _tutorials() -> list[Path]:
    """A wheel carries the notebooks inside the package; a checkout has them beside it."""
    package = Path(__file__).parent
    packaged = package / "demo" / "notebooks"
    return sorted((packaged if packaged.is_dir() else package.parent / "notebooks").glob("*.ipynb"))


def _copy_tutorials(folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    for notebook in _tutorials():
        if not (folder / notebook.name).exists():
            with atomic_write(folder / notebook.name) as draft:
                shutil.copyfile(notebook, draft)


def _fail(message: str) -> NoReturn:
    typer.echo(message, err=True)
    raise typer.Exit(2)
