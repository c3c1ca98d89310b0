"""Deciding whether two names mean one image. Labels, predictions, tags and image files all go through here.

Names are compared in rounds, from the strictest spelling to the loosest, so that two files whose names differ
only slightly each find their own partner first. In every round the folders of one name must be the last
folders of the other. Each round is a few dictionary look-ups per name.
"""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache
from typing import NamedTuple
from unicodedata import normalize
from urllib.parse import unquote

import numpy as np
from numpy.typing import NDArray

from detviz.data.images.files import SUFFIXES, path_parts

__all__ = ["UPLOAD_PREFIX", "NameMatch", "match_names"]

UPLOAD_PREFIX = re.compile(r"^[0-9a-f]{8}(-|__)")  # Label Studio puts it before the name of an upload
_ABSOLUTE = re.compile(r"[/\\~]|[A-Za-z][\w+]*:[/\\]")
_IMAGE_SUFFIXES = frozenset(suffix[1:] for suffix in SUFFIXES)
_ANY_SUFFIXES = _IMAGE_SUFFIXES | {"txt", "xml", "json", "npy", "dcm"}
# Tools sort files into these by their kind, so they do not tell one image from another.
_KIND_FOLDERS = frozenset(["images", "jpegimages", "labels", "annotations", "obj_train_data"])
_SPLIT_FOLDERS = frozenset(["train", "val", "valid", "validation", "test"])

Folders = tuple[str, ...]
Key = tuple[Folders, str] | None  # None keeps a name out of a round
Name = tuple[Folders, str, str]  # folders, stem and image suffix
Spelling = Callable[[Folders, str, str], Key]


class NameMatch(NamedTuple):
    rows: NDArray[np.int32]  # for each wanted name, its place among the known ones, or -1
    several_known: dict[int, list[int]]  # wanted names that fit several known ones equally well
    several_wanted: dict[int, list[int]]  # known names that several wanted ones fit equally well


def match_names(known: Sequence[str], wanted: Sequence[str]) -> NameMatch:
    r"""Pair each wanted name with the known name of the same image. No known name is given out twice.

    >>> known = ["cam1/0001.jpg", "cam1/0002.jpg", "cam1/0003.jpg"]
    >>> match_names(known, ["D:\\data\\CAM1\\0002.PNG", "cam2/0001.jpg", "3"]).rows.tolist()
    [1, -1, 2]
    """
    exact = {name: row for row, name in enumerate(known)}
    if len(exact) == len(known) and len(set(wanted)) == len(wanted) and all(map(exact.__contains__, wanted)):
        return NameMatch(np.array([exact[name] for name in wanted], np.int32), {}, {})
    ours, theirs = (dict(enumerate(map(_parsed, names))) for names in (known, wanted))
    match = _in_rounds(ours, theirs, len(wanted))
    if (match.rows >= 0).any() or match.several_known or match.several_wanted:
        return match
    ours, theirs = (
        {row: name for row, name in side.items() if _ABSOLUTE.match(names[row])}
        for side, names in ((ours, known), (theirs, wanted))
    )
    return _in_rounds(*_below_moved_roots(ours, theirs), len(wanted))


def _parsed(name: str) -> Name:
    if "://" in name:
        name = name.partition("?")[0]
    folder, _, file = normalize("NFC", name).strip().replace("\\", "/").rpartition("/")
    stem, dot, suffix = file.rpartition(".")
    return (
        (_folders(folder), stem, suffix)
        if dot and suffix.lower() in _IMAGE_SUFFIXES
        else (_folders(folder), file, "")
    )


@lru_cache(maxsize=4096)
def _folders(path: str) -> Folders:
    return tuple(path_parts(path))


def _in_rounds(known: dict[int, Name], wanted: dict[int, Name], count: int) -> NameMatch:
    rows = [-1] * count
    several_known: dict[int, list[int]] = {}
    several_wanted: dict[int, list[int]] = {}
    taken: set[int] = set()
    waiting = dict(wanted)
    for spell_known, spell_wanted in _ROUNDS:
        if not waiting or len(taken) == len(known):
            break
        claims: dict[int, list[tuple[int, int]]] = defaultdict(list)
        for index, fit, found in _fits(_keys(known, spell_known), _keys(waiting, spell_wanted)):
            del waiting[index]
            if len(found) > 1:
                several_known[index] = found
            elif found[0] not in taken:
                claims[found[0]].append((fit, index))
        for row, rivals in claims.items():
            closest = max(rivals)[0]
            if len(best := [index for fit, index in rivals if fit == closest]) == 1:
                rows[best[0]] = row
            else:
                several_wanted[row] = best
        taken.update(claims)
    return NameMatch(np.array(rows, np.int32), several_known, several_wanted)


def _keys(names: dict[int, Name], spell: Spelling) -> dict[int, tuple[Folders, str]]:
    return {row: key for row, name in names.items() if (key := spell(*name)) is not None}


def _fits(
    known: dict[int, tuple[Folders, str]], wanted: dict[int, tuple[Folders, str]]
) -> Iterator[tuple[int, int, list[int]]]:
    """For each wanted key that has any: its index, how well the best known keys fit, and their rows."""
    depths, files = {len(folders) for folders, _ in wanted.values()}, {file for _, file in wanted.values()}
    whole, endings = defaultdict(list), defaultdict(list)
    for row, (folders, file) in known.items():
        if file in files:
            whole[folders, file].append(row)
            for depth in depths:
                if depth < len(folders):
                    endings[folders[len(folders) - depth :], file].append(row)
    known_depths = sorted({len(folders) for folders, _ in whole}, reverse=True)
    for index, key in wanted.items():
        folders, file = key
        if found := whole.get(key) or endings.get(key):
            yield index, 2 * len(folders) + (key in whole), found
            continue
        for depth in known_depths:
            if depth < len(folders) and (found := whole.get((folders[len(folders) - depth :], file))):
                yield index, 2 * depth, found
                break


