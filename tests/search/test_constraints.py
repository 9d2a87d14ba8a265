"""Constraints, known starts, patience, noise and goals."""

import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import minimize

import evoframe as ef
from evoframe.parts.ranking import joint_ranks
from helpers import assert_same_run, sphere, spheres


def plane(x):
    """At least 1 in the sum, so that the sphere's best in d variables is 1 / d."""
    return 1 - x.sum(axis=-1)


def walled(dimension=3, **settings):
    return ef.Task(sphere, [-5] * dimension, 5, constraints=plane, **settings)


@pytest.mark.parametrize("algorithm", ["ea", "de", "mfea", "mfea2", "mfde"])
@pytest.mark.parametrize("rule", ["feasibility-first", "epsilon"])
def test_the_best_is_the_best_feasible_one_that_was_evaluated(algorithm, rule):
    seen = []
    tasks = [ef.Task(lambda x: seen.extend(x) or sphere(x), [-5] * 3, 5, constraints=plane), walled(2), *spheres(2)]
    result = ef.run(algorithm, tasks, constraint_rule=rule, evaluations=4500, seed=0)
    seen = np.array(seen)
    assert result.best[0].cost == sphere(seen[plane(seen) <= 0]).min()
    assert [best.cost for best in result.best] == pytest.approx([1 / 3, 1 / 2, 0], abs=0.03)
    assert result.feasible


def test_every_way_to_give_constraints_gives_the_same_run(tmp_path):
    def level(x):
        return x[..., 0] - x[..., 1]

    box, run = ([-5] * 3, 5), {"generations": 8, "seed": 0}
    expected = ef.run("de", walled(equalities=level, tolerance=1), **run)
    both = {"constraints": True, "equalities": True, "tolerance": 1}
    for task in (
        ef.Task(lambda x: (sphere(x), plane(x), level(x)), *box, **both),
        ef.Task(lambda x: ((x**2).sum(), [plane(x)], level(x)), *box, batch=False, **both),
        ef.Task(lambda x: (sphere(x), level(x)), *box, **both | {"constraints": plane}),
    ):
        assert_same_run(ef.run("de", task, **run), expected)
    for settings, answer in (
        (both, lambda x: (sphere(x), plane(x), level(x))),
        (
            {"constraints": plane, "equalities": level, "tolerance": 1},
            sphere,
        ),
    ):
        path = tmp_path / str(settings is both)
        while not (search := ef.Search("de", ef.Task(None, *box, **settings), **run, checkpoint=path)).done:
            search.tell([answer(batch) for batch in search.ask()])
        assert search.history.select("best") == expected.history.select("best")
        assert search.result().best[0].genome.tolist() == expected.best[0].genome.tolist()


def test_an_equality_is_met_within_its_tolerance():
    task = ef.Task(sphere, [-5] * 2, 5, equalities=plane)
    (best,) = ef.run("de", task, constraint_rule="epsilon", evaluations=9000, seed=0).best
    assert best.feasible
    assert abs(plane(best.solution)) <= 1e-4
    assert best.cost == pytest.approx(0.5, abs=1e-3)


def test_an_infeasible_result_says_so_everywhere_and_meets_no_target():
    task = ef.Task(sphere, [-1] * 2, 1, constraints=lambda x: 3 - x.sum(axis=1), name="impossible")
    result = ef.run("de", task, target=100, evaluations=3000, seed=0)
    (best,) = result.best
    assert (result.stopped, result.feasible, best.feasible) == ("evaluations", False, False)
    assert best.violation == pytest.approx(1) == task.violations([best.solution])[0]
    assert all("FEASIBLE" in text for text in (repr(result), repr(best), result._repr_html_()))
    assert "violation" in [axes.get_ylabel().split()[-1] for axes in result.plot().axes]


