"""Reports, gates and comparisons as paragraphs of text and as JSON."""

from typing import Any

import pandas as pd

from detviz._support.plain_text import printable, text_table
from detviz.analysis.comparison.significance import Verdict
from detviz.analysis.metrics.registry import METRICS
from detviz.cli.terminal import headings
from detviz.cli.wording import in_flags
from detviz.matching.notices import describe_left_out
from detviz.matching.scopes import ScopeKey, scope_name
from detviz.results.comparison import Comparison
from detviz.results.gates.result import GateResult
from detviz.results.report import Report

__all__ = ["comparison_json", "comparison_parts", "gates_json", "report_json", "report_text"]

RATES, COUNTS = ("precision", "recall", "f1"), ("tp", "fp", "fn")
HEADLINES = ("map", "ap50", "ap75", *RATES)
MOST_CLASSES = 12


def report_text(report: Report, *, every_class: bool) -> list[str]:
    scopes = [_summary(report.within(key)) | {"scope": "{}={}".format(*key)} for key in _scopes(report)]
    shown = pd.DataFrame([_summary(report) | {"scope": "all"}, *scopes])
    first = ["scope"] if scopes else []
    classes = report.per_class.query("support > 0 or fp > 0").sort_values("ap", kind="stable")
    listed = classes if every_class else classes.head(MOST_CLASSES)
    return [
        f"{printable(report.model)} on {_data(report)}\n{report.check().conditions}",
        text_table(shown, headings(*first, *HEADLINES, *COUNTS)),
        " ".join(
            f"By {title}'s rules, mAP is {value:.3f}." for title, value in report.benchmark_scores.items()
        ),
        text_table(
            report.errors.rename_axis("error"), headings("error", "count", "share") | {"ap_gain": "AP gain"}
        ),
        text_table(listed, headings("class", "ap", "ap50", *RATES) | {"support": "objects"}),
        f"The weakest {len(listed)} of {len(classes):,} classes; --per-class lists all."
        * (len(listed) < len(classes)),
    ]


def report_json(report: Report) -> dict[str, Any]:
    return _described(report) | {
        "summary": _summary(report),
        "coco_stats": report.coco_stats,
        "protocol_stats": report.protocol_stats,
        "benchmark_scores": report.benchmark_scores,
        "log_average_miss_rate": report.log_average_miss_rate,
        "errors": report.errors.rename_axis("error"),
        "per_class": report.per_class,
        "scopes": [
            {"tag": key[0], "value": key[1]} | _summary(report.within(key)) for key in _scopes(report)
        ],
    }


def gates_json(result: GateResult) -> dict[str, Any]:
    return (
        {"status": result.status}
        | _described(result.report)
        | {
            "confidence_chosen_on_this_data": result.confidence_chosen_on_this_data,
            "gates": result.table,
            "regressions": result.regressions,
        }
    )


def comparison_parts(
    comparison: Comparison, ranking: pd.DataFrame, verdict: Verdict, differences: pd.DataFrame | None
) -> list[Any]:
    """Sentences and tables, for the terminal or for Markdown."""
    first = next(iter(comparison.reports.values()))

    def shown(table: pd.DataFrame, columns: dict[str, str]) -> pd.DataFrame:
        spans = [f"{low:.3f} to {high:.3f}" for low, high in table[["low", "high"]].to_numpy()]
        return table.reset_index().assign(interval=spans)[list(columns)].rename(columns=columns)

    interval = {"interval": "95 % interval"}
    parts = [
        f"{len(ranking)} models on {_data(first)}, at IoU {first.iou_threshold:.2f}"
        + f", ranked by {METRICS[comparison.metric].name}" * (comparison.metric != "map"),
        shown(
            ranking,
            headings("rank", "model", "map") | interval | headings("delta", *HEADLINES[1:], "confidence"),
        ),
        *filter(None, [verdict.lead, *verdict.warnings, verdict.grouping]),
    ]
    if differences is None:
        return parts
    columns = {"model": "model", "value": METRICS[comparison.metric].name, "delta": "difference"}
    return [
        *parts,
        "Against the baseline, with intervals that hold all together:",
        shown(differences, columns | interval | {"status": "status"}),
    ]


def comparison_json(
    comparison: Comparison, ranking: pd.DataFrame, verdict: Verdict, differences: pd.DataFrame | None
) -> dict[str, Any]:
    return {
        "differences": differences,
        "winner": comparison.winner_name,
        "verdict": {
            "status": verdict.status,
            "text": str(verdict),
            "upsets": [one._asdict() for one in verdict.upsets],
        },
        "ranking": ranking.astype(dict.fromkeys(COUNTS, int)),
        "per_class": {name: report.per_class for name, report in comparison.reports.items()},
        "notices": list(map(in_flags, comparison.notices)),
    }


def _data(report: Report) -> str:
    view = report.view
    scope = "" if view.scope.key is None else f" ({scope_name(view.scope.key, '=')})"
    counts = (
        f"{view.scope.includes.sum():,} images, {len(view.regular):,} objects{describe_left_out(view.data)}"
    )
    if view.matching.protocol.name != "coco":
        counts += f", by {view.matching.protocol.title}'s rules"
    name = view.data.name  # a predictions.json among the labels is named after the same folder
    return printable(f"{counts}{scope}" if name == report.model else f"{name}{scope}: {counts}")


def _described(report: Report) -> dict[str, Any]:
    view = report.view
    return {
        "model": report.model,
        "dataset": view.data.name,
        "scope": _scope_json(view.scope.key),
        "images": int(view.scope.includes.sum()),
        "left_out": view.data.left_out,
        "protocol": view.matching.protocol.name,
        "geometry": view.data.geometry.name,
        "iou_threshold": report.iou_threshold,
        "confidence": report.confidence,
        "notices": list(map(in_flags, report.notices)),
    }


def _scope_json(key: ScopeKey | None) -> dict[str, Any] | None:
    if not key:
        return None
    *outer, tag, value = key
    return {"tag": tag, "value": value} | ({"within": _scope_json(tuple(outer))} if outer else {})


def _scopes(report: Report) -> list[tuple[str, Any]]:
    return report.scopes if report.view.scope.key is None else []


def _summary(report: Report) -> dict[str, Any]:
    return {str(name): int(value) if name in COUNTS else value for name, value in report.summary.items()}
