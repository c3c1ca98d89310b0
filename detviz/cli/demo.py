"""`detviz demo`."""

import shutil
from importlib.util import find_spec
from pathlib import Path
from typing import Annotated

import typer

from detviz._support.files import atomic_write
from detviz.cli.terminal import fail

__all__ = ["demo"]

FIRST_TUTORIAL = "01-evaluate-a-detector.ipynb"


def demo(
    context: typer.Context,
    folder: Annotated[Path, typer.Option(help="Where to copy the notebooks.")] = Path("detviz-tutorials"),
) -> None:
    """Open the tutorials, on synthetic data, in JupyterLab.

    Notebooks that are already in the folder are kept as they are. Other options, such as --no-browser or
    --port=8890, go to JupyterLab.
    """
    if find_spec("jupyterlab") is None:
        fail("The tutorials open in JupyterLab, which is not installed. Run: pip install jupyterlab")
    folder = folder.expanduser().absolute()
    try:
        _copy_tutorials(folder)
    except OSError as error:
        fail(f"Cannot copy the tutorials to {folder}: {error.strerror}. Choose another place with --folder.")
    typer.echo(f"The tutorials are in {folder}")

    from jupyterlab.labapp import LabApp

    # Unlike a file argument, a default URL also leads to the notebook from the link that Jupyter prints.
    start = [f"--ServerApp.root_dir={folder}", f"--LabApp.default_url=/lab/tree/{FIRST_TUTORIAL}"]
    LabApp.launch_instance([*start, "--allow-root", *context.args])


def _tutorials() -> list[Path]:
    """A wheel carries the notebooks inside the package; a checkout has them beside it."""
    package = Path(__file__).parents[1]
    packaged = package / "demo" / "notebooks"
    return sorted((packaged if packaged.is_dir() else package.parent / "notebooks").glob("*.ipynb"))


def _copy_tutorials(folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    for notebook in _tutorials():
        if not (folder / notebook.name).exists():
            with atomic_write(folder / notebook.name) as draft:
                shutil.copyfile(notebook, draft)
