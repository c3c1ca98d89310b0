"""`Evaluator`: batches in, a report out."""

import sys
import warnings
from collections.abc import Mapping, Sequence
from copy import copy
from dataclasses import replace
from functools import partial
from typing import Any

from typing_extensions import Self

from detviz._support.loading import bulk_parsing
from detviz.data.images.stores import image_source
from detviz.data.readers.batches import read_batch
from detviz.doctor import examine
from detviz.errors import InputError, Option, unknown_name
from detviz.evaluation import checked_options
from detviz.evaluation.stages import prepare
from detviz.geometry.box_formats import BOX_FORMATS
from detviz.results.metadata import checked_metadata
from detviz.results.report import Report
from detviz.training.epoch import Epoch
from detviz.training.repairs import (
    Tell,
    checked_class_names,
    with_class_names,
    with_usable_scores,
    with_usable_targets,
)

__all__ = ["Evaluator"]


class Evaluator:
    """Collects the batches of a validation loop, and scores them as `evaluate` would score them all.

    It keeps plain copies, and no tensor. An untrained model, NaN or an empty epoch raises nothing, and a
    wrong convention gives one warning and a notice in every report.

    Args:
        class_names: The names of the targets' labels: a list from label 0, or a dict by label.
        target_box_format: As `box_format`, but for the targets.
        **options: Those of `evaluate`.

    >>> evaluator = Evaluator(["cat"])
    >>> target = {"boxes": [[10, 10, 50, 50]], "labels": [0]}
    >>> evaluator.update([target | {"scores": [0.9]}], [target])
    >>> evaluator.compute()
    <Report: model on ground truth, mAP 1.000>
    """

    def __init__(
        self,
        class_names: Sequence[str] | Mapping[int, str] | None = None,
        *,
        target_box_format: str | None = None,
        **options: Any,
    ) -> None:
        if target_box_format not in (None, *BOX_FORMATS):
            raise unknown_name(Option("target_box_format"), target_box_format, BOX_FORMATS)
        if options.get("split") is not None:
            raise InputError(
                "split is for data sets in files. An Evaluator scores the batches that it is given."
            )
        self._class_names = checked_class_names(class_names)
        self._target_box_format = target_box_format
        self._options = checked_options(options)
        self._epoch = Epoch()
        self._told: set[str] = set()

    def __repr__(self) -> str:
        return f"<Evaluator: {len(self._epoch.targets):,} images>"

    def update(self, predictions: Any, targets: Any) -> None:
        """Add a batch: for each image, the model's output and its labels, in any per-image form.

        An image whose `image_id` or file name came before, as from a distributed sampler, counts once.
        """
        geometry = self._options.read_as
        self._epoch.add(
            read_batch(predictions, "predictions", geometry), read_batch(targets, "targets", geometry)
        )

    def merge(self, other: "Evaluator") -> Self:
        """Add the batches of another evaluator, such as another process's. That one stays as it is."""
        if not isinstance(other, Evaluator) or other is self:
            raise InputError(
                f"merge takes another Evaluator; got {'itself' if other is self else repr(other)}."
            )
        ours, theirs = self._reading(), other._reading()
        if differing := [name for name in ours if ours[name] != theirs[name]]:
            raise InputError(f"These evaluators differ in {differing[0]}. Make both with the same arguments.")
        self._epoch.merge(other._epoch)
        return self

    def all_gather(self, group: Any = None) -> Self:
        """A new evaluator with the batches of every process of `torch.distributed`, which must all call this.

        In a single process it has the same batches. `group` is a process group.
        """
        distributed, epochs = sys.modules.get("torch.distributed"), [self._epoch]
        if distributed is not None and distributed.is_available() and distributed.is_initialized():
            epochs *= distributed.get_world_size(group)
            distributed.all_gather_object(epochs, self._epoch, group)
        whole = copy(self)
        whole.reset()
        for epoch in epochs:
            whole._epoch.merge(epoch)
        return whole

    def reset(self) -> None:
        """Forget all batches, for the next epoch."""
        self._epoch = Epoch()

    def compute(self, *, metadata: Mapping[str, Any] | None = None) -> Report:
        """The report on all batches since `reset`. `metadata`, such as the epoch, adds to the evaluator's."""
        return self._report(metadata, self._tell)

    def _report(self, metadata: Mapping[str, Any] | None, tell: Tell) -> Report:
        options = replace(self._options, metadata=self._options.metadata | checked_metadata(metadata))
        with bulk_parsing():
            truth, predicted = self._epoch.sides(options.read_as, self._target_box_format, tell)
            truth = with_class_names(with_usable_targets(truth, tell), self._class_names, tell)
            if (images := image_source(options.images)) is not None:
                truth = truth.with_image_source(images)
            doctor = partial(examine, on_mistake=partial(tell, "conventions"))
            return prepare(truth, with_usable_scores(predicted, tell), options, doctor=doctor).report()

    def _tell(self, subject: str, message: str) -> None:
        if subject not in self._told:
            self._told.add(subject)
            warnings.warn(f"detviz: {message}", stacklevel=2)

    def _reading(self) -> dict[str, Any]:
        """What decides the meaning of a batch."""
        return {
            "class_names": self._class_names,
            "geometry": self._options.geometry,
            "target_box_format": self._target_box_format,
            **vars(self._options.conventions),
        }
