"""Sorting, crowding, survival, indicators and the archive, against brute force."""

import itertools
import math
import random
from types import SimpleNamespace

import numpy as np
import pytest
from deap import tools
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy import stats
from scipy.spatial.distance import cdist

import evoframe as ef
from evoframe.parts.ranking import joint_ranks
from evoframe.search.incumbents import archive
from evoframe.search.incumbents.subset_selection import choose_representatives
from evoframe.search.state import context_without_a_run
from evoframe.tasks.outcomes import as_outcomes
from evoframe_plugins.objective_space import simplex_lattice
from evoframe_plugins.operators import BoundedPolynomial, BoundedSBX

SHAPES = st.tuples(st.integers(1, 24), st.integers(2, 4))
FINITE = st.integers(0, 4).map(float)
TABLES = arrays(float, SHAPES, elements=FINITE, fill=st.nothing())
WILD_TABLES = arrays(float, SHAPES, elements=FINITE | st.sampled_from([np.inf, -np.inf, 0.5]), fill=st.nothing())


def dominance(points, violations=None):
    violations = np.zeros(len(points)) if violations is None else violations
    no_worse = (points[:, None] <= points).all(axis=2)
    return np.where(violations[:, None] == violations, no_worse & ~no_worse.T, violations[:, None] < violations)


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


def violations_for(data, points):
    return data.draw(arrays(float, len(points), elements=st.sampled_from([0, 0, 0, 1, 2.5])))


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


def survivors(selection, points, count, violations=None):
    violations = np.zeros(len(points)) if violations is None else violations
    task = ef.Task(None, [0], 1, objectives=points.shape[1])
    details = as_outcomes(np.column_stack((points, violations)), task._signs)
    skills = np.zeros(len(points), np.intp)
    members = ef.Population(np.zeros((len(points), 1)), joint_ranks(points, violations), skills, details)
    return context_without_a_run([task]).selection(selection).choose(members, count, np.random.default_rng(0))


def unit(points):
    return (points - points.min(axis=0)) / np.where(np.ptp(points, axis=0), np.ptp(points, axis=0), 1)


def plain_spea2(points, count):
    dominates = dominance(points)
    neighbour = np.sort(cdist(unit(points), unit(points)))[:, math.isqrt(len(points))]
    fitness = dominates.sum(axis=1) @ dominates + 1 / (2 + neighbour)
    kept = list(np.flatnonzero(fitness < 1))
    if len(kept) <= count:
        return fitness.argsort(kind="stable")[:count]
    scaled = dict(zip(kept, unit(points[kept]), strict=True))
    while len(kept) > count:
        kept.remove(min(kept, key=lambda row: sorted(math.dist(scaled[row], scaled[other]) for other in kept)))
    return kept


@pytest.mark.parametrize(("objectives", "depth"), list(itertools.product((2, 3), (0, 0.1, 3))))
def test_spea2_keeps_what_a_plain_one_keeps(objectives, depth):
    rng = np.random.default_rng(0)
    points = rng.dirichlet(np.ones(objectives), 40) * (1 + depth * rng.random((40, 1))) * [1, 1e6, 1e-3][:objectives]
    assert sorted(survivors("spea2", points, 15)) == sorted(plain_spea2(points, 15))


@pytest.mark.parametrize("selection", ["nsga2", "spea2", "nsga3"])
@given(TABLES, st.data())
def test_no_survivor_is_dominated_by_one_that_died(selection, points, data):
    violations = violations_for(data, points)
    count = data.draw(st.integers(1, len(points)))
    kept = survivors(selection, points, count, violations)
    assert len(set(kept)) == count
    assert not np.delete(dominance(points, violations), kept, axis=0)[:, kept].any()


def test_nsga3_keeps_the_member_on_each_direction():
    directions = simplex_lattice(4, 35)
    others = np.random.default_rng(0).dirichlet(np.ones(4), 35)
    assert sorted(survivors("nsga3", np.vstack((directions, others)) * [1, 10, 100, 1000], 35)) == list(range(35))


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


def filled(batches, size=10):
    """Each genome is its own costs."""
    kept = archive.Archive(ef.Task(None, [0], 1, objectives=batches[0].shape[1], front_size=size))
    for batch in batches:
        kept.update(batch, batch, as_outcomes(batch, np.ones(batch.shape[1], int)))
    return kept


