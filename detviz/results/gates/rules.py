"""What a model must reach: gates from a dict or a YAML file, checked on entry."""

import math
import os
import reprlib
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml

from detviz._support.loading import read_text, read_yaml
from detviz.analysis.metrics.registry import METRICS
from detviz.errors import InputError, unknown_name

__all__ = ["Gate", "Gates"]

_KEYS = {"map": "map", "map_50": "ap50", "map_75": "ap75", "ap": "map"}  # from a gate's name to the summary's
_KEYS |= {name: name for name in METRICS if METRICS[name].gated}
_SWITCH = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}
_ROUNDING = 1e-12  # a perfect AP comes out a few bits under 1, and must meet a floor of 1


@dataclass(frozen=True)
class Gate:
    metric: str  # as the user spelt it
    pass_floor: float
    warn_floor: float

    @property
    def key(self) -> str:
        """The metric's name in `Report.summary`."""
        return _KEYS[self.metric]

    @property
    def class_key(self) -> str | None:
        """Its name in `Report.per_class`, if classes have it."""
        return METRICS[self.key].by_class

    def status(self, value: float) -> str:
        """
        >>> [Gate("map", 0.7, 0.5).status(value) for value in (0.7, 0.5, 0.49, math.nan)]
        ['pass', 'warn', 'fail', 'fail']
        """
        value += _ROUNDING
        return "pass" if value >= self.pass_floor else "warn" if value >= self.warn_floor else "fail"


_DEFAULTS = {gate.key: gate for gate in (Gate("map", 0.7, 0.5), Gate("map_50", 0.8, 0.6))}


@dataclass(frozen=True)
class Gates:
    gated: tuple[Gate, ...] = tuple(_DEFAULTS.values())
    per_class: bool = False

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
        example = {"thresholds": {metric: {"pass_floor": floor}}}
        raise InputError(f"{metric} belongs under thresholds, with its floor: write {example}.")
    stated = _mapping(source, "The top level", ("thresholds", "gated_metrics", "per_class_gated"))
    floors: dict[str, Gate] = {}
    for metric, given in _mapping(stated.get("thresholds", {}), "thresholds", _KEYS).items():
        gate = _gate(metric, given)
        if (other := floors.setdefault(gate.key, gate)) is not gate:
            raise InputError(f"{other.metric} and {metric} are the same metric. Keep one in thresholds.")
    floors = _DEFAULTS | floors
    # Floors that somebody wrote down apply, unless gated_metrics says otherwise.
    gated = _chosen(stated["gated_metrics"], floors) if "gated_metrics" in stated else floors
    per_class = _SWITCH.get(str(switch := stated.get("per_class_gated", False)).lower())
    if per_class is None:
        raise InputError(f"per_class_gated must be true or false; got {reprlib.repr(switch)}.")
    return Gates(tuple(gated.values()), per_class)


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


def _gate(metric: str, given: Any) -> Gate:
    if isinstance(given, int | float):
        raise InputError(f"thresholds.{metric} must name its floor: write {{'pass_floor': {given}}}.")
    floors = _mapping(given, f"thresholds.{metric}", ("pass_floor", "warn_floor"))
    if "pass_floor" not in floors:
        raise InputError(f"thresholds.{metric} has no pass_floor. Add one, from 0 to 1.")
    numbers = {name: _floor(value, f"thresholds.{metric}.{name}") for name, value in floors.items()}
    gate = Gate(metric, numbers["pass_floor"], numbers.get("warn_floor", numbers["pass_floor"]))
    if gate.warn_floor > gate.pass_floor:
        raise InputError(
            f"thresholds.{metric} has warn_floor {gate.warn_floor:g} above pass_floor {gate.pass_floor:g}. "
            "Exchange them."
        )
    return gate


def _floor(value: Any, place: str) -> float:
    try:
        number = math.nan if isinstance(value, bool) else float(value)
    except (TypeError, ValueError, OverflowError):
        number = math.nan
    if not 0 <= number <= 1:
        raise InputError(f"{place} must be a number from 0 to 1, such as 0.75; got {reprlib.repr(value)}.")
    return number


def _mapping(value: Any, place: str, keys: Collection[str]) -> Mapping[str, Any]:
    if not isinstance(value, Mapping):
        found = "nothing" if value is None else reprlib.repr(value)
        raise InputError(f"{place} must be a mapping with keys such as {next(iter(keys))}; got {found}.")
    if unknown := [key for key in value if key not in keys]:
        raise unknown_name(f"key in {place.lower()}:", unknown[0], keys)
    return value
