"""Copying text so that each entry of a list lies on a line of its own."""

import numpy as np
from numpy.typing import NDArray

from detviz.engine.compiled import kernel

__all__ = ["break_lines"]

NEWLINE, SPACE, COMMA, OPENING, CLOSING = (np.uint8(letter) for letter in b"\n ,{}")

Letters = NDArray[np.uint8]


@kernel
def break_lines(text: Letters, before: Letters, after: Letters, out: Letters) -> None:
    """A comma between `}` and `{` becomes a line break, and a line break a space.

    `before` and `after` are the text again, shifted by as far as those braces stand from such a comma.
    """
    for place in range(len(out)):
        letter = SPACE if text[place] == NEWLINE else text[place]
        is_between = (letter == COMMA) & (before[place] == CLOSING) & (after[place] == OPENING)
        out[place] = NEWLINE if is_between else letter
