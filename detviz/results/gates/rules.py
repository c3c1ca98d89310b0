"""What a model must reach: gates from a dict or a YAML file, checked on entry."""

import math
import os
import reprlib
from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import yaml

from detviz._support.loading import read_text, read_yaml
from detviz.analysis.comparison.resampled_metrics import checked_metric
from detviz.analysis.metrics.registry import METRICS
from detviz.analysis.metrics.requirements import FALSE_ALARMS
from detviz.errors import InputError, unknown_name

__all__ = ["Gate", "Gates", "NoRegression"]

_KEYS = {"map": "map", "map_50": "ap50", "map_75": "ap75", "ap": "map"}  # from a gate's name to the summary's
_KEYS |= {name: name for name in METRICS if METRICS[name].gated or name == FALSE_ALARMS}
_OVERALL = ("thresholds", "gated_metrics", "per_class_gated")
_SWITCH = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}
_ROUNDING = 1e-12  # a perfect AP comes out a few bits under 1, and must meet a floor of 1


@dataclass(frozen=True)
class Gate:
    """A floor, or for false alarms a ceiling, on the whole report or on one class or scope."""

    metric: str  # as the user spelt it
    passes_at: float
    warns_at: float
    class_name: str | None = None
    scope: tuple[str, str] | None = None  # a tag, and its value as text

    @property
    def is_default(self) -> bool:
        """Whether nobody wrote it down."""
        return self is _DEFAULTS.get(self.key)

    @property
    def is_overall(self) -> bool:
        return self.class_name is None and self.scope is None

    @property
    def is_ceiling(self) -> bool:
        return self.metric == FALSE_ALARMS

    @property
    def limit(self) -> str:
        return "ceiling" if self.is_ceiling else "floor"

    @property
    def key(self) -> str:
        """The metric's name in `Report.summary`."""
        return _KEYS.get(self.metric, self.metric)

    @property
    def class_key(self) -> str | None:
        """Its name in `Report.per_class`, if classes have it."""
        return METRICS[self.key].by_class

    def status(self, value: float) -> str:
        """
        >>> [Gate("map", 0.7, 0.5).status(value) for value in (0.7, 0.5, 0.49, math.nan)]
        ['pass', 'warn', 'fail', 'fail']
        """
        margin = self.margin(value) + _ROUNDING
        return "pass" if margin >= 0 else "warn" if margin >= -abs(self.passes_at - self.warns_at) else "fail"

    def margin(self, value: float) -> float:
        """How far the value is on the right side of passing."""
        return -math.inf if math.isnan(value) else (value - self.passes_at) * (-1 if self.is_ceiling else 1)


@dataclass(frozen=True)
class NoRegression:
    metrics: tuple[str, ...] = ("map",)
    tolerance: float = 0  # a drop that is accepted even if it is real
    by_class: bool = True
    by_scope: bool = True


_DEFAULTS = {gate.key: gate for gate in (Gate("map", 0.7, 0.5), Gate("map_50", 0.8, 0.6))}


@dataclass(frozen=True)
class Gates:
    gated: tuple[Gate, ...] = tuple(_DEFAULTS.values())
    per_class: bool = False
    no_regression: NoRegression | None = None

    @staticmethod
    def of(source: Any) -> "Gates":
        """From a dict, the path of a YAML file, or None for the defaults."""
        if source is None or isinstance(source, Gates):
            return source or Gates()
        path = Path(source).expanduser() if isinstance(source, str | os.PathLike) else None
        stated = source if path is None else read_yaml(path)
        try:
            gates = _parsed(stated)
            if path is not None:
                _check_no_repeats(yaml.compose(read_text(path), yaml.BaseLoader))
        except InputError as error:
            raise InputError(f"{path or 'gates'}: ", error) from None
        return gates


def _check_no_repeats(node: yaml.Node | None) -> None:
    """PyYAML keeps the last of two equal keys, which would drop a gate without a word."""
    if not isinstance(node, yaml.MappingNode):
        return
    seen = set()
    for key, _ in node.value:
        if key.value in seen:
            raise InputError(f"line {key.start_mark.line + 1} repeats {key.value!r}. Merge the two.")
        seen.add(key.value)
    for _, value in node.value:
        _check_no_repeats(value)


def _parsed(source: Any) -> Gates:
    if isinstance(source, Mapping) and (metric := next((key for key in source if key in _KEYS), None)):
        floor = source[metric] if isinstance(source[metric], int | float) else 0.9
        example = {"thresholds": {metric: {f"pass_{Gate(metric, 0, 0).limit}": floor}}}
        raise InputError(f"{metric} belongs under thresholds, with its floor: write {example}.")
    stated = _mapping(source, "The top level", (*_OVERALL, "classes", "scopes", "no_regression"))
    floors = _gates(stated.get("thresholds", {}), "thresholds")
    parts, no_regression = _on_parts(stated), _no_regression(stated.get("no_regression", False))
    if stated.keys() & _OVERALL or not (parts or no_regression):
        floors = _DEFAULTS | floors
    # Floors that somebody wrote down apply, unless gated_metrics says otherwise.
    gated = _chosen(stated["gated_metrics"], floors) if "gated_metrics" in stated else floors
    per_class = _switch(stated.get("per_class_gated", False), "per_class_gated")
    return Gates((*gated.values(), *parts), per_class, no_regression)


