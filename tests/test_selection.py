import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from evoframe_plugins.selection import Tournament, elitist, one_to_one, roulette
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