def test_a_cost_that_exists_only_where_it_is_feasible_is_still_found():
    def ball(x):
        return sphere(x - 4) - 0.01

    task = ef.Task(lambda x: np.where(ball(x) <= 0, sphere(x), np.nan), [-5] * 4, 5, constraints=ball)
    assert ef.run("de", task, evaluations=6000, seed=0).best[0].cost == pytest.approx(7.9**2, rel=1e-3)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"constraints": lambda x: x[:, 0] > 0}, "True and False"),
        ({"constraints": lambda x: [x[:, 0], x[:, 1]]}, "column_stack"),
        ({"constraints": lambda x: x.T}, "column_stack"),
        ({"constraints": True}, r"needs a tuple \(values, constraints\)"),
        ({"constraints": [plane]}, "one function"),
        ({"constraints": lambda x: 1 / 0}, "constraints of task 'sphere'.*ZeroDivisionError"),
    ],
)
def test_malformed_constraints_are_named(settings, message):
    with pytest.raises(ef.EvoframeError, match=message):
        ef.run("ea", ef.Task(sphere, [0] * 2, 1, **settings), population=2)


def test_an_algorithm_that_does_not_declare_constraints_is_refused():
    class Blind:
        def start(self, context): ...
        def ask(self, rng): ...
        def tell(self, evaluated, rng): ...

    with pytest.raises(ef.EvoframeError, match=r"has constraints.*Choose from: .*mfea"):
        ef.run(Blind, walled())
    with pytest.raises(ef.EvoframeError, match="a trainer cannot"):
        ef.run("gradient", walled(gradient=lambda x: 2 * x))


@given(st.lists(st.tuples(st.sampled_from([0, 0.5, 2, math.inf]), st.sampled_from([-1, 0, 3, math.inf])), min_size=1))
def test_ranks_order_as_pairs_of_violation_and_cost_do(pairs):
    violations, costs = np.array(pairs, float).T
    ranks = joint_ranks(costs[:, None], violations)
    for one, rank in zip(pairs, ranks, strict=True):
        assert (rank == math.inf) == (one[0] == math.inf)
        assert [other < one for other in pairs if one[0] < math.inf] == (ranks < rank).tolist() or rank == math.inf


def test_epsilon_follows_its_schedule():
    search = ef.Search("de", walled(), constraint_rule="epsilon", generations=10, seed=0)
    first = np.arange(11.0)
    assert (search.context.counted(first, 0) == 0).sum() == 3
    for _ in range(5):  # After generation 4, 40% is spent: ε = 2 (1 - 0.4 / 0.8)⁵.
        search.step()
    assert search.context.counted(np.array([0.062, 0.063]), 0).tolist() == [0, 0.063]


@pytest.mark.parametrize(
    ("name", "best", "guess"),
    [("welded-beam", 1.724852, [0.2, 3.5, 9, 0.21]), ("pressure-vessel", 6059.714, [13, 7, 42, 180])],
)
def test_designs_have_their_published_optima(name, best, guess):
    task = ef.load_problem(name)[0]
    bounds = np.where(task.integers, guess, [task.lower, task.upper]).T
    limits = {"type": "ineq", "fun": lambda x: -task._measure([x])[0, 1:]}
    found = minimize(lambda x: task.evaluate([x])[0] / best, guess, bounds=bounds, constraints=limits, tol=1e-12)
    assert found.fun == pytest.approx(1, rel=2e-6)


def test_cmt_agrees_with_its_formulas():
    x = np.random.default_rng(0).uniform(-0.5, 0.5, (5, 50))
    y = 2 * (x - 20)
    rastrigin = (x**2 - 10 * np.cos(2 * np.pi * x) + 10).sum(axis=1)
    rugged = (y**2 - 5000 * np.cos(np.pi * y / 10) - 4000).sum(axis=1)
    np.testing.assert_allclose(ef.load_problem("cmt/1")[1]._measure(x), np.column_stack((rastrigin, rugged)))
    y = 200 * (x - 0.2)
    shell = np.maximum(600 - np.abs(y).sum(axis=1), 0) + np.maximum((y**2).sum(axis=1) - 25_000, 0)
    np.testing.assert_allclose(ef.load_problem("cmt/8")[1].violations(x), shell)
    wave = np.abs((2 * x * np.sin(np.pi * x / 5)).sum(axis=1)) - 1e-4
    np.testing.assert_allclose(ef.load_problem("cmt/9")[0].violations(x), wave)