@given(WILD_TABLES)
def test_a_small_archive_holds_exactly_the_non_dominated_points(points):
    genomes, costs = filled(np.array_split(points, min(3, len(points))), size=30).members()
    finite = points[np.isfinite(points).all(axis=1)]
    assert sorted(costs.tolist()) == np.unique(finite[~dominance(finite).any(axis=0)], axis=0).tolist()
    assert np.array_equal(genomes, costs)


@pytest.mark.parametrize("objectives", [2, 3, 5])
def test_a_full_archive_stays_bounded_and_admits_nothing_that_was_ever_dominated(objectives, monkeypatch):
    monkeypatch.setattr(archive, "_LEAST_SIZE", 1)
    monkeypatch.setattr(archive, "_MOST_PRUNED", 100)
    rng = np.random.default_rng(0)
    # Later points lie a little behind, so that dropped ones dominate them.
    points = rng.dirichlet(np.ones(objectives), 4000) + 0.02 * (objectives - 1.9) * np.linspace(0, 1, 4000)[:, None]
    kept = filled(np.split(points, 20), size=4)
    costs = kept.costs.T[: kept.count]
    assert np.array_equal(kept.genomes[kept.slots[: kept.count]], costs)
    assert 30 <= len(costs) <= 64
    assert 0 < kept.pruned.shape[1] <= 100
    assert ((points[:, None] <= costs).all(axis=2).sum(axis=0) == 1).all()


def test_representatives_are_even_whatever_the_density_gaps_and_outliers():
    first = np.sort(np.random.default_rng(0).random(3000) ** 2)
    first = first[(first < 0.3) | (first > 0.7)]
    points = np.vstack(([-1e-9, 1e6], np.column_stack((first, 1 - first))))
    chosen = points[choose_representatives(points, 31), 0]
    assert len(chosen) == 31
    assert (chosen[0], chosen[-1]) == (first[0], first[-1])
    assert np.sort(np.diff(chosen))[:-1] == pytest.approx(0.6 / 29, rel=0.6)


@pytest.mark.parametrize("pair", [(0, 1e-14), (0, 2e-14), (1e-30, 1e-20), (0.5, 0.5 + 1e-15), (1, 1 - 1e-12), (0, 1)])
def test_bounded_sbx_leaves_close_genes_alone_as_deaps_does(pair):
    parents, encoding = (
        np.repeat(pair, 2000).reshape(2, 1, -1),
        SimpleNamespace(lower=np.zeros(2000), upper=np.ones(2000)),
    )
    state = random.getstate()
    random.seed(0)
    theirs = np.array(tools.cxSimulatedBinaryBounded(*parents[:, 0].tolist(), 20, 0, 1))
    random.setstate(state)
    ours = BoundedSBX()(parents, encoding, np.random.default_rng(0))[:, 0]
    assert (ours == parents[:, 0]).all() == (theirs == parents[:, 0]).all() == (np.ptp(pair) <= 1e-14)
    assert stats.ks_2samp(ours[0], theirs[0]).pvalue > 0.001


def test_bounded_operators_draw_as_deaps_do():
    rng, encoding = np.random.default_rng(0), SimpleNamespace(lower=np.zeros(20), upper=np.ones(20))
    state = random.getstate()
    random.seed(0)
    crossed = np.array([tools.cxSimulatedBinaryBounded([0.05] * 20, [0.6] * 20, 2, 0, 1) for _ in range(500)])
    mutated = np.array([tools.mutPolynomialBounded([0.05] * 20, 5, 0, 1, 0.5) for _ in range(500)])
    random.setstate(state)
    children = BoundedSBX(2)(np.broadcast_to(np.reshape([0.05, 0.6], (2, 1, 1)), (2, 500, 20)), encoding, rng)
    pairs = [(children[0], crossed[:, 0]), (children[1], crossed[:, 1]), (children.sum(axis=0), crossed.sum(axis=1))]
    for ours, theirs in *pairs, (BoundedPolynomial(5, 0.5)(np.full((500, 20), 0.05), encoding, rng), mutated):
        assert stats.ks_2samp(ours.ravel(), theirs.ravel()).pvalue > 0.001
