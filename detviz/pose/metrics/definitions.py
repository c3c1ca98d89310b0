"""The seven metrics: their parameters, and the value that each gives a label in a frame."""

from collections.abc import Mapping
from functools import reduce
from typing import Annotated, Any, ClassVar, Literal

import msgspec
import numpy as np
import pandas as pd
from numpy.typing import NDArray

from detviz.errors import InputError, a_few, unknown_name
from detviz.pose.files.named_arrays import Block, NamedArray, align
from detviz.pose.files.npz import MissingDataError
from detviz.pose.files.toml import convert
from detviz.pose.metrics import classification
from detviz.pose.skeletons import LIMBS

__all__ = [
    "METRICS",
    "BoneLength",
    "Decision",
    "DecisionCurve",
    "PoseMetric",
    "Values",
    "coordinate_names",
    "metric_named",
    "present",
]

Values = NDArray[np.floating]


class PoseMetric(msgspec.Struct, frozen=True, kw_only=True):
    """A metric's fields are its parameters."""

    name: ClassVar[str]
    headline: ClassVar[str]  # the column of the one number that ranks algorithms
    title: ClassVar[str]  # of the headline
    error_title: ClassVar[str]  # of a frame's error
    higher_is_better: ClassVar[bool] = True
    outputs: ClassVar[tuple[str, ...]]  # the names of the arrays that `measure` returns
    is_flag: ClassVar[bool] = False  # whether their values are only 0, 1 and NaN
    needs_truth: ClassVar[bool] = True
    skips_unpredicted: ClassVar[bool] = False
    default_group_by: ClassVar[tuple[str, ...]] = ()
    default_aggregations: ClassVar[dict[str, str]] = {}  # column: function; the headline is one of them

    def operands(self, inputs: list[NamedArray], notices: list[str]) -> list[NamedArray]:
        """From the predictions and any truth, the arrays of equal axes whose blocks `measure` takes."""
        raise NotImplementedError

    def measure(self, blocks: list[Block]) -> list[NDArray[Any]]:
        """The (frames, labels) values of each output."""
        raise NotImplementedError

    def errors(self, values: Values) -> Values:
        """How wrong each of the (labels, frames) values is; 0 is perfect."""
        return values


class MissingPoints(PoseMetric, frozen=True, kw_only=True):
    name = "missing_points"
    headline, title, error_title = "detection_rate", "Detection rate", "Share of points missing"
    outputs, is_flag, needs_truth = ("missing",), True, False
    default_aggregations: ClassVar = {
        "detection_rate": "one_minus_mean",
        "missing": "sum",
        "support": "count",
    }

    min_confidence: float | None = None

    def operands(self, inputs: list[NamedArray], notices: list[str]) -> list[NamedArray]:
        (predictions,) = inputs
        if self.min_confidence is None:
            return [predictions]
        columns = predictions.names["data"]
        if not (confidence := [name for name in columns if _is_confidence(name)]):
            raise InputError(f"there is no confidence among {a_few(columns)}. Leave out min_confidence.")
        return [predictions, predictions.select("data", confidence[:1])]

    def measure(self, blocks: list[Block]) -> list[NDArray[Any]]:
        found = present(blocks[0])
        if self.min_confidence is not None:
            found &= blocks[1][0] >= self.min_confidence
        return [~found]


class BoneLength(PoseMetric, frozen=True, kw_only=True):
    name = "bone_length"
    headline, title = "cv", "Variation of bone length"
    error_title = "Relative deviation from the usual length"
    outputs, higher_is_better, needs_truth = ("bone_length",), False, False
    default_group_by = ("dataset", "session", "sequence", "subject", "camera", "label")
    default_aggregations: ClassVar = {"mean": "mean", "std": "std", "cv": "cv"}

    bones: dict[str, tuple[str, str]] = msgspec.field(default_factory=LIMBS.copy)

    def operands(self, inputs: list[NamedArray], notices: list[str]) -> list[NamedArray]:
        points = _coordinates(inputs[0])
        joints = points.names["label"]
        whole = {bone: ends for bone, ends in self.bones.items() if set(ends) <= set(joints)}
        if not whole:
            raise MissingDataError(
                f"no bone has both its joints among {a_few(joints)}. Name pairs of them as bones."
            )
        if broken := [bone for bone in self.bones if bone not in whole]:
            notices.append(f"left out {len(broken)} bones that lack a joint: {a_few(broken)}.")
        return [
            points.select("label", ends).rename("label", list(whole))
            for ends in zip(*whole.values(), strict=True)
        ]

    def measure(self, blocks: list[Block]) -> list[NDArray[Any]]:
        return [_distance(blocks[0], blocks[1])]

    def errors(self, values: Values) -> Values:
        usual = pd.DataFrame(values.T).median().where(lambda length: length > 0).to_numpy()
        return np.abs(values / usual[:, None] - 1)


