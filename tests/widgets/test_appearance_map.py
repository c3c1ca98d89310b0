"""The map of look-alikes and "More like this", without a browser."""

from dataclasses import replace

import numpy as np
import pytest

import detviz
from detviz.analysis.slices.projection import projection
from detviz.appearance.stored import embeddings_of, with_embeddings
from detviz.charts.kinds import Scatter
from detviz.results.report import _with_data
from detviz.widgets.report import similar
from detviz.widgets.report.failure_modes import failure_mode_blocks
from detviz.widgets.shell.blocks import TextSearch, walk
from tests.appearance.yards import colour, yards
from tests.widgets.test_report_widget import promises


@pytest.fixture(scope="module")
def report():
    return yards(weak_colour="blue").with_appearance(colour)


def holding(report, **changes):
    data = with_embeddings(report.data, embeddings_of(report.data)._replace(**changes))
    return detviz.Report(_with_data(report.view, data), report.model)


def maps(report):
    return [block for block in walk(failure_mode_blocks(report)) if isinstance(block, Scatter)]


@pytest.mark.parametrize("dimensions", [5, 600])  # fewer and more than the objects
def test_the_places_are_the_principal_components(report, dimensions):
    vectors = np.random.default_rng(0).normal(size=(480, dimensions)) * [30, 10, *[1] * (dimensions - 2)]
    places = projection(holding(report, vectors=vectors).view.matching, "objects").to_numpy()
    components = np.linalg.svd(vectors - vectors.mean(axis=0), full_matrices=False)[0]
    fits = [abs(np.corrcoef(places[:, axis], components[:, axis])[0, 1]) for axis in (0, 1)]
    assert fits == pytest.approx([1, 1], abs=1e-4)
    assert (places.min(axis=0).tolist(), places.max(axis=0).tolist()) == ([0, 0], [1, 1])


@pytest.mark.parametrize("dimensions", [1, 3])
def test_objects_that_all_look_the_same_lie_in_the_middle(report, dimensions):
    same = holding(report, vectors=np.ones((480, dimensions)))
    assert (projection(same.view.matching, "objects") == 0.5).all(axis=None)


def test_the_map_shows_outcomes_and_marks_the_mode_among_its_colour(report):
    shown, objects = maps(report)[0], report.objects
    assert np.array(shown.legend)[shown.tones].tolist() == objects["outcome"][shown.rows].tolist()
    mark, mode = shown.landmarks[0], report.failure_modes().iloc[0]
    assert (shown.rows[mark.members].tolist(), mark.count) == (mode["members"], mode["fn"])
    nearest = np.hypot(shown.x - mark.x, shown.y - mark.y).nsmallest(30).index
    assert set(objects["annotation_id"][nearest] % 10) == {2}  # blue
    stricter = maps(report.at(confidence=0.95))
    assert [(one.x.tolist(), set(one.tones)) for one in stricter] == [(shown.x.tolist(), {0})]


def test_modes_of_false_alarms_are_listed_and_their_counts_open_their_rows(report):
    labels = report.objects
    is_blue, luck = labels["annotation_id"] % 10 == 2, np.random.default_rng(0).random(len(labels))
    boxes = [
        {
            "id": row + 1,
            "image_id": int(o.image_id),
            "category_id": 1,
            "bbox": [o.x1, o.y1, 36, 36],
            "score": 0.9,
        }
        for row, o in enumerate(labels.itertuples())
    ]
    kept = [box for box, keep in zip(boxes, luck < np.where(is_blue, 0.25, 0.9), strict=True) if keep]
    images = [{"id": n, "file_name": f"{n}.png", "width": 96, "height": 96} for n in range(120)]
    truth = {"images": images, "annotations": kept, "categories": [{"id": 1, "name": "box"}]}
    alarmed = detviz.evaluate(truth, boxes, confidence=0.5)
    data = replace(alarmed.data, image_source=report.data.image_source)
    alarmed = detviz.Report(_with_data(alarmed.view, data), "alarmed").with_appearance(colour)
    widget, opened = alarmed.widget(), []
    for block in failure_mode_blocks(alarmed):
        for opens, count in promises(block):
            widget.selection_filter = opens
            opened.append((opens.table, len(widget.selection) == count))
    assert len(opened) >= 3
    assert set(opened) == {("detections", True)}
    assert maps(alarmed)[1].landmarks[0].count == alarmed.failure_modes("false_alarms")["fp"][0]


@pytest.mark.parametrize("table", ["objects", "detections"])
def test_more_like_a_row_gives_the_closest_first(report, table):
    widget, query = report.widget(), {"table": table, "where": [{"column": "row", "values": [7]}]}
    widget.selection_filter = similar.search(widget.content, widget.state, query).result()
    assert widget.selection.index.tolist() == report.similar(getattr(report, table).loc[[7]]).index.tolist()
    assert widget.selection["annotation_id"].mod(10).nunique() == 1


def test_more_like_everything_says_why_it_finds_nothing(report):
    widget = report.widget()
    with pytest.raises(detviz.InputError, match="no other embedded object"):
        similar.search(widget.content, widget.state, {"table": "objects"}).result()


def test_searches_are_offered_only_where_the_embedder_can_do_them(report):
    def offers(report):
        widget = report.widget(section="Appearance")
        kinds = set(map(type, widget.content.blocks(widget.state)))
        return bool(widget.content.about.searchable), TextSearch in kinds

    reading = holding(report, words=np.full(480, "box", object), model="a model")
    assert offers(yards(images=8).with_appearance()) == (False, False)
    assert offers(report) == (True, False)
    assert offers(reading) == (True, True)
    exported = reading.widget().content.for_export(reading.widget().state)
    assert not exported.about.searchable
