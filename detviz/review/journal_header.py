"""A journal's first line, by which ground truth finds its journal again."""

import codecs
import os
import re
from pathlib import Path
from typing import Annotated

import msgspec
from platformdirs import user_data_path

from detviz.review.ground_truth import GroundTruth, location_of

__all__ = [
    "VERSION",
    "Header",
    "default_journal",
    "journals_of_other_versions",
    "may_have_journal",
    "read_header",
]

FORMAT, VERSION = "detviz review journal", 2
LONGEST_HEADER = 65_536


class Header(msgspec.Struct):
    """The ground truth as it was at the first edit."""

    format: str
    version: int
    fingerprint: str = ""
    ground_truth: str = ""  # its path
    sample: list[Annotated[int, msgspec.Meta(ge=0, lt=2**48)]] = []

    @staticmethod
    def of(truth: GroundTruth) -> "Header":
        return Header(FORMAT, VERSION, truth.fingerprint, location_of(truth.dataset.path), truth.sample)

    def fits(self, truth: GroundTruth) -> bool:
        """Whether the journal's operations can be applied to these labels."""
        if self.fingerprint == truth.fingerprint:
            return True
        if self.version == 1:
            return False
        return truth.resembles(self.sample) if self.sample else self.is_at(truth)

    def is_at(self, truth: GroundTruth) -> bool:
        return truth.dataset.path is not None and os.path.normpath(self.ground_truth) == location_of(
            truth.dataset.path
        )


def read_header(path: Path) -> Header | None:
    """None if the file is not a journal."""
    try:
        with path.open("rb") as file:
            line = file.readline(LONGEST_HEADER).removeprefix(codecs.BOM_UTF8)
        header = msgspec.json.decode(line, type=Header)
    except (msgspec.DecodeError, UnicodeDecodeError, IsADirectoryError):
        return None
    return header if header.format == FORMAT else None


def default_journal(truth: GroundTruth, name: str) -> Path:
    """The journal of these labels among the user's own data, or a name for a new one.

    Labels that have changed keep their journal, unless it belongs to a version that still exists elsewhere,
    as an export's original does.
    """
    folder, ending = _default_folder(), f"-{truth.fingerprint[:16]}.jsonl"
    if exact := min(folder.glob(f"*{ending}"), default=None):
        return exact
    earlier = {
        path: (header.is_at(truth), path.stat().st_mtime_ns)
        for path, header in _headers(folder).items()
        if (header.is_at(truth) or not os.path.exists(header.ground_truth)) and header.fits(truth)  # noqa: PTH110
    }
    return max(
        earlier, key=earlier.__getitem__, default=folder / (re.sub(r"[^\w-]+", "-", name)[:40] + ending)
    )


def journals_of_other_versions(truth: GroundTruth, folder: Path) -> dict[Path, Header]:
    """The journals in a folder that could be merged into one of these labels."""
    return {
        path: header
        for path, header in _headers(folder).items()
        if header.fits(truth) or (header.version == 1 and header.is_at(truth))
    }


def may_have_journal(ground_truth: Path | None) -> bool:
    """Whether a default journal was started for this path, or for labels in memory. No labels are read."""
    location = location_of(ground_truth)
    return any(header.ground_truth == location for header in _headers(_default_folder()).values())


def _default_folder() -> Path:
    return Path(os.environ.get("DETVIZ_JOURNALS") or user_data_path("detviz") / "journals").expanduser()


def _headers(folder: Path) -> dict[Path, Header]:
    readable = (path for path in sorted(folder.glob("*.jsonl")) if os.access(path, os.R_OK))
    return {path: header for path in readable if (header := read_header(path))}