@pytest.mark.parametrize("algorithm", ["de", "mfea", "auto", "pso", "cma-es"])
def test_a_start_is_evaluated_first_exactly_and_once(algorithm):
    seen, known = [], np.array([0.1, 0.7, 1 / 3])
    task = ef.Task(lambda x: seen.extend(x.tolist()) or np.abs(x - known).sum(axis=1), [-7] * 3, 11, noisy=False)
    result = ef.run(algorithm, [task, *spheres(2)], start=[[known], None], generations=0, seed=0)
    assert (seen[0], seen.count(known.tolist())) == (known.tolist(), 1)
    assert (result.best[0].cost, result.best[0].solution.tolist()) == (0, known.tolist())


def test_a_start_steers_the_search_and_a_result_can_be_one():
    first = ef.run("de", spheres(20, 10), evaluations=6000, seed=0)
    second, cold = (ef.run("ea", spheres(20, 10), start=start, generations=8, seed=1) for start in (first, None))
    for before, after, without in zip(first.best, second.best, cold.best, strict=True):
        assert after.cost <= before.cost < without.cost
    assert np.median(second.parts["algorithm"].parents.costs) < np.median(cold.parts["algorithm"].parents.costs) / 2


@pytest.mark.parametrize(
    ("algorithm", "hidden"), [("mfea-uda", [(3,)]), ("memetic", [(3,)]), ("gradient", [(3,)]), ("mgadnn", None)]
)
def test_a_network_can_be_a_start(algorithm, hidden):
    tasks = ef.load_problem("parity3", hidden=hidden)
    first = ef.run(algorithm, tasks, generations=30, population=8, seed=0).best[0]
    assert (
        ef.run(algorithm, tasks, start=[first.network], generations=0, population=4, seed=1).best[0].cost
        <= first.cost + 1e-7
    )


@pytest.mark.parametrize(
    ("algorithm", "hidden"), [("ea", [(3,), (4,)]), ("mfea-uda", [(3,), (4,)]), ("auto", [(3,), (4,)]), ("ea", None)]
)
def test_a_start_may_have_weights_beyond_the_encodings_limit(algorithm, hidden):
    tasks = ef.load_problem("parity3", hidden=hidden)
    shape = ef.Architecture((3, 3, 1))
    known = ef.Network(shape, np.linspace(-40, 30, shape.weight_count))
    search = ef.Search(algorithm, tasks, start=[[known], None][: len(tasks)], generations=3, seed=0)
    (held,) = search.context.encoding.decode(search.context.starts[0], 0)
    assert tasks[0].network(held).weights == pytest.approx(known.weights, abs=1e-4)
    assert search.finish().best[0].cost <= tasks[0].evaluate([held])[0] + 1e-6


def test_folds_takes_a_start_of_any_architecture_that_it_could_find():
    X = np.random.default_rng(0).normal(size=(20, 3))
    (task,) = ef.network_tasks(X, X[:, 0] > 0, None, validation=(X, X[:, 0] > 0))

    def held(*sizes):
        shape = ef.Architecture(sizes)
        context = ef.Search("folds", task, start=[ef.Network(shape, np.ones(shape.weight_count))]).context
        return context.encoding.decode(context.starts[0], 0)[0].architecture.sizes

    for sizes in (3, 12, 1), (3, 37, 37, 1), (3, 96, 96, 96, 1):
        assert held(*sizes) == sizes
    with pytest.raises(ef.EvoframeError, match="of one width"):
        held(3, 20, 30, 1)
    with pytest.raises(ef.EvoframeError, match="other inputs"):
        held(4, 12, 1)


@pytest.mark.parametrize(
    ("start", "message"),
    [
        ([[0, 6], None], "outside its space: at index 1"),
        ([[0, np.nan], None], "outside its space"),
        ([[0, 0, 0], None], r"shaped \(n, 2\)"),
        ([[0, 0]], "an entry for each of the 2 tasks"),
        ([["a", "b"], None], "no solution of it"),
    ],
)
def test_a_bad_start_is_refused(start, message):
    with pytest.raises(ef.EvoframeError, match=message):
        ef.run("de", spheres(2, 2), start=start)


