"""Formats that are known and not read. Naming them spares a search for the mistake in a sound file."""

import re
from contextlib import suppress
from itertools import islice
from pathlib import Path

from detviz.errors import InputError

__all__ = ["GLANCE", "check_is_not_other_json", "check_is_not_other_text"]

GLANCE = 65536  # characters at the start of a file

_NUMBER = r"[-+]?[\d.]+(?:[eE][-+]?\d+)?"
_NAME = r"[A-Za-z]\S*"
_IN_PIXELS = r"(?=.*\s[1-9]\d)"
_BY_FIRST_LINE = {
    "KITTI": rf"{_IN_PIXELS}\S+ -?[01](\.\d*)? -?\d(\.0*)? -?(\d|10)(\.\d*)?( {_NUMBER}){{11,12}}",
    "KITTI tracking": rf"\d+ -?\d+ {_NAME}( {_NUMBER}){{14,15}}",
    "DOTA results": rf"{_IN_PIXELS}{_NAME} (0\.\d+|1\.0+)( {_NUMBER}){{8}}",
    "VisDrone": rf"({_NUMBER}, ?){{7}}{_NUMBER},?",
    "MOTChallenge (or VisDrone video)": rf"[\d.]+, ?-?[\d.]+(, ?{_NUMBER}){{5,8}}",
    "WIDER FACE": r"\d+--\w+/\S+\.jpg",
}
_READ_BY_THEMSELVES = ("KITTI", "VisDrone", "MOTChallenge")
_BY_KEYS = {
    "COCO panoptic": '"segments_info"',
    "CrowdHuman": '"gtboxes"',
    "Cityscapes": '"imgHeight"',
    "Datumaro": r'"dm_format_version"|"categories"\s*:\s*\{\s*"label"',
    "FiftyOne": '"_cls"',
    "Labelbox": '"data_row"',
    "SageMaker Ground Truth": '"source-ref"',
    "Supervisely": '"classTitle"',
    "V7 Darwin": "darwin-json",
    "VGG Image Annotator": '"(_via_img_metadata|shape_attributes)"',
}


def check_is_not_other_text(text: str, path: str | Path) -> None:
    line = " ".join(text[:GLANCE].lstrip().partition("\n")[0].split())
    for name, pattern in _BY_FIRST_LINE.items():
        if re.fullmatch(pattern, line):
            raise _not_read(path, name)


def check_is_not_other_json(path: Path) -> None:
    """For a file or folder that could not be read. Sound files may have these keys too."""
    for file in islice(path.rglob("*.json"), 3) if path.is_dir() else [path]:
        with suppress(OSError), file.open(errors="replace") as stream:
            start = stream.read(GLANCE)
            if name := next((name for name, keys in _BY_KEYS.items() if re.search(keys, start)), None):
                raise _not_read(file, name) from None


def _not_read(path: str | Path, name: str) -> InputError:
    if name == "DOTA results":
        return InputError(
            f"{path} is in the {name} format. Name each file after its class, as in Task1_ship.txt."
        )
    if name.startswith(_READ_BY_THEMSELVES):
        return InputError(
            f"{path} is in the {name} format, or one like it. That is read from .txt files with all of its "
            "columns and no data.yaml. Give any other table a header that names its columns."
        )
    return InputError(
        f"{path} is in the {name} format, which detviz does not read. Convert it to COCO, or to a table "
        "with file_name, xmin, ymin, xmax, ymax, label and any score."
    )
