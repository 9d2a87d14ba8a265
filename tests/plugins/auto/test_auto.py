"""auto: its solvers, the team's rule, and transfer."""

from functools import partial

import numpy as np
import pytest
from scipy.optimize import rosen, rosen_der

import evoframe as ef
from helpers import assert_same_run, sphere, spheres

SOLVERS = ["coordinate-search", "quasi-newton", "cma-es", "shade"]
ROTATION = np.linalg.qr(np.random.default_rng(0).normal(size=(6, 6)))[0]


def ellipsoid(x):
    return sphere((x - 1) @ ROTATION * np.geomspace(1, 1000, 6))


def rastrigin(x):
    return ((x - 1.3) ** 2 + 10 * (1 - np.cos(2 * np.pi * (x - 1.3)))).sum(axis=1)


def cost(task, evaluations, **settings):
    return ef.run("auto", task, evaluations=evaluations, seed=0, **settings).best[0].cost


@pytest.mark.parametrize(
    ("solver", "objective", "evaluations"),
    [
        ("quasi-newton", ellipsoid, 200),
        ("quasi-newton", lambda x: rosen(x.T), 600),
        ("cma-es", ellipsoid, 500),
        ("coordinate-search", rastrigin, 700),
        ("shade", lambda x: sphere(x - 1), 4000),
    ],
)
def test_each_solver_is_quick_on_its_own_kind_of_cost_and_so_is_the_team(solver, objective, evaluations):
    task = ef.Task(objective, [-5] * 6, 5)
    assert cost(task, evaluations, solvers=[solver]) < 1e-8
    assert cost(task, 2 * evaluations) < 1e-8


@pytest.mark.parametrize(("solver", "bar"), [("quasi-newton", 1e-9), ("cma-es", 1e-2)])
def test_an_optimum_in_a_corner_is_no_harder(solver, bar):
    corner = np.resize([-5, 5], 20)
    assert cost(ef.Task(lambda x: abs(x - corner).sum(axis=1), [-5] * 20, 5), 2000, solvers=[solver]) < bar


@pytest.mark.parametrize("solver", SOLVERS)
@pytest.mark.filterwarnings("ignore::evoframe.EvoframeWarning")
@pytest.mark.parametrize("scale", [0, 1e-300, 1e300])
def test_extreme_and_failing_costs_upset_no_solver(solver, scale):
    task = ef.Task(lambda x: np.where(x[:, 0] > 1, np.nan, scale * sphere(x - 2)), [-5] * 2, 5)
    assert cost(task, 600, solvers=[solver]) <= 2 * scale


def test_a_users_gradient_replaces_finite_differences_and_is_charged():
    calls = []

    def gradient(x):
        calls.append(x)
        return rosen_der(x)

    given, without = (ef.Task(rosen, [-2] * 30, 2, batch=False, gradient=each) for each in (gradient, None))
    result = ef.run("auto", given, solvers=["quasi-newton"], evaluations=3000, target=1e-8, seed=0)
    assert result.stopped == "target"
    assert result.evaluations >= 4 * (len(calls) - 1)
    assert cost(without, result.evaluations) > 1


@pytest.mark.parametrize("genes", [500, 3000])
def test_a_gradient_takes_thousands_of_variables_to_an_optimum_on_the_bounds(genes, tmp_path):
    centre, weights = np.linspace(-1.2, 1.2, genes), np.geomspace(1, 20, genes)
    task = ef.Task(
        lambda x: (x - centre) ** 2 @ weights, [-1] * genes, 1, gradient=lambda x: 2 * weights * (x - centre)
    )
    lowest = task.evaluate([centre.clip(-1, 1)])[0]
    run = partial(ef.run, "auto", task, target=lowest + 1e-6, evaluations=5000, seed=0)
    whole = run()
    assert (whole.stopped, whole.evaluations < 1000) == ("target", True)
    run(target=1.01 * lowest, checkpoint=tmp_path / "run")
    assert_same_run(run(checkpoint=tmp_path / "run"), whole)


def test_whole_numbers_keep_changing_after_the_real_ones_have_converged():
    best = np.array([3, -2, 7, 0, 0.37, -1.2])
    task = ef.Task(lambda x: sphere((x - best) @ ROTATION * np.geomspace(1, 5, 6)), [-9] * 6, 9, integers=range(4))
    assert cost(task, 3000) < 1e-8


def test_named_integers_are_searched_as_those_of_a_box_are():
    def objective(x):
        return sphere((x - 1.4) @ ROTATION[:3])

    box = ef.Task(objective, [-8] * 3, 7, integers=[0, 1])
    space = {"a": ef.Integer(-8, 7), "b": ef.Integer(-8, 7), "c": ef.Real(-8, 7)}
    named = ef.Task(lambda values: objective(np.array([list(values.values())]))[0], space=space)
    histories = [ef.run("auto", task, evaluations=60, seed=0).history.select("best") for task in (box, named)]
    np.testing.assert_allclose(*histories, rtol=1e-5)


