"""Ground truth and predictions whose images are joined, and the ways of reading the predictions."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from detviz.data.annotations import Annotations
from detviz.data.invalid_boxes import usable_labels, usable_predictions
from detviz.data.joining.classes import ClassMap, JoinedClasses, TruthClasses, checked_class_map, join_classes
from detviz.data.joining.images import find_images, image_keys
from detviz.data.joining.scores import with_scores_from_fields
from detviz.errors import InputError, Option, a_few, unknown_name
from detviz.geometry.box_formats import BOX_FORMATS, InputSize, is_normalized, to_xywh

__all__ = ["Conventions", "InputPair"]

NOMINAL_SIDE = 1000.0  # stands in for an unknown size where both sides are fractions; no IoU depends on it


@dataclass(frozen=True)
class Conventions:
    """How to understand the predictions. None leaves it to their format."""

    box_format: str | None = None
    input_size: InputSize | None = None
    class_map: ClassMap | None = None

    @staticmethod
    def checked(box_format: Any, input_size: Any, class_map: Any) -> "Conventions":
        if box_format is not None and not (isinstance(box_format, str) and box_format in BOX_FORMATS):
            raise unknown_name(Option("box_format"), box_format, BOX_FORMATS)
        canvas = None if input_size is None else InputSize.parse(input_size)
        return Conventions(box_format, canvas, checked_class_map(class_map))


@dataclass(frozen=True, eq=False)
class InputPair:
    truth: Annotations
    predicted: Annotations
    classes: TruthClasses
    image_rows: NDArray[np.int32]  # each predicted image's row in the ground truth, or -1
    by_stem: bool  # the predictions' image ids are file stems, as Ultralytics writes them
    notices: tuple[str, ...] = ()
    _joins: dict[str, JoinedClasses] = field(default_factory=dict, init=False)

    @staticmethod
    def of(truth: Annotations, predicted: Annotations) -> "InputPair":
        truth, predicted = usable_labels(truth), usable_predictions(with_scores_from_fields(predicted, truth))
        _check_roles(truth, predicted)
        rows, by_stem = find_images(truth.images, predicted.images, predicted.label)
        if len(rows) and (rows < 0).all():
            if truth.stated_names is not None or predicted.stated_names is not None:
                return InputPair.of(truth.under_stated_names(), predicted.under_stated_names())
            raise _no_common_image(truth, predicted)
        size = truth.images.size.copy()
        lacking = (rows >= 0) & np.isnan(size[rows, 0])
        size[rows[lacking]] = predicted.images.size[lacking]
        return InputPair(truth.with_sizes(size), predicted, TruthClasses.of(truth), rows, by_stem)

    def noting(self, *notices: str) -> "InputPair":
        return replace(self, notices=(*self.notices, *notices)) if notices else self

    def joined_classes(self, conventions: Conventions) -> JoinedClasses:
        if (key := repr(conventions.class_map)) not in self._joins:
            self._joins[key] = join_classes(self.classes, self.predicted.classes, conventions.class_map)
        return self._joins[key]

    def box_format(self, conventions: Conventions) -> str:
        return conventions.box_format or self.predicted.box_format

    def in_fractions(self, conventions: Conventions) -> bool:
        """Whether both sides are fractions of their image, so that they compare without its size."""
        both = is_normalized(self.truth.box_format) and is_normalized(self.box_format(conventions))
        return both and conventions.input_size is None

    def sizes(self, conventions: Conventions) -> NDArray[np.float64]:
        size = self.truth.images.size
        return np.nan_to_num(size, nan=NOMINAL_SIDE) if self.in_fractions(conventions) else size

    def truth_boxes(self, conventions: Conventions, rows: Any = slice(None)) -> NDArray[np.float64]:
        """The objects in pixels; NaN where that needs a size that is unknown."""
        truth = self.truth
        if not self.in_fractions(conventions):
            return truth.boxes.xywh[rows]
        size = self.sizes(conventions)[truth.boxes.image[rows]]
        return to_xywh(truth.numbers[rows], truth.box_format) * np.tile(size, 2)

    def place(
        self, numbers: NDArray[np.float64], image: NDArray[np.int32], conventions: Conventions
    ) -> NDArray[np.float64]:
        """Predictions in the pixels of these ground-truth images; NaN as above."""
        box_format, canvas = self.box_format(conventions), conventions.input_size
        xywh = to_xywh(numbers, box_format)
        if canvas is not None:
            on_canvas = xywh * ([canvas.width, canvas.height] * 2) if is_normalized(box_format) else xywh
            return canvas.to_image(on_canvas, self.sizes(conventions)[image])
        return xywh * np.tile(self.sizes(conventions)[image], 2) if is_normalized(box_format) else xywh


def _check_roles(truth: Annotations, predicted: Annotations) -> None:
    scores = truth.boxes.score
    unscored = predicted.boxes.score is None and len(predicted.boxes) > 0
    if unscored and scores is not None and np.nanmin(scores) < np.nanmax(scores):
        raise InputError(
            f"The ground truth ({truth.label}) has scores and the predictions ({predicted.label}) have "
            "none, so they look swapped. Pass the ground truth first; if it is first, remove its scores."
        )
    if not len(truth.images) and not predicted.tolerates_faults:
        raise InputError(
            f"{truth.label} has no images. Pass the ground truth first and the predictions second."
        )


def _no_common_image(truth: Annotations, predicted: Annotations) -> InputError:
    inputs = [truth.images, predicted.images]
    keys = [side.file_name for side in inputs if side.file_name is not None]
    ours, theirs = keys if len(keys) == 2 else [image_keys(side) for side in inputs]
    return InputError(
        f"The two sides have no image in common: {truth.label} has {a_few(ours.tolist(), 3)}, and "
        f"{predicted.label} has {a_few(theirs.tolist(), 3)}. Check that they cover the same split and name "
        f"images alike. {' '.join(truth.notices)}".rstrip()
    )
