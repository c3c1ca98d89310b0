"""`compute_metrics` for the `Trainer` of Hugging Face's transformers."""

from collections.abc import Mapping, Sequence
from types import SimpleNamespace
from typing import Any

import numpy as np
from PIL import Image

from detviz.data.readers.processor_labels import RESIZED, scale_of
from detviz.errors import InputError
from detviz.results.report import Report
from detviz.training.adapters.coco_keys import coco_scores
from detviz.training.evaluator import Evaluator

__all__ = ["TrainerMetrics"]


class TrainerMetrics:
    """Scores a DETR-like model in every evaluation of a `Trainer`, and keeps the whole `report`.

        metrics = TrainerMetrics(image_processor, model.config.id2label)
        Trainer(..., compute_metrics=metrics, preprocess_logits_for_metrics=metrics.update)

    It needs both hooks, because the `Trainer` joins and cuts the labels of different images before
    `compute_metrics` gets them. The other arguments are those of `Evaluator`.
    """

    def __init__(self, image_processor: Any, class_names: Any = None, **options: Any) -> None:
        if not hasattr(image_processor, "post_process_object_detection"):
            raise InputError(
                f"Give the model's image processor first; got a {type(image_processor).__name__}."
            )
        self.report: Report | None = None  # of the last evaluation
        self._processor, self._has_batches = image_processor, False
        self._resized: dict[tuple[int, ...], list[int]] = {}
        # A model learns fractions of the padded input from padded labels, and else fractions of the image.
        frames = ("image", "padded input") if getattr(image_processor, "do_pad", False) else ("image",)
        self._evaluators = {frame: Evaluator(class_names, **options) for frame in frames}

    def update(self, outputs: Sequence[Any], labels: Sequence[Mapping[str, Any]]) -> Any:
        """Adds a batch. Returns a stand-in for its outputs, so that the `Trainer` does not hoard them."""
        logits, boxes, *_ = (output for output in outputs if getattr(output, "ndim", 0) == 3)
        targets = [{**image, RESIZED: self._before_padding(image)} for image in labels]
        stretch = np.array([scale_of(image, "An image")[0] for image in targets])
        for frame, evaluator in self._evaluators.items():
            fractions = boxes.float()
            if frame != "image":
                fractions = fractions * fractions.new_tensor(stretch[:, None])
            found = self._processor.post_process_object_detection(
                SimpleNamespace(logits=logits.float(), pred_boxes=fractions),
                threshold=0,
                target_sizes=[image["orig_size"].tolist() for image in labels],
            )
            evaluator.update(found, targets)
        self._has_batches = True
        return logits.new_zeros(len(logits))

    def __call__(self, _predictions: Any, compute_result: bool = True) -> dict[str, float]:
        """COCO's statistics, as `map`, `map_50` and so on. The next evaluation then starts afresh."""
        if not self._has_batches:
            raise InputError(
                "No batch has arrived. Also give the Trainer preprocess_logits_for_metrics=metrics.update."
            )
        if not compute_result:
            return {}
        wholes = {frame: evaluator.all_gather() for frame, evaluator in self._evaluators.items()}
        for evaluator in self._evaluators.values():
            evaluator.reset()
        frame = "image"
        if len(wholes) > 1:  # a frame that is only tried earns no warning
            frame = max(wholes, key=lambda each: wholes[each]._report(None, lambda *_: None).summary["map"])
        self.report = wholes[frame].compute(metadata={"fractions_of": frame} if len(wholes) > 1 else None)
        self._has_batches = False
        return coco_scores(self.report)

    def _before_padding(self, labels: Mapping[str, Any]) -> Any:
        """The `Trainer` withholds `pixel_mask`, so the processor is asked what it makes of such an image."""
        if len(self._evaluators) == 1:
            return labels.get("size")
        if (size := tuple(labels["orig_size"].tolist())) not in self._resized:
            blank = Image.new("RGB", (size[1], size[0]))
            self._resized[size] = list(self._processor(blank, do_pad=False)["pixel_values"][0].shape[-2:])
        return self._resized[size]
