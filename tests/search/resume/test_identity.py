"""Stored work goes on if, and only if, it is this problem's and these parts'."""

import os
import re
import threading
import time

import numpy as np
import pytest
from threadpoolctl import threadpool_info, threadpool_limits

import evoframe as ef
from helpers import Lifted, assert_same_run, sphere, spheres


def noisy(floor):
    rng = np.random.default_rng()
    return ef.Task(lambda x: floor + sphere(x) + rng.normal(size=len(x)), [-5] * 3, 5, noisy=True)


EDITS = {
    "a floor": lambda floor: lambda x: floor + sphere(x),
    "a subclass": Lifted,
    "one corner of the box": lambda floor: lambda x: sphere(x) + floor * (x[:, 0] > 3),
    "a noisy objective": noisy,
    "a small term": lambda floor: lambda x: sphere(x) + 1e-7 * floor,
    "an offset": lambda floor: lambda x: 1e9 + sphere(x - floor / 1000),
    "a huge penalty": lambda floor: lambda x: np.where(x[:, :2].min(axis=1) > 0, floor + sphere(x).round(), 1e20),
    "NaN everywhere": lambda floor: lambda x: sphere(x) * (np.nan if floor else 1),
}


@pytest.mark.parametrize("edit", EDITS)
def test_an_edited_objective_is_refused_and_an_unchanged_one_goes_on(edit, resume):
    resume(EDITS[edit](0))
    assert resume(EDITS[edit](0), generations=8).generations == 8
    with pytest.raises(ef.EvoframeError, match="task 1's objective changed"):
        resume(EDITS[edit](1000), generations=9)


def test_an_edited_data_file_is_noticed_by_checkpoints_and_studies(resume, study_runs, tmp_path):
    task = ef.Task(lambda x: sphere(x) + np.load(tmp_path / "floor.npy"), [-5] * 3, 5)
    np.save(tmp_path / "floor.npy", 0)
    resume(task)
    first = study_runs([task])
    np.save(tmp_path / "floor.npy", 1000)
    with pytest.raises(ef.EvoframeError, match="objective changed"):
        resume(task)
    assert study_runs([task], seeds=3).cost.min() > 1000
    np.save(tmp_path / "floor.npy", 0)
    assert study_runs([task]).equals(first)  # Even the seconds: nothing was run again.


def test_a_reworded_objective_goes_on_whatever_it_holds(resume):
    def objective(x, held=(time.time(), os.environ, np.ma.masked_invalid([1, np.nan]), threading.Lock())):  # noqa: B008
        return np.ma.masked_invalid(np.einsum("ij,ij->i", x, x))

    resume(sphere)
    assert resume(objective, generations=9).best[0].cost == pytest.approx(
        ef.run("de", spheres(3), generations=9, seed=0).best[0].cost
    )


def test_evaluations_of_an_unfinished_first_generation_are_checked_too(resume):
    def task(floor):
        return ef.Task(lambda x: floor + x.sum() if x[0] < 4 or floor else 1 / 0, [-5] * 3, 5, batch=False)

    with pytest.raises(ef.EvoframeError, match="ZeroDivisionError"):
        resume(task(0))
    with pytest.raises(ef.EvoframeError, match="objective changed"):
        resume(task(1))


def test_a_version_speaks_for_one_named_task_and_spares_it_the_probes(resume):
    calls = []

    def task(name, floor):
        return ef.Task(lambda x: calls.append(x) or sphere(x) + floor, [-5] * 3, 5, name=name, version="1")

    resume(task("wing", 0))
    calls.clear()
    resume(task("wing", 1))
    assert not calls
    with pytest.raises(ef.EvoframeError, match="objective changed"):
        resume(task("tail", 1))


PART = """
STEP = [{step}]
def nudge(genomes, encoding, rng):
    {comment}
    return (genomes + STEP[0] * rng.standard_normal(genomes.shape)).clip(0, 1)
"""


def test_a_users_part_is_known_by_what_it_does(module, resume, study_runs):
    def algorithm(step, comment=""):
        return {"name": "ea", "mutation": module(PART.format(step=step, comment=comment)).nudge}

    resume(sphere, algorithm(0.01))
    first = study_runs(spheres(3), [algorithm(0.01)])
    commented = algorithm(0.01, '"""Now with words."""  # And a comment.')
    assert_same_run(resume(sphere, commented, 9), ef.run(commented, spheres(3), generations=9, seed=0))
    assert study_runs(spheres(3), [commented]).equals(first)
    with pytest.raises(ef.EvoframeError, match="mutation 'nudge' changed, and makes generation 1 differently"):
        resume(sphere, algorithm(0.011), 9)
    assert (study_runs(spheres(3), [algorithm(0.011)]).cost != first.cost).all()


def test_a_setting_that_was_none_is_no_new_setting(resume):
    resume(sphere, "ea", mutation=None)
    with pytest.raises(ef.EvoframeError, match="mutation was None and is 'polynomial'"):
        resume(sphere, "ea")


@pytest.mark.parametrize("budget", [{"evaluations": 300}, {"generations": 5}, {"target": 10}, {"seconds": 1e-9}])
def test_a_checkpoint_beyond_the_budget_is_refused(budget, resume):
    resume(sphere, generations=20)
    with pytest.raises(ef.EvoframeError, match="gone beyond this run's budget"):
        resume(sphere, **{"generations": None} | budget)


