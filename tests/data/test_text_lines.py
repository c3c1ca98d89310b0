"""What follows the class on a line is told from the numbers alone."""

import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from detviz import Dataset, InputError
from detviz.data.annotations import Origin
from detviz.data.readers.text_lines import parse_lines
from tests.data.writers import save

LINES = 24


def body(kind, rng):
    """A line's numbers before any score, and its box."""
    box = np.array([*rng.uniform(0.25, 0.75, 2), *rng.uniform(0.03, 0.5, 2)])
    if kind == "box":
        return box, box
    if isinstance(kind, tuple):
        points = box[:2] + rng.uniform(-0.5, 0.5, (kind[0], 2)) * box[2:]
        return np.append(box, np.column_stack([points, rng.random(kind[0])])[:, : kind[1]]), box
    corners = rng.integers(3, 30) if kind == "outline" else kind
    turn = rng.uniform(0, 7) + np.linspace(0, 2 * np.pi, corners, endpoint=False)
    points = box[:2] + np.column_stack([np.cos(turn), np.sin(turn)]) * box[2:] / 2
    return points.ravel(), np.append((points.min(0) + points.max(0)) / 2, np.ptp(points, axis=0))


@settings(max_examples=300)
@example((4, 2), "none", 77)
@given(
    st.sampled_from(["box", "outline", 3, 4, 5, 8, 20])
    | st.tuples(st.integers(4, 30), st.sampled_from([2, 3])),
    st.sampled_from(["none", "many", "one", "some"]),
    st.integers(0, 99),
)
def test_boxes_scores_and_tracks_come_back(kind, tracks, seed):
    rng = np.random.default_rng(seed)
    bodies, boxes = zip(*(body(kind, rng) for _ in range(LINES)), strict=True)
    scores = rng.uniform(0.01, 0.99, LINES)
    ids = [{"none": None, "many": n + 1, "one": 1, "some": n % 3 or None}[tracks] for n in range(LINES)]
    rows = [
        ["0", *(f"{number:g}" for number in (*numbers, score, id_) if number is not None)]
        for numbers, score, id_ in zip(bodies, scores, ids, strict=True)
    ]
    lines = parse_lines(rows, Origin.of_parts(["a"] * LINES, [1] * LINES, "line"), (), "box")
    assert_allclose(lines.numbers, boxes, atol=1e-5)
    assert_allclose(lines.score, scores, atol=1e-5)
    assert ([None] * LINES if lines.track is None else lines.track.tolist()) == ids


def test_polygons_that_all_end_on_the_bottom_edge_have_no_track(tmp_path):
    boxes = Dataset.read(save(tmp_path / "a.txt", "0 .4 .5 .6 .5 .9 1 .1 1")).numbers
    assert boxes.tolist() == [pytest.approx([0.5, 0.75, 0.8, 0.5])]


def test_whole_numbers_after_a_box_are_tracks_only_if_they_count_from_one(tmp_path):
    tracked = Dataset.read(save(tmp_path / "a.txt", "0 .5 .5 .1 .1 1\n0 .2 .2 .1 .1 2"))
    assert (tracked.boxes.score, tracked.boxes.fields["track_id"].tolist()) == (None, [1, 2])
    with pytest.raises(InputError, match="Divide percentages"):
        Dataset.read(save(tmp_path / "a.txt", "0 .5 .5 .1 .1 87\n0 .2 .2 .1 .1 45"))


def test_plain_boxes_among_poses_and_joints_marked_by_a_minus(tmp_path):
    save(tmp_path / "data.yaml", "nc: 1\nkpt_shape: [2, 2]")
    path = save(tmp_path / "a.txt", "0 .5 .5 .2 .2 .45 .45 -1 -1\n0 .2 .2 .1 .1")
    assert Dataset.read(path).numbers.tolist() == [[0.5, 0.5, 0.2, 0.2], [0.2, 0.2, 0.1, 0.1]]
    with pytest.raises(InputError, match="line 2: the count of numbers is 4"):
        Dataset.read(path, geometry="keypoints")
    poses = Dataset.read(save(path, "0 .5 .5 .2 .2 .45 .45 -1 -1"), geometry="keypoints").boxes.shape
    assert poses.joints[0, 1].tolist() == [0, 0, 0]


def test_rotated_boxes_far_larger_than_their_image_are_still_fractions(tmp_path):
    dataset = Dataset.read(save(tmp_path / "a.txt", "0 -1 -2 2 -2 2 3 -1 3 0.9"))
    assert (dataset.box_format, dataset.numbers.tolist()) == ("cxcywh_normalized", [[0.5, 0.5, 3, 5]])