def _gates(stated: Any, place: str) -> dict[str, Gate]:
    gates: dict[str, Gate] = {}
    for metric, given in _mapping(stated, place, _KEYS).items():
        gate = _gate(metric, given, f"{place}.{metric}")
        if (other := gates.setdefault(gate.key, gate)) is not gate:
            raise InputError(f"{other.metric} and {metric} are the same metric. Keep one in {place}.")
    return gates


def _on_parts(stated: Mapping[str, Any]) -> list[Gate]:
    gates = []
    for name, given in _named(stated.get("classes", {}), "classes"):
        for gate in _gates(given, f"classes.{name}").values():
            if not (gate.class_key or gate.is_ceiling):
                raise InputError(f"classes.{name}: a class has no {gate.metric}. Move it to thresholds.")
            gates.append(replace(gate, class_name=name))
    for tag, values in _named(stated.get("scopes", {}), "scopes"):
        for value, given in _named(values, f"scopes.{tag}"):
            gates += [
                replace(gate, scope=(tag, value)) for gate in _gates(given, f"scopes.{tag}.{value}").values()
            ]
    return gates


def _named(value: Any, place: str) -> list[tuple[str, Any]]:
    if not isinstance(value, Mapping):
        raise InputError(f"{place} must map names to their gates; got {reprlib.repr(value)}.")
    return [(str(name), given) for name, given in value.items()]


def _no_regression(given: Any) -> NoRegression | None:
    if not isinstance(given, Mapping):
        return NoRegression() if _switch(given, "no_regression") else None
    stated = _mapping(given, "no_regression", ("metrics", "tolerance", "by_class", "by_scope"))
    metrics = stated.get("metrics", "map")
    return NoRegression(
        tuple(
            dict.fromkeys(
                map(checked_metric, metrics if isinstance(metrics, list | tuple) and metrics else [metrics])
            )
        ),
        _number(stated.get("tolerance", 0), "no_regression.tolerance"),
        *(_switch(stated.get(name, True), f"no_regression.{name}") for name in ("by_class", "by_scope")),
    )


def _switch(value: Any, place: str) -> bool:
    if (is_on := _SWITCH.get(str(value).lower())) is None:
        raise InputError(f"{place} must be true or false; got {reprlib.repr(value)}.")
    return is_on


def _chosen(metrics: Any, floors: dict[str, Gate]) -> dict[str, Gate]:
    names = [metrics] if isinstance(metrics, str) and metrics else metrics
    if not isinstance(names, list | tuple) or not names or not all(isinstance(name, str) for name in names):
        raise InputError(
            f"gated_metrics must list metrics, as in [map, recall]; got {reprlib.repr(metrics)}."
        )
    for name in names:
        if name not in _KEYS:
            raise unknown_name("metric in gated_metrics:", name, _KEYS)
        if _KEYS[name] not in floors:
            raise InputError(
                f"{name} is gated but has no floors. "
                f"Add to thresholds, for example, {name}: {{pass_floor: 0.8, warn_floor: 0.7}}"
            )
    return {_KEYS[name]: floors[_KEYS[name]] for name in names}


def _gate(metric: str, given: Any, place: str) -> Gate:
    limit = Gate(metric, 0, 0).limit
    passing, warning, most = f"pass_{limit}", f"warn_{limit}", math.inf if limit == "ceiling" else 1
    if isinstance(given, int | float):
        raise InputError(f"{place} must name its {limit}: write {{'{passing}': {given}}}.")
    stated = _mapping(given, place, (passing, warning))
    if passing not in stated:
        raise InputError(f"{place} has no {passing}. Add one, {_range(most)}.")
    numbers = {name: _number(value, f"{place}.{name}", most) for name, value in stated.items()}
    gate = Gate(metric, numbers[passing], numbers.get(warning, numbers[passing]))
    if gate.margin(gate.warns_at) > 0:
        side = "below" if gate.is_ceiling else "above"
        raise InputError(
            f"{place} has {warning} {gate.warns_at:g} {side} {passing} {gate.passes_at:g}. Exchange them."
        )
    return gate


def _range(most: float) -> str:
    return "from 0 to 1" if most == 1 else "from 0 up"


def _number(value: Any, place: str, most: float = 1) -> float:
    try:
        number = math.nan if isinstance(value, bool) else float(value)
    except (TypeError, ValueError, OverflowError):
        number = math.nan
    if not (0 <= number <= most and math.isfinite(number)):
        raise InputError(f"{place} must be a number {_range(most)}, such as 0.75; got {reprlib.repr(value)}.")
    return number


def _mapping(value: Any, place: str, keys: Collection[str]) -> Mapping[str, Any]:
    if not isinstance(value, Mapping):
        found = "nothing" if value is None else reprlib.repr(value)
        raise InputError(f"{place} must be a mapping with keys such as {next(iter(keys))}; got {found}.")
    if unknown := [key for key in value if key not in keys]:
        raise unknown_name(f"key in {place.lower()}:", unknown[0], keys)
    return value
