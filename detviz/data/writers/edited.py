"""What the writers are given, and the steps that they share."""

from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path, PureWindowsPath
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from detviz._support.loading import read_text
from detviz.data.annotations import Annotations
from detviz.data.images.files import is_image, path_parts
from detviz.data.joining.classes import TruthClasses
from detviz.data.joining.images import image_names
from detviz.data.joining.rotation import is_rotated, placed, with_corners
from detviz.data.tables import Boxes, to_corners
from detviz.data.writers.shapes import filled_in, stretched
from detviz.errors import InputError, a_few, remedy
from detviz.geometry.oriented import Quadrilaterals

__all__ = ["Content", "Edited", "Written", "number_text"]

PLAIN_FIELDS = {"id", "image_id", "category_id", "bbox", "area", "iscrowd", "ignore"}

Content = bytes | Path | Callable[[], bytes]  # a Path is a file to link, and a function fetches an image


class Written(NamedTuple):
    files: Mapping[str, Content]  # by POSIX path within a folder; a format of one file has the name ""
    notices: list[str]


@dataclass(frozen=True, eq=False)
class Edited:
    """A whole data set with some labels changed. Its rows are the original's, then the added ones."""

    original: Annotations
    classes: TruthClasses
    boxes: Boxes  # labels are rows of `classes`
    frame: NDArray[np.float64]  # (images, 2), the sizes that `boxes` refer to; NaN where unknown
    present: NDArray[np.bool_]
    moved: NDArray[np.bool_]
    relabelled: NDArray[np.bool_]
    # By row, new masks and poses as fields of a COCO annotation.
    shapes: Mapping[int, Mapping[str, Any]] = field(default_factory=dict)
    document: Mapping[str, Any] | None = None  # the original with all its fields, if it is COCO
    splits: tuple[str, ...] = ()  # which of a data set's splits these labels are, such as ("train",)

    @property
    def added(self) -> NDArray[np.bool_]:
        return np.arange(len(self.boxes)) >= len(self.original.boxes)

    @property
    def crowd(self) -> NDArray[np.bool_]:
        return np.zeros(len(self.boxes), bool) if self.boxes.crowd is None else self.boxes.crowd

    @property
    def difficult(self) -> NDArray[np.bool_]:
        return np.zeros(len(self.boxes), bool) if self.boxes.ignore is None else self.boxes.ignore

    @property
    def source_classes(self) -> list[int]:
        """For each class, its row in the original's class table."""
        return np.flatnonzero(self.classes.rows >= 0).tolist()

    @cached_property
    def rotated(self) -> NDArray[np.float64] | None:
        """(n, 8), each label's corners in the pixels of `frame`, if the original's boxes are rotated."""
        if not is_rotated(self.original):
            return None
        stated = placed(with_corners(self.original.with_sizes(self.frame)).boxes).instances.shape
        corners = Quadrilaterals.turned(self.boxes.xywh, 0).to_coco()
        kept = np.flatnonzero(~(self.moved | self.added))
        corners[kept] = stated.to_coco()[kept]
        for row, shape in self.shapes.items():
            corners[row] = shape.get("poly", corners[row])
        return corners

    def corners(self, row: int) -> NDArray[np.float64]:
        return to_corners(self.boxes.xywh[[row]])[0]

    def shape_of(self, row: int, stated: Mapping[str, Any], old_box: Any, **others: Any) -> dict[str, Any]:
        """The COCO fields that give a moved or added label its shape. `others` is as for `filled_in`."""
        fields = {} if old_box is None else stretched(stated, old_box, self.corners(row))
        fields |= self.shapes.get(row, {})
        return fields | filled_in({**stated, **fields}, self.corners(row), **others)

    def shape_notices(self, *, masks: bool, joints: bool) -> list[str]:
        """Notices on the labels that were edited as boxes, among labels with masks or joints."""

        def count(rows: NDArray[np.bool_], key: str) -> int:
            return sum(
                key not in self.shapes.get(row, {}) for row in np.flatnonzero(rows & self.present).tolist()
            )

        counts = {
            "Moved boxes have their masks stretched to fit": masks * count(self.moved, "segmentation"),
            "Added boxes have a rectangle as their mask": masks * count(self.added, "segmentation"),
            "Added boxes have no labelled keypoints": joints * count(self.added, "keypoints"),
        }
        return [f"{text}: {number:,}." for text, number in counts.items() if number]

    def rows_by_image(self, wanted: NDArray[np.bool_]) -> list[list[int]]:
        rows: list[list[int]] = [[] for _ in range(len(self.original.images))]
        for row, image in zip(
            np.flatnonzero(wanted).tolist(), self.boxes.image[wanted].tolist(), strict=True
        ):
            rows[image].append(row)
        return rows

    def require_sizes(self, size: NDArray[np.float64], target: str) -> None:
        """Going between pixels and fractions needs the size of every image that has a label."""
        labelled = np.unique(self.boxes.image[self.present])
        if (unknown := labelled[np.isnan(size[labelled, 0])]).size:
            raise InputError(
                f"{target} needs the size of {a_few(image_names(self.original.images)[unknown].tolist())}. ",
                remedy("Evaluate with {images} set to the folder that holds them, then export again."),
            )

    def label_stems(self) -> list[str]:
        """Each image's label file, without a suffix. No name can lead out of the export's folder."""
        stems = [_stem(str(name)) for name in image_names(self.original.images)]
        uses = Counter(stem.casefold() for stem in stems)  # some file systems ignore case
        if shared := [stem for stem in stems if uses[stem.casefold()] > 1 or not stem]:
            raise InputError(
                f"This format has one file per image, and several images would share {a_few(shared)}. "
                "Export as COCO, or give the images distinct names."
            )
        return stems

    def stated_lines(self) -> list[list[str]]:
        """The words of each label of a YOLO original; none if it is not a folder of text files."""
        origin = self.original.origin
        if origin.unit != "line":
            return []
        assert origin.part is not None
        assert origin.number is not None
        files = [read_text(path).splitlines() for path in origin.parts]
        return [
            files[part][number - 1].split() for part, number in zip(origin.part, origin.number, strict=True)
        ]

    def left_behind(self, target: str, *, image_fields: bool = False) -> list[str]:
        """Notices on what the original holds beyond boxes, for a writer that starts from the boxes."""
        original, lost = self.original, []
        if self.document is not None:
            annotations = self.document.get("annotations", ())
            fields = Counter(
                key for one in annotations for key, value in one.items() if value not in (None, [], {}, "")
            )
            lost += [f"{key} of {fields[key]:,} labels" for key in fields if key not in PLAIN_FIELDS]
            lost.append("ids, stated areas and the file's other fields")
        elif original.format != "YOLO" or original.origin.unit != "line":
            lost.append("any shapes or attributes that the original labels have beside their boxes")
        elif longer := sum(len(words) > 5 for words in self.stated_lines()):
            lost.append(f"the outlines, keypoints or scores of {longer:,} labels")
        if self.shapes and self.rotated is None:
            lost.append(f"the {len(self.shapes):,} masks or poses taken from predictions")
        if (stated := original.images.fields.stated()) and not image_fields:
            lost.append(f"the image fields {a_few(stated)}")
        skipped = [notice for notice in original.notices if notice.startswith("Skipped")]
        return [*([f"The {target} export leaves out {'; '.join(lost)}."] if lost else []), *skipped]


def _stem(name: str) -> str:
    """Folders within a data set are kept; those of an absolute path or an address are not."""
    parts = path_parts(name)
    if PureWindowsPath(name).anchor or ":" in name:
        parts = parts[-1:]
    path = "/".join(part.replace(":", "_") for part in parts)
    return path.rpartition(".")[0] if is_image(path) else path


def number_text(value: float, decimals: int) -> str:
    """
    >>> number_text(12.0, 4), number_text(0.1 + 0.2, 4)
    ('12', '0.3')
    """
    text = f"{value:.{decimals}f}".rstrip("0").rstrip(".")
    return "0" if text == "-0" else text
