"""The archive of a task with several objectives, against brute force."""

import numpy as np
import pytest
from hypothesis import given

import evoframe as ef
from evoframe.search.incumbents import archive
from evoframe.search.incumbents.subset_selection import choose_representatives
from evoframe.tasks.outcomes import as_outcomes
from pareto import WILD_TABLES, dominance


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
