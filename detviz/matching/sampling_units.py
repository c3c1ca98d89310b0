"""Which images are not independent, so that every interval and test counts them as one observation."""

import re
from dataclasses import dataclass
from functools import cached_property
from math import isqrt
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from detviz._support.caching import cached
from detviz.data.tables import EvaluationData
from detviz.engine.pairs import find_pairs
from detviz.errors import unknown_name
from detviz.matching.scopes import ScopeKey, find_scope

__all__ = ["SINGLE_IMAGES", "SamplingUnits", "detected_sequences", "frame_fields", "sampling_units"]

SINGLE_IMAGES = "image_id"  # as `group_by`, it makes each image a unit
FEWEST_BLOCKS = 20  # of a lone sequence or raster; a long one has the square root of its length
PROBED_IMAGES, PROBED_OBJECTS = 200, 5000  # to see whether labels persist from one image to the next
FEWEST_PROBED = 20
PERSISTING_IOU, PERSISTING_SHARE, PERSISTING_Z = 0.7, 0.25, 5

SOURCE_FIELDS = {
    "sequence": re.compile(r"(sequence|seq|video|vid|clip)(id|name)?|scenetoken"),
    "raster": re.compile(r"(raster|orthomosaic|slide)(id|name)?"),
    "photograph": re.compile(r"(source|original|parent)(image|photo)(id|name)?|photoid"),
    "patient": re.compile(r"patient(id)?"),
}
# Each pattern ends where the name of an image's source does. The words are a quick test before the search.
SOURCE_NAMES = [
    ("sequence", ("mp4", "mov", "avi", "mkv"), r"[._](?:mp4|mov|avi|mkv)(?=[-_#/](?:t[=-])?\d)"),
    ("sequence", ("frame",), r"(?<![a-z])frames?(?=[-_/]?\d)"),
    ("sequence", ("img1/",), r"(?<![^/])img1(?=/\d+\.)"),  # MOTChallenge
    ("sequence", ("vid", "seq", "clip"), r"(?<![a-z])(?:video|vid|sequence|seq|clip)[-_]?\d+(?=[-_/]\D*\d)"),
    ("raster", ("___",), r"__(?=[\d.]+__\d+___\d+)"),  # DOTA's devkit and Ultralytics
    (
        "raster",
        ("tile", "patch"),
        r"(?:[-_/]|^(?=\D+\d+[-_]+\d))(?:tile|patch)(?=[-_/]*\d|_.*(?:gr|sf)\d+p\d)",
    ),
    ("photograph", (".rf.",), r"\.rf\.(?=[0-9a-z]{16})"),  # Roboflow
]
FRAME_FIELD = re.compile(r"frame[-_ ]?(id|index|idx|number|num|no)?", re.IGNORECASE)
SAHI_SLICE = re.compile(r"(?:_\d+)?_(\d+)_(\d+)_(\d+)_(\d+)(?:\.\w+)?$")  # left, top, right and bottom
AUGMENTED = re.compile(r"[-_](?:aug(?:mented)?|[hv]?flip(?:ped)?|rot(?:ated)?|copy)[-_]?\d*(?![a-z])")
LAST_NUMBER = re.compile(r"\d+(?=\D*$)")
MEMBERS = {"sequence": "frames of", "raster": "tiles of", "photograph": "copies of", "patient": "from"}


@dataclass(frozen=True, eq=False)
class SamplingUnits:
    """The independent observations among some images."""

    of_image: NDArray[np.int64]  # per image, its unit, counted from 0; -1 outside the scope
    note: str = ""  # a sentence on how images were grouped; empty if each is a unit

    @cached_property
    def sizes(self) -> NDArray[np.intp]:
        """How many images each unit has."""
        return np.bincount(self.of_image[self.of_image >= 0])

    @property
    def count(self) -> int:
        return int(self.of_image.max(initial=-1)) + 1


class _Sources(NamedTuple):
    of_image: NDArray[np.intp]  # equal for images of one source; -1 where it is unknown
    kind: str | None  # a key of MEMBERS; None for a tag that the user chose
    evidence: str
    field: str | None = None  # the tag or image field that names them


