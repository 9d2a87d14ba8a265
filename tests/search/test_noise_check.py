"""A task that does not say whether it is noisy has one evaluation repeated, within the budget."""

import itertools
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import evoframe as ef
from helpers import assert_same_run, sphere, spheres

pytestmark = pytest.mark.usefixtures("without_drawing")

FOUND = "gave two results for one solution"


def counted(calls, deviation=0, **options):
    rng = np.random.default_rng(0)

    def objective(x):
        calls.extend(map(tuple, np.atleast_2d(x).tolist()))
        return (x**2).sum(axis=-1) + deviation * rng.normal(size=x.shape[:-1])

    return ef.Task(objective, [-5] * 3, 5, **options)


@pytest.mark.parametrize("batch", [True, False])
@pytest.mark.parametrize(("options", "repeats"), [({}, 1), ({"noisy": None}, 1), ({"noisy": False}, 0)])
def test_the_best_of_the_first_generation_is_repeated_once_and_charged(options, repeats, batch):
    calls = []
    task = counted(calls, batch=batch, **options)
    result = ef.run("de", task, population=10, generations=3, seed=0)
    assert task.noisy is options.get("noisy")
    assert result.evaluations == len(calls) == 40 + repeats
    assert calls[10 : 10 + repeats] == [min(calls[:10], key=np.linalg.norm)] * repeats
    assert len(set(calls)) == 40
    assert result.best[0].standard_error is None


@pytest.mark.parametrize("algorithm", ["auto", "mfea"])
def test_the_check_does_not_steer_the_search(algorithm):
    checked, plain = (ef.run(algorithm, spheres(2, 3, noisy=noisy), generations=9, seed=0) for noisy in (None, False))
    assert checked.history.select("best") == plain.history.select("best")


@pytest.mark.parametrize("algorithm", ["auto", "de", "mfea", "cma-es"])
def test_noise_is_announced_once_and_the_value_is_no_lucky_draw(algorithm):
    errors = []
    for seed in range(4):
        calls = []
        task = counted(calls, 1)
        with pytest.warns(ef.EvoframeWarning, match=f"'objective' {FOUND}.*noisy=True") as said:
            result = ef.run(algorithm, task, evaluations=1000, seed=seed)
        [best] = result.best
        assert (len(said), task.noisy) == (1, None)
        assert result.evaluations == len(calls) <= 1000
        errors.append((best.value - (best.solution**2).sum()) / best.standard_error)
    assert np.abs(errors).max() < 4  # The luckiest draw lies over ten standard errors below its mean.


def test_with_noisy_false_each_value_is_taken_as_exact():
    result = ef.run("de", counted([], 1, noisy=False), evaluations=1500, seed=0)
    assert (result.best[0].value < 0, result.best[0].standard_error) == (True, None)


@pytest.mark.parametrize("workers", [False, True])
def test_noise_in_one_tasks_constraint_is_found_and_the_other_task_stays_exact(workers):
    rng = np.random.default_rng(0)
    shaky = ef.Task(sphere, [-5] * 2, 5, constraints=lambda x: x[:, 0] - 9 + rng.random(len(x)), name="shaky")
    with ThreadPoolExecutor(1) as pool, pytest.warns(ef.EvoframeWarning, match=f"'shaky' {FOUND}"):
        exact, found = ef.run(
            "mfea", [*spheres(2), shaky], evaluations=300, seed=0, executor=pool if workers else None
        ).best
    assert (exact.standard_error, exact.value) == (None, sphere(exact.solution[None]).item())
    assert found.task.noisy


def test_last_bits_are_no_noise():
    task = ef.Task(lambda x: sphere(x) * (1 + 1e-15 * len(x)), [-5] * 3, 5)
    assert ef.run("de", task, generations=1, seed=0).best[0].standard_error is None


@pytest.mark.parametrize("tasks", [1, 3])
@pytest.mark.parametrize("budget", [10, 11, 19, 20, 21, 29, 30, 31, 100])
def test_the_check_never_exceeds_the_budget_nor_costs_a_generation(budget, tasks):
    calls = []
    result = ef.run("ea", [counted(calls)] * tasks, population=10, evaluations=budget, seed=0)
    whole_generations = budget // 10 * 10
    assert len(calls) == round(tasks * result.evaluations) == tasks * min(whole_generations + 1, budget)
    assert min(best.cost for best in result.best) == sphere(np.array(calls)).min()
    assert (result.stopped, result.history[-1]["best"]) == ("evaluations", [best.cost for best in result.best])


@pytest.mark.filterwarnings(f"ignore:.*{FOUND}")
@pytest.mark.parametrize("algorithm", ["auto", "de"])
def test_a_run_that_finds_noise_keeps_to_any_budget(algorithm):
    for budget in range(30, 130, 7):
        calls = []
        result = ef.run(algorithm, [counted(calls, 1), counted(calls)], evaluations=budget, seed=0)
        assert 2 * result.evaluations == len(calls) <= 2 * budget


def test_ask_and_tell_after_a_check_keep_to_the_budget():
    search = ef.Search("de", spheres(3), population=10, evaluations=30, seed=0)
    search.step()
    while not search.done:
        search.tell([sphere(search.ask()[0])])
    assert search.result().evaluations <= 30


