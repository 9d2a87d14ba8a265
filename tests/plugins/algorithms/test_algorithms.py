from collections import Counter
from types import SimpleNamespace

import numpy as np
import pytest
from scipy import stats

import evoframe as ef
from evoframe.parts.mating import draw_donors, pair_within_tasks
from evoframe_plugins.rmp import SuccessHistory
from helpers import assert_same_run, sphere, spheres

ALGORITHMS = ["ea", "de", "mfea", "mfea-uda", "pso", "woa", "aco"]


@pytest.mark.parametrize("algorithm", ["ea", "de", "mfea", "pso", "woa", "aco"])
def test_solves_spheres_of_different_dimensions(algorithm):
    result = ef.run(
        algorithm, [ef.Task(lambda x: sphere(x - 1), [-5] * size, 5) for size in (2, 5)], evaluations=30_000, seed=0
    )
    assert [len(best.solution) for best in result.best] == [2, 5]
    assert max(best.cost for best in result.best) < 1e-3


@pytest.mark.parametrize("algorithm", ALGORITHMS)
@pytest.mark.parametrize(("tasks", "population"), [(1, 4), (2, 5), (3, 7), (50, 4)])
def test_any_number_of_tasks_and_a_true_recorded_cost(algorithm, tasks, population):
    problem = ef.load_problem("parity3", hidden=[(1 + task % 4,) * (1 + task % 3) for task in range(tasks)])
    result = ef.run(algorithm, problem, population=population, generations=15, seed=0)
    assert result.evaluations == 16 * population
    assert [best.cost for best in result.best] == [best.task.evaluate([best.solution])[0] for best in result.best]
    assert (np.diff(result.history.select("best"), axis=0) <= 0).all()
    assert_same_run(result, ef.run(algorithm, problem, population=population, generations=15, seed=0))


@pytest.mark.parametrize("algorithm", ["ea", "de", "mfea"])
@pytest.mark.parametrize("crossover", ["sbx", "de"])
@pytest.mark.parametrize("selection", ["elitist", "tournament", "roulette"])
def test_parts_combine_freely(algorithm, crossover, selection):
    result = ef.run(algorithm, spheres(3, 3), crossover=crossover, selection=selection, generations=40, seed=0)
    assert np.less(result.history[-1]["best"], result.history[0]["best"]).all()


def test_transfer_pays_on_parity():
    tasks = ef.load_problem("parity8", hidden=[(5,), (6,), (7,)])
    multi, single = (
        [np.mean(ef.run(name, tasks, seed=seed).history[-1]["best"]) for seed in range(10)]
        for name in ("mfea-uda", "ea")
    )
    assert stats.mannwhitneyu(multi, single, alternative="less").pvalue < 0.05


def sorted_parents(tasks, size):
    return ef.Population(np.zeros((tasks * size, 1)), np.zeros(tasks * size), np.arange(tasks).repeat(size))


@pytest.mark.parametrize("size", [2, 3, 4])
def test_single_task_pairing_is_uniform_and_stays_within_a_task(size):
    parents, rng = sorted_parents(2, size), np.random.default_rng(0)
    plans = [pair_within_tasks(parents, rng) for _ in range(2000)]
    assert all(sorted(plan.parent) == list(range(2 * size)) for plan in plans)
    counts = Counter(pair for plan in plans for pair in zip(*plan.pairs.tolist(), strict=True))
    assert set(counts) == {
        (a, b) for a in range(2 * size) for b in range(2 * size) if a != b and a // size == b // size
    }
    assert stats.chisquare(list(counts.values())).pvalue > 1e-3


