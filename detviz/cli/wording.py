"""The library's messages name keyword arguments; on the command line, they name flags."""

import ast
import json
import re
import shlex
from typing import Any

from detviz.errors import Message, Option, Phrase

__all__ = ["flag", "in_flags"]

_OPTIONS = (
    "area_of_interest|box_format|class_agnostic|class_map|classes|confidence|edge_band|edge_rule|error_order|"
    "geometry|group_by|images|input_size|iou_thresholds?|max_detections|model|nms|nms_thresholds|resamples|"
    "only_predicted_images|score_mean|score_thresholds|score_weights|seed|split|split_by|tags|"
    "keypoint_sigmas|tile_ground_truth"
)
_PHRASES = {
    r"Call \.at\((\w+)=\.\.\.\) on each report": r"Pass \1= to set it for all",
    r" A Dataset keeps them if it is read with geometry='\w+'\.": "",
    r" to evaluate\(\)": "",
    r"\bcompare\(\)": "compare",
    r"call \.scope\(\) on the result": "pass --scope",
    r"Call scope\(\) on the whole (report|comparison)": r"Pass --scope with the whole \1",
    r"a file written by search\.best\.save\(\)": "a file written by `detviz rasters search --save`",
    r"leave them out with classes\b": "leave them out with classes=",
    r"^(confidence|resamples|seed)(?= must be| for class)": r"\1=",
    r"^Unknown (geometry|nms) ": r"Unknown \1= ",
    r"'auto', a dict by class name, or": "auto, a mapping by class name, or",
    r"'auto', a whole number from 1, or None": "auto, a whole number from 1, or none",
}
_LITERAL = r"""'[^']*'|"[^"]*"|\{[^{}]*\}|\([^()]*\)|True|False|None|\d+(?:\.\d+)?"""
# Next to a slash, a quote or a suffix, the word is part of a user's file name or class name.
_MENTION = re.compile(
    rf"""(?<![\w/\\.'"-])({_OPTIONS})(=({_LITERAL})?)?(?![\w/\\'"=-]|\.\w)""",
)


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
    message = part
    for phrase, replacement in _PHRASES.items():
        message = re.sub(phrase, replacement, message)
    return _MENTION.sub(_as_typed, message)


def _as_typed(mention: re.Match[str]) -> str:
    option, assigned, literal = mention.groups()
    if not assigned and "_" not in option:  # an ordinary word, such as "images"
        return mention[0]
    if literal in (None, "True"):
        return flag(option)
    try:
        return f"{flag(option)} {shlex.quote(_typed(ast.literal_eval(literal)))}"
    except (ValueError, SyntaxError):
        return f"{flag(option)} {literal}"


def _typed(value: Any) -> str:
    if isinstance(value, tuple):
        return ",".join(map(str, value))
    if isinstance(value, dict):
        return json.dumps(value, ensure_ascii=False)
    return "none" if value is None else str(value)