@pytest.mark.parametrize("batch", [True, False])
@pytest.mark.parametrize("tasks", [1, 2])
def test_a_run_whose_last_generation_was_cut_extends_to_equal_an_unbroken_one(batch, tasks, tmp_path):
    calls, unbroken = [], []
    run = {"algorithm": "mfea", "population": 10, "seed": 0}
    for budget in 20, 20, 30, 31, 60:
        own = [counted(calls, batch=batch, version="1")] * tasks
        resumed = ef.run(**run, tasks=own, evaluations=budget, checkpoint=tmp_path / "run")
        unbroken.clear()
        assert_same_run(resumed, ef.run(**run, tasks=[counted(unbroken, batch=batch)] * tasks, evaluations=budget))
        assert sorted(calls) == sorted(unbroken)


def test_a_checkpoint_whose_cut_generation_is_beyond_the_budget_is_refused(resume):
    resume(sphere, generations=None, evaluations=90)
    with pytest.raises(ef.EvoframeError, match="gone beyond this run's budget"):
        resume(sphere, generations=None, evaluations=70)


@pytest.mark.parametrize("tasks", [1, 2])
def test_a_failure_at_any_call_changes_nothing_and_is_never_paid_for_twice(tasks):
    run = {"algorithm": "ea", "population": 4, "evaluations": 12, "seed": 0}
    expected = ef.run(**run, tasks=spheres(2) * tasks)
    for failing in range(12 * tasks):
        tickets = itertools.count()
        task = ef.Task(
            lambda x, n=failing, at=tickets: (x**2).sum() if next(at) != n else 1 / 0, [-5] * 2, 5, batch=False
        )
        search = ef.Search(**run, tasks=[task] * tasks)
        with pytest.raises(ef.EvaluationError, match="ZeroDivisionError"):
            search.finish()
        assert_same_run(search.finish(), expected)
        assert next(tickets) - 1 == 12 * tasks


def test_found_noise_is_remembered_by_checkpoints_and_studies(resume, study_runs):
    with pytest.warns(ef.EvoframeWarning, match=FOUND):
        resume(counted([], 1))
    assert resume(counted([], 1), generations=9).best[0].standard_error > 0
    with pytest.warns(ef.EvoframeWarning, match=FOUND):
        first = study_runs([counted([], 1)])
    assert (first.standard_error > 0).all()
    assert study_runs([counted([], 1)]).equals(first)


@pytest.mark.parametrize("place", ["checkpoint", "study"])
def test_noisy_false_is_honoured_or_refused_where_noise_was_found(place, resume, study_runs):
    def is_treated_as_noisy(task):
        if place == "study":
            return "standard_error" in study_runs([task])
        try:
            return resume(task).best[0].standard_error is not None
        except ef.EvoframeError:
            return False

    with pytest.warns(ef.EvoframeWarning, match=FOUND):
        assert is_treated_as_noisy(counted([], 1))
    assert not is_treated_as_noisy(counted([], 1, noisy=False))


@pytest.mark.filterwarnings("ignore:.*NaN or infinite")
@pytest.mark.parametrize(
    ("space", "blank"),
    [
        ({"lower": [0] * 6, "upper": 1}, 2),
        ({"space": ef.Bits(6)}, 0),
        ({"space": ef.Bits(6)}, 2),
    ],
)
def test_the_check_waits_for_a_finite_cost(space, blank):
    rng, calls = np.random.default_rng(0), itertools.count()
    task = ef.Task(
        lambda x: x.sum(axis=1) + rng.normal(0, 0.1, len(x)) + (np.nan if next(calls) < blank else 0), **space
    )
    with pytest.warns(ef.EvoframeWarning, match=FOUND):
        [best] = ef.run("ea", task, population=10, evaluations=400, seed=0).best
    assert abs(best.value - best.solution.sum()) < 5 * best.standard_error


def test_several_noisy_objectives_are_refused():
    rng = np.random.default_rng(0)

    def task(noisy):
        return ef.Task(lambda x: x + [0, 1] * rng.random(x.shape), [0] * 2, 1, objectives=2, noisy=noisy)

    with pytest.raises(ef.EvoframeError, match=f"{FOUND}.*noisy=False"):
        ef.run("nsga2", task(None), generations=1, seed=0)
    with pytest.raises(ef.EvoframeError, match="noise and several objectives"):
        ef.run("nsga2", task(True))
    assert ef.run("nsga2", task(False), generations=1, seed=0).evaluations == 60


def test_a_target_that_the_cut_generation_meets_is_the_reason_to_stop():
    for seed in range(10):
        best = ef.run("de", spheres(3), evaluations=90, seed=seed).best[0]
        assert ef.run("de", spheres(3), evaluations=90, target=best.value, seed=seed).stopped == "target"


def test_a_checkpoint_gets_each_evaluation_of_the_cut_generation_as_it_ends():
    search, finished = ef.Search("de", counted([], batch=False), population=5, evaluations=10, seed=0), []
    search.step()
    search._evaluator.pause = lambda: finished.append(search.result().evaluations)
    search.step()
    assert sorted(set(finished)) == [7, 8, 9, 10]


def test_a_checkpoint_that_has_outlasted_the_patience_is_refused(tmp_path):
    run = {"tasks": ef.Task(lambda x: 0 * x[:, 0], [0], 1), "generations": 9, "seed": 0, "checkpoint": tmp_path / "run"}
    ef.run("de", **run, patience=100)
    assert ef.run("de", **run, patience=100).stopped == "patience"
    with pytest.raises(ef.EvoframeError, match="without a gain"):
        ef.run("de", **run, patience=30)
