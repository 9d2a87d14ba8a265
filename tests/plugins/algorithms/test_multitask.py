"""The algorithms for functions: MFEA-II, the DE and ES families, and auto."""

import warnings

import numpy as np
import pytest
from scipy.linalg import sqrtm
from scipy.optimize import minimize_scalar
from scipy.stats import norm

import evoframe as ef
from evoframe_plugins.algorithms.mtde_adkt import MTDEADKT, _shares
from evoframe_plugins.transfer.mappings import align_steps
from helpers import assert_same_run, sphere, spheres

ALGORITHMS = ["mfea2", "mfde", "shade", "mtde-adkt", "cma-es", "mtes-kg", "auto"]


def learned_rates(tasks, groups, **settings):
    search = ef.Search("mfea2", tasks, rmp={"name": "mfea2", "deviation": 0, **settings}, population=len(groups[0]))
    genomes = np.concatenate(groups).astype(search.context.encoding.lower.dtype)
    population = ef.Population(genomes, np.zeros(len(genomes)), np.arange(len(groups)).repeat(len(groups[0])))
    return search.context._roles["rmp"].part(population, np.random.default_rng(1))


@pytest.mark.parametrize("genes", [5, 5000])
def test_mfea2_mixes_equal_populations_and_not_distant_ones(genes):
    near, twin, far = np.random.default_rng(0).normal(0.2, 0.02, (3, 50, genes))
    rates = learned_rates(spheres(genes, genes, genes), [near, twin, far + 0.6])
    np.testing.assert_allclose(rates, [[1, 1, 0], [1, 1, 0], [0, 0, 1]], atol=0.01)


def test_mfea2_finds_the_likeliest_rate_on_the_shared_genes():
    rng = np.random.default_rng(0)
    groups = [rng.normal(centre, 0.02, (40, 3)) for centre in ([0.2, 0.2, 0.1], [0.8, 0.8, 0.9])]
    groups[1][:6, :2] -= 0.6
    padding = np.random.default_rng(1).random((2, 4, 3))
    fitted = [np.vstack(both)[:, :2] for both in zip(groups, padding, strict=True)]
    p = [[norm.pdf(x[:, :2], each.mean(0), each.std(0, ddof=1)).prod(1) for each in fitted] for x in groups]

    def surprise(rate):
        return -sum(np.log((1 - rate / 4) * p[i][i] + rate / 4 * p[i][1 - i]).sum() for i in (0, 1))

    expected = minimize_scalar(surprise, bounds=(0, 1)).x
    assert 0.05 < expected < 0.95
    assert learned_rates(spheres(2, 3), groups)[0, 1] == pytest.approx(expected, abs=1e-3)


@pytest.mark.parametrize("scale", [0, 1e-3, 1])
def test_alignment_agrees_with_matrix_square_roots(scale):
    members = scale * (np.random.default_rng(0).random((2, 12, 30)) > 0.5).astype(float)
    donors = np.tile(np.arange(12)[::-1], (2, 1))
    steps, means = align_steps(members, np.array([1, 0]), donors, np.ones((2, 12), bool))
    target, source = members
    Cs, Ct = np.cov(source.T), np.cov(target.T)
    expected = (source - source.mean(0))[::-1] @ np.linalg.inv(sqrtm(Cs + np.eye(30))) @ sqrtm(Ct + np.eye(30))
    np.testing.assert_allclose(steps[0], expected, atol=1e-3)
    np.testing.assert_allclose(means, members.mean(1))


def test_adkt_averages_success_by_generation_and_steps_by_its_period():
    result = ef.run("mtde-adkt", spheres(3, 3), population=20, generations=11, period=10, seed=0)
    np.testing.assert_allclose(abs(np.array(result.history[10]["direct_rate"]) - 0.15), 10 / 500)
    kinds, won = np.array([[0, 0, 2, 2, 2, 2]]), np.array([[True, False, True, False, False, False]])
    assert _shares(kinds, won).tolist() == [[0.5, 0, 0.25]]


@pytest.mark.parametrize("algorithm", ["shade", "mtde-adkt", "cma-es", "mtes-kg", "auto", "pso", "woa", "aco"])
def test_the_whole_box_is_searched_until_a_cost_is_finite(algorithm):
    task = ef.Task(lambda x: np.where(x[:, 0] > 4.9, sphere(x - 4.95), np.inf), [-5] * 3, 5)
    search, seen = ef.Search(algorithm, [task, *spheres(3)], population=10, evaluations=6000, seed=0), []
    with warnings.catch_warnings(action="ignore", category=ef.EvoframeWarning):
        while len(seen) < 2500:
            hidden, bowl = search.ask()
            seen += hidden.tolist()
            search.tell([np.full(len(hidden), np.inf), sphere(bowl)])
        assert np.histogramdd(np.array(seen[-1000:]), 3, [(-5, 5)] * 3)[0].min() > 10
        assert ef.run(algorithm, task, population=10, evaluations=5000, seed=0).best[0].cost < 0.1


