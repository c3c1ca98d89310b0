"""The options of an evaluation, checked before any data is read."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, fields
from typing import Any

from detviz._support.columns import plain
from detviz.data.images.stores import ImagesLike
from detviz.data.joining import relabelling
from detviz.data.joining.input_pair import Conventions
from detviz.errors import InputError
from detviz.geometry import Geometry, geometry_named
from detviz.matching.protocols import protocol_named
from detviz.matching.settings import Confidence, Settings, checked_confidence, checked_iou
from detviz.results.metadata import Metadata, checked_metadata

__all__ = ["Options"]


@dataclass(frozen=True, eq=False)
class Options:
    """The keywords of `evaluate`, which describes them."""

    settings: Settings
    shapes: Geometry  # upright boxes for the geometry "auto", until the data is read
    conventions: Conventions
    classes: list[Any] | None
    iou_threshold: float
    confidence: Confidence
    metadata: Metadata
    images: ImagesLike | None
    split: str | None
    model: str | None
    class_agnostic: bool
    merge_classes: relabelling.MergeClasses
    ignore: relabelling.Ignore
    protocol: str
    geometry: str
    split_by: Any
    tags: Any
    only_predicted_images: bool

    @staticmethod
    def checked(given: Mapping[str, Any]) -> "Options":
        """From a value for every keyword."""
        settings = Settings(given["max_detections"], given["error_order"], protocol_named(given["protocol"]))
        shapes = geometry_named("box" if given["geometry"] == "auto" else given["geometry"])
        sigmas = given["keypoint_sigmas"]
        values = {
            **given,
            "settings": settings,
            "shapes": shapes if sigmas is None else shapes.with_sigmas(sigmas),
            "iou_threshold": checked_iou(given["iou_threshold"]),
            "confidence": checked_confidence(given["confidence"]),
            "conventions": Conventions.checked(given["box_format"], given["input_size"], given["class_map"]),
            "metadata": checked_metadata(given["metadata"]),
            "classes": _checked_classes(given["classes"]),
        }
        for name in ("class_agnostic", "only_predicted_images"):
            if not isinstance(plain(given[name]), bool):
                raise InputError(f"{name} must be True or False; got {given[name]!r}.")
        return Options(**{field.name: values[field.name] for field in fields(Options)})

    @property
    def read_as(self) -> str:
        """The geometry that readers are asked for. They keep a rotated box's corners beside any box."""
        return self.shapes.name if self.shapes.keys else "box"


def _checked_classes(classes: Any) -> list[Any] | None:
    if classes is None:
        return None
    many = isinstance(given := plain(classes), Iterable) and not isinstance(given, str)
    listed = list(map(plain, given)) if many else [given]
    if not listed:
        raise InputError("classes is empty; name at least one class, or pass None for all.")
    if odd := [key for key in listed if not isinstance(key, str | int | float)]:
        raise InputError(f"classes must list names or ids, but holds {odd[0]!r}.")
    return listed