def test_patience_stops_that_long_after_the_last_gain():
    result = ef.run("de", ef.Task(lambda x: sphere(x).round(1), [-5] * 3, 5), patience=300, seed=0)
    best = np.ravel(result.history.select("best"))
    assert (result.stopped, (best == best[-1]).sum()) == ("patience", 11)


def noisy_bowl(x, rng):
    return sphere(x) + rng.normal(size=len(x))


def test_a_noisy_value_is_an_unbiased_mean_with_its_error_within_the_budget():
    errors, calls = [], []
    task = ef.Task(lambda x, rng: calls.append(len(x)) or noisy_bowl(x, rng), [-5] * 2, 5, noisy=True)
    for seed in range(40):
        calls.clear()
        result = ef.run("ea", task, evaluations=900, population=10, seed=seed)
        (best,) = result.best
        errors.append((best.value - sphere(best.solution[None])[0]) / best.standard_error)
        assert 850 < sum(calls) == result.evaluations <= 900
        assert result.history[-1]["best"] == [best.cost]
    assert abs(np.mean(errors)) < 0.5
    assert 0.7 < np.std(errors) < 1.4


@pytest.mark.parametrize("task", [walled(), ef.Task(noisy_bowl, [-5] * 2, 5, noisy=True, constraints=plane)])
def test_such_runs_resume_exactly_at_every_round(task, tmp_path):
    run = {"algorithm": "mfea", "tasks": [task, *spheres(2)], "population": 8, "generations": 14, "seed": 0}
    run |= {"constraint_rule": "epsilon", "start": [None, [[1, 2]]]}
    while not (search := ef.Search(**run, checkpoint=tmp_path / "run")).done:
        search.step()
        search.save()
    assert_same_run(search.result(), ef.run(**run))


@pytest.mark.parametrize("noisy", [False, True])
def test_a_solved_task_spends_no_more(noisy):
    calls = []
    tasks = [ef.Task(lambda x: calls.append(len(x)) or sphere(x), [-5] * 2, 5, noisy=noisy), *spheres(8)]
    for task in tasks:
        task.goal = 0.01
    result = ef.run("mfea", tasks, seed=0)
    assert (result.stopped, result.best[0].solved_at) == ("solved", sum(calls))
    assert result.best[0].solved_at < result.best[1].solved_at
    assert max(best.cost for best in result.best) <= 0.01


def test_noise_neither_loses_a_start_nor_reports_a_design_that_was_only_lucky():
    needle = ef.Task(lambda x, rng: rng.normal(size=len(x)) - 2.0 * (x == 1).all(axis=1), [-5] * 2, 5, noisy=True)
    shaky = ef.Task(sphere, [-5] * 2, 5, noisy=True, constraints=lambda x, rng: plane(x) + rng.normal(size=len(x)))
    cliff = ef.Task(
        lambda x, rng: np.where((x[:, 0] < 0) & (rng.random(len(x)) < 0.7), np.inf, x[:, 0]), [-1], [1], noisy=True
    )
    with pytest.warns(ef.EvoframeWarning):
        runs = [
            ef.run("ea", [needle, shaky, cliff], start=[[1, 1], [2, 2], [0.5]], evaluations=3000, seed=seed)
            for seed in range(8)
        ]
    assert all(run.best[0].solution.tolist() == [1, 1] for run in runs)
    assert all(run.feasible and plane(run.best[1].solution) < 0.1 and run.best[2].solution >= 0 for run in runs)


@pytest.mark.parametrize("algorithm", ["gradient", "memetic"])
def test_a_trainer_goes_on_from_a_start(algorithm):
    tasks = ef.load_problem("parity4", hidden=[(4,)])
    known = ef.run("memetic", tasks, evaluations=3000, seed=0).best[0]
    search = ef.Search(algorithm, tasks, start=[known.network], seed=1)
    np.testing.assert_allclose(search._run.proposal.genomes[0], known.genome, atol=1e-5)


def test_a_square_list_of_told_constraints_is_ambiguous():
    search = ef.Search("ea", ef.Task(None, [0] * 4, 1, constraints=True), population=4)
    (x,) = search.ask()
    with pytest.raises(ef.EvoframeError, match="rows or columns"):
        search.tell([(sphere(x), list(x.T))])
