"""`compute_metrics` for the `Trainer` of Hugging Face's transformers."""

from collections.abc import Mapping, Sequence
from types import SimpleNamespace
from typing import Any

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
        self._processor, self._evaluator = image_processor, Evaluator(class_names, **options)
        self._has_batches = False

    def update(self, outputs: Sequence[Any], labels: Sequence[Mapping[str, Any]]) -> Any:
        """Adds a batch. Returns a stand-in for its outputs, so that the `Trainer` does not hoard them."""
        logits, boxes, *_ = (output for output in outputs if getattr(output, "ndim", 0) == 3)
        found = self._processor.post_process_object_detection(
            SimpleNamespace(logits=logits.float(), pred_boxes=boxes.float()),
            threshold=0,
            target_sizes=[image["orig_size"].tolist() for image in labels],
        )
        self._evaluator.update(found, list(map(dict, labels)))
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
        whole = self._evaluator.all_gather()
        self._evaluator.reset()
        self._has_batches, self.report = False, whole.compute()
        return coco_scores(self.report)