class _AgainstTruth(PoseMetric, frozen=True, kw_only=True):
    broadcast_single: bool = False

    def operands(self, inputs: list[NamedArray], notices: list[str]) -> list[NamedArray]:
        predictions, truth = self._columns(*inputs)
        return list(align(predictions, truth, notices, broadcast_single=self.broadcast_single))

    def _columns(self, predictions: NamedArray, truth: NamedArray) -> tuple[NamedArray, NamedArray]:
        predictions, truth = _coordinates(predictions), _coordinates(truth)
        ours, theirs = predictions.names["data"], truth.names["data"]
        if len(ours) == len(theirs) == 1:
            return predictions, truth
        if set(ours) != set(theirs):
            raise InputError(
                f"the predictions' coordinates are {a_few(ours)}, but the truth's are {a_few(theirs)}. "
                "Choose arrays with the same coordinates."
            )
        return predictions, truth.select("data", ours)


class Pck(_AgainstTruth, frozen=True, kw_only=True):
    name = "pck"
    headline, title, error_title = "pck", "PCK", "Share of points wrong"
    outputs, is_flag = ("pck",), True
    default_aggregations: ClassVar = {"pck": "mean", "correct": "sum", "support": "count"}

    threshold: Annotated[float, msgspec.Meta(ge=0)]

    def measure(self, blocks: list[Block]) -> list[NDArray[Any]]:
        correct = (self.distances(blocks) <= self.threshold).astype(np.float32)
        correct[~present(blocks[1])] = np.nan
        return [correct]

    def distances(self, blocks: list[Block]) -> Values:
        return _distance(blocks[0], blocks[1])

    def errors(self, values: Values) -> Values:
        return 1 - values


class DistanceError(_AgainstTruth, frozen=True, kw_only=True):
    name = "distance_error"
    headline, title, error_title = "mean", "Mean distance", "Mean distance"
    outputs, higher_is_better, skips_unpredicted = ("distance_error",), False, True
    default_aggregations: ClassVar = {name: name for name in ("mean", "std", "min", "max", "count")}

    norm: Literal["l2", "l1", "L2", "L1"] = "l2"

    def measure(self, blocks: list[Block]) -> list[NDArray[Any]]:
        return [_distance(blocks[0], blocks[1], manhattan=self.norm.lower() == "l1")]


class Decision(_AgainstTruth, frozen=True, kw_only=True):
    """A metric of yes-or-no labels. It is computed from a group's pooled frames."""

    error_title = "Share of decisions wrong"
    outputs, skips_unpredicted = ("predictions", "ground_truth"), True

    def _columns(self, predictions: NamedArray, truth: NamedArray) -> tuple[NamedArray, NamedArray]:
        for columns in (predictions.names["data"], truth.names["data"]):
            if len(columns) > 1:
                raise InputError(
                    f"{self.name} needs one value per label, but there are {a_few(columns)}. "
                    "Choose another key, or one of these with `data`."
                )
        return predictions, truth

    def measure(self, blocks: list[Block]) -> list[NDArray[Any]]:
        (predicted,), (truth,) = blocks
        _require_flags(truth, "the ground truth holds", "Choose an array of true and false.")
        return [np.where(present([predicted, truth]), predicted, np.nan), truth]

    def scores(self, predicted: Values, truth: NDArray[np.bool_]) -> dict[str, float]:
        raise NotImplementedError

    def decide(self, predicted: Values, threshold: float) -> NDArray[np.bool_]:
        return predicted == 1


class ConfusionMatrix(Decision, frozen=True, kw_only=True):
    name = "confusion_matrix"
    headline, title, is_flag = "f1", "F1", True

    def measure(self, blocks: list[Block]) -> list[NDArray[Any]]:
        _require_flags(blocks[0][0], "the predictions hold", "For scores, use roc_auc or pr_curve.")
        return super().measure(blocks)

    def scores(self, predicted: Values, truth: NDArray[np.bool_]) -> dict[str, float]:
        return classification.confusion_scores(truth, predicted == 1)


