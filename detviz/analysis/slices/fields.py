"""What objects can be broken down by: their source's attributes, their image's tags and their shape."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Literal

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from detviz._support.caching import cached
from detviz.analysis.query import Condition, as_value, equals
from detviz.analysis.slices.attributes import OBJECT_ATTRIBUTES, image_tags, relative_sizes
from detviz.appearance.stored import MEASURES, image_measures, object_measures
from detviz.data.fields import APPEARANCE, REMOVED_IOU
from detviz.data.groups import Groups, as_categorical, groups_of, is_identifier
from detviz.data.tables import Boxes
from detviz.errors import InputError, unknown_name
from detviz.matching.matches import Matching

__all__ = [
    "NOT_STATED",
    "Attribute",
    "attribute",
    "column_names",
    "group_column",
    "offered_names",
    "source_fields",
    "source_name",
    "telling_fields",
]

NOT_STATED = "not stated"
MOST_FIELDS, MOST_VALUES = 16, 40  # of the source's attributes that are offered unasked
MOST_TAGGED = 200  # values of a tag that a widget offers
GLANCE = 500  # objects
PIXEL_SIZES = ("height", "width", "area")
# The columns of the tables of objects and predictions. A source's field of such a name becomes `field_...`.
_OWN_COLUMNS = {
    *("row", "image", "image_id", "file_name", "image_width", "image_height", "annotation_id"),
    *("prediction_id", "class", "true_class", "predicted_class", "score", "x1", "y1", "x2", "y2", "outcome"),
    *("reason", "error", "matched", "partner", "partner_score", "iou", "outline", "skeleton", "misplaced"),
    *("why", "pair", "track", "frame", "change", *OBJECT_ATTRIBUTES, *PIXEL_SIZES),
}


@dataclass(frozen=True, eq=False)
class Attribute:
    name: str
    kind: Literal["class", "tag", "object"]
    groups: Groups  # of the images for a tag, else of the objects; rows without a value are NOT_STATED
    of_predictions: pd.Categorical | None = None  # for a size, which they have too

    def condition(self, group: Any) -> Condition:
        """What selects the group's rows from the table of objects."""
        return equals(group_column(self.name), *self.groups.cells_in(group), label=f"{self.name}: {group}")

    def of_objects(self, matching: Matching) -> Groups:
        cells = self.groups.cells
        return (
            replace(self.groups, cells=cells[matching.objects.image]) if self.kind == "tag" else self.groups
        )


def group_column(name: str) -> str:
    """The column of the table of objects that holds an attribute's values or bins."""
    return f"group:{name}"


def source_fields(boxes: Boxes) -> dict[str, NDArray[Any]]:
    """What the source says of each box, by the name of its column in our tables."""
    return {
        f"field_{name}" if name in _OWN_COLUMNS or _is_measured(boxes, name) else name: values
        for name, values in boxes.fields.stated().items()
        if name not in ("dont_care", REMOVED_IOU)
    }


def source_name(matching: Matching, name: str) -> str:
    """What the source calls an attribute, whose name here may have a prefix."""
    if name not in (sources := _sources(matching)):
        raise _unknown_attribute(name, sources)
    is_own = name in matching.objects.fields or name in matching.data.images.fields
    return name if is_own else name.removeprefix("field_").removeprefix("tag_")


def column_names(matching: Matching) -> list[str]:
    """The attributes that have a `group_column`. Unlike `offered_names`, this reads no object's value."""
    stated = list(source_fields(matching.objects))
    measured = [*object_measures(matching.data), *image_measures(matching.data)]
    return [*stated, *["height"] * bool(stated), *_tag_names(matching), *measured]


def offered_names(matching: Matching) -> list[str]:
    """The attributes that a widget offers. Beside those of the objects, their height is worth a look."""
    stated = telling_fields(matching)
    tags = [
        name for name in _tag_names(matching) if len(attribute(matching, name).groups.codes) <= MOST_TAGGED
    ]
    return [*stated, *tags, *["height"] * bool(stated)]


