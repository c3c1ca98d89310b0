"""The tables that an audit's numbers open, and how their rows are pictured."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from msgspec.structs import replace

from detviz._support.columns import as_objects
from detviz._support.public_names import public_name, public_names, public_notice
from detviz.analysis.query import LazyTable
from detviz.auditing.audit import IMAGE_COLUMNS, LABEL_COLUMNS, PAIR_COLUMNS, Audit
from detviz.charts.colors import AMBER, ORANGE, PINK, SKY, TEAL, VIOLET
from detviz.widgets.glossary import Term
from detviz.widgets.shell.blocks import Field
from detviz.widgets.shell.protocol import Panel, TableLayout

__all__ = ["TERMS", "layouts", "shown_name", "tables"]

TERMS = {
    "sound": Term("Label", "Nothing was found wrong with it.", TEAL),
    "impossible_box": Term("Impossible", "It has no area, no class, or lies outside its image.", VIOLET),
    "doubled_label": Term("Doubled", "Another label of its class has the same box (IoU 0.9).", AMBER),
    "conflicting_labels": Term("Conflicting", "A label of another class has the same box (IoU 0.9).", PINK),
    "wrong_class": Term("Wrong class", "Its crop looks more like another class.", SKY),
    "unreadable": Term("Unreadable", "The image is missing or damaged.", ORANGE),
    "wrong_size": Term("Wrong size", "The labels declare another size than the image has.", AMBER),
    "labelled_differently": Term("Labelled differently", "An exact copy has other classes or counts.", PINK),
    "exact": Term("Exact copy", "The same bytes.", ORANGE),
    "altered": Term(
        "Altered copy", "The same photograph, perhaps resized, turned, cropped or recoloured.", SKY
    ),
    "similarity": Term("Similarity", "The correlation of the two pictures' fine detail, once aligned."),
    "leaked": Term("Leaked", "Images that are the same photograph as one in an earlier split."),
    "duplicates": Term("Duplicates", "Images that repeat a photograph of their own split."),
    "label_issues": Term("Label issues", "Labels that are impossible, doubled, in conflict or suspect."),
    "image_issues": Term("Image issues", "Unreadable images, wrong sizes, and copies labelled differently."),
    "images": Term("Images"),
    "labels": Term("Labels", "Crowds and ignored objects included."),
    "empty": Term("Without labels", "Images that hold no label."),
}

_LEGEND = ("sound", "doubled_label", "conflicting_labels", "impossible_box", "wrong_class")
_WHOLE, _FOCUSED = [Panel(objects="labels")], [Panel(objects="labels", focus_object="row")]
_PAIR = [Panel(objects="labels"), Panel(objects="labels", image="other_image")]


def _images(noun: str, panels: Sequence[Panel], **shown: Any) -> TableLayout:
    scenes = {"Labels": panels}
    return TableLayout((noun, f"{noun}s"), panels, scenes, "file_name", crops=False, place="place", **shown)


_COPY = {"badges": ["kind"], "details": [Field("similarity")], "why": "why", "download": PAIR_COLUMNS}
_LAYOUTS = {
    "labels": TableLayout(
        ("label", "labels"),
        _FOCUSED,
        {"Labels": _FOCUSED},
        "class",
        badges=["issue"],
        why="why",
        download=LABEL_COLUMNS,
        place="split",
    ),
    "images": _images("image", _WHOLE, download=("split", "file_name", "labels")),
    "image_issues": _images("image issue", _WHOLE, badges=["issue"], why="why", download=IMAGE_COLUMNS),
    "leaks": _images("leaked image", _PAIR, **_COPY),
    "duplicates": _images("duplicate", _PAIR, **_COPY),
}


def layouts(audit: Audit) -> dict[str, TableLayout]:
    """Their legends name only the issues that this data set has."""
    found = {"sound", *audit.all_labels["issue"].dropna().unique()}
    legend = [term for term in _LEGEND if term in found]
    return {name: replace(layout, legend=legend) for name, layout in _LAYOUTS.items()}


def shown_name(name: str, *, public: bool) -> str:
    return public_name(name) if public else name


def tables(audit: Audit, *, public: bool) -> dict[str, LazyTable]:
    """By the names of `layouts`. With `public`, names lose the folders that an export must not tell."""
    data, labels = audit.data, audit.all_labels
    renamed = public_names(data.file_names.tolist()) if public else {}
    names = as_objects([renamed.get(name, name) for name in data.file_names])

    def table(frame: pd.DataFrame, name: str, columns: Sequence[str]) -> LazyTable:
        frame = frame.assign(file_name=names[frame["image"]])
        if public:  # an id may be a path too
            frame = frame.assign(
                image_id=data.image_ids[frame["image"]] if not renamed else frame["file_name"]
            )
            if name == "image_issue":  # an images= function's error may name a folder
                frame = frame.assign(why=frame["why"].map(public_notice))
        return LazyTable.of(frame, name=name, public=columns)

    def pairs(frame: pd.DataFrame, name: str) -> LazyTable:
        """Each image beside its closest copy, which comes first."""
        other, split = frame["other_image"].to_numpy(), frame["split"].astype(str)
        other_split = frame["other_split"].astype(str)
        frame = frame.assign(
            other_file_name=names[other],
            other_image_width=audit.size[other, 0],
            other_image_height=audit.size[other, 1],
            kind=np.where(frame["exact"], "exact", "altered"),
            place=split.where(split == other_split, split + " · beside its copy in " + other_split),
            why=[
                f"Left: this image, in {own}. Right: {copy}, in {earlier}."
                for own, copy, earlier in zip(split, names[other], other_split, strict=True)
            ],
        )
        return table(frame, name, PAIR_COLUMNS).take(~frame["image"].duplicated().to_numpy())

    every = np.arange(len(names))
    images = pd.DataFrame(
        data.columns(every) | {"labels": np.bincount(labels["image"], minlength=len(names))}
    )
    outcome = labels["issue"].cat.add_categories("sound").fillna("sound")
    drawn = table(labels.assign(outcome=outcome), "label", LABEL_COLUMNS)
    issues = audit.all_image_issues
    return {
        "labels": LazyTable(
            drawn.name,
            drawn.rows,
            drawn.columns,
            drawn.public,
            labels["image"].searchsorted([*every, len(every)]),
        ),
        "images": table(images.assign(place=images["split"]), "image", ("split", "file_name", "labels")),
        "image_issues": table(issues.assign(place=issues["split"]), "image_issue", IMAGE_COLUMNS),
        "leaks": pairs(audit.all_leaks, "leak"),
        "duplicates": pairs(audit.all_duplicates, "duplicate"),
    }
