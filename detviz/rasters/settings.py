"""How tile predictions are merged and scored, checked on entry."""

from collections.abc import Mapping
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
from numpy.typing import NDArray

from detviz._support.columns import plain
from detviz._support.files import PathLike, atomic_write, check_replaceable
from detviz._support.loading import MEGABYTE, parse_json, read_bytes
from detviz.engine.matcher import COCO_THRESHOLDS
from detviz.errors import InputError, Message, Option, Phrase, unknown_name
from detviz.matching.settings import checked_iou

__all__ = ["BLENDED_SCORES", "Choice", "MergeSettings", "checked_grid", "describe_iou"]

BLENDED_SCORES = ("detector_score", "segmenter_score")
NAMES = {
    "nms": ("iou", "ioa-disambiguate"),
    "edge_rule": ("covered", "strict"),
    "score_mean": ("geometric", "arithmetic", "harmonic"),
    "geometry": ("auto", "box", "oriented", "mask"),
}
MAX_IOU_THRESHOLDS = 16  # the matcher's lanes
MAX_GRID_STEPS = 1000
FORMAT_VERSION = 1


@dataclass(frozen=True, kw_only=True)
class MergeSettings:
    """The options of `merge_tiles`."""

    nms: str = "iou"
    nms_threshold: float = 0.5
    score_threshold: float = 0.0
    edge_band: float = 0.05
    edge_rule: str = "covered"
    per_class: bool = True
    score_weights: Any = None  # becomes (detector, segmenter)
    score_mean: str = "geometric"
    geometry: str = "auto"

    def __post_init__(self) -> None:
        for name, known in NAMES.items():
            if not isinstance(value := getattr(self, name), str) or value not in known:
                raise unknown_name(Option(name), value, known)
        for name in ("nms_threshold", "score_threshold", "edge_band"):
            object.__setattr__(self, name, _checked_fraction(getattr(self, name), Option(name)))
        if self.edge_band >= 0.5:
            raise InputError(
                Option("edge_band"),
                f" is a share of the tile's width and must be under 0.5; got {self.edge_band}.",
            )
        if not isinstance(self.per_class, bool):
            raise InputError(f"per_class must be True or False; got {self.per_class!r}.")
        object.__setattr__(self, "score_weights", _checked_weights(self.score_weights))

    @property
    def merge_options(self) -> dict[str, Any]:
        """The keywords with which `merge_tiles` merges in this way."""
        return {option.name: getattr(self, option.name) for option in fields(MergeSettings)}


@dataclass(frozen=True, kw_only=True)
class Choice(MergeSettings):
    """A way to merge, and the IoU at which it is scored: what a search finds and a benchmark applies.

    >>> Choice(nms_threshold=0.3, iou_thresholds=[0.75, 0.5]).iou_thresholds
    (0.5, 0.75)
    """

    iou_thresholds: Any = 0.75  # becomes an ascending tuple
    precision: float | None = None  # on the rasters of the search
    recall: float | None = None
    f1: float | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        object.__setattr__(self, "iou_thresholds", _checked_ious(self.iou_thresholds))

    def __getitem__(self, name: str) -> Any:
        return vars(self)[name]

    def save(self, path: PathLike) -> None:
        """Write it as JSON, for `Choice.load` or as the last argument of `benchmark`."""
        check_replaceable(path, rb'\{\s*"version": \d+,\s*"nms"', "an earlier choice of a search")
        with atomic_write(path) as draft:
            draft.write_bytes(
                msgspec.json.format(msgspec.json.encode({"version": FORMAT_VERSION, **vars(self)}))
            )

    @classmethod
    def load(cls, path: PathLike) -> "Choice":
        stored = parse_json(read_bytes(Path(path).expanduser(), MEGABYTE), str(path))
        try:
            if not isinstance(stored, dict) or stored.pop("version", None) != FORMAT_VERSION:
                raise InputError(f"its version is not {FORMAT_VERSION}")
            return cls(**stored)
        except (InputError, TypeError) as error:
            raise InputError(
                f"{path}: not a file written by ",
                Phrase("search.best.save()", "`detviz rasters search --save`"),
                f": {error}",
            ) from error


def checked_grid(thresholds: Any, name: str) -> NDArray[np.float64]:
    """One axis of the search, ascending; by default 0.05 to 1 in steps of 0.05."""
    if thresholds is None:
        return np.arange(1, 21) / 20
    values = [_checked_fraction(value, Message("Each of ", Option(name))) for value in _listed(thresholds)]
    if not 1 <= len(values) <= MAX_GRID_STEPS:
        raise InputError(f"{name} must hold from 1 to {MAX_GRID_STEPS:,} numbers; got {len(values):,}.")
    return np.unique(values)


def describe_iou(thresholds: tuple[float, ...]) -> str:
    """
    >>> describe_iou((0.5, 0.75)), describe_iou(tuple(COCO_THRESHOLDS))
    ('0.5, 0.75', '50:95')
    """
    if np.array_equal(thresholds, COCO_THRESHOLDS):
        return "50:95"
    return ", ".join(f"{threshold:g}" for threshold in thresholds)


def _checked_ious(thresholds: Any) -> tuple[float, ...]:
    if isinstance(thresholds, str) and thresholds != "50:95":
        raise InputError(
            Option("iou_thresholds"), f" must be a number, a list of numbers or '50:95'; got {thresholds!r}."
        )
    listed = _listed(COCO_THRESHOLDS if isinstance(thresholds, str) else thresholds)
    values = sorted({checked_iou(value) for value in listed})
    if not 1 <= len(values) <= MAX_IOU_THRESHOLDS:
        raise InputError(
            Option("iou_thresholds"), f" must hold from 1 to {MAX_IOU_THRESHOLDS} numbers; got {len(values)}."
        )
    return tuple(values)


def _checked_weights(weights: Any) -> tuple[float, float] | None:
    if weights is None:
        return None
    if isinstance(weights, Mapping):
        named = {
            name if name in BLENDED_SCORES else f"{name}_score": weight for name, weight in weights.items()
        }
        if unknown := [name for name in weights if not {name, f"{name}_score"} & set(BLENDED_SCORES)]:
            raise unknown_name(Message("score in ", Option("score_weights"), ":"), unknown[0], BLENDED_SCORES)
        weights = [named.get(name, 0) for name in BLENDED_SCORES]
    each = Message("Each of ", Option("score_weights"))
    values = [_checked_fraction(weight, each) for weight in _listed(weights)]
    if len(values) != len(BLENDED_SCORES) or abs(sum(values) - 1) > 1e-9:
        raise InputError(
            Option("score_weights"),
            " must be two weights that sum to 1, such as {'detector_score': 0.6, 'segmenter_score': "
            f"0.4}}; got {values}.",
        )
    return values[0], values[1]


def _checked_fraction(value: Any, name: Option | Message) -> float:
    value = plain(value)
    if isinstance(value, bool) or not isinstance(value, int | float) or not 0 <= value <= 1:
        raise InputError(name, f" must be a number from 0 to 1; got {value!r}.")
    return float(value)


def _listed(values: Any) -> list[Any]:
    return list(values) if np.iterable(values) and not isinstance(values, str) else [values]