@cached
def attribute(matching: Matching, name: str, edges: tuple[float, ...] | None = None) -> Attribute:
    """`edges` are where the bins of a number begin, if they are not to be chosen from the data."""
    if name not in (sources := _sources(matching)):
        raise _unknown_attribute(name, sources)
    kind, read = sources[name]
    values = read()
    numbers = values.categories
    if numbers.dtype.kind == "f" and (np.abs(numbers) < 2**53).all() and (numbers % 1 == 0).all():
        values = values.rename_categories(int)  # a gap in the column made them floats
    if edges is not None and numbers.dtype.kind not in "iuf":
        raise InputError(f"{name!r} holds no numbers, so it has no bins. Leave it out of bins=.")
    groups = groups_of(name, values, edges)
    cells = groups.cells.rename_categories(as_value)
    if cells.isna().any():
        names = pd.Index(list(dict.fromkeys([*cells.categories.tolist(), NOT_STATED])), dtype=object)
        cells = pd.Categorical.from_codes(
            np.where(cells.isna(), names.tolist().index(NOT_STATED), cells.codes), names
        )
    of_predictions = relative_sizes(matching)[1] if name == "size" else None
    if name in PIXEL_SIZES and groups.bins is not None:
        of_predictions = groups.bins.of(_pixel_sizes(matching.predictions)[name])
    return Attribute(name, kind, groups_of(name, cells), of_predictions)


@cached
def telling_fields(matching: Matching) -> list[str]:
    """The source's attributes that part the objects into a few groups, unlike ids, notes and constants."""

    stated = source_fields(matching.objects)

    def is_telling(name: str) -> bool:
        if len(groups_of(name, as_categorical(stated[name][:GLANCE])).codes) > MOST_VALUES:
            return False  # without the cost of reading every note or list of coordinates
        return 2 <= len(attribute(matching, name).groups.in_use(matching.regular)) <= MOST_VALUES

    names: Sequence[str] = [name for name in stated if not is_identifier(name)]
    return list(filter(is_telling, names))[:MOST_FIELDS]


def _sources(matching: Matching) -> dict[str, tuple[Any, Callable[[], pd.Categorical]]]:
    """Each name's kind, and the function that gives its values."""
    data, objects = matching.data, matching.objects
    sizes = _pixel_sizes(objects)
    sources: dict[str, tuple[Any, Callable[[], pd.Categorical]]] = {
        **{name: ("object", partial(as_categorical, v)) for name, v in source_fields(objects).items()},
        "class": ("class", lambda: pd.Categorical.from_codes(objects.label, pd.Index(data.class_names))),
        **{name: ("object", partial(measure, matching)) for name, measure in OBJECT_ATTRIBUTES.items()},
        **{name: ("object", partial(as_categorical, values)) for name, values in sizes.items()},
        **{name: ("object", partial(as_categorical, v)) for name, v in object_measures(data).items()},
        **{name: ("tag", partial(as_categorical, v)) for name, v in image_measures(data).items()},
    }
    tags: dict[str, Callable[[], pd.Categorical]] = {name: values.copy for name, values in data.tags.items()}
    stated = data.images.fields.stated()
    tags |= {name: partial(as_categorical, values) for name, values in stated.items() if name not in tags}
    return sources | {
        f"tag_{name}" if name in sources else name: ("tag", read) for name, read in tags.items()
    }


def _is_measured(boxes: Boxes, name: str) -> bool:
    return APPEARANCE + name.removeprefix("image_") in boxes.fields


def _pixel_sizes(boxes: Boxes) -> dict[str, NDArray[np.float64]]:
    return {"height": boxes.xywh[:, 3], "width": boxes.xywh[:, 2], "area": boxes.coco_area}


def _tag_names(matching: Matching) -> list[str]:
    """The names that `attribute` knows the images' tags by."""
    sources = _sources(matching)
    is_own = {name: kind == "tag" for name, (kind, _) in sources.items()}
    is_own |= dict.fromkeys(image_measures(matching.data), False)
    return [name if is_own[name] else f"tag_{name}" for name in image_tags(matching)]


def _unknown_attribute(name: str, known: Iterable[str]) -> InputError:
    if str(name).removeprefix("image_") in MEASURES:
        return InputError(f"{name!r} is not measured yet. Use the report that with_appearance() returns.")
    return unknown_name("attribute", name, known)
