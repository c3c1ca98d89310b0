"""The errors that detviz raises for a user to act on, and the messages of errors and notices.

A message holds the options that it names as data, so that the command line can word them as flags:

    raise InputError(f"{path} gives no image sizes. ", remedy("Pass their folder as {images}."))
    raise InputError(Option("iou_threshold"), f" must be a number; got {value!r}.")
    notice = Message(f"The cap drops {count}. ", remedy("Pass {max_detections}.", max_detections=None))

An f-string keeps only the text of a message. To build on one, or on an error, pass it as a part.
"""

import json
from collections.abc import Iterable
from dataclasses import dataclass
from difflib import get_close_matches
from string import Formatter
from typing import Any

__all__ = [
    "ComparisonError",
    "InputError",
    "Message",
    "NoSuchTableError",
    "Option",
    "Phrase",
    "a_few",
    "option_list",
    "remedy",
    "unknown_name",
]


class Option:
    """An option that a message names: alone, with a value, or with `...` for a value of the user's choice.

    >>> print(Option("class_map"), Option("images", ...), Option("input_size", (640, "stretch")))
    class_map images= input_size=(640, "stretch")
    """

    def __init__(self, name: str, *value: Any) -> None:
        self.name, self.values = name, value  # at most one

    def __str__(self) -> str:
        return "=".join([self.name, *map(_literal, self.values)])


@dataclass(frozen=True)
class Phrase:
    """Advice that is worded differently for Python and for the command line, beyond an option's name."""

    python: str
    command_line: str

    def __str__(self) -> str:
        return self.python


class Message(str):
    """Text as a Python user reads it, which also keeps the `parts` that it was joined from."""

    parts: tuple[str | Option | Phrase, ...]

    def __new__(cls, *parts: object) -> "Message":
        message = super().__new__(cls, "".join(map(str, parts)))
        message.parts = tuple(leaf for part in parts for leaf in _leaves(part))
        return message


class UserError(ValueError):
    """Takes the parts of its `Message`."""

    def __init__(self, *parts: object) -> None:
        super().__init__(Message(*parts))


class InputError(UserError):
    """A file, object or setting cannot be evaluated. The message says where, what and the fix."""


class NoSuchTableError(InputError, AttributeError):
    """A table that this geometry lacks. `hasattr` and `inspect.getmembers` take it as absent."""


class ComparisonError(UserError):
    """Reports cannot be compared. The message says what differs and the fix."""


def a_few(values: Iterable[object], limit: int = 5) -> str:
    """List the first values for a message.

    >>> a_few(range(9), limit=3)
    '0, 1, 2 and 6 more'
    """
    listed = list(values)
    shown = ", ".join(repr(value) for value in listed[:limit]) or "none"
    return shown if len(listed) <= limit else f"{shown} and {len(listed) - limit:,} more"


def remedy(sentence: str, **values: Any) -> Message:
    """A sentence with options in braces. Never an f-string: users' text may hold braces.

    >>> print(remedy("Pass {box_format} and {images}.", box_format="xyxy"))
    Pass box_format="xyxy" and images=.
    """
    parts: list[str | Option] = []
    for text, name, _, _ in Formatter().parse(sentence):
        parts += [text, Option(name, values.get(name, ...))] if name else [text]
    return Message(*parts)


def option_list(options: Iterable[Option | Message]) -> Message:
    """Options that are to be passed at once, in a form that can be pasted.

    >>> print(option_list([Option("box_format", "xyxy"), Option("class_map", {})]))
    box_format="xyxy", class_map={}
    """
    return Message(*[part for option in options for part in (Phrase(", ", " "), option)][1:])


def unknown_name(kind: str | Option, name: object, known: Iterable[object]) -> InputError:
    """The error for a misspelt name, with the nearest valid one.

    >>> print(unknown_name("class", "persn", ["person", "car"]))
    Unknown class 'persn'. Did you mean 'person'? Choose from: 'person', 'car'.
    """
    choices = list(known)
    spellings = {str(choice).casefold(): choice for choice in choices}
    typed = str(name).casefold()
    begun = [spelling for spelling in spellings if len(typed) > 2 and spelling.startswith(typed)]
    nearest = begun if len(begun) == 1 else get_close_matches(typed, spellings, n=1)
    listed = a_few(choices, 25 if len(choices) <= 25 else 12)  # our own names whole; users' may be thousands
    hint = f" Did you mean {spellings[nearest[0]]!r}?" if nearest else ""
    return InputError("Unknown ", kind, f" {name!r}.{hint} Choose from: {listed}.")


def _leaves(part: object) -> tuple[str | Option | Phrase, ...]:
    part = part.args[0] if isinstance(part, UserError) else part
    if isinstance(part, Message):
        return part.parts
    return (part if isinstance(part, Option | Phrase) else str(part),)


def _literal(value: Any) -> str:
    if isinstance(value, tuple):
        return f"({', '.join(map(_literal, value))})"
    if isinstance(value, str):
        return json.dumps(value, ensure_ascii=False)
    return "" if value is ... else repr(value)
