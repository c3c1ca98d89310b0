"""From the text of an option to the value that the library takes. The library checks the value."""

import csv
import re
from contextlib import suppress
from pathlib import Path
from typing import Any

from detviz.cli.wording import flag
from detviz.errors import InputError

__all__ = [
    "class_map",
    "confidence",
    "input_size",
    "listed",
    "max_detections",
    "merge_classes",
    "number",
    "numbers",
]


def number(text: Any) -> Any:
    """A number if it is one, and otherwise as it came."""
    for kind in (int, float) if isinstance(text, str) else ():
        with suppress(ValueError):
            return kind(text)
    return text


def listed(texts: list[str]) -> list[str]:
    """The values of an option that may be repeated, or separated by commas.

    >>> listed(['cat, "tench, Tinca tinca"', "dog"])
    ['cat', 'tench, Tinca tinca', 'dog']
    """
    return [cell.strip() for row in csv.reader(texts, skipinitialspace=True) for cell in row if cell.strip()]


def numbers(text: str) -> list[Any]:
    return [number(part) for part in listed([text.strip("[] ")])]


def max_detections(text: str) -> Any:
    return None if text.lower() == "none" else number(text.lower())


def input_size(text: str) -> tuple[Any, ...]:
    """
    >>> input_size("640x480,letterbox")
    (640, 480, 'letterbox')
    """
    return tuple(numbers(re.sub(r"(?<=\d)\s*[xX×]\s*(?=\d)", ",", text)))


def confidence(text: str) -> Any:
    stated = _structured(text, "confidence")
    return (
        {name: number(value) for name, value in stated.items()}
        if isinstance(stated, dict)
        else number(stated)
    )


def class_map(text: str) -> Any:
    stated = _structured(text, "class_map")
    if isinstance(stated, dict) and isinstance(stated.get("names"), dict | list):
        stated = stated["names"]  # the model's data.yaml
    if not isinstance(stated, dict):
        return stated
    from detviz._support.columns import id_from_text

    targets = {key: None if target in ("null", "None", "~", "") else target for key, target in stated.items()}
    return {
        key: id_from_text(target) if isinstance(target, str) else target for key, target in targets.items()
    }


def merge_classes(text: str) -> Any:
    return _structured(text, "merge_classes")


def metadata(text: str) -> Any:
    return _structured(text, "metadata")


def _structured(text: str, option: str) -> Any:
    """A mapping or a list that is typed in place or held by a file; any other text stays as it is."""
    from detviz._support.loading import parse_json, read_bytes, read_text, read_yaml, suffix_of

    if text.lstrip().startswith(("{", "[")):
        return _typed_in_place(text, option)
    path = Path(text).expanduser()
    if suffix_of(path) == ".json":
        stated = parse_json(read_bytes(path), path)
    elif suffix_of(path) in (".yaml", ".yml"):
        stated = read_yaml(path)
    elif suffix_of(path) in (".txt", ".names"):
        stated = [line.strip() for line in read_text(path).rstrip().splitlines()]
    else:
        return text
    if not stated or not isinstance(stated, dict | list):
        raise InputError(f"{path} holds no mapping or list, so it cannot serve as {flag(option)}.")
    return stated


def _typed_in_place(text: str, option: str) -> Any:
    """As YAML, which takes JSON and Python's spelling too, and needs no quotes."""
    import yaml

    try:
        return yaml.load(text, yaml.BaseLoader)
    except yaml.YAMLError:
        raise InputError(
            f"{flag(option)} cannot read {text!r}. Write a mapping as '{{cat: x, dog: y}}'."
        ) from None
