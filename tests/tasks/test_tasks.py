"""`ef.Task` for real work."""

import numpy as np
import pytest

import evoframe as ef
from helpers import assert_same_run, sphere


def test_an_objective_of_one_solution_gives_the_same_run():
    single = ef.Task(lambda x: float((x**2).sum()), [-5] * 30, 5, batch=False, name="sphere")
    assert_same_run(*(ef.run("de", task, generations=5, seed=0) for task in (single, ef.Task(sphere, [-5] * 30, 5))))


@pytest.mark.parametrize("objective", [lambda x: (x**2).sum(), lambda x: float(x[0]), lambda x: x[0] + x[1]])
def test_an_objective_of_one_solution_taken_for_a_batch_names_the_remedy(objective):
    with pytest.raises(ef.EvoframeError, match="batch=False"):
        ef.run("de", ef.Task(objective, [-5] * 30, 5))


@pytest.mark.parametrize("algorithm", ["auto", "mfea", "gradient"])
def test_maximising_keeps_the_objectives_sign_in_targets_and_values(algorithm):
    hill = ef.Task(lambda x: 7 - sphere(x - 1), [-5] * 2, 5, maximise=True, gradient=lambda x: 2 - 2 * x)
    result = ef.run(algorithm, hill, target=6.99, evaluations=30_000, seed=0)
    (best,) = result.best
    assert result.stopped == "target"
    assert 6.99 <= best.value == -best.cost == hill.evaluate([best.solution]) == result.rows()[0]["value"]
    assert result.plot().axes[0].lines[0].get_ydata()[-1] == best.value


def test_tell_and_the_deap_toolbox_maximise_too():
    search = ef.Search("de", ef.Task(None, [0], [1], maximise=True), generations=30, seed=0)
    while not search.done:
        search.tell([batch[:, 0] for batch in search.ask()])
    assert search.result().best[0].value == pytest.approx(1)
    assert ef.deap_toolbox(ef.Task(sphere, [0], [1], maximise=True)).evaluate([0.5]) == (-0.25,)


@pytest.mark.parametrize("integers", [[0, 2], [True, False, True], np.array([0, -1])])
def test_integers_are_whole_and_equally_likely(integers):
    task = ef.Task(lambda x: sphere(x - 1.4), [-1.5, -2, 0], [2.5, 2, 1], integers=integers)
    (first,) = ef.Search("de", task, population=8000, seed=0).ask()
    values, counts = np.unique(first[:, 0], return_counts=True)
    assert values.tolist() == [-1, 0, 1, 2]
    np.testing.assert_allclose(counts, 2000, rtol=0.1)
    assert ef.run("auto", task, evaluations=2000, seed=0).best[0].solution == pytest.approx([1, 1.4, 1], abs=1e-4)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"integers": [3]}, "indices below 3"),
        ({"integers": [True]}, "3 booleans"),
        ({"integers": [0, 1, 1]}, "repeat an index"),
        ({"integers": True, "lower": [0.2] * 3, "upper": 0.8}, "as whole numbers"),
        ({"maximise": "no"}, "Unknown maximise"),
        ({"optimum": [0]}, "must be 3 numbers"),
    ],
)
def test_a_wrong_setting_is_named(settings, message):
    with pytest.raises(ef.EvoframeError, match=message):
        ef.Task(sphere, **{"lower": [0] * 3, "upper": 1} | settings)


def test_costs_are_taken_only_for_solutions_that_were_asked_for(tmp_path):
    def search():
        return ef.Search("de", ef.Task(None, [0], [1]), checkpoint=tmp_path / "run")

    costs = [sphere(search().ask()[0])]
    search().tell(costs)
    with pytest.raises(ef.EvoframeError, match="Generation 1 was not asked for"):
        search().tell(costs)


def test_a_small_feasible_region_is_searched_for():
    task = ef.Task(lambda x: np.where(x[:, 0] > 0.99, sphere(x), np.inf), [0] * 2, 1)
    with pytest.warns(ef.EvoframeWarning):
        assert all(ef.run("auto", task, evaluations=2000, seed=seed).best[0].cost < 1 for seed in range(5))


def test_an_objective_may_reuse_the_array_that_it_returns():
    buffer = np.empty(30)

    def frugal(x):
        return np.sum(x**2, axis=1, out=buffer[: len(x)])

    problems = ([ef.Task(objective, [-5] * size, 5) for size in (2, 30)] for objective in (frugal, sphere))
    assert_same_run(*(ef.run("ea", tasks, generations=3, seed=0) for tasks in problems))