def test_workers_see_a_modules_variables_as_they_are_here(module, study_runs):
    model = module("FLOOR = 0\ndef cost(x):\n    return FLOOR + (x**2).sum(axis=1)\n")
    model.FLOOR = 1000
    task = ef.Task(model.cost, [-5] * 3, 5)

    def imports_it(x):
        import users_model

        return users_model.cost(x)

    problems = [task, ef.Task(imports_it, [-5] * 3, 5)]
    with pytest.warns(ef.EvoframeWarning, match="2 runs failed.*A worker and this process give different costs"):
        runs = study_runs(problems, jobs=1)
    assert runs.cost.tolist() == [ef.run("de", task, generations=4, seed=seed).best[0].cost for seed in (0, 1)]
    for options in {"jobs": 1}, {"timeout": 60, "on_error": "skip"}:
        with pytest.raises(ef.EvoframeError, match="different costs for task 'imports_it'"):
            ef.run("de", problems, generations=1, **options)


def test_a_seed_gives_one_result_for_any_number_of_blas_threads():
    seen = set()

    def watching(genomes, encoding, rng):
        seen.update(each["num_threads"] for each in threadpool_info() if each["user_api"] == "blas")
        return genomes

    results = []
    for threads in 1, 2:
        with threadpool_limits(threads, "blas"):
            before = threadpool_info()
            results.append(ef.run("cma-es", spheres(120), generations=30, seed=0))
            ef.run("ea", spheres(2), mutation=watching, generations=1)
            assert [each for each in threadpool_info() if each in before] == before
    assert_same_run(*results)
    assert seen == {1}


def test_an_object_that_cannot_be_copied_is_named_and_threads_need_no_copy(study_runs):
    class Rate:
        def __init__(self):
            self.lock = threading.Lock()

        def __call__(self, population, rng):
            return 0.3

    with pytest.raises(ef.EvoframeError, match=r"own copy of each part.*Rate"):
        ef.run("mfea", spheres(2), rmp=Rate())
    lock = threading.Lock()
    assert len(study_runs([ef.Task(lambda x: lock and sphere(x), [0], [1])])) == 2


def test_a_recipe_may_keep_things_in_its_state(resume):
    class Counting(ef.Generational):
        def recipe(self, toolbox, context):
            super().recipe(toolbox, context)
            self.state["rounds"] = 0
            toolbox.register("learn", lambda *_: self.state.update(rounds=self.state["rounds"] + 1))

    resume(sphere, Counting, 3)
    assert resume(sphere, Counting, 7).parts["algorithm"].state["rounds"] == 7


def test_deviations_neither_underflow_nor_overflow(study_runs, tmp_path):
    study_runs(
        [ef.Task(lambda x, k=k: k * sphere(x), [-5] * 3, 5, name=f"times {k}") for k in (1, 1e-200, 1e300)], seeds=4
    )
    deviations = list(map(float, re.findall(r"times.*\((.+)\)", (tmp_path / "study/tables.md").read_text())))
    assert deviations == pytest.approx(np.array([1, 1e-200, 1e300]) * deviations[0], rel=1e-6, abs=0)


def test_told_values_are_checked_against_the_objective_if_it_works(tmp_path):
    def search(objective):
        return ef.Search("de", ef.Task(objective, [-5] * 3, 5), checkpoint=tmp_path / "run")

    costs = [sphere(search(sphere).ask()[0])]
    search(sphere).tell(costs)
    assert len(search(None).history) == len(search(lambda x: 1 / 0).history) == 1
    with pytest.raises(ef.EvoframeError, match="objective changed"):
        search(lambda x: sphere(x) + 1)


def test_an_edited_gradient_is_noticed(resume):
    resume(ef.Task(sphere, [-5] * 3, 5, gradient=lambda x: -2 * x), "gradient")
    with pytest.raises(ef.EvoframeError, match="the gradient changed"):
        resume(ef.Task(sphere, [-5] * 3, 5, gradient=lambda x: 2 * x), "gradient")


def test_a_constant_that_a_part_uses_only_late_is_noticed(resume):
    def staged(switch, started):
        return lambda population, rng: float(started > 0 and len(population) > switch)

    resume(spheres(2, 2), "mfea", rmp=staged(1000, time.time()))
    resume(spheres(2, 2), "mfea", rmp=staged(1000, time.perf_counter() + np.pi))
    with pytest.raises(ef.EvoframeError, match=r"rmp's code .* changed"):
        resume(spheres(2, 2), "mfea", rmp=staged(2000, time.time()))


def test_an_observer_can_save_and_stop(tmp_path):
    class Stopper:
        @ef.hookimpl
        def generation_finished(self, search):
            if len(search.history) == 4:
                search.stop("enough")

    assert ef.run("de", spheres(2), checkpoint=tmp_path / "run", observers=Stopper).stopped == "enough"
    assert len(ef.Search("de", spheres(2), checkpoint=tmp_path / "run").history) == 4


def test_an_edit_that_only_the_middle_of_a_front_shows_is_noticed(resume, study_runs):
    def bowls(fine):
        def objective(x):
            first, second = sphere(x), sphere(x - 1)
            return np.column_stack((first, second + fine * (np.maximum(first, second) < 1)))

        return ef.Task(objective, [-5] * 3, 5, objectives=2)

    resume(bowls(0), "nsga2", 30)
    assert resume(bowls(0), "nsga2", 31).generations == 31
    with pytest.raises(ef.EvoframeError, match="task 1's objective changed"):
        resume(bowls(1), "nsga2", 32)
    first, same, edited = (study_runs([bowls(fine)], ["nsga2"], generations=30, seeds=1) for fine in (0, 0, 1))
    assert first.equals(same)
    assert first["hypervolume"][0] != edited["hypervolume"][0]
