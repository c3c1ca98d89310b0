"""Writes src/protocol.ts from the Python structs that travel to the front end: `python js/protocol.py`.

Every struct and type alias in the `__all__` of `MODULES` gets a type of the same name. Where Python
cannot say what a value is in JSON, `Annotated[Any, "number[]"]` gives the TypeScript.
"""

import json
import re
from collections.abc import Callable, Iterator, Mapping
from importlib import import_module
from pathlib import Path
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, Union, get_args, get_origin, get_type_hints

import pandas as pd
from msgspec import Struct

from detviz.charts.kinds import Block

TARGET = Path(__file__).parent / "src" / "protocol.ts"
MODULES = (
    "detviz._support.formats",
    "detviz.analysis.query",
    "detviz.charts.kinds",
    "detviz.widgets.glossary",
    "detviz.widgets.shell.blocks",
    "detviz.widgets.shell.protocol",
    "detviz.widgets.shell.writing",
    "detviz.widgets.report.actions",
    "detviz.widgets.report.reviewing",
)
PLAIN = {str: "string", int: "number", float: "number", bool: "boolean", NoneType: "null", Any: "unknown"}
OPENING = """\
// Generated from the Python structs, which document each field, by `python js/protocol.py`. Do not edit.

export type Columns = Record<string, unknown[]>;
export type Row = { row: number } & Record<string, unknown>;
"""


def typescript() -> str:
    exported = {
        name: getattr(module, name) for module in map(import_module, MODULES) for name in module.__all__
    }
    structs = [value for value in exported.values() if isinstance(value, type) and issubclass(value, Struct)]
    structs.remove(Block)
    aliases = {
        value: name
        for name, value in exported.items()
        if get_origin(value) in (Annotated, Literal, Union, UnionType)
    }
    declared = "\n".join(line for struct in structs for line in _declaration(struct, aliases))
    used = {alias: name for alias, name in aliases.items() if re.search(rf"\b{name}\b", declared)}
    blocks = [struct.__name__ for struct in structs if issubclass(struct, Block)]
    return "\n".join(
        [
            OPENING,
            *(f"export type {name} = {_spelled_out(alias, aliases)};" for alias, name in used.items()),
            declared,
            "export type Block =" + "".join(f"\n  | {name}" for name in blocks) + ";\n",
        ]
    )


def _declaration(struct: type[Struct], aliases: Mapping[Any, str]) -> Iterator[str]:
    config, fields = struct.__struct_config__, struct.__struct_fields__
    hints = get_type_hints(struct, include_extras=True)
    optional = fields[len(fields) - len(struct.__struct_defaults__) :] if config.omit_defaults else ()
    yield f"export type {struct.__name__} = {{"
    if config.tag:
        yield f'  {config.tag_field}: "{config.tag}";'
    for name in fields:
        if get_origin(hints[name]) is not Callable:  # functions stay in Python
            yield f"  {name}{'?' * (name in optional)}: {_type(hints[name], aliases)};"
    yield "};"


def _type(hint: Any, aliases: Mapping[Any, str]) -> str:
    return aliases.get(hint) or _spelled_out(hint, aliases)


def _spelled_out(hint: Any, aliases: Mapping[Any, str]) -> str:
    origin, arguments = get_origin(hint), get_args(hint)
    if origin is Annotated:
        return arguments[1]
    if origin is Literal:
        return " | ".join(map(json.dumps, arguments))
    if origin is None:
        return PLAIN.get(hint) or ("Columns" if hint is pd.DataFrame else hint.__name__)
    parts = [_type(argument, aliases) for argument in arguments if argument is not ...]
    if origin in (Union, UnionType):
        return " | ".join(dict.fromkeys(parts))
    if issubclass(origin, Mapping):
        return f"Record<{', '.join(parts)}>"
    if origin is tuple and ... not in arguments:
        return f"[{', '.join(parts)}]"
    return f"({parts[0]})[]" if "|" in parts[0] else f"{parts[0]}[]"


if __name__ == "__main__":
    TARGET.write_text(typescript(), encoding="utf-8")
