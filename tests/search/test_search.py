import itertools
import random
import signal

import numpy as np
import pytest

import evoframe as ef
from helpers import assert_same_run, sphere, spheres


@pytest.mark.parametrize(
    ("budget", "stopped", "generations"),
    [
        ({"evaluations": 119}, "evaluations", 2),
        ({"evaluations": 120}, "evaluations", 3),
        ({"generations": 0}, "generations", 0),
        ({"generations": 7, "evaluations": 9000}, "generations", 7),
        ({"seconds": 0}, "seconds", 0),
        ({}, "evaluations", 999),
    ],
)
def test_budgets(budget, stopped, generations):
    counts = []
    tasks = [ef.Task(lambda x: counts.append(len(x)) or sphere(x), [-1], [1], noisy=False)] * 2
    result = ef.run("mfea", tasks, seed=0, **budget)
    assert (result.stopped, result.generations) == (stopped, generations)
    assert sum(counts) == 2 * result.evaluations == 60 * (generations + 1)


def test_seconds_stop_at_the_first_generation_past_them(monkeypatch):
    monkeypatch.setattr("evoframe.search.search.time.perf_counter", itertools.count().__next__)
    assert ef.run("ea", spheres(2), seconds=4.5).generations == 4


@pytest.mark.parametrize("target", [1e-3, [1, 1e-4]])
def test_a_target_stops_once_every_task_has_reached_it(target):
    result = ef.run("de", spheres(2, 4), target=target, seed=0)
    reached = np.less_equal(result.history.select("best"), target).all(axis=1)
    assert (result.stopped, reached.sum(), reached[-1]) == ("target", 1, True)


def test_ask_and_tell_equal_a_run():
    search = ef.Search("mfea", [ef.Task(None, [-5] * size, 5) for size in (2, 3)], generations=9, seed=3)
    while not search.done:
        np.testing.assert_array_equal(search.ask()[0], search.ask()[0])
        with pytest.raises(ef.EvoframeError, match="needs one cost for each"):
            search.tell([[], np.zeros(99)])
        search.tell([sphere(batch) for batch in search.ask()])
    assert_same_run(search.result(), ef.run("mfea", spheres(2, 3, noisy=False), generations=9, seed=3))
    with pytest.raises(ef.EvoframeError, match="has stopped"):
        search.ask()


def test_a_drawn_seed_repeats_the_run_and_global_state_is_untouched(parity):
    before = random.getstate(), str(np.random.get_state())  # noqa: NPY002
    first, second = (ef.run("mfea-uda", parity, generations=3) for _ in range(2))
    assert first.seed != second.seed
    assert_same_run(first, ef.run("mfea-uda", parity, generations=3, seed=first.seed))
    assert (random.getstate(), str(np.random.get_state())) == before  # noqa: NPY002


@pytest.mark.parametrize("where", ["objective", "objective that swallows it", "objective that fails by it", "observer"])
def test_ctrl_c_keeps_the_best_so_far_and_the_run_resumes_exactly(where, tmp_path):
    calls = itertools.count()

    def objective(x):
        try:
            if where != "observer" and next(calls) == 4:
                signal.raise_signal(signal.SIGINT)
        except KeyboardInterrupt:
            if where == "objective":
                raise
            return x[:, 0] * np.nan if "swallows" in where else 1 / 0
        return sphere(x)

    class Presser:
        @ef.hookimpl
        def generation_finished(self):
            if where == "observer" and next(calls) == 3:
                signal.raise_signal(signal.SIGINT)

    task = ef.Task(objective, [-5] * 2, 5, noisy=False, version="1")
    run = {"generations": 9, "seed": 0, "checkpoint": tmp_path / "run", "observers": Presser}
    with pytest.warns(ef.EvoframeWarning, match="Interrupted"):
        result = ef.run("ea", task, **run)
    assert result.stopped == "interrupted"
    assert signal.getsignal(signal.SIGINT) is signal.default_int_handler
    assert_same_run(result, ef.run("ea", spheres(2, noisy=False), generations=3, seed=0))
    assert len(ef.Search("ea", task, **run).history) == 4
    assert_same_run(ef.run("ea", task, **run), ef.run("ea", spheres(2, noisy=False), generations=9, seed=0))


def test_an_objective_of_one_solution_is_caught_on_a_square_batch():
    with pytest.raises(ef.EvoframeError, match="reduce over axis=1"):
        ef.run("de", ef.Task(lambda x: sum(x**2), [-5] * 30, 5), population=30)


def test_observers_see_the_run_and_can_stop_it():
    events = []

    class Watcher:
        @ef.hookimpl
        def run_started(self, search):
            events.append(len(search.history))

        @ef.hookimpl
        def generation_finished(self, search):
            events.append(len(search.history))
            return search.history[-1]["generation"] == 2

        @ef.hookimpl
        def run_finished(self, result):
            events.append(result.stopped)

    ef.run("ea", spheres(2), observers=[Watcher()])
    ef.register(Watcher())
    ef.run("ea", spheres(2))
    assert events == [0, 1, 2, 3, "observer"] * 2


