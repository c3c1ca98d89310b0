"""The look that all figures share. They are made without pyplot, so no display is involved."""

import io
from collections.abc import Sequence
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any

import matplotlib as mpl
from matplotlib.figure import Figure

from detviz._support.files import atomic_write

__all__ = ["FAINT", "INK", "PrintFigure", "add_legend", "shortened", "styled"]

INK, FAINT = "#111827", "#5b6472"
LONGEST_NAME = 28  # characters
_STYLE: dict[Any, Any] = {
    "text.parse_math": False,  # a name may hold dollar signs
    "text.usetex": False,
    "text.color": INK,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.edgecolor": "#9ca3af",
    "axes.linewidth": 0.6,
    "axes.axisbelow": True,
    "xtick.color": "#9ca3af",
    "ytick.color": "#9ca3af",
    "xtick.labelcolor": INK,
    "ytick.labelcolor": INK,
    "grid.color": "#e5e7eb",
    "grid.linewidth": 0.5,
    "legend.frameon": False,
    "figure.titleweight": "bold",
    "pdf.fonttype": 42,  # publishers refuse the default, Type 3
    "ps.fonttype": 42,
    "savefig.dpi": 300,
}


def styled(font_size: float = 7) -> AbstractContextManager[None]:
    """The block in which a figure is made. The user's own matplotlib settings are left as they are."""
    return mpl.rc_context(_STYLE | {"font.size": font_size})


class PrintFigure(Figure):
    """A matplotlib figure that keeps its style when saved, and shows in a notebook without pyplot."""

    def __init__(self, *args: Any, **options: Any) -> None:
        options.setdefault("layout", "constrained")
        super().__init__(*args, **options)
        self._font_size = mpl.rcParams["font.size"]

    def savefig(self, *args: Any, **options: Any) -> None:
        with styled(self._font_size):
            super().savefig(*args, **options)

    def write(self, path: Path, **options: Any) -> Path:
        """`savefig`, whole or not at all."""
        with atomic_write(path) as draft:
            self.savefig(draft, **options)
        return path

    def _repr_png_(self) -> bytes:
        encoded = io.BytesIO()
        self.savefig(encoded, format="png", dpi=160)
        return encoded.getvalue()


def shortened(name: object, longest: int = LONGEST_NAME) -> str:
    """The middle gives way, since names of runs often differ only at their end.

    >>> shortened("resnet50_augmented_lr0.01", 13)
    'resnet…lr0.01'
    """
    text, kept = " ".join(str(name).split()), (longest - 1) // 2
    return text if len(text) <= longest else f"{text[:kept]}…{text[-kept:]}"


def add_legend(figure: Figure, keys: Sequence[Any], names: Sequence[str]) -> None:
    """Under the axes, in as many columns as fit. The figure grows by its height."""
    labels = [shortened(name) for name in names]
    width, height = figure.get_size_inches()
    columns = min(max(int(width / (0.3 + 0.055 * max(map(len, labels)))), 1), len(labels))
    # Older matplotlib drops a label that starts with an underscore.
    labels = [f" {label}" if label.startswith("_") else label for label in labels]
    figure.legend(
        keys, labels, loc="outside lower center", ncols=columns, handlelength=1.2, columnspacing=1.2
    )
    figure.set_size_inches(width, height + 0.1 + 0.15 * -(-len(labels) // columns))
