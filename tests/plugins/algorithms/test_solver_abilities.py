"""Constraints, noise and known starts, in every algorithm that keeps a solver or a swarm for each task."""

import numpy as np
import pytest

import evoframe as ef
from helpers import assert_same_run, sphere

ALGORITHMS = ["auto", "shade", "cma-es", "mtde-adkt", "mtes-kg", "pso", "woa", "aco"]


def beyond_a_plane(x):
    return 3 - x.sum(axis=1)


def two_planes(x):
    return np.column_stack((beyond_a_plane(x), 2 - x[:, 0]))


def mixed_tasks():
    """Their optima are 3 at (1, 1, 1), 4.5 at (2, ½, ½), and 0."""
    return [ef.Task(sphere, [-5] * 3, 5, constraints=each) for each in (beyond_a_plane, two_planes, None)]


@pytest.mark.parametrize("rule", ["feasibility-first", "epsilon"])
@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_the_optimum_on_a_constraint_is_found_and_feasible(algorithm, rule):
    result = ef.run(algorithm, mixed_tasks(), population=20, evaluations=3000, constraint_rule=rule, seed=0)
    assert all(best.feasible for best in result.best)
    tolerance = {"auto": 1e-9, "woa": 2, "aco": 1}.get(algorithm, 0.1)
    assert [best.cost for best in result.best] == pytest.approx([3, 4.5, 0], abs=tolerance)


@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_a_lucky_draw_does_not_hold_the_search_back(algorithm):
    def objective(x, rng):
        return sphere(x - 1) - 1000 * (rng.random(len(x)) < 0.01)

    task = ef.Task(objective, [-5] * 3, 5, noisy=True)
    search = ef.Search(algorithm, [task, task], population=20, evaluations=4000, seed=0)
    distances = []
    while not search.done:
        search.step()
        if not search.done and len(asked := search.ask()[0]):
            distances.append(np.median(sphere(asked - 1)))
    assert np.median(distances[-15:]) < 0.3


@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_a_known_start_draws_the_search_to_a_well_that_is_otherwise_missed(algorithm):
    task, distances = ef.Task(lambda x: np.minimum(sphere(x - 3), 2), [-5] * 8, 5), []
    for start in None, [[np.full(8, 3.3)]]:
        search, asked = ef.Search(algorithm, [task], population=20, evaluations=1500, start=start, seed=0), []
        while not search.done:
            asked += search.ask()
            search.step()
        distances.append(np.median(sphere(np.concatenate(asked)[-500:] - 3)))
    assert distances[1] < 0.7 * distances[0]


@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_a_run_with_constraints_noise_and_starts_resumes(algorithm, tmp_path):
    noisy = ef.Task(lambda x, rng: sphere(x) + rng.random(len(x)), [-5] * 2, 5, noisy=True)
    run = {"algorithm": algorithm, "tasks": [*mixed_tasks(), noisy], "population": 6, "evaluations": 400, "seed": 0}
    run["start"] = [[[1, 2, 3]], None, None, [[1, 1], [2, 2]]]
    whole, search = ef.run(**run), ef.Search(**run, checkpoint=tmp_path / "run")
    for _ in range(whole.generations // 2):
        search.step()
    search.save()
    assert_same_run(ef.run(**run, checkpoint=tmp_path / "run"), whole)


@pytest.mark.parametrize("solver", ["quasi-newton", "cma-es"])
def test_auto_meets_an_equality(solver):
    task = ef.Task(lambda x: x.sum(axis=1), [-2] * 4, 2, equalities=lambda x: sphere(x) - 1)
    best = ef.run("auto", task, solvers=[solver], evaluations=3000, seed=0).best[0]
    assert best.feasible
    assert best.cost == pytest.approx(-2, abs=1e-3)


@pytest.mark.filterwarnings("ignore::evoframe.EvoframeWarning")
@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_violations_show_the_way_where_the_cost_is_not_defined(algorithm):
    def objective(x):
        return np.where(sphere(x - 3) <= 1, x.sum(axis=1), np.nan)

    task = ef.Task(objective, [-5] * 4, 5, constraints=lambda x: sphere(x - 3) - 1)
    best = ef.run(algorithm, task, population=20, evaluations=2000, seed=0).best[0]
    assert best.feasible
    assert best.cost < 11.5  # The optimum is 10.
