"""Which of the ground truth's images are scored, and which had to be left out."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from detviz.data.images.decoding import UnreadableImageError
from detviz.data.images.records import image_names
from detviz.data.joining.input_pair import InputPair
from detviz.data.tables import EvaluationData
from detviz.errors import InputError, Message, Option, a_few, remedy

__all__ = ["counted_images"]

Flags = NDArray[np.bool_]


def counted_images(
    data: EvaluationData, inputs: InputPair, only_predicted: bool, notices: list[str]
) -> tuple[EvaluationData, Flags]:
    """The images to score, and the data with its record of those that were meant to be and cannot."""
    named = np.zeros(len(data.images), bool)
    named[inputs.image_rows[inputs.image_rows >= 0]] = True
    wanted = _only(named, notices) if only_predicted else _split_of(named, inputs, notices)
    lost = wanted & _without_file(data, inputs, named)
    names = image_names(data.named_images)
    left_out = {str(names[row]): _reason(data, row) for row in np.flatnonzero(lost).tolist()}
    if left_out:
        name, reason = next(iter(left_out.items()))
        if not (wanted & ~lost).any():
            raise InputError(
                f"No image can be scored without its file, and {name} ",
                reason,
                ". ",
                remedy("Correct {images}."),
            )
        notices.insert(
            0,
            Message(
                f"Left out {len(left_out):,} of {wanted.sum():,} images whose file is missing or damaged, "
                f"so gates fail: {a_few(left_out)}. {name} ",
                reason,
                ". Restore the files, or remove their labels.",
            ),
        )
    if not only_predicted:
        _note_unpredicted(data, wanted & ~lost, named, notices)
    return replace(data, left_out=left_out), wanted & ~lost


def _only(named: Flags, notices: list[str]) -> Flags:
    if not named.any():
        raise InputError(
            Option("only_predicted_images", True), " leaves no image, because there are no predictions."
        )
    if not named.all():
        notices.append(
            f"Left out {(~named).sum():,} of {len(named):,} images, which the predictions do not name."
        )
    return named


def _split_of(named: Flags, inputs: InputPair, notices: list[str]) -> Flags:
    """Where the labels of several splits lie together: the smallest that holds every predicted image."""
    sets = inputs.truth.image_sets
    holding = [name for name, rows in sets.items() if 0 < named.sum() == named[rows].sum()]
    split = min(holding, key=lambda name: len(sets[name]), default=None)
    if split is None or len(sets[split]) == len(named):
        return np.ones(len(named), bool)
    notices.append(
        Message(
            f"Scored the {split!r} split, which holds every predicted image; ",
            remedy("{split} chooses another."),
        )
    )
    return np.isin(np.arange(len(named)), sets[split])


def _without_file(data: EvaluationData, inputs: InputPair, named: Flags) -> Flags:
    """The images whose boxes cannot be put in pixels, or that the model cannot have seen."""
    unknown = np.isnan(data.images.size[:, 0])
    lost = np.zeros(len(unknown), bool)
    if not unknown.any():
        return lost
    for boxes in (data.objects, data.predictions):
        lost[boxes.image[np.isnan(boxes.xywh[:, 0]) & unknown[boxes.image]]] = True
    if unknown.all() and lost.any():
        searched = f", and none of its images is in {data.image_source}" if data.image_source else ""
        raise InputError(
            f"The boxes need the images' sizes, which {inputs.truth.label} does not give{searched}. ",
            remedy("Pass the folder that holds these images as {images}."),
        )
    # YOLO walks the images, not the labels. A prediction on an absent one shows that it ran on a fuller copy.
    if inputs.truth.format == "YOLO" and data.image_source and not (unknown.all() or named[unknown].any()):
        return lost | (unknown & np.isin(np.arange(len(unknown)), data.objects.image))
    return lost


def _reason(data: EvaluationData, row: int) -> str:
    try:
        if data.image_source is not None:
            data.image_source.size(data.named_images, row)
    except UnreadableImageError as error:
        return error.reason
    return "has no stated size"


def _note_unpredicted(data: EvaluationData, kept: Flags, named: Flags, notices: list[str]) -> None:
    bare = kept.copy()
    bare[data.predictions.image] = False
    if count := bare.sum():
        have, their = ("has", "its") if count == 1 else ("have", "their")
        notice = f"{count:,} of {kept.sum():,} images {have} no predictions; {their} objects count as missed."
        subset = remedy(
            " If the model ran on a subset, pass {only_predicted_images}.", only_predicted_images=True
        )
        notices.append(Message(notice, subset if 0 < named.sum() < kept.sum() / 2 else ""))
