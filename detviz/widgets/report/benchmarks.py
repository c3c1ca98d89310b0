"""The scores that papers quote, beside the report's own."""

from detviz._support.formats import score
from detviz.charts.kinds import Block
from detviz.matching.protocols import COCO
from detviz.results.report import Report
from detviz.widgets.glossary import words_for
from detviz.widgets.shell.blocks import Fact, Facts, Lead, Span

__all__ = ["benchmark_tables", "other_scores"]

KINDS = {"AP": "Average precision", "AR": "Average recall"}
GROUPS = {
    "s": "objects up to 32² pixels",
    "m": "objects from 32² to 96² pixels",
    "l": "objects from 96² pixels",
    "r": "rare classes",
    "c": "common classes",
    "f": "frequent classes",
}


def other_scores(report: Report) -> list[Block]:
    """A sentence for the format's own benchmark, and one for COCO's AP where it is not this mAP."""
    matching, parts = report.view.matching, list[str | Span]()
    for title, value in report.benchmark_scores.items():
        parts += [f"By {title}'s rules, ", Span(f"mAP is {score(value)}"), ". "]
    ours, theirs = score(report.summary["map"]), score(report.coco_stats["AP"])
    if ours != theirs:
        if matching.protocol.name != COCO.name:
            why = f"is by {matching.protocol.title}'s rules"
        elif matching.impossible.any():
            why = "leaves out impossible labels"
        else:
            why = f"caps predictions at {matching.cap}" if matching.cap else "does not cap predictions"
        parts += [f"The mAP of {ours} above {why}; COCO's rules give ", Span(f"AP {theirs}"), "."]
    return [Lead(parts, quiet=True)] if parts else []


def benchmark_tables(report: Report) -> list[Facts]:
    """COCO's statistics, after the protocol's own if it has more than a mAP."""
    protocol, measure = report.view.matching.protocol, words_for(report).measure
    tables = {"COCO": (report.coco_stats, "By COCO's own protocol, as pycocotools prints them.")}
    if protocol.size_ranges and protocol.name != COCO.name:
        tables = {protocol.title: (report.protocol_stats, "As its own evaluator prints them.")} | tables
    return [
        Facts(
            [Fact(str(name), score(value), _hint(str(name), measure)) for name, value in stats.items()],
            title=f"{title} statistics",
            note=note,
        )
        for title, (stats, note) in tables.items()
    ]


def _hint(name: str, measure: str) -> str:
    kind, (rest, _, cap) = KINDS[name[:2]], name[2:].partition("@")
    if rest in ("50", "75"):
        return f"{kind} at {measure} 0.{rest}."
    parts = [f"{kind} over {measure} thresholds from 0.50 to 0.95"]
    if rest:
        parts.append(
            f"on {GROUPS[rest]}" if rest in GROUPS else f"with at most {rest} predictions per image and class"
        )
    return ", ".join([*parts, *[f"with at most {cap} predictions per image"] * bool(cap)]) + "."
