import numpy as np
import pytest
from pycocotools.mask import iou

from detviz import InputError
from detviz.engine import pairs
from detviz.engine.pairs import TARGETS_WORTH_A_GRID, find_pairs


def boxes(rng, count, layout):
    xywh = np.hstack([rng.uniform(-50, 500, (count, 2)), np.exp(rng.uniform(0, 5.5, (count, 2)))])
    if layout == "whole cells":  # edges that touch, coincide, and lie on the grid's lines; empty boxes too
        xywh = np.round(xywh / [160, 160, 32, 32]) * [96, 96, 32, 32]
    if layout == "one spot":
        xywh[:, :2] = 7
    if layout == "one far away":
        xywh[:1, :2] = 1e9
    return xywh, np.sort(rng.choice([0, 2, 3], count)).astype(np.int32)


@pytest.mark.parametrize("floor", [0, 0.1, 0.25])
@pytest.mark.parametrize("targets", [20, 10 * TARGETS_WORTH_A_GRID])
@pytest.mark.parametrize("layout", ["scattered", "whole cells", "one spot", "one far away"])
def test_finds_what_brute_force_finds(layout, targets, floor, monkeypatch):
    monkeypatch.setattr(pairs, "QUERIES_PER_CHUNK", 64)  # chunks end in the middle of images
    rng = np.random.default_rng(targets)
    (query, query_image), (target, target_image) = boxes(rng, 300, layout), boxes(rng, targets, layout)
    crowd = rng.random(targets) < 0.1
    expected = iou(query, target, crowd.astype(np.uint8)) * (query_image[:, None] == target_image)
    expected[expected < floor] = 0

    found = find_pairs(query, query_image, target, target_image, floor=floor, crowd=crowd)

    assert len(found) == np.count_nonzero(expected) > 0
    assert len(set(zip(found.query, found.target, strict=True))) == len(found)
    np.testing.assert_allclose(found.value, expected[found.query, found.target], rtol=1e-15)
    assert (np.diff(found.query) >= 0).all()


@pytest.mark.parametrize(("queries", "targets"), [(0, 0), (0, 5), (5, 0)])
def test_an_empty_side_has_no_pairs(queries, targets):
    rng = np.random.default_rng(0)
    found = find_pairs(*boxes(rng, queries, "scattered"), *boxes(rng, targets, "scattered"), floor=0)
    assert len(found) == 0
    assert found.best_targets().row.tolist() == [-1] * queries
    assert found.best_queries().row.tolist() == [-1] * targets


def test_pairs_past_the_limit_are_refused(monkeypatch):
    monkeypatch.setattr(pairs, "MOST_PAIRS", 0)
    monkeypatch.setattr(pairs, "QUERIES_PER_CHUNK", 64)  # no chunk is over the limit by itself

    def pile(count):
        side = np.tile([0.0, 0, 9, 9], (count, 1)), np.zeros(count, np.int32)
        return find_pairs(*side, *side, floor=0.1)

    assert len(pile(100)) == 100 * 100
    with pytest.raises(InputError, match=r"more than 10,100 pairs.* 101 boxes are compared with 101"):
        pile(101)
