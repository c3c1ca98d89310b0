"""Finding which of the ground truth's images each predicted image, or each row of tags, means."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from detviz._support.columns import lookup
from detviz.data.images.files import stem_of
from detviz.data.images.names import match_names
from detviz.data.images.records import image_keys, image_names
from detviz.data.tables import Images
from detviz.errors import InputError, a_few

__all__ = ["find_images", "image_keys", "image_names", "is_anonymous", "rival_rows"]

GLANCE = 20  # images that show how a data set names its files


def is_anonymous(images: Images) -> bool:
    """Whether the images are known only by their place in a list."""
    return images.id is None and images.file_name is None


def find_images(truth: Images, other: Images, label: str) -> tuple[NDArray[np.int32], bool]:
    """Each other image's row in the ground truth, or -1; and whether its id served as a file's stem."""
    if is_anonymous(other) or (is_anonymous(truth) and not _are_places(other, len(truth))):
        if len(other) not in (0, len(truth)):
            raise InputError(
                f"{label} has {len(other):,} images and the ground truth has {len(truth):,}, and one side "
                "does not say which they are. Give a dict from each image's id or file name to its boxes."
            )
        return np.arange(len(other), dtype=np.int32), False
    if truth.file_name is not None and other.file_name is not None and not _only_ids_differ(truth, other):
        return _by_name(truth.file_name.tolist(), other.file_name.tolist(), label), False
    rows = np.full(len(other), -1, np.int32)
    if truth.id is not None or truth.file_name is None:
        rows = lookup(image_keys(truth), image_keys(other))
    if truth.file_name is not None and other.file_name is None and other.id is not None and (rows < 0).any():
        by_stem = _ids_as_stems(truth.file_name, other.id, label)
        if (by_stem >= 0).sum() > (rows >= 0).sum():
            return by_stem, True
    if truth.id is not None and truth.file_name is None and (rows < 0).any():
        by_stem = _by_name(list(map(str, truth.id)), list(map(str, image_names(other))), label)
        if (by_stem >= 0).sum() > (rows >= 0).sum():
            return by_stem, False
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


def _only_ids_differ(truth: Images, other: Images) -> bool:
    """As where the frames of several videos have the same file names, and both sides number them."""
    names = () if truth.file_name is None else truth.file_name
    return truth.id is not None and other.id is not None and len(set(names)) < len(names)


def _are_places(images: Images, count: int) -> bool:
    return images.id is not None and bool((lookup(np.arange(count), images.id) >= 0).all())


def _ids_as_stems(file_names: NDArray[Any], ids: NDArray[Any], label: str) -> NDArray[np.int32]:
    return _by_name(file_names.tolist(), [str(id_) for id_ in ids.tolist()], label)


def _unique(rows: NDArray[np.int32], names: NDArray[Any], label: str) -> NDArray[np.int32]:
    uses = np.bincount(rows[rows >= 0], minlength=1)
    if uses.max() > 1:
        twins = a_few(names[rows == uses.argmax()].tolist())
        raise InputError(f"{label}: {twins} all mean one image of the ground truth. Keep one name for it.")
    return rows


def _by_name(known: Sequence[str], wanted: Sequence[str], label: str) -> NDArray[np.int32]:
    match = match_names(known, wanted)
    for index, rows in match.several_known.items():
        raise _ambiguous(f"{label}: {wanted[index]!r}", [known[row] for row in rows], "the ground truth")
    for row, indices in match.several_wanted.items():
        raise _ambiguous(f"The ground truth's {known[row]!r}", [wanted[index] for index in indices], label)
    return match.rows


def _ambiguous(subject: str, names: list[str], owner: str) -> InputError:
    return InputError(
        f"{subject} could be {names[0]!r} or {names[1]!r} of {owner}, which have one stem. "
        "Rename one of them, or give both sides the full file names."
    )
