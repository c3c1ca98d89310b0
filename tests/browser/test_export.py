"""An exported file, opened from disk with no kernel."""

import pytest
from playwright.sync_api import expect

import detviz
from detviz.analysis.metrics.rounding import confidence_text
from tests.browser.jupyter import wait_until
from tests.browser.test_report import COLOURS_ON_CANVAS, SECTIONS, SMALLEST_OF_EACH_KIND, card


@pytest.fixture(scope="module")
def report():
    demo = detviz.demo.load()
    options = {"images": demo.images, "split_by": "condition", "confidence": 0.4}
    return detviz.evaluate(demo.ground_truth, demo.predictions["sim-hawk"], **options)


@pytest.fixture(scope="module")
def exported(report, tmp_path_factory):
    return report.to_html(tmp_path_factory.mktemp("export") / "report.html", image_budget_mb=1)


@pytest.fixture
def widget(tab, exported):
    tab.page.goto(exported.as_uri())
    return tab.widget().settle()


def test_marks_open_their_rows_in_every_section_of_a_scope(report, widget):
    widget.choose("Scope", "condition: night")
    expect(card(widget, "mAP")).to_have_text(f"{report.scope('condition', 'night').summary['map']:.3f}")
    for section in SECTIONS:
        marks = widget.open(section).panel.locator("[data-count]")
        for position, count, _ in marks.evaluate_all(SMALLEST_OF_EACH_KIND):
            marks.nth(position).click()
            expect(widget.selection.locator("h2")).to_have_attribute("data-total", str(count))
            widget.root.page.keyboard.press("Escape")


def test_the_hardest_images_are_embedded_and_the_rest_say_that_they_are_not(widget):
    expect(widget.root.locator("nav")).to_contain_text("of 240 pictures, within 1 MB")
    widget.open("Hardest images").panel.locator(".tile").first.click()
    wait_until(lambda: widget.viewer.locator(".stage").first.evaluate(COLOURS_ON_CANVAS) > 1000)
    widget.press("Close (Esc)").open("Explore predictions").choose("Order", "Highest F1")
    widget.panel.locator(".tile").first.click()
    expect(widget.viewer).to_contain_text("This picture is not in the export")


def test_choices_work_but_the_operating_point_is_fixed(report, widget):
    expect(widget.root.get_by_role("slider")).to_have_count(0)
    widget.open("Confidence and calibration").choose("Require", "Recall at least")
    confidence = report.thresholds(recall=0.8)["confidence"].iloc[0]
    expect(widget.panel).to_contain_text(
        f"Confidence {confidence_text(report.view.matching, confidence)} gives"
    )
