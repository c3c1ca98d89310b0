"""What a confidence is asked to achieve, checked on entry."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from detviz.errors import InputError, unknown_name

__all__ = ["BEST_F1", "FALSE_ALARMS", "Requirement", "checked_certainty", "requirements"]

FALSE_ALARMS = "false_alarms_per_image"


@dataclass(frozen=True)
class Requirement:
    """A floor on precision or recall, a ceiling on false alarms per image, or the best F1."""

    metric: str
    value: float

    @classmethod
    def checked(cls, metric: str, value: Any) -> "Requirement":
        number = _number(value)
        if metric == FALSE_ALARMS and not 0 <= number < np.inf:
            raise InputError(f"{metric} must be a number from 0 up; got {value!r}.")
        if metric != FALSE_ALARMS and not 0 < number <= 1:
            raise InputError(f"{metric} must be above 0 and at most 1, such as 0.9 for 90 %; got {value!r}.")
        return cls(metric, number)

    def margin(self, reached: NDArray[np.float64]) -> NDArray[np.float64]:
        """Not negative where the requirement is met."""
        return self.value - reached if self.metric == FALSE_ALARMS else reached - self.value

    def describe(self, value: float) -> str:
        if self.metric == FALSE_ALARMS:
            return f"{value:.3g} false alarms per image"
        return f"F1 {value:.3f}" if self == BEST_F1 else f"{100 * value:.4g} % {self.metric}"


BEST_F1 = Requirement("f1", 0)


def requirements(
    options: Mapping[str, Any], classes: Sequence[str], per_class: Any
) -> dict[str, Requirement] | Requirement:
    """One for all classes pooled, or one by class name.

    An option is a number, or numbers by class. A class that none names gets the number, or else the best F1.
    """
    if not isinstance(per_class, bool | np.bool_):
        raise InputError(f"per_class must be True or False; got {per_class!r}.")
    given = {metric: value for metric, value in options.items() if value is not None}
    by_class = {metric: value for metric, value in given.items() if isinstance(value, Mapping | pd.Series)}
    common = [Requirement.checked(metric, value) for metric, value in given.items() if metric not in by_class]
    if len(common) > 1:
        raise InputError(
            f"thresholds() takes one of {', '.join(options)}, such as precision=0.9; "
            f"got {' and '.join(each.metric for each in common)}."
        )
    named: dict[str, Requirement] = {}
    for metric, values in by_class.items():
        for key, value in values.items():
            if (name := str(key)) not in classes:
                raise unknown_name(f"class in {metric}:", name, classes)
            if name in named:
                raise InputError(
                    f"{name!r} has both {named[name].metric} and {metric}. Keep one for a class."
                )
            named[name] = Requirement.checked(metric, value)
    default = common[0] if common else BEST_F1
    return dict.fromkeys(classes, default) | named if per_class or by_class else default


def checked_certainty(certainty: Any) -> float:
    """None becomes a half: a requirement that is only just met here is met as often as not elsewhere."""
    number = 0.5 if certainty is None else _number(certainty)
    if not 0.5 <= number < 1:
        raise InputError(f"certainty must be from 0.5 to under 1, such as 0.95; got {certainty!r}.")
    return number


def _number(value: Any) -> float:
    return float(value) if isinstance(value, Real) and not isinstance(value, bool) else np.nan
