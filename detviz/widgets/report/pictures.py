"""The three sections made of pictures: suspect labels, the hardest images and all images."""

from typing import Any

from detviz._support.formats import percent
from detviz.analysis.label_issues.ranking import ISSUES
from detviz.analysis.metrics.registry import OUTCOMES, RATES
from detviz.analysis.query import Filter, between, select
from detviz.charts.kinds import Block
from detviz.results.report import Report
from detviz.widgets.glossary import TERMS, words_for
from detviz.widgets.marks import kept_filter, metric_field, metric_filter
from detviz.widgets.report.attributes import gallery_filters
from detviz.widgets.report.classes import present_classes
from detviz.widgets.shell.blocks import Card, Cards, Empty, Field, Gallery, Lead, Span, Switch, Table
from detviz.widgets.wording import counted

__all__ = ["explore", "hardest", "suspects"]

LIKELY = 0.3  # the priority from which a suspect is a label error about half of the time
IMAGE_SEARCH = ("file_name", "image_id")


def suspects(report: Report, _options: dict[str, Any]) -> list[Block]:
    issues = report.annotation_issues
    counts, likely = issues["issue"].value_counts(), (issues["priority"] >= LIKELY).sum()
    if not counts.sum():
        return [Empty("No confident prediction calls a label into question here.")]

    def card(issue: str) -> Card:
        term, count = words_for(report).terms[issue], int(counts.get(issue, 0))
        return Card(
            term.label, f"{count:,}", term.hint, "", select("suspects", issue=issue), count, term.color
        )

    return [
        Lead(
            [
                "The predictions disagree with the labels in ",
                counted(counts.sum(), "place", Filter("suspects")),
                ", strongly in ",
                counted(likely, "place", Filter("suspects", (between("priority", LIKELY),))),
                ". Either side may be wrong: open one to see the truth beside the prediction.",
            ]
        ),
        Cards([card(issue) for issue in ISSUES if issue != "impossible_box" or counts.get(issue)]),
        Gallery(
            Filter("suspects"), search=["class", "labelled_class", "file_name"], title="Most suspect first"
        ),
    ]


def hardest(report: Report, _options: dict[str, Any]) -> list[Block]:
    images = report.per_image
    flawed, hopeless = int((images["f1"] < 1).sum()), int((images["f1"] == 0).sum())
    if not flawed:
        return [Empty("No image has a mistake at this operating point.")]
    with_mistakes = Filter("images", (between("f1", None, 1, label="With a mistake"),))
    parts: list[str | Span] = [
        "The model makes a mistake on ",
        counted(flawed, "image", with_mistakes),
        f", {percent(flawed / len(images))} of all",
    ]
    if hopeless:
        parts += [", and gets nothing right on ", counted(hopeless, "image", select("images", f1=0))]
    orders = {"Lowest F1": ("hardness", False), "Most mistakes": ("mistakes", True)}
    gallery = Gallery(with_mistakes, orders, IMAGE_SEARCH, scene="Side by side", title="Hardest first")
    return [Lead([*parts, "."]), gallery]


def explore(report: Report, _options: dict[str, Any]) -> list[Block]:
    summary, tags = report.summary, [f"tag:{tag}" for tag in report.data.tags]
    search = [*IMAGE_SEARCH, *tags]
    gallery = Gallery(
        Filter("images"),
        orders={
            "In order": ("", False),
            "Lowest F1": ("hardness", False),
            "Highest F1": ("f1", True),
            "Most false positives": ("fp", True),
            "Most misses": ("fn", True),
        },
        search=search,
        having={
            "Any outcome": [Filter("objects"), kept_filter()],
            **{f"{TERMS[outcome].label}s": [metric_filter(outcome)] for outcome in OUTCOMES},
        },
        classes=sorted(present_classes(report, "f1").index),
        attributes=gallery_filters(report.view.matching),
        having_objects={
            "Any outcome": Filter("objects"),
            **{f"{TERMS[outcome].label}s": select("objects", outcome=outcome) for outcome in ("tp", "fn")},
        },
    )
    fields = [
        Field("file_name", "text"),
        *map(metric_field, (*OUTCOMES, *RATES)),
        *(Field(tag, "text") for tag in tags),
    ]
    table = Table(fields, rows=Filter("images"), keys=["image"], search=search, page_size=15)
    lead = Lead(
        [
            "The model keeps ",
            counted(summary["tp"] + summary["fp"], "prediction", kept_filter()),
            " on ",
            counted(report.view.scope.includes.sum(), "image", Filter("images")),
            " at this operating point.",
        ]
    )
    return [lead, Switch({"Gallery": [gallery], "Table": [table]})]
