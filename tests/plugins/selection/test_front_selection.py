"""The selections for several objectives, against brute force."""

import itertools
import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import cdist

import evoframe as ef
from evoframe.parts.ranking import joint_ranks
from evoframe.search.state import context_without_a_run
from evoframe.tasks.outcomes import as_outcomes
from evoframe_plugins.objective_space import simplex_lattice
from pareto import TABLES, dominance, violations_for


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