class DecisionCurve(Decision, frozen=True, kw_only=True):
    """A metric of scores, over all thresholds."""

    axes: ClassVar[tuple[str, str]]  # the curve's x and y columns
    _trace: ClassVar[Any]
    _summarize: ClassVar[Any]

    negate_scores: bool = False

    def curve(self, predicted: Values, truth: NDArray[np.bool_]) -> pd.DataFrame:
        """The curve's points, with thresholds in the predictions' own units."""
        sign = -1 if self.negate_scores else 1
        points = self._trace(truth, sign * predicted)
        return points.assign(threshold=sign * points["threshold"])

    def scores(self, predicted: Values, truth: NDArray[np.bool_]) -> dict[str, float]:
        return self._summarize(self.curve(predicted, truth), truth)

    def decide(self, predicted: Values, threshold: float) -> NDArray[np.bool_]:
        return predicted <= threshold if self.negate_scores else predicted >= threshold


class RocAuc(DecisionCurve, frozen=True, kw_only=True):
    name = "roc_auc"
    headline, title, axes = "auc", "Area under the ROC curve", ("false_positive_rate", "true_positive_rate")
    _trace, _summarize = staticmethod(classification.roc_curve), staticmethod(classification.roc_scores)


class PrCurve(DecisionCurve, frozen=True, kw_only=True):
    name = "pr_curve"
    headline, title, axes = "ap", "Average precision", ("recall", "precision")
    _trace, _summarize = staticmethod(classification.pr_curve), staticmethod(classification.pr_scores)


METRICS: dict[str, type[PoseMetric]] = {
    kind.name: kind
    for kind in (MissingPoints, BoneLength, Pck, DistanceError, ConfusionMatrix, RocAuc, PrCurve)
}


def metric_named(
    name: object, parameters: Mapping[str, Any], *, other_keys: tuple[str, ...] = ()
) -> PoseMetric:
    """Build a metric. `other_keys` are the caller's own settings, offered for a misspelt parameter too."""
    if not isinstance(name, str) or name not in METRICS:
        raise unknown_name("metric", name, METRICS)
    known = (*METRICS[name].__struct_fields__, *other_keys)
    for key, value in parameters.items():
        if key not in known:
            raise unknown_name(f"{name} setting", key, known)
        if isinstance(value, float) and np.isnan(value):
            raise InputError(f"{key} is NaN. Give it a number.")
    own = {key: value for key, value in parameters.items() if key not in other_keys}
    plain = {key: value.item() if isinstance(value, np.generic) else value for key, value in own.items()}
    return convert(plain, METRICS[name])


def present(block: Block) -> NDArray[np.bool_]:
    """Where every value of a point is a finite number."""
    return reduce(np.logical_and, map(np.isfinite, block))


def _distance(first: Block, second: Block, *, manhattan: bool = False) -> Values:
    """NaN where either point is missing."""
    total = np.zeros(first[0].shape)
    with np.errstate(invalid="ignore", over="ignore"):
        for ours, theirs in zip(first, second, strict=True):
            gap = ours - theirs
            total += (np.abs if manhattan else np.square)(gap, out=gap)
    total[np.isinf(total)] = np.nan
    return total if manhattan else np.sqrt(total, out=total)


def _is_confidence(column: str) -> bool:
    return any(word in column.lower() for word in ("conf", "score", "visib", "likelihood"))


def coordinate_names(columns: list[str]) -> list[str]:
    """Those names on a data axis that say where a point is."""
    coordinates = [name for name in columns if name.startswith("coordinate_") or name in ("x", "y", "z")]
    return coordinates or [name for name in columns if not _is_confidence(name)]


def _coordinates(points: NamedArray) -> NamedArray:
    columns = points.names["data"]
    if not (coordinates := coordinate_names(columns)):
        raise InputError(f"there are no coordinates among {a_few(columns)}. Choose an array of points.")
    return points.select("data", coordinates)


def _require_flags(values: Values, holder: str, fix: str) -> None:
    if (others := values[(values != 0) & (values != 1) & ~np.isnan(values)]).size:
        raise InputError(f"{holder} {others[0]:g}, where only 0, 1 and NaN make sense. {fix}")
