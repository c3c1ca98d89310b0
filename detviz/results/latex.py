"""The protocol's own scores as a table for a paper."""

import math
import re
import unicodedata
from collections.abc import Mapping
from numbers import Integral
from typing import Any

import pandas as pd

from detviz.analysis.comparison import resampled_metrics
from detviz.analysis.metrics.benchmarks import protocol_stats
from detviz.errors import InputError, unknown_name
from detviz.matching.operating_point import View

__all__ = ["escaped", "latex_table"]

ESCAPES = {letter: f"\\{letter}" for letter in "&%$#_{}"} | {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "[": "{[}",  # at the start of a row, LaTeX takes these two as options of the line break before
    "*": "{*}",
}
# pdfLaTeX stops at these, which the names of ablations often hold.
_MATH = {"≤": r"\leq", "≥": r"\geq", "≈": r"\approx", "≠": r"\neq", "−": "-", "∞": r"\infty", "✓": r"\surd"}
_MATH |= {letter: "\\" + unicodedata.name(letter).split()[-1].lower() for letter in "αβγδεζηθικμνξπρστυφχψω"}
_MATH |= {letter: "\\" + unicodedata.name(letter).split()[-1].title() for letter in "ΓΔΘΞΠΣΦΨΩ"}
_MATH |= {"λ": r"\lambda", "Λ": r"\Lambda", "\N{SCRIPT SMALL L}": r"\ell"}
_MATH |= {letter: f"_{number}" for number, letter in enumerate("₀₁₂₃₄₅₆₇₈₉")}
ESCAPES |= {letter: rf"\ensuremath{{{command}}}" for letter, command in _MATH.items()}


def latex_table(views: Mapping[str, View], columns: Any, digits: Any, *, intervals: bool) -> str:
    """A booktabs tabular in per cent, with a row per model. The interval is that of the headline score."""
    if not isinstance(digits, Integral) or not 0 <= int(digits) <= 6:
        raise InputError(f"digits must be a whole number from 0 to 6; got {digits!r}.")
    stats = {name: protocol_stats(v.matching, v.scope, v.matching.protocol) for name, v in views.items()}
    table = pd.DataFrame(stats).T
    headline = table.columns[0]
    columns = [columns] if isinstance(columns, str) else columns
    chosen = [name for name in map(str, table) if "AP" in name] if columns is None else list(columns)
    if unknown := [name for name in chosen if name not in table]:
        raise unknown_name("column", unknown[0], table.columns)

    def number(value: float) -> str:
        return "--" if math.isnan(value) else f"{100 * value:.{digits}f}"

    def cell(model: str, column: str) -> str:
        text = number(float(table[column][model]))
        if len(table) > 1 and text == number(table[column].max()) != "--":
            text = rf"\textbf{{{text}}}"
        if intervals and column == headline:
            _, low, high = resampled_metrics.intervals(
                _by_protocol(views[model]), 1000, 0, None, ["map"]
            ).iloc[0]
            text += "" if math.isnan(low) else rf" {{\scriptsize [{number(low)}, {number(high)}]}}"
        return text

    header = ["Model", *(re.sub(r"^(A[PR])(.+)", r"\1$_{\\mathrm{\2}}$", name) for name in chosen)]
    rows = [[escaped(model), *(cell(model, column) for column in chosen)] for model in views]
    head, *body = (" & ".join(row) + r" \\" for row in (header, *rows))
    begin = rf"\begin{{tabular}}{{l{'r' * len(chosen)}}}"
    return "\n".join([begin, r"\toprule", head, r"\midrule", *body, r"\bottomrule", r"\end{tabular}", ""])


def escaped(text: str) -> str:
    r"""
    >>> print(escaped("yolo_v8 50%"))
    yolo\_v8 50\%
    >>> print(escaped("λ≥2"))
    \ensuremath{\lambda}\ensuremath{\geq}2
    """
    return "".join(ESCAPES.get(letter, letter) for letter in " ".join(text.split()) if letter.isprintable())


def _by_protocol(view: View) -> View:
    """Under the protocol's own cap, as its table is."""
    return View.of(view.matching.under(view.matching.protocol), 0.5, 0, view.scope.key)
