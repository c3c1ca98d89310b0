"""Messages as the command line words them: with flags where the library names keyword arguments."""

import json
import shlex
from typing import Any

from detviz.errors import Message, Option, Phrase

__all__ = ["flag", "in_flags"]


def flag(option: str) -> str:
    return f"--{option.replace('_', '-')}"


def in_flags(message: object) -> str:
    """A message or an error, with each option as it would be typed.

    >>> in_flags(Message("Pass ", Option("input_size", (640, "stretch")), " or ", Option("images", ...), "."))
    'Pass --input-size 640,stretch or --images.'
    """
    return "".join(map(_worded, Message(message).parts))


def _worded(part: str | Option | Phrase) -> str:
    match part:
        case Phrase():
            return part.command_line
        case Option(values=[value]) if value is not True and value is not ...:
            return f"{flag(part.name)} {shlex.quote(_typed(value))}"
        case Option():
            return flag(part.name)
    return part


def _typed(value: Any) -> str:
    if isinstance(value, tuple):
        return ",".join(map(str, value))
    if isinstance(value, dict):
        return json.dumps(value, ensure_ascii=False)
    return "none" if value is None else str(value)