def _as_written(folders: Folders, stem: str, suffix: str) -> Key:
    return (folders, f"{stem}.{suffix}") if suffix else None


def _by_stem(folders: Folders, stem: str, suffix: str) -> Key:
    return folders, stem


def _loosely(folders: Folders, stem: str, suffix: str) -> tuple[Folders, str]:
    """Without letter case, a URL's escapes, suffixes that have piled up, or folders that only name a kind."""
    stem = _folded(stem)
    while (parts := stem.rpartition("."))[0] and parts[2] in _ANY_SUFFIXES:
        stem = parts[0]
    if folders and (folders[-1].isdecimal() or folders[-1] == "upload") and UPLOAD_PREFIX.match(stem):
        return (), stem  # the folders are the labelling server's own
    return _loose_folders(folders), stem


def _folded(text: str) -> str:
    return normalize("NFC", unquote(text, errors="surrogateescape")).casefold()


@lru_cache(maxsize=4096)
def _loose_folders(folders: Folders) -> Folders:
    return tuple(folder for folder in map(_folded, folders) if folder not in _KIND_FOLDERS)


def _bare_number(folders: Folders, stem: str, suffix: str) -> Key:
    """Only a name that has passed through a number loses its zeros: 1.jpg and 01.jpg are two files."""
    return ((), stem) if stem.isdecimal() and not (folders or suffix) else None


def _without_zeros(folders: Folders, stem: str, suffix: str) -> Key:
    return (folders, stem.lstrip("0") or "0") if stem.isdecimal() else None


def _as_uploaded(folders: Folders, stem: str, suffix: str) -> tuple[Folders, str]:
    """An upload's spaces become underscores, and its other punctuation goes."""
    folders, stem = _loosely(folders, stem, suffix)
    return folders, re.sub(r"[^-\w.]", "", stem.replace(" ", "_"))


def _without_prefix(folders: Folders, stem: str, suffix: str) -> Key:
    if not UPLOAD_PREFIX.match(stem):
        return None
    folders, stem = _as_uploaded(folders, stem, suffix)
    return folders, UPLOAD_PREFIX.sub("", stem)


def _flattened(depth: int | None) -> Spelling:
    """Ultralytics' `val` names the predictions for a/b/1.jpg a_b_1, from the folder that all images share."""
    return lambda folders, stem, _: ((), "_".join((*folders[-(depth or 0) :], stem))) if folders else None


def _label_file(folders: Folders, stem: str, suffix: str) -> Key:
    return None if folders or suffix else ((), stem)


# What loses part of a name is applied to one side at a time, so names that differ in that part stay apart.
_ROUNDS: tuple[tuple[Spelling, Spelling], ...] = (
    (_as_written, _as_written),
    (_by_stem, _by_stem),
    (_without_zeros, _bare_number),
    (_bare_number, _without_zeros),
    (_loosely, _loosely),
    (_without_prefix, _as_uploaded),
    (_as_uploaded, _without_prefix),
    *((_flattened(depth), _label_file) for depth in (None, 2, 1)),
)


def _below_moved_roots(*sides: dict[int, Name]) -> tuple[dict[int, Name], dict[int, Name]]:
    """Absolute paths from two computers, without the one folder on each that holds the data set."""
    roots: set[tuple[Folders, Folders]] = set()
    for depth in range(1, max((len(name[0]) for name in sides[0].values()), default=0) + 1):
        ours, theirs = (_roots_by_ending(side, depth) for side in sides)
        if not (shared := ours.keys() & theirs.keys()):
            break
        if any(len(ours[ending]) > 1 or len(theirs[ending]) > 1 for ending in shared):
            roots = set()
        else:
            roots = {(*ours[ending], *theirs[ending]) for ending in shared}  # type: ignore[misc]
    if len(roots) != 1 or _are_siblings(*(pair := roots.pop())):
        return {}, {}
    known, wanted = (
        {
            row: (f[len(root) :], stem, suffix)
            for row, (f, stem, suffix) in side.items()
            if f[: len(root)] == root
        }
        for side, root in zip(sides, pair, strict=True)
    )
    return known, wanted


def _roots_by_ending(names: dict[int, Name], depth: int) -> dict[tuple[str, ...], set[Folders]]:
    roots = defaultdict(set)
    for folders, stem, _ in names.values():
        if len(folders) >= depth:
            roots[tuple(map(_folded, (*folders[-depth:], stem)))].add(folders[:-depth])
    return roots


def _are_siblings(one: Folders, other: Folders) -> bool:
    """Whether these look like two cameras, sequences or splits, rather than one folder in two places."""
    if not one or not other:
        return False
    if len(one) > 1 and one[-2:-1] == other[-2:-1]:
        return one[-2].lower() not in ("home", "users")
    ends = {one[-1].lower(), other[-1].lower()}
    return ends <= _SPLIT_FOLDERS or len({re.sub(r"\d+", "0", end) for end in ends}) == 1
