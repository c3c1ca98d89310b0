"""What `evaluate` decides from all of its data, and so no shard may decide from its own."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np

from detviz.data.annotations import Annotations
from detviz.data.invalid_boxes import is_many
from detviz.data.joining.images import image_keys
from detviz.data.joining.input_pair import Conventions, InputPair
from detviz.doctor import examine
from detviz.doctor.ambiguities import infer_images
from detviz.doctor.examination import infer
from detviz.errors import InputError, Message, remedy
from detviz.matching.impossible_boxes import are_many_outside
from detviz.training.shards.excerpts import excerpt, joined_excerpts, kind_of

__all__ = ["Ruling", "ShardEvidence", "rule"]

STRAYS = 100  # the images that a shard names, of those that only its predictions have


class Ruling(NamedTuple):
    """None leaves a question to the shard, whose answer is checked afterwards."""

    conventions: Conventions | None = None
    sizes_in_doubt: bool | None = None
    score_range: tuple[float, float] | None = None  # what is scaled onto 0 to 1


@dataclass
class ShardEvidence:
    """What one shard adds to those decisions. A worker fills it in."""

    ruling: Ruling
    excerpt_size: int
    faults: dict[str, tuple[int, int]] = field(default_factory=dict)
    outside: tuple[int, int] = (0, 0)  # labels outside their image, and all labels
    score_range: tuple[float, float] | None = None  # only where the format allows any
    strays: list[Any] = field(default_factory=list)
    excerpt: InputPair | None = None  # None without predictions
    given: Conventions = field(default_factory=Conventions)
    used: Conventions = field(default_factory=Conventions)
    options: dict[str, Any] = field(default_factory=dict)  # the doctor's

    def scaled(self, predicted: Annotations) -> Annotations:
        """With scores on the scale of all shards, once that is known."""
        if (score := predicted.unscaled_scores) is None:
            return predicted
        self.score_range = float(score.min(initial=0)), float(score.max(initial=1))
        low, high = self.ruling.score_range or self.score_range
        notices = tuple(notice for notice in predicted.notices if not notice.startswith("The scores of"))
        return replace(
            predicted, boxes=replace(predicted.boxes, score=(score - low) / (high - low)), notices=notices
        )

    def examine(self, inputs: InputPair, given: Conventions, **options: Any) -> tuple[InputPair, Conventions]:
        """Stands in for the input doctor."""
        inputs, _ = infer_images(inputs, given)
        self.given, self.used, self.options = given, self.ruling.conventions or given, options
        self.strays = image_keys(inputs.predicted.images)[inputs.image_rows < 0][:STRAYS].tolist()
        if len(inputs.predicted.boxes):
            self.excerpt = excerpt(inputs, self.excerpt_size)
            if self.ruling.conventions is None:
                try:
                    self.used = infer(inputs, given, class_agnostic=options["class_agnostic"])[1]
                except InputError:
                    self.used = given  # if the whole has this fault too, it is raised there
        return inputs, self.used

    def follows(self, ruling: Ruling) -> bool:
        """Whether what the shard decided for itself gives the same matches."""
        same_sizes = not self.outside[0] or are_many_outside(*self.outside) == ruling.sizes_in_doubt
        same_scale = self.score_range in (None, ruling.score_range)
        return same_sizes and same_scale and ruling.conventions in (None, self.used)


def rule(shards: Sequence[ShardEvidence]) -> tuple[list[Ruling], list[str]]:
    """Returns a ruling for each shard, and the doctor's notices. Raises InputError where `evaluate` would."""
    kinds: dict[Any, list[int]] = defaultdict(list)
    for row, shard in enumerate(shards):
        if shard.excerpt is not None:
            kinds[kind_of(shard.excerpt), repr(shard.given)].append(row)
    settled, notices = dict[int, Conventions](), list[str]()
    for rows in kinds.values():
        first = shards[rows[0]]
        pooled = joined_excerpts([part for row in rows if (part := shards[row].excerpt) is not None])
        examined, conventions = examine(pooled, first.given, **first.options)
        settled |= dict.fromkeys(rows, conventions)
        notices += examined.notices
    for fault in shards[0].faults:
        counts = np.array([shard.faults[fault] for shard in shards])
        count, total = counts.sum(axis=0).tolist()
        if count and is_many(count, total):
            fix = remedy(", or name the layout with {box_format}") if "box" in fault else ""
            raise InputError(
                f"{count:,} of {total:,} predictions have {fault}, most of all in shard "
                f"{counts[:, 0].argmax() + 1}. ",
                Message("Check the model's output", fix, "."),
            )
    doubted = are_many_outside(*np.sum([shard.outside for shard in shards], axis=0).tolist())
    ends = [0.0, 1.0, *(end for shard in shards for end in shard.score_range or ())]
    if (scale := (min(ends), max(ends))) != (0, 1):
        notices.append(f"The scores were scaled from {scale[0]:g} to {scale[1]:g} onto 0 to 1.")
    return [Ruling(settled.get(row), doubted, scale) for row in range(len(shards))], notices