@pytest.mark.parametrize("algorithm", ["cma-es", "mtes-kg", "auto"])
def test_the_strategies_learn_a_slanted_ellipsoid(algorithm):
    tasks = ef.load_problem("generated", functions="sphere", dimension=10, condition=1e6)
    assert ef.run(algorithm, tasks, population=10, evaluations=12_000, target=1e-9, seed=0).stopped == "target"


@pytest.mark.parametrize("algorithm", ALGORITHMS)
@pytest.mark.parametrize("count", [1, 2, 50])
def test_any_number_of_tasks_improves_within_the_budget_and_resumes(algorithm, count, tmp_path):
    tasks = spheres(*[2, 4] * 25)[:count]
    run = {"algorithm": algorithm, "tasks": tasks, "population": 10, "evaluations": 800, "seed": 0}
    whole, search = ef.run(**run), ef.Search(**run, checkpoint=tmp_path / "run")
    assert 750 < whole.evaluations <= 800
    assert np.median([best.cost for best in whole.best]) < 0.02
    for _ in range(whole.generations * 2 // 3):
        search.step()
    search.save()
    resumed = ef.run(**run, checkpoint=tmp_path / "run")
    assert_same_run(resumed, whole)
    np.testing.assert_array_equal(resumed.transfers, whole.transfers)


@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_a_long_run_on_flat_negative_and_cornered_costs_stays_finite(algorithm):
    objectives = [lambda x: np.zeros(len(x)), lambda x: sphere(x) - 1e6, lambda x: x.sum(axis=1)]
    result = ef.run(
        algorithm, [ef.Task(each, [-1] * 2, 1) for each in objectives], population=6, generations=1500, seed=0
    )
    assert [best.cost for best in result.best] == pytest.approx([0, -1e6, -2], abs=0.02)


@pytest.mark.parametrize(("multitask", "control"), [("mtde-adkt", "shade"), ("mtes-kg", "cma-es"), ("auto", None)])
def test_an_easy_task_leads_a_hard_one_to_their_common_optimum(multitask, control):
    tasks = ef.load_problem("generated", functions=["sphere", "rastrigin"], dimension=25, relatedness=1)
    together = ef.run(multitask, tasks, evaluations=12_000, seed=0)
    alone = ef.run(control or {"name": "auto", "transfer": False}, tasks, evaluations=12_000, seed=0)
    assert together.best[1].cost < 1e-3 < 1 < alone.best[1].cost
    assert together.transfers.helped[0, 1] > 0 == alone.transfers.tried.sum()
    assert together.history.select("helped")[-1] in (None, together.transfers.helped.sum(axis=0).tolist())
    figure = together.plot_transfers()
    figure.canvas.draw()
    first, second, *_ = figure.axes[1].lines
    assert first.get_xydata()[0].tolist() == [0, 0]
    assert first.get_linestyle() != second.get_linestyle()
    with pytest.raises(ef.EvoframeError, match="tried no transfer"):
        alone.plot_transfers()


@pytest.mark.parametrize("optimum", [0.98, 1])
def test_cma_finds_an_optimum_beside_or_on_the_wall(optimum):
    task = ef.Task(lambda x: sphere(x - optimum), [0] * 50, 1)
    assert ef.run("cma-es", task, target=1e-12, evaluations=30_000, seed=0).stopped == "target"


def test_auto_cuts_transfer_that_does_not_pay():
    result = ef.run("auto", ef.load_problem("generated", dimension=20, relatedness=0), evaluations=10_000, seed=0)
    assert 0 < result.transfers.tried.sum() < 0.01 * 2 * result.evaluations  # It starts at a tenth.


def test_mfde_takes_its_differences_from_another_task_at_the_rate():
    tried = ef.run("mfde", spheres(3, 3, 3), population=50, generations=40, seed=0).transfers.tried
    np.testing.assert_allclose(tried / 2000, 0.15 * (1 - np.eye(3)), atol=0.025)


def test_adkt_halves_its_populations_after_a_quarter_of_the_budget():
    spent = ef.run("mtde-adkt", spheres(3, 3, noisy=False), population=20, evaluations=2000, seed=0).history.select(
        "evaluations"
    )
    assert np.diff(spent).tolist() == [20] * 24 + [10] * 150


def test_adkts_control_keeps_its_halving_and_tries_no_transfer():
    control = MTDEADKT(halving=0.5, period=2).control()
    result = ef.run(control, spheres(3, 3, noisy=False), population=20, evaluations=400, seed=0)
    assert np.diff(result.history.select("evaluations")).tolist() == [20] * 9 + [10] * 20
    assert not result.transfers.tried.any()
