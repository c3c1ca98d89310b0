"""The gate against a baseline: no worse overall, in any class or in any scope, beyond chance."""

import pandas as pd

from detviz.analysis.comparison.baselines import regressions
from detviz.errors import ComparisonError
from detviz.matching.fingerprints import images_fingerprint, truth_classes
from detviz.matching.notices import describe_cap
from detviz.matching.operating_point import View
from detviz.matching.same_labels import label_difference
from detviz.matching.scopes import nested, scope_keys, scope_name
from detviz.results.gates.rules import NoRegression

__all__ = ["judged_against"]

SHARED = {
    "images": images_fingerprint,
    "geometry": lambda matching: (matching.data.geometry.name, matching.data.geometry.options()),
    "protocol or cap": lambda matching: (matching.protocol.name, describe_cap(matching)),
}


def judged_against(view: View, baseline: View, rule: NoRegression) -> pd.DataFrame:
    """The baseline keeps its own confidence, and takes the report's IoU threshold and scopes."""
    differing = [what for what, read in SHARED.items() if read(view.matching) != read(baseline.matching)]
    if how := label_difference(view.matching, baseline.matching):
        differing.append(f"ground truth ({how})")
    if differing:
        raise ComparisonError(
            f"The report and its baseline differ in their {differing[0]}, so their scores cannot be paired. "
            "Evaluate the baseline's predictions again, in the same way as the report's."
        )
    if baseline.assignment.iou_threshold != view.assignment.iou_threshold:
        baseline = View.of(baseline.matching, view.assignment.iou_threshold, baseline.point.setting)
    keys = scope_keys(view.data, view.scope) if rule.by_scope else []
    scopes = {scope_name(key): nested(view.scope.key, key) for key in keys}
    scopes = {name: key for name, key in scopes.items() if key != view.scope.key}
    by_class = rule.by_class and len(truth_classes(view.matching)) > 1
    return regressions(view, baseline, rule.metrics, scopes, by_class=by_class, tolerance=rule.tolerance)
