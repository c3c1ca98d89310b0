"""Whether a restored report is the one that was saved."""

from dataclasses import fields, is_dataclass

import numpy as np
import pandas as pd

from detviz.data.tables import Provenance
from detviz.errors import Message
from detviz.geometry import Shapes
from detviz.results.report import Report
from detviz.results.tables import table

__all__ = ["assert_same_report", "assert_same_value"]


def assert_same_value(restored, original, place="value"):
    """Equal, and of the same type, all the way down."""
    restored, original = (one[:] if isinstance(one, Message) else one for one in (restored, original))
    assert type(restored) is type(original), place
    if isinstance(original, Provenance):  # the user's own object in memory is never saved
        assert restored == original._replace(in_memory=None), place
    elif isinstance(original, Shapes):
        assert_same_value(restored.to_coco(), original.to_coco(), place)
    elif is_dataclass(original):
        for name in {field.name for field in fields(original)}:
            assert_same_value(getattr(restored, name), getattr(original, name), f"{place}.{name}")
    elif isinstance(original, dict):
        assert list(restored) == list(original), place
        assert_same_value(list(restored.values()), list(original.values()), place)
    elif isinstance(original, list | tuple):
        for one, other in zip(restored, original, strict=True):
            assert_same_value(one, other, place)
    elif isinstance(original, np.ndarray | pd.Categorical):
        assert_same_value(restored.tolist(), original.tolist(), place)
    else:
        assert restored == original or (restored != restored and original != original), place


def assert_same_report(restored, original):
    assert_same_value(restored.data, original.data, "data")
    assert_same_value(restored.view.matching.settings, original.view.matching.settings, "settings")
    assert_same_value(restored.view.point.setting, original.view.point.setting)
    for name in ("model", "iou_threshold", "confidence", "scopes", "notices"):
        assert_same_value(getattr(restored, name), getattr(original, name), name)
    for name, member in vars(Report).items():
        if isinstance(member, table) and hasattr(original, name):
            assert getattr(restored, name).equals(getattr(original, name)), name