def test_donors_are_distinct_uniform_and_of_the_right_tasks():
    parents, rng, parent = sorted_parents(2, 5), np.random.default_rng(0), np.full(24_000, 7)
    counts = Counter(map(tuple, draw_donors(parents, parent, parent, 4, rng).T.tolist()))
    assert len(counts) == 4 * 3 * 2
    assert all(len(set(donors)) == 4 and donors[0] == 7 for donors in counts)
    assert stats.chisquare(list(counts.values())).pvalue > 1e-3
    assert (draw_donors(parents, parent, parent - 5, 4, rng).T // 5 == [1, 1, 0, 0]).all()


class Listener:
    def __init__(self, rates):
        self.rates, self.heard = rates, []

    def __call__(self, population, rng):
        return self.rates

    def learn(self, offspring):
        self.heard.append(offspring)


@pytest.mark.parametrize("algorithm", ["mfea", "mfea-uda"])
def test_each_pair_of_tasks_mixes_at_its_own_rate(algorithm, parity):
    rates = np.array([[1, 0.2, 0], [0.6, 1, 1], [0, 1, 1]])
    result = ef.run(algorithm, parity, rmp=Listener(rates), generations=300, seed=0)
    children = ef.Offspring(*map(np.concatenate, zip(*result.parts["rmp"].heard, strict=True)))
    shares = np.histogram2d(children.task, children.mate_task, 3)[0] / len(children.task) * 9
    mixed = ~np.eye(3, dtype=bool)
    np.testing.assert_allclose(shares[mixed], ((rates + rates.T) / 2)[mixed], atol=0.06)
    assert set(children.rate[children.task + children.mate_task == 1]) == {0.2, 0.6}
    assert result.history[-1]["rmp"] == rates.tolist()


def test_mfea_only_mutates_a_mixed_pair_that_is_not_crossed():
    def unchanged_share(algorithm):
        tasks = ef.load_problem("parity3", hidden=[(2,), (2,)])
        search = ef.Search(algorithm, tasks, population=500, rmp=0, mutation=None, seed=0)
        parents = {row.tobytes() for batch in search.ask() for row in batch}
        search.step()
        return np.mean([row.tobytes() in parents for batch in search.ask() for row in batch])

    assert unchanged_share("mfea") == pytest.approx(0.5, abs=0.06)
    assert unchanged_share("mfea-uda") == 0


def test_one_child_in_ten_comes_from_de(parity):
    counts = []

    class Counting:
        parents = 4

        def __call__(self, parents, encoding, rng):
            counts.append(parents.shape[1])
            return parents[:1]

    ef.run("mfea-uda", parity, de=Counting(), generations=200, seed=0)
    assert sum(counts) / (200 * 90) == pytest.approx(0.1, abs=0.01)


@pytest.fixture
def history():
    strategy = SuccessHistory(cells=2)
    strategy.start(SimpleNamespace(tasks=range(3)))
    return strategy


def test_success_history_stores_the_weighted_lehmer_mean(history):
    #       task, mate, rate, cost, parent's cost
    rows = [(0, 1, 0.5, 1, 2), (1, 0, 0.2, 3, 4), (0, 1, 0.9, 5, 4), (2, 2, 1, 0, 1), (0, 2, 0.3, 1, np.inf)]
    history.learn(ef.Offspring(*map(np.array, zip(*rows, strict=True))))
    expected = np.full((3, 3), 0.9)
    expected[0, 1] = expected[1, 0] = (0.9 + (0.5 * 0.5**2 + 0.25 * 0.2**2) / (0.5 * 0.5 + 0.25 * 0.2)) / 2
    np.testing.assert_allclose(history(None, None), expected)


def test_success_history_draws_clipped_normals(history):
    rates = history.draw(np.zeros(20_000, int), np.ones(20_000, int), np.random.default_rng(0))
    assert (rates == 1).mean() == pytest.approx(stats.norm.sf(1), abs=0.01)
    assert stats.kstest(rates[rates < 1], stats.truncnorm(-np.inf, 1, 0.9, 0.1).cdf).pvalue > 1e-3


def test_success_history_copes_with_zero_and_negative_costs():
    tasks = [ef.Task(lambda x: np.round(sphere(x)) - 3, [-5] * 6, 5)] * 2
    result = ef.run("mfea", tasks, rmp="success-history", generations=100, seed=0)
    assert [best.cost for best in result.best] == [-3, -3]
    assert 0.01 <= np.min(result.history[-1]["rmp"]) <= np.max(result.history[-1]["rmp"]) <= 1


def test_woa_needs_a_horizon_and_keeps_its_first(tmp_path):
    with pytest.raises(ef.EvoframeError, match="needs a budget of evaluations or generations"):
        ef.run("woa", spheres(2), seconds=1)
    for evaluations in 300, 900:
        result = ef.run("woa", spheres(2, noisy=False), evaluations=evaluations, checkpoint=tmp_path / "run")
    assert (result.generations, result.parts["algorithm"].state["horizon"]) == (29, 9)


def test_ga_overstep_trains_the_genetic_algorithms_best(parity):
    result = ef.run("ga-overstep", parity, generations=41, seed=0)
    assert result.history.select("evaluations")[:21] == list(range(30, 631, 30))
    assert np.less(result.history[21]["best"], result.history[20]["best"]).all()


def test_gradient_restarts_when_it_stalls():
    task = ef.Task(lambda x: (x**2 - 3 * np.cos(5 * x))[:, 0], [-5], [5], gradient=lambda x: 2 * x + 15 * np.sin(5 * x))
    costs = [
        ef.run("gradient", task, trainer={"name": "gd", "learning_rate": 0.01}, evaluations=6000, seed=seed)
        .best[0]
        .cost
        for seed in range(5)
    ]
    assert costs == pytest.approx([-3] * 5)


def test_the_success_history_survives_gains_that_overflow():
    tasks = [ef.Task(lambda x: 1.7e308 * np.sign(np.sin(99 * x[:, 0])), [0], 1)] * 2
    result = ef.run("mfea", tasks, rmp="success-history", selection="roulette", generations=10, seed=0)
    assert np.isfinite(result.parts["rmp"].state["memory"]).all()