@cached
def sampling_units(
    data: EvaluationData, scope: ScopeKey | None = None, group_by: str | None = None
) -> SamplingUnits:
    """Each image's unit: the sequence, raster or photograph that it comes from, or else the image itself.

    Image fields, tags, file names and labels that persist between neighbours are the evidence. A scope that
    is a single sequence or raster is cut into blocks of neighbours. `group_by` names a tag or an image field
    to go by instead, or is SINGLE_IMAGES. Pass the arguments by position, as the result is cached.
    """
    inside = np.flatnonzero(find_scope(data, scope).includes)
    units = np.full(len(data.images), -1)
    units[inside] = np.arange(len(inside))
    sources = _detected_sources(data) if group_by is None else _chosen_sources(data, group_by)
    if sources is None:
        return SamplingUnits(units)
    source = sources.of_image[inside]
    grouped, distinct = pd.factorize(np.where(source < 0, -1 - inside, source))
    if (count := len(distinct)) == len(inside):
        return SamplingUnits(units)
    if sources.kind is None:
        units[inside] = grouped
        return SamplingUnits(units, f"Images with the same {sources.evidence} are resampled together.")
    origin = f"{MEMBERS[sources.kind]} {count:,} {sources.kind}{'s' * (count > 1)}"
    finding = f"Judging by {sources.evidence}, the {len(inside):,} images are {origin}"
    if count > 1 or sources.kind == "photograph":
        units[inside] = grouped
        return SamplingUnits(units, f"{finding}, so each {sources.kind} counts once in intervals and tests.")
    blocks = min(max(FEWEST_BLOCKS, isqrt(len(inside))), len(inside) // 2)
    units[_in_frame_order(data, inside)] = np.arange(len(inside)) * blocks // len(inside)
    return SamplingUnits(
        units,
        f"{finding}, so intervals and tests count {blocks} blocks of neighbours, "
        f"and speak only for this {sources.kind}.",
    )


def detected_sequences(data: EvaluationData) -> tuple[NDArray[np.intp], str | None] | None:
    """If the images are frames: a code for each one's sequence or -1, and the field that names it, if any."""
    sources = _detected_sources(data)
    return (sources.of_image, sources.field) if sources and sources.kind == "sequence" else None


def frame_fields(data: EvaluationData) -> list[NDArray[np.float64]]:
    """The tags and image fields that are named like a frame's number; NaN where they hold none."""
    named = (values for name, values in _columns(data).items() if FRAME_FIELD.fullmatch(name))
    return [
        pd.to_numeric(pd.Series(values, dtype=object), errors="coerce").to_numpy(float) for values in named
    ]


def _chosen_sources(data: EvaluationData, group_by: str) -> _Sources | None:
    if group_by == SINGLE_IMAGES:
        return None
    if group_by not in (columns := _columns(data)):
        raise unknown_name("tag in group_by:", group_by, [*columns, SINGLE_IMAGES])
    return _Sources(_codes(columns[group_by]), None, repr(group_by))


@cached
def _detected_sources(data: EvaluationData) -> _Sources | None:
    names = "\0".join(map(str, _names(data).tolist())).lower().replace("\\", "/")
    found = [*_from_fields(data), *_from_names(names)]
    found = [each for each in found if _repeats(each.of_image)]
    if not found and ((has_tracks := _tracks_recur(data)) or _labels_persist(data)):
        sequences = _codes([LAST_NUMBER.split(name)[0] for name in names.split("\0")])
        sequences = sequences if _repeats(sequences) else np.zeros_like(sequences)
        evidence = "track ids" if has_tracks else "labels that persist from one image to the next"
        found = [_Sources(sequences, "sequence", evidence)]
    if not found:
        return None
    # A data set may be merged from several, so what one kind of evidence leaves open goes to the next.
    source = found[0].of_image
    for other in found[1:]:
        source = np.where((source < 0) & (other.of_image >= 0), other.of_image + source.max() + 1, source)
    widest = max(found, key=lambda each: np.count_nonzero(each.of_image >= 0))
    return widest._replace(of_image=source)


def _from_fields(data: EvaluationData) -> list[_Sources]:
    return [
        _Sources(_codes(column), kind, repr(name), name)
        for kind, pattern in SOURCE_FIELDS.items()
        for name, column in _columns(data).items()
        if pattern.fullmatch(re.sub(r"[-_ ]", "", name.lower()))
    ]


def _from_names(text: str) -> list[_Sources]:
    """`text` is all the names in lower case, between NULs, so that a search for a word takes one call."""
    names, found = text.split("\0"), []
    for kind, words, pattern in SOURCE_NAMES:
        if any(word in text for word in words):
            matches = map(re.compile(pattern).search, names)
            found.append((kind, [match and match.string[: match.end()] for match in matches]))
    if text.count("_") >= 4 * len(names):
        found.append(("raster", list(map(_sliced_image, names))))
    if any(word in text for word in ("aug", "flip", "rot", "copy")) and AUGMENTED.search(text):
        found.append(("photograph", [AUGMENTED.sub("", name).rsplit(".", 1)[0] for name in names]))
    return [_Sources(_codes(sources), kind, "file names") for kind, sources in found]


def _sliced_image(name: str) -> str | None:
    """What comes before a window as SAHI names it. A date and time seldom make a box with such sides."""
    if match := SAHI_SLICE.search(name):
        left, top, right, bottom = map(int, match.groups())
        if min(right - left, bottom - top) >= 64:
            return name[: match.start()]
    return None


def _tracks_recur(data: EvaluationData) -> bool:
    """Some tools give every still's objects a track each, or the track -1."""
    ids = data.objects.fields.track_ids()
    return ids is not None and _repeats(np.where(ids == -1, -1, _codes(ids)))


def _labels_persist(data: EvaluationData) -> bool:
    """Whether objects lie where they did in the previous image, far more often than in a distant one."""
    objects, images = data.objects, len(data.images)
    if images <= FEWEST_PROBED:
        return False
    order = _in_name_order(data, np.arange(images))
    counts = np.bincount(objects.image, minlength=images)
    probed = np.flatnonzero(counts[order[:-1]])
    probed = probed[:: len(probed) // PROBED_IMAGES + 1]
    probed = probed[np.cumsum(counts[order[probed]]) <= PROBED_OBJECTS]
    if len(probed) < FEWEST_PROBED:
        return False

    def boxes(step: int) -> tuple[NDArray[np.float64], NDArray[np.int32]]:
        probe = np.full(images, -1, np.int32)
        probe[order[(probed + step) % images]] = np.arange(len(probed))
        rows = np.flatnonzero(probe[objects.image] >= 0)
        rows = rows[np.argsort(probe[objects.image[rows]], kind="stable")]
        return objects.xywh[rows], probe[objects.image[rows]]

    xywh, probe = boxes(0)
    near, far = (
        find_pairs(xywh, probe, *boxes(step), floor=PERSISTING_IOU).best_targets().row >= 0
        for step in (1, images // 2)
    )
    gain = np.bincount(probe, near.astype(float) - far) / np.bincount(probe)
    return bool(gain.mean() > max(PERSISTING_SHARE, PERSISTING_Z * gain.std() / np.sqrt(len(gain))))


def _in_frame_order(data: EvaluationData, rows: NDArray[np.intp]) -> NDArray[np.intp]:
    rows, numbers = _in_name_order(data, rows), frame_fields(data)
    return rows[np.argsort(numbers[0][rows], kind="stable")] if numbers else rows


def _in_name_order(data: EvaluationData, rows: NDArray[np.intp]) -> NDArray[np.intp]:
    """These images by name. Shorter names come first, which puts 9.jpg before 10.jpg."""
    names = _names(data)[rows]
    if names.dtype != object:
        return rows[np.argsort(names, kind="stable")]
    texts = list(map(str, names.tolist()))
    order = np.array(sorted(range(len(texts)), key=texts.__getitem__), int)
    return rows[order[np.argsort(np.fromiter(map(len, texts), int)[order], kind="stable")]]


def _names(data: EvaluationData) -> NDArray[Any]:
    data = data.unredacted or data
    return data.image_ids if data.images.file_name is None else data.images.file_name


def _columns(data: EvaluationData) -> dict[str, Any]:
    data = data.unredacted or data
    return {**data.images.fields, **data.tags}


def _codes(values: Any) -> NDArray[np.intp]:
    """Equal numbers for equal values, and -1 for a missing one."""
    return pd.factorize(pd.Series(values, dtype=object).map(str, na_action="ignore").replace("", None))[0]


def _repeats(codes: NDArray[np.intp]) -> bool:
    return bool(np.count_nonzero(codes >= 0) > codes.max(initial=-1) + 1)
