import numpy as np
import pytest

from detviz.engine.matcher import match
from detviz.engine.ordering import by_descending_score, by_image_then_score
from detviz.engine.overlaps import Overlaps


def greedy(overlap, threshold, ignored, crowd):
    taken, matches = set(), set()
    for query, row in enumerate(overlap):
        free = [t for t, value in enumerate(row) if value >= threshold and (crowd[t] or t not in taken)]
        if free:
            target = max((not ignored[t], row[t], t) for t in free)[-1]
            taken.add(target)
            matches.add((query, target))
    return matches


@pytest.mark.parametrize("seed", range(20))
def test_every_lane_equals_a_greedy_pass_of_its_own(seed):
    rng = np.random.default_rng(seed)
    overlap = rng.integers(0, 11, (14, 8)) / 10 * (rng.random((14, 8)) < 0.5)
    crowd = rng.random(8) < 0.15
    ignored, thresholds = crowd | (rng.random(8) < 0.2), np.linspace(0.1, 1, 16)
    query, target = (rows.astype(np.int32) for rows in np.nonzero(overlap))

    matches = match(
        Overlaps(query, target, overlap[query, target], 14, 8), thresholds, ignored=ignored, crowd=crowd
    )

    for lane, threshold in enumerate(thresholds):
        expected, chosen = greedy(overlap, threshold, ignored, crowd), (matches.pair >> lane) & 1 == 1
        assert set(zip(query[chosen], target[chosen], strict=True)) == expected
        assert set(np.flatnonzero((matches.hit >> lane) & 1)) == {q for q, t in expected if not ignored[t]}
        assert set(np.flatnonzero((matches.ignored >> lane) & 1)) == {q for q, t in expected if ignored[t]}


def test_orders_are_stable_and_exact_beyond_single_precision():
    rng = np.random.default_rng(0)
    score = np.append(rng.integers(0, 5, 500) / 5 + rng.integers(0, 3, 500) * 1e-13, [-0.0, 1e-300, 1])
    image = rng.integers(0, 7, len(score)).astype(np.int32)
    assert by_descending_score(score).tolist() == np.argsort(-score, kind="stable").tolist()
    assert by_image_then_score(image, score, 7).tolist() == np.lexsort((-score, image)).tolist()
