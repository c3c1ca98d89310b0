"""TOML settings: reading them, checking their keys and expanding their `<placeholders>`."""

import getpass
import os
import re
import reprlib
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, TypeVar

import msgspec
import tomli

from detviz.errors import InputError, unknown_name

__all__ = ["PLACEHOLDER", "Placeholders", "convert", "errors_prefixed", "project_placeholders", "read_toml"]

PLACEHOLDER = re.compile(r"<(\w+)>")
_NOT_IN_A_PATH = re.compile(r"[\x00-\x1f]|[^/\\]{256}")
_PROJECT_FILES = ("machine_specific_paths.toml", "nice_project.toml")

S = TypeVar("S", bound=msgspec.Struct)


@contextmanager
def errors_prefixed(where: object) -> Iterator[None]:
    """Start the message of any InputError in the block with where it happened."""
    try:
        yield
    except InputError as error:
        raise type(error)(f"{where}: {error}") from None


def read_toml(path: Path) -> dict[str, Any]:
    try:
        return tomli.loads(path.read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise InputError(f"{path}: cannot be read ({error.strerror}). Check the path.") from None
    except UnicodeDecodeError:
        raise InputError(f"{path}: is not UTF-8 text. Save it with the UTF-8 encoding.") from None
    except (ValueError, RecursionError) as error:
        raise InputError(
            f"{path}: is not valid TOML: {error}. Correct that line; a Windows path needs single quotes."
        ) from None


def convert(table: object, kind: type[S]) -> S:
    """Build settings from a table. A misspelt key is an error that names the nearest valid one."""
    for key in table if isinstance(table, dict) else ():
        if key not in kind.__struct_fields__:
            raise unknown_name("key", key, kind.__struct_fields__)
    try:
        return msgspec.convert(table, kind)
    except msgspec.ValidationError as error:
        raise InputError(f"{str(error).replace('`$.', '`')}.") from None


@dataclass(frozen=True)
class Placeholders:
    """The values of one file's `<placeholders>`, and the folders from which its relative paths start."""

    variables: Mapping[str, Any]
    folder: Path  # where relative paths start
    project: Path  # where they start if nothing is found from there

    def including(self, variables: Mapping[str, Any]) -> "Placeholders":
        return replace(self, variables={**self.variables, **variables})

    def expand(self, value: Any, within: tuple[str, ...] = ()) -> Any:
        """Replace the placeholders in a string, or in all the strings of a list or table."""
        if isinstance(value, dict):
            return {key: self.expand(item, within) for key, item in value.items()}
        if isinstance(value, list):
            return [self.expand(item, within) for item in value]
        if not isinstance(value, str):
            return value
        if whole := PLACEHOLDER.fullmatch(value):
            return self._look_up(whole[1], within)  # a number stays a number
        return PLACEHOLDER.sub(lambda found: str(self._look_up(found[1], within)), value)

    def _look_up(self, name: str, within: tuple[str, ...]) -> Any:
        if name in within:
            raise InputError(f"<{name}> is defined in terms of itself. Give it a plain value.")
        if name not in self.variables:
            raise InputError(f"{unknown_name('placeholder', name, self.variables)} Or define it as a key.")
        value = self.variables[name]
        return value() if callable(value) else self.expand(value, (*within, name))

    def output_path(self, value: str) -> Path:
        path = os.path.expanduser(str(self.expand(value)))  # noqa: PTH111 - Path's raises for an unknown user
        if _NOT_IN_A_PATH.search(path):
            raise InputError(f"{reprlib.repr(path)} cannot be a path. A Windows path needs single quotes.")
        # Links are not followed: a file's own name is its algorithm's.
        return Path(os.path.normpath(self.folder / path))

    def input_path(self, value: str) -> Path:
        nearby, in_project = self.output_path(value), replace(self, folder=self.project).output_path(value)
        return in_project if in_project.exists() and not nearby.exists() else nearby


def project_placeholders(folder: Path) -> Placeholders:
    """Those of a file in `folder`: the date, and the paths of a project there or one level up."""
    homes = [
        home for home in (folder, folder.parent) if any((home / name).is_file() for name in _PROJECT_FILES)
    ]
    project = homes[0] if homes else Path.cwd()
    today = time.strftime("%Y%m%d")
    built_in = {
        "yyyymmdd": today,
        "today": today,
        "time": time.strftime("%H_%M"),
        "me": getpass.getuser,
        "pwd": Path.cwd(),
        "project_folder_path": project,
        "configs_folder_path": folder,
    }
    placeholders = Placeholders(built_in, project, project)
    for file in (home / name for home in homes[:1] for name in _PROJECT_FILES if (home / name).is_file()):
        stated = read_toml(file)
        placeholders = placeholders.including(stated)
        with errors_prefixed(file):
            folders = {
                key: placeholders.output_path(stated[key]) for key in stated if key.endswith("_folder_path")
            }
        placeholders = placeholders.including(folders)
    return replace(placeholders, folder=folder)
