"""Sorting, crowding and indicators, against brute force."""

import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy.spatial.distance import cdist

import evoframe as ef
from evoframe.parts.ranking import joint_ranks
from evoframe.tasks.outcomes import as_outcomes
from pareto import FINITE, TABLES, WILD_TABLES, dominance, violations_for


def peeled(dominates):
    fronts = np.full(len(dominates), -1)
    while (left := fronts < 0).any():
        fronts[left & ~dominates[left].any(axis=0)] = fronts.max() + 1
    return fronts


def crowding(points):
    rows = [row for row in range(len(points)) if not (points[:row] == points[row]).all(axis=1).any()]
    distances = np.zeros(len(points))
    for column in points.T:
        order = sorted(rows, key=lambda row: (column[row], *points[row]))
        if np.ptp(column) or len(rows) == 1:
            distances[[order[0], order[-1]]] = np.inf
            for before, row, after in zip(order, order[1:], order[2:], strict=False):
                distances[row] += (column[after] - column[before]) / np.ptp(column)
    return distances


@given(WILD_TABLES, st.data())
def test_fronts_are_those_that_peeling_gives(points, data):
    violations = violations_for(data, points)
    assert np.floor(joint_ranks(points, violations)).tolist() == peeled(dominance(points, violations)).tolist()


@given(TABLES)
def test_crowding_follows_its_definition(points):
    ranks, fronts = joint_ranks(points, np.zeros(len(points))), peeled(dominance(points))
    for front in set(fronts):
        assert ranks[fronts == front] == pytest.approx(front + 0.5 / (1 + crowding(points[fronts == front])))


def test_an_evaluation_that_tells_nothing_ranks_last():
    details = as_outcomes(np.array([[1, np.nan], [3, 3], [1e308, -1e308], [-np.inf, 0]]), np.ones(2, int))
    assert joint_ranks(details.objectives, details.violations).tolist() == [np.inf, 0, 0, np.inf]


@given(arrays(float, st.tuples(st.integers(1, 8), st.integers(2, 3)), elements=FINITE, fill=st.nothing()))
def test_indicators_follow_their_definitions(costs):
    count = costs.shape[1]
    task = ef.Task(None, [0], 1, objectives=count, maximise=[True] + [False] * (count - 1))
    front, cells = ef.Front(task, costs, costs), np.array(list(itertools.product(range(4), repeat=count)), float)
    assert front.hypervolume(4 * task._signs) == pytest.approx((costs[:, None] <= cells).all(axis=2).any(axis=0).sum())
    assert front.igd(cells) == pytest.approx(cdist(cells, costs * task._signs).min(axis=1).mean())


def test_the_hypervolume_of_many_objectives_is_close():
    front = ef.Front(ef.Task(None, [0], 1, objectives=9), np.eye(9), None)
    assert front.hypervolume([2] * 9) == pytest.approx(2**9 - 1, rel=0.02)


@pytest.mark.parametrize("objectives", [9, 31, 32, 100])
@pytest.mark.parametrize("reference", [1.1, 3])
def test_the_hypervolume_is_close_whatever_the_objectives_number_and_scales(objectives, reference):
    """All pairs from two fronts, each in half of the objectives, dominate the product of their volumes."""
    rng, scales = np.random.default_rng(0), np.geomspace(0.001, 1000, objectives)
    halves = [rng.dirichlet(np.ones(size), 10) ** 0.5 for size in (objectives // 2, objectives - objectives // 2)]
    subsets = [list(rows) for size in range(1, 11) for rows in itertools.combinations(range(10), size)]
    volumes = [
        sum(-((-1) ** len(rows)) * (reference - half[rows]).min(0).prod() for rows in subsets) for half in halves
    ]
    costs = np.array([np.concatenate(pair) for pair in itertools.product(*halves)]) * scales
    front = ef.Front(ef.Task(None, [0], 1, objectives=objectives), costs, None)
    volume = front.hypervolume(reference * scales)
    assert volume == pytest.approx(np.prod(volumes), rel=0.01)
    assert volume == front.hypervolume(reference * scales)
    assert front.igd(2 * costs) == pytest.approx(cdist(2 * costs, costs).min(axis=1).mean())


@pytest.mark.parametrize(
    ("objectives", "side", "size"), [(100, 1e4, "1e400"), (100, 1e-4, "1e-400"), (2, 1e200, "1e400")]
)
def test_a_hypervolume_that_no_float_holds_is_refused(objectives, side, size):
    front = ef.Front(ef.Task(None, [0], 1, objectives=objectives), np.zeros((1, objectives)), None)
    with pytest.raises(ef.EvoframeError, match=f"about {size},"):
        front.hypervolume([side] * objectives)