@pytest.mark.parametrize(("evaluations", "share_left"), [(150, 1), (500, 0.01)])
def test_a_budget_of_very_few_evaluations_a_variable_is_spent(evaluations, share_left):
    result = ef.run("auto", ef.Task(lambda x: sphere(x - 0.3), [-1] * 200, 1), evaluations=evaluations, seed=0)
    assert result.evaluations > evaluations - 30
    assert result.best[0].cost < share_left * result.history[0]["best"][0]


@pytest.mark.parametrize(("problem", "best_known"), [("welded-beam", 1.724852), ("pressure-vessel", 6059.714)])
def test_the_classic_designs_are_solved(problem, best_known):
    result = ef.run("auto", ef.load_problem(problem)[0], evaluations=20_000, target=1.001 * best_known, seed=0)
    assert result.stopped == "target"
    assert result.best[0].cost > 0.9999 * best_known


def test_thousands_of_variables_take_a_diagonal_covariance():
    search = ef.Search("auto", ef.Task(lambda x: np.sqrt(sphere(x - 0.2)), [-1] * 2500, 1), evaluations=6000, seed=0)
    while not search.done:
        search.step()
    result = search.result()
    assert result.parts["solver 3"].state.cma.C.shape == (2500,)
    assert result.best[0].cost < 0.9 * result.history[0]["best"][0]


def test_a_network_starts_with_small_weights_around_zero():
    search = ef.Search("auto", ef.load_problem("parity3", hidden=[(20,)]), batch=50, seed=0)
    weights = search.ask()[0]
    assert abs(weights[0]).max() < 0.5
    assert weights.std() == pytest.approx(search.tasks[0].start_from(50, np.random.default_rng(0)).std(), rel=0.3)


@pytest.mark.parametrize("solvers", [*([each] for each in SOLVERS), SOLVERS[1:]], ids=" ".join)
def test_solvers_resume_from_any_generation(solvers, tmp_path):
    run = {"algorithm": "auto", "tasks": ef.Task(rastrigin, [-5] * 2, 5), "solvers": solvers, "evaluations": 120}
    while not (search := ef.Search(**run, seed=0, checkpoint=tmp_path / "run")).done:
        search.step()
        search.save()
    assert_same_run(search.result(), ef.run(**run, seed=0))


def test_every_generation_fills_the_batch():
    search = ef.Search("auto", ef.Task(ellipsoid, [-5] * 6, 5), batch=12, evaluations=3000, seed=0)
    while not search.done:
        (batch,) = search.ask()
        assert len(batch) >= 12
        search.tell([ellipsoid(batch)])
    assert search.result().best[0].cost < 1e-8


class Oracle:
    """It knows where the needle is."""

    def share(self, briefing):
        return 0.1

    def begin(self, briefing, rng):
        pass

    def ask(self, briefing, rng):
        return np.full((1, briefing.genes), 0.25)

    def tell(self, briefing, told, rng):
        return False


def test_a_users_solver_joins_the_team_and_is_named_when_it_is_wrong():
    needle = ef.Task(lambda x: (x != 0.25).any(axis=1) * 1.0, [0] * 3, 1)
    assert (cost(needle, 500), cost(needle, 500, solvers=["cma-es", Oracle])) == (1, 0)

    class Flat(Oracle):
        def ask(self, briefing, rng):
            return np.zeros(3)

    with pytest.raises(ef.EvoframeError, match=r"solver 'Flat' must ask for an array shaped \(n, 3\)"):
        cost(needle, 50, solvers=[Flat])


def test_a_team_that_cannot_serve_is_refused():
    with pytest.raises(ef.EvoframeError, match="None of these solvers suits"):
        cost(ef.Task(sphere, [0] * 2, 9, integers=True), 50, solvers=["quasi-newton"])
    with pytest.raises(ef.EvoframeError, match="solvers must be a list"):
        cost(spheres(2), 50, solvers="shade")


def test_later_tasks_start_from_the_point_and_the_curvature_of_the_first():
    def needed_by_the_last(transfer):
        seen = [[] for _ in range(6)]

        def objective(x, k):
            seen[k] += (costs := np.sqrt(1 + ellipsoid(x - k / 1000)) - 1).tolist()
            return costs

        tasks = [ef.Task(partial(objective, k=k), [-5] * 6, 5) for k in range(6)]
        assert ef.run("auto", tasks, evaluations=1800, target=1e-8, transfer=transfer, seed=0).stopped == "target"
        return sum(np.argmax(np.array(costs) <= 1e-8) for costs in seen[3:])

    assert needed_by_the_last(True) < 0.7 * needed_by_the_last(False)