@pytest.mark.parametrize("bad", [np.nan, np.inf, -np.inf])
def test_a_cost_that_is_not_finite_ranks_last_and_is_reported_once(bad):
    task = ef.Task(lambda x: np.where(x[:, 0] < 1, bad, sphere(x)), [-5] * 2, 5, name="cliff")
    with pytest.warns(ef.EvoframeWarning, match="'cliff' gave a NaN or infinite cost") as caught:
        result = ef.run("mfea", [task, task], generations=100, seed=0)
    assert len(caught) == 1
    assert [best.cost for best in result.best] == pytest.approx([1, 1], abs=0.02)


@pytest.mark.parametrize(
    ("objective", "message"),
    [
        (lambda x: 1 / 0, "objective of task 'mine'.*ZeroDivisionError"),
        (lambda x: x.sum(), r"'mine' needs one cost for each of 30 solutions, and got shape \(\)"),
        (lambda x: x, r"got shape \(30, 2\)"),
        (lambda x: None, "costs of task 'mine' must be real numbers, not None"),
        (lambda x: x[:, 0] * 1j, "must be real numbers"),
        (None, "'mine' has no objective"),
    ],
)
def test_a_bad_objective_names_its_task(objective, message):
    with pytest.raises(ef.EvoframeError, match=message):
        ef.run("mfea", [*spheres(2), ef.Task(objective, [0, 0], 1, name="mine")])


def test_an_objective_may_change_its_argument():
    def careless(x):
        x -= 1
        return sphere(x)

    assert ef.run("de", ef.Task(careless, [-5], [5]), generations=60, seed=0).best[0].solution == pytest.approx([1])


@pytest.mark.parametrize(
    ("lower", "upper", "message"),
    [
        ([0, 2], [1, 1], "'sphere' are crossed or not finite: at index 1, lower is 2.0 and upper is 1.0"),
        ([0], [np.inf], "not finite"),
        ([0, 0], [1, 1, 1], r"shaped \(2,\) and \(3,\)"),
        (0, 1, "one value a variable"),
        (["a"], 1, "must be numbers"),
    ],
)
def test_bad_bounds(lower, upper, message):
    with pytest.raises(ef.EvoframeError, match=message):
        ef.Task(sphere, lower, upper)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"population": 10**12}, "sphere2.*GB of memory"),
        ({"population": 1}, "population must be a whole number of at least 2"),
        ({"algorithm": "de", "population": 3}, "population of at least 4"),
        ({"evaluations": 10}, "first generation needs 30 evaluations"),
        ({"seconds": float("nan")}, "seconds must be a finite number"),
        ({"target": [1, 2]}, "one for each of the 1 tasks"),
        ({"seed": -1}, "seed must be"),
        ({"tasks": []}, "tasks must be one or more tasks"),
        ({"tasks": "parity8"}, "ef.load_problem"),
        ({"tasks": [*spheres(2), *ef.load_problem("parity2")]}, "different kinds"),
        ({"algorithm": "mfea-uda"}, "UDA encoding is for a network.*'sphere2' is a function"),
        ({"rmp": 1.5}, "rmp 'fixed': rate must be a finite number from 0 to 1"),
    ],
)
def test_bad_arguments(changes, message):
    with pytest.raises(ef.EvoframeError, match=message):
        ef.run(**{"algorithm": "mfea", "tasks": spheres(2), **changes})


def test_a_tasks_name_stays_text():
    result = ef.run("ea", ef.Task(sphere, [0], [1], name="<b>$\\oops$"), generations=1)
    assert "&lt;b&gt;" in result._repr_html_()
    result.plot().canvas.draw()


def test_a_network_tasks_own_evaluate_is_used_even_if_it_vouches_for_its_identity():
    class Shifted(ef.NetworkTask):
        def evaluate(self, solutions):
            return super().evaluate(solutions) + 10

    tasks = [
        Shifted(**{name: getattr(task, name) for name in task.__dataclass_fields__})
        for task in ef.load_problem("parity3")
    ]
    assert all(best.cost >= 10 for best in ef.run("ea", tasks, generations=1, seed=0).best)


def test_a_users_operator_is_checked_even_if_it_returns_what_a_built_in_one_did():
    class Stretching:
        def start(self, context):
            self.usual = context.mutation("polynomial")

        def __call__(self, genomes, encoding, rng):
            return self.usual(3 * genomes, rng)

    with pytest.raises(ef.EvoframeError, match="whose bounds are"):
        ef.run("ea", spheres(5), mutation=Stretching(), generations=1, seed=0)


class Joint(ef.Task):
    joint_evaluation = staticmethod(lambda tasks: lambda batches: list(map(ef.Task.evaluate, tasks, batches)))


def test_joint_evaluation_keeps_noise_seeded_and_failures_skipped():
    def shaky(x, rng):
        return x[:, 0] + rng.normal(size=len(x))

    def brittle(x):
        assert (x < 0.9).all()
        return x[:, 0]

    run = {"generations": 3, "seed": 0, "on_error": "skip"}
    assert_same_run(*(ef.run("ea", kind(shaky, [0], 1, noisy=True), **run) for kind in (Joint, ef.Task)))
    with pytest.warns(ef.EvoframeWarning, match="rank last"):
        assert_same_run(*(ef.run("ea", kind(brittle, [0], 1), **run) for kind in (Joint, ef.Task)))


def test_joint_evaluation_must_give_a_value_for_each_solution():
    class Short(ef.Task):
        joint_evaluation = staticmethod(lambda tasks: lambda batches: [np.zeros(1)])

    with pytest.raises(ef.EvoframeError, match="must give"):
        ef.run("ea", Short(lambda x: x[:, 0], [0], 1))
