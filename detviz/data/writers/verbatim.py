"""A COCO file's annotations as their own text, so that an export parses and writes only the edited ones."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import msgspec

from detviz._support.loading import parse_json

__all__ = ["Verbatim", "parse_document", "values_under"]


class Verbatim(Sequence[Any]):
    """Each is parsed when it is asked for."""

    def __init__(self, text: msgspec.Raw) -> None:
        self.text, self.entries = text, msgspec.json.decode(text, type=list[msgspec.Raw])

    def __len__(self) -> int:
        return len(self.entries)

    def __getitem__(self, position: Any) -> Any:
        return parse_json(bytes(self.entries[position]), f"Annotation {position + 1}")


def parse_document(data: bytes, path: str | Path) -> Mapping[str, Any]:
    try:
        parts = msgspec.json.decode(data, type=dict[str, msgspec.Raw])
        return {
            key: Verbatim(text) if key == "annotations" else msgspec.json.decode(text)
            for key, text in parts.items()
        }
    except msgspec.DecodeError:  # no strict JSON, as with the NaN that Python writes
        return parse_json(data, path)


def values_under(key: str, annotations: Sequence[Any]) -> list[Any]:
    """None for an annotation without that key."""
    if not isinstance(annotations, Verbatim):
        return [one.get(key) for one in annotations]
    form = msgspec.defstruct("Annotation", [(key, Any, None)], gc=False)
    entries = msgspec.json.decode(annotations.text, type=list[form])  # type: ignore[valid-type]
    return [getattr(entry, key) for entry in entries]
