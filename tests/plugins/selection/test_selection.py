import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from evoframe_plugins.selection import EliteAndRanked, Tournament, elitist, one_to_one, roulette, tiers
from helpers import population

COSTS = [3, -2, np.inf, 0, 7]
RANKS = np.array([3, 1, 5, 2, 4])


@given(st.lists(st.sampled_from([-1, 0, 0.5, 2, np.inf]), min_size=2, max_size=40), st.data())
def test_elitist_keeps_the_best_and_the_youngest_of_equals(costs, data):
    count = data.draw(st.integers(1, len(costs)))
    expected = sorted(range(len(costs)), key=lambda row: (costs[row], -row))[:count]
    assert sorted(elitist(population(costs), count, None)) == sorted(expected)


@pytest.mark.parametrize(
    ("selection", "chances"),
    [(roulette, 1 / RANKS / (1 / RANKS).sum()), (Tournament(3), ((6 - RANKS) ** 3 - (5 - RANKS) ** 3) / 125)],
)
def test_random_selections_draw_with_the_stated_chances(selection, chances):
    drawn = selection(population(COSTS), 50_000, np.random.default_rng(0))
    assert stats.chisquare(np.bincount(drawn), 50_000 * chances).pvalue > 1e-3


def test_one_to_one_replaces_a_parent_with_a_child_that_is_no_worse():
    assert one_to_one(population([1, 2, 3, 5, 2, 0]), 3, None).tolist() == [0, 4, 5]


@given(st.permutations(range(14)), st.integers(1, 7), st.integers(0, 2**32))
def test_mgadnn_keeps_the_best_half_and_draws_no_one_twice(costs, count, seed):
    kept = np.array(costs)[EliteAndRanked()(population(costs), count, np.random.default_rng(seed))]
    assert len(set(kept)) == count
    assert set(range(-(-count // 2))) <= set(kept)


@pytest.mark.parametrize(("favour", "weights"), [("worse", np.arange(3, 9)), ("better", np.arange(8, 2, -1))])
def test_mgadnn_draws_in_proportion_to_rank(favour, weights):
    rng, p = np.random.default_rng(0), weights / weights.sum()
    counts = np.bincount(np.ravel([EliteAndRanked(favour)(population(range(8)), 4, rng) for _ in range(8000)]))
    first_or_second = p + p * ((p / (1 - p)).sum() - p / (1 - p))
    assert counts / 8000 == pytest.approx([1, 1, *first_or_second], abs=0.02)


def test_mgadnn_draws_an_infinite_cost_only_if_it_must():
    rng, costs = np.random.default_rng(0), [np.inf, 1, 2, 3, 4, np.inf, np.inf, np.inf]
    assert {row for _ in range(50) for row in EliteAndRanked()(population(costs), 4, rng)} == {1, 2, 3, 4}
    assert len(EliteAndRanked()(population(costs), 6, rng)) == 6


def test_tiers_survive_with_their_chances_and_the_next_best_refill():
    rng = np.random.default_rng(0)
    drawn = np.array([tiers(population(range(12)), 6, rng) for _ in range(5000)])
    assert np.bincount(drawn.ravel())[:6] / 5000 == pytest.approx([1, 1, 0.8, 0.8, 0.6, 0.6], abs=0.025)
    assert all(row[row >= 6].tolist() == list(range(6, 6 + (row >= 6).sum())) for row in drawn)
