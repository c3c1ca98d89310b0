"""Failure modes and more like this, with a picture's mean colour as the embedder."""

import pandas as pd
import pytest
from PIL import Image

import detviz
from detviz.results.sharing import shareable
from detviz.review import Review
from tests.appearance.yards import COLOURS, colour, yards

BLUE = list(COLOURS).index("blue")


def share_blue(objects):
    return (objects["annotation_id"] % 10 == BLUE).mean()


@pytest.fixture(scope="module")
def report():
    return yards(weak_colour="blue").with_appearance(colour)


def test_the_planted_mode_is_found_and_its_counts_are_its_rows(report):
    (mode,) = report.failure_modes().itertuples()
    members = report.objects.loc[mode.members]
    assert share_blue(members) > 0.9
    assert (mode.support, mode.recall) == (len(members), pytest.approx((members["outcome"] == "tp").mean()))
    assert mode.examples == members.query("outcome == 'fn'").index.tolist()
    assert mode.fn == len(mode.examples) > 60


def test_there_is_no_mode_where_none_is_planted_or_nothing_is_found(report):
    assert yards().with_appearance(colour).failure_modes().empty
    assert report.at(confidence=1).failure_modes().empty


@pytest.fixture(scope="module")
def alarmed():
    return yards(unlabelled=dict.fromkeys(COLOURS, 0.1) | {"green": 0.7})


def test_false_alarms_have_modes_that_survive_saving(alarmed, tmp_path):
    report = alarmed.with_appearance(colour)
    modes = report.failure_modes(of="false_alarms")
    (mode,) = modes.itertuples()
    members = report.detections.loc[mode.members]
    assert (members["colour"] == "green").mean() > 0.9
    assert mode.examples == members.query("outcome == 'fp'").index.tolist()
    assert (mode.fp, mode.precision) == (len(mode.examples), pytest.approx(1 - mode.fp / len(members)))
    assert mode.false_alarms_added == pytest.approx(0.6 * mode.support, rel=0.25)
    assert report.failure_modes().empty
    loaded = detviz.load(report.save(tmp_path / "report.detviz"))  # with neither pictures nor embedder
    pd.testing.assert_frame_equal(loaded.failure_modes(of="false_alarms"), modes)
    alike = loaded.similar(loaded.detections.loc[mode.examples[:5]], count=20)
    assert (alike["annotation_id"] % 10 == list(COLOURS).index("green")).all()


def test_false_alarms_are_sampled_and_weighted(alarmed):
    sampled = alarmed.with_appearance(colour, sample=160)
    assert any(f"80 of {len(alarmed.view.fp)} false alarms" in notice for notice in sampled.notices)
    green = alarmed.detections.query("colour == 'green'")
    precision = sampled.failure_modes(of="false_alarms")["precision"][0]
    assert precision == pytest.approx((green["outcome"] == "tp").mean(), abs=0.12)


def test_false_alarms_of_any_look_or_none_at_all_make_no_mode(report):
    scattered = yards(unlabelled=dict.fromkeys(COLOURS, 0.25)).with_appearance(colour)
    assert scattered.failure_modes(of="false_alarms").empty
    assert report.failure_modes(of="false_alarms").empty


def test_a_sample_is_stated_and_weighted():
    sampled = yards(weak_colour="blue").with_appearance(colour, sample=240)
    assert any("240 of 480 objects" in notice for notice in sampled.notices)
    blue = sampled.objects.query(f"annotation_id % 10 == {BLUE}")
    mode = sampled.failure_modes().iloc[0]
    assert mode["recall"] == pytest.approx((blue["outcome"] == "tp").mean(), abs=0.12)
    assert mode["recall"] > 1 - mode["fn"] / mode["support"]


def test_modes_survive_saving_and_sharing(report, tmp_path):
    loaded = detviz.load(report.save(tmp_path / "report.detviz"))
    for kept in (loaded, shareable(report)):
        pd.testing.assert_frame_equal(kept.failure_modes(), report.failure_modes())
    with pytest.raises(detviz.InputError, match="does not keep its function"):
        loaded.similar([0], pool=tmp_path)


def test_an_export_holds_no_vectors(report, tmp_path):
    report.export(report.objects.head(3), tmp_path / "rows", "coco")
    texts = [path.read_text() for path in (tmp_path / "rows").glob("*.json")]
    assert len(texts) == 2
    assert not any("appearance:" in text for text in texts)


def test_a_review_goes_on_with_labels_that_were_never_measured(report, tmp_path):
    review = Review(report, tmp_path / "journal.jsonl")
    review.add(0, "box", (40, 40, 50, 50))
    assert review.compare().original.failure_modes().equals(report.failure_modes())
    assert len(review.revised().objects) == 481
    assert review.compare().to_html(tmp_path / "revision.html", image_budget_mb=0).exists()


def test_more_like_objects_indexes_or_predictions(report):
    examples = report.failure_modes()["examples"][0][:3]
    blue = report.objects.query(f"annotation_id % 10 == {BLUE} and outcome == 'tp'")
    for query in (report.objects.loc[examples], examples, report.detections.loc[blue["partner"][:2]]):
        found = report.similar(query, count=30)
        assert (len(found), share_blue(found)) == (30, 1)
        assert found["similarity"].is_monotonic_decreasing
    assert not report.similar(examples).index.isin(examples).any()


def test_a_pool_is_ranked_without_repeats(report, tmp_path):
    for name, value in (COLOURS | {"blue again": COLOURS["blue"]}).items():
        Image.new("RGB", (50, 40), value).save(tmp_path / f"{name}.png")
    (tmp_path / "damaged.png").write_bytes(b"no picture")
    names = report.similar(report.failure_modes()["examples"][0], pool=tmp_path)["file_name"]
    assert names.str.startswith("blue").tolist() == [True, False, False, False]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda report: yards(images=2).failure_modes(), "embedder=True"),
        (lambda report: yards(images=2).with_appearance(lambda pictures: [[1.0]]), "one vector"),
        (lambda report: report.with_appearance(3), "embedder is 3"),
        (lambda report: report.failure_modes(of="fp"), "false_alarms"),
        (lambda report: report.similar("a box"), "reads no text"),
        (lambda report: report.similar([10**6]), "indexes of objects"),
        (lambda report: report.similar([0], count=0), "count must be"),
        (lambda report: report.similar([0], pool="nowhere"), "folder of images"),
    ],
)
def test_mistakes_are_explained(report, call, message):
    with pytest.raises(detviz.InputError, match=message):
        call(report)
