"""Finding which of the ground truth's images each predicted image, or each row of tags, means."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import takewhile
from typing import Any

import numpy as np
from numpy.typing import NDArray

from detviz._support.columns import as_objects, lookup
from detviz.data.images.files import path_parts, stem_of
from detviz.data.tables import Images
from detviz.errors import InputError, a_few

__all__ = ["find_images", "image_keys", "image_names", "is_anonymous", "rival_rows"]

GLANCE = 20  # images that show how a data set names its files


def is_anonymous(images: Images) -> bool:
    """Whether the images are known only by their place in a list."""
    return images.id is None and images.file_name is None


def image_keys(images: Images) -> NDArray[Any]:
    """What identifies each image: its id, else its stem (its path, where stems repeat), else its position."""
    if images.id is not None:
        return images.id
    if images.file_name is None:
        return np.arange(len(images))
    stems = [stem_of(name) for name in images.file_name]
    return as_objects(stems) if len(set(stems)) == len(stems) else images.file_name


def image_names(images: Images) -> NDArray[Any]:
    """What best tells a person, or a folder, which image is meant."""
    return image_keys(images) if images.file_name is None else images.file_name


def find_images(truth: Images, other: Images, label: str) -> tuple[NDArray[np.int32], bool]:
    """Each other image's row in the ground truth, or -1; and whether its id served as a file's stem."""
    if is_anonymous(other) or (is_anonymous(truth) and not _are_places(other, len(truth))):
        if len(other) not in (0, len(truth)):
            raise InputError(
                f"{label} has {len(other):,} images and the ground truth has {len(truth):,}, and one side "
                "does not say which they are. Give a dict from each image's id or file name to its boxes."
            )
        return np.arange(len(other), dtype=np.int32), False
    if truth.file_name is not None and other.file_name is not None:
        return _by_name(truth.file_name.tolist(), other.file_name.tolist(), label), False
    rows = np.full(len(other), -1, np.int32)
    if truth.id is not None or truth.file_name is None:
        rows = lookup(image_keys(truth), image_keys(other))
    if truth.file_name is not None and other.id is not None and (rows < 0).any():
        by_stem = _ids_as_stems(truth.file_name, other.id, label)
        if (by_stem >= 0).sum() > (rows >= 0).sum():
            return by_stem, True
    if truth.id is not None and other.file_name is not None and (rows < 0).any():
        by_stem = lookup(truth.id, as_objects([stem_of(name) for name in other.file_name]))
        if (by_stem >= 0).sum() > (rows >= 0).sum():
            return _unique(by_stem, other.file_name, label), False
    return _unique(rows, image_names(other), label), False


def rival_rows(truth: Images, other: Images, label: str, *, by_stem: bool) -> NDArray[np.int32] | None:
    """The rows under the other meaning of ids that could be both the ground truth's and its files' stems."""
    if truth.id is None or truth.file_name is None or other.id is None or other.file_name is not None:
        return None
    stems = map(stem_of, truth.file_name[:GLANCE])
    if not any(s.isdecimal() and s.lstrip("0") != str(i).lstrip("0") for s, i in zip(stems, truth.id)):  # noqa: B905
        return None
    try:
        rows = lookup(truth.id, other.id) if by_stem else _ids_as_stems(truth.file_name, other.id, label)
    except InputError:  # stems that repeat, as the frames of several videos do, are nobody's ids
        return None
    return rows if (rows >= 0).sum() > len(rows) / 2 else None


def _are_places(images: Images, count: int) -> bool:
    return images.id is not None and bool((lookup(np.arange(count), images.id) >= 0).all())


def _ids_as_stems(file_names: NDArray[Any], ids: NDArray[Any], label: str) -> NDArray[np.int32]:
    return _by_name(file_names.tolist(), [str(id_) for id_ in ids.tolist()], label, True)


def _unique(rows: NDArray[np.int32], names: NDArray[Any], label: str) -> NDArray[np.int32]:
    uses = np.bincount(rows[rows >= 0], minlength=1)
    if uses.max() > 1:
        twins = a_few(names[rows == uses.argmax()].tolist())
        raise InputError(f"{label}: {twins} all mean one image of the ground truth. Keep one name for it.")
    return rows


def _by_name(
    known: Sequence[str], wanted: Sequence[str], label: str, from_ids: bool = False
) -> NDArray[np.int32]:
    """Join by stem; where files share one, their folders and suffixes decide."""
    by_stem = defaultdict(list)
    for row, name in enumerate(known):
        by_stem[stem_of(name)].append(row)
    by_number: dict[str, list[int]] = defaultdict(list)  # Ultralytics writes the stem 000139 as 139
    for stem in filter(str.isdigit, by_stem if from_ids else ()):
        by_number[stem.lstrip("0") or "0"] += by_stem[stem]
    exact = {name: row for row, name in enumerate(known)} if len(set(known)) == len(known) else {}

    claims = defaultdict(list)
    for index, name in enumerate(wanted):
        stem = stem_of(name)
        if candidates := [exact[name]] if name in exact else by_stem.get(stem) or by_number.get(stem):
            claims[_closest(name, candidates, known, f"{label}: {name!r}", "the ground truth")].append(index)
    rows = np.full(len(wanted), -1, np.int32)
    for row, indices in claims.items():
        rows[_closest(known[row], indices, wanted, f"The ground truth's {known[row]!r}", label)] = row
    return rows


def _closest(name: str, candidates: list[int], names: Sequence[str], subject: str, owner: str) -> int:
    if len(candidates) == 1:
        return candidates[0]
    parts = path_parts(name) or [""]

    def likeness(candidate: int) -> tuple[int, bool]:
        other = path_parts(names[candidate]) or [""]
        folders = zip(parts[-2::-1], other[-2::-1], strict=False)
        return len(list(takewhile(lambda pair: pair[0] == pair[1], folders))), parts[-1] == other[-1]

    best, second = sorted(candidates, key=likeness, reverse=True)[:2]
    if likeness(best) == likeness(second):
        raise InputError(
            f"{subject} could be {names[best]!r} or {names[second]!r} of {owner}, which have one stem. "
            "Rename one of them, or give both sides the full file names."
        )
    return best
