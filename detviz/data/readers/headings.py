"""The names that columns and keys go by. Every reader looks its headings up here."""

import re
from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache
from typing import Any

from detviz._support.columns import Values, all_none
from detviz.errors import InputError

__all__ = [
    "AREA",
    "BOX",
    "BOX_LAYOUTS",
    "CLASS",
    "CLASS_ID",
    "CLASS_NAME",
    "CLASS_NAME_OR_ID",
    "CORNERS",
    "CROWD",
    "DIFFICULT",
    "FILE_NAME",
    "IMAGE",
    "IMAGE_ID",
    "IMAGE_SIZES",
    "OF_A_BOX",
    "ROTATION",
    "SCORE",
    "SHAPES",
    "TRACK",
    "UNSURE_CORNERS",
    "NamedColumns",
    "column_key",
    "heading_for",
    "headings_for",
]

Keys = tuple[str, ...]  # spelt as `column_key` leaves them, the preferred one first

_SIDES = ("pred", "predicted", "prediction", "det", "detected", "detection", "gt", "true", "target")


def _spellings(words: str, owners: Keys = ("object", "obj", "box", "bbox", "instance")) -> Keys:
    """Each word also in the plural and behind its owner, as in `pred_classes` and `box_score`."""
    forms = [word + ending for word in words.split() for ending in ("", "es" if word[-1] in "sx" else "s")]
    forms = [re.sub("ys$", "ies", form) for form in forms]
    return tuple(owner + form for owner in ("", *_SIDES, *owners) for form in forms)


FILE_NAME: Keys = (
    "imagepath",
    "filename",
    "filepath",
    "imagename",
    "imagefile",
    "imgpath",
    "imgname",
    "imgfile",
)
FILE_NAME += ("imagefilename", "imfile", "file", "path")
IMAGE_ID = ("imageid", "imgid", "sampleid", "image", "img")
IMAGE = (*FILE_NAME, *IMAGE_ID)
IMAGE_SIZES = [
    (f"{owner}{width}", f"{owner}{height}")
    for owner in ("original", "orig", "image", "img", "im", "")
    for width, height in (("width", "height"), ("w", "h"))
]

CLASS_ID = _spellings("categoryid classid labelid catid clsid classidx classindex labelidx labelindex")
CLASS_NAME = _spellings("textlabel classname categoryname labelname clsname catname")
CLASS_NAME_OR_ID = _spellings("label class category cls classlabel")
CLASS = (*CLASS_NAME, *CLASS_NAME_OR_ID, *CLASS_ID, "name", "names")
SCORE = _spellings("score confidence confidencemodel conf confidencescore confscore probability prob")
CROWD = _spellings("iscrowd crowd isgroupof groupof ignore ignoreflag isignore ignored")
DIFFICULT = _spellings("difficult isdifficult")
AREA = _spellings("area", owners=("object", "instance"))
TRACK = _spellings("trackid trackerid trackingid", owners=())
ROTATION: Keys = ("degrees", "radians", "rotation", "angle", "theta")
ROTATION += tuple(word + unit for word in ROTATION[2:] for unit in ("s", "deg", "degrees", "rad", "radians"))
ROTATION += ("degreesccw", "radiansccw")
# A rotated box: its four corners, or its centre, width, height and clockwise radians.
UNSURE_CORNERS = "unsurepoly"  # turned by an angle whose unit or direction was guessed
CORNERS = ("poly", "xyxyxyxy", "obb", "obbs", "rbox", "rboxes", "xywhr", UNSURE_CORNERS)
SHAPES = {
    "mask": _spellings("segmentation mask rle polygon segment", owners=()),
    "keypoints": _spellings("keypoint", owners=()),
}

BOX = _spellings("bbox box boundingbox bndbox xyxy xywh", owners=())  # all four numbers in one column
_CORNERS = ("xmin ymin xmax ymax", "x1 y1 x2 y2", "x0 y0 x1 y1", "left top right bottom", "xtl ytl xbr ybr")
_EXTENTS = (("bboxwidth", "bboxheight"), ("bboxw", "bboxh"), ("w", "h"), ("width", "height"))
_ANCHORS = {
    "cxcywh": (("cx", "cy"), ("xc", "yc"), ("xcenter", "ycenter"), ("centerx", "centery")),
    "xywh": (("bboxx", "bboxy"), ("x", "y"), ("xmin", "ymin"), ("x1", "y1"), ("left", "top")),
}
BOX_LAYOUTS: dict[Keys, str] = {  # one number in each column
    ("x1", "y1", "x2", "y2", "x3", "y3", "x4", "y4"): "xyxy",
    **{tuple(names.split()): "xyxy" for names in _CORNERS},
    **{
        (*anchor, *extent): layout
        for extent in _EXTENTS
        for layout, anchors in _ANCHORS.items()
        for anchor in anchors
    },
}
OF_A_BOX = frozenset((*CLASS, *SCORE, *CROWD, *DIFFICULT, *AREA, *TRACK, *ROTATION))


@lru_cache(maxsize=4096)
def column_key(heading: Any) -> str:
    """A heading without its case and punctuation.

    >>> column_key(" X_Min ")
    'xmin'
    """
    return re.sub(r"[\W_]", "", str(heading)).lower()


def headings_for(keys: Keys, headings: Iterable[Any]) -> Sequence[Any]:
    """The headings that spell one of these keys, the preferred one first.

    >>> headings_for(SCORE, ["label", "Pred Confs", "score"])
    ('score', 'Pred Confs')
    """
    return _headings_for(keys, tuple(headings))


@lru_cache(maxsize=1024)  # per-image outputs repeat their keys for every image
def _headings_for(keys: Keys, headings: tuple[Any, ...]) -> tuple[Any, ...]:
    found = [heading for heading in headings if column_key(heading) in keys]
    return tuple(sorted(found, key=lambda heading: keys.index(column_key(heading))))


def heading_for(keys: Keys, headings: Iterable[Any]) -> Any:
    """The preferred heading, or None."""
    return next(iter(headings_for(keys, headings)), None)


class NamedColumns:
    """Columns by their heading, to be taken by what they mean. Those that nothing takes are `left`."""

    def __init__(self, columns: Mapping[Any, Any], label: str) -> None:
        self.left, self.label = dict(columns), label

    def find(self, keys: Keys) -> Any:
        """The heading of the preferred column that is left, or None."""
        headings = headings_for(keys, self.left)
        for other in headings[1:]:
            ours, theirs = column_key(headings[0]), column_key(other)
            if ours != theirs and _without_side(ours) == _without_side(theirs):
                raise InputError(
                    f"{self.label} has both {headings[0]!r} and {other!r}. Keep the one to be evaluated."
                )
        return headings[0] if headings else None

    def find_together(self, choices: Iterable[Keys]) -> dict[str, Any]:
        """The heading for each key of the first choice that is complete."""
        return dict(_together(tuple(choices), tuple(self.left)))

    def take(self, keys: Keys) -> Values | None:
        """The preferred column that holds anything."""
        while (heading := self.find(keys)) is not None:
            if not all_none(values := self.left.pop(heading)):
                return values
        return None


@lru_cache(maxsize=1024)
def _together(choices: tuple[Keys, ...], headings: tuple[Any, ...]) -> dict[str, Any]:
    present = {column_key(heading): heading for heading in reversed(headings)}
    keys = next((keys for keys in choices if present.keys() >= set(keys)), ())
    return {key: present[key] for key in keys}


def _without_side(key: str) -> str:
    return re.sub(f"^({'|'.join(sorted(_SIDES, key=len, reverse=True))})", "", key)
