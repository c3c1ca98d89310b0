"""Telling KITTI, MOTChallenge and VisDrone from each other, and from YOLO's text files."""

import re

from detviz._support.loading import read_text
from detviz.data.annotations import Annotations, Request
from detviz.data.readers import kitti, mot, visdrone
from detviz.data.readers.fixed_lines import read_fixed_lines
from detviz.data.readers.folders import Listing
from detviz.data.readers.other_formats import GLANCE

__all__ = ["read_benchmark_lines"]

_NUMBER = r"[-+]?[\d.]+(?:[eE][-+]?\d+)?"
# YOLO's polygons and poses may have as many numbers, which are all fractions.
_KITTI = rf"(?=.* -?[1-9]\d)[^\W\d]\S* -?[012](?:\.\d*)? -?\d(?:\.0*)?(?: {_NUMBER}){{12,13}}"
_BY_FIRST_LINE = {
    kitti.read_kitti: re.compile(_KITTI),
    kitti.read_kitti_tracking: re.compile(rf"\d+ -?\d+ {_KITTI}"),
}
_WITH_COMMAS = re.compile(rf"{_NUMBER}(?: ?, ?{_NUMBER}){{5,9}}[, ]*")
_WITH_SPACES = re.compile(rf"(?=.* [1-9]\d)\d+ -?\d+(?: {_NUMBER}){{5,8}}")
FIRST_LINES = 5  # any of which shows the format, so that a slip in the very first is reported as one


def read_benchmark_lines(files: Listing, request: Request) -> Annotations | None:
    """The text files, or None if they are in none of these formats."""
    sequences = mot.sequence_files(files, request)
    files = sequences or files
    text = next((text for path in files.paths if (text := read_text(path).strip())), "")
    first = [" ".join(line.split()) for line in text[:GLANCE].splitlines()[:FIRST_LINES]]
    for reader, pattern in _BY_FIRST_LINE.items():
        if any(map(pattern.fullmatch, first)):
            return reader(files, request)
    # Between spaces, such numbers are more often YOLO's, unless something else speaks against that.
    may_have_spaces = sequences or "\t" in text[:GLANCE] or text.endswith("-1 -1")
    patterns = [_WITH_COMMAS, _WITH_SPACES] if may_have_spaces else [_WITH_COMMAS]
    if sequences:  # decimal commas and empty values are refused as MOT's, or they might pass for YOLO's
        first += [mended for line in first for mended in (line.replace(",", "."), line.replace(",,", ",0,"))]
    if not any(pattern.fullmatch(line) for pattern in patterns for line in first):
        return None
    lines = read_fixed_lines(files.paths)
    if not sequences and visdrone.is_visdrone(lines):
        return visdrone.read_visdrone(lines, files, request)
    if not sequences and visdrone.is_visdrone_video(lines, files):
        return visdrone.read_visdrone_video(lines, files, request)
    return mot.read_mot(lines, files, request) if sequences or mot.is_mot(lines) else None
