"""A simulator that raises, hangs or dies loses no finished work, and workers replay no noise."""

import os
import random
import signal
import time
from concurrent.futures import ThreadPoolExecutor

import loky
import numpy as np
import pytest

import evoframe as ef
from helpers import assert_same_run, python, sphere, spheres

SMALL = {"population": 6, "generations": 3, "seed": 0}


def failing(way, **settings):
    """It fails where the first variable is above 4."""
    ways = {"raises": lambda: 1 / 0, "hangs": lambda: time.sleep(1000), "dies": lambda: os._exit(1)}
    return ef.Task(
        lambda x: ways[way]() if x[0] > 4 else (x**2).sum(), [-5] * 2, 5, batch=False, name="rig", **settings
    )


WAYS = [
    ("raises", {}, "ZeroDivisionError"),
    ("raises", {"jobs": 2}, "ZeroDivisionError"),
    ("hangs", {"timeout": 3}, "longer than the timeout of 3 s"),
    ("dies", {"jobs": 1}, "worker was lost"),
]


@pytest.mark.parametrize(("way", "options", "cause"), WAYS)
def test_by_default_a_failure_stops_the_run_with_its_solution_and_the_best_so_far(way, options, cause):
    with pytest.raises(ef.EvoframeError, match=f"'rig'.*{cause}") as caught:
        ef.run("de", failing(way), **SMALL, **options)
    (best,) = caught.value.result.best
    assert caught.value.solution[0] > 4
    assert best.cost == (best.solution**2).sum()


@pytest.mark.parametrize(("way", "options", "cause"), WAYS)
def test_a_skipped_solution_ranks_last_and_is_counted(way, options, cause):
    seen = []
    reference = ef.Task(lambda x: np.where(seen.extend(x[:, 0] > 4) or x[:, 0] > 4, np.inf, sphere(x)), [-5] * 2, 5)
    run = SMALL | {"generations": 1}
    with pytest.warns(ef.EvoframeWarning):
        expected = ef.run("de", reference, **run)
    with pytest.warns(ef.EvoframeWarning, match=cause) as said:
        result = ef.run("de", failing(way), on_error="skip", **run, **options)
    assert_same_run(result, expected)
    assert (len(said), result.failures, result.rows()[0]["failures"]) == (1, [sum(seen)], sum(seen))
    assert sum(seen)


def test_one_bad_solution_in_a_batch_costs_only_itself():
    task = ef.Task(lambda x: 1 / 0 if (x[:, 0] > 4).any() else sphere(x), [-5] * 2, 5)
    with pytest.warns(ef.EvoframeWarning):
        assert_same_run(*(ef.run("de", each, on_error="skip", **SMALL) for each in (task, failing("raises"))))


def test_a_mistake_in_the_objectives_shape_is_never_skipped():
    with pytest.raises(ef.EvoframeError, match="reduce over axis=1"):
        ef.run("de", ef.Task(lambda x: x, [0] * 2, 1), on_error="skip")


@pytest.mark.parametrize("fault", [RuntimeError, KeyboardInterrupt])
@pytest.mark.parametrize("threads", [0, 3])
@pytest.mark.parametrize("when", [3, 16])
@pytest.mark.filterwarnings("ignore:Interrupted")
def test_no_finished_evaluation_is_repeated(fault, threads, when, tmp_path):
    calls, tickets = [], iter(range(999))

    def objective(x):
        if next(tickets) == when:
            raise RuntimeError if threads else fault
        calls.append(x)
        return (x**2).sum()

    task = ef.Task(objective, [-5] * 2, 5, batch=False, version="1")
    with ThreadPoolExecutor(3) as executor:
        run = SMALL | {"checkpoint": tmp_path / "run", "executor": executor if threads else None}
        try:
            partial = ef.run("de", task, **run)
        except ef.EvoframeError as error:
            partial = error.result
        assert partial.best[0].cost == sphere(np.array(calls)).min()
        assert_same_run(ef.run("de", task, **run), ef.run("de", spheres(2), **SMALL))
    assert len(calls) == 24 + 1  # One is repeated, to see whether there is noise.


def test_an_error_during_training_loses_no_generation(tmp_path):
    tickets = iter(range(10**6))
    task = ef.Task(lambda x: 1 / (next(tickets) != 40) * sphere(x), [-5] * 2, 5, gradient=lambda x: 2 * x, version="1")
    with pytest.raises(ef.EvoframeError, match="ZeroDivisionError") as caught:
        ef.run("gradient", task, generations=6, seed=0, checkpoint=tmp_path / "run")
    search = ef.Search("gradient", task, generations=6, checkpoint=tmp_path / "run")
    assert len(search.history) == len(caught.value.result.history) > 0
    assert_same_run(search.finish(), ef.run("gradient", task, generations=6, seed=0))


SIGNALLED = """
import os, sys, time, evoframe as ef
calls = 0
def f(x):
    global calls
    calls += 1
    if calls == 15 and int(sys.argv[2]):
        os.kill(os.getpid(), int(sys.argv[2]))
    time.sleep(3.2 * (calls == 14 and sys.argv[2] == "9"))
    return (x**2).sum()
task = ef.Task(f, [-5] * 2, 5, batch=False, noisy=False, version="1")
ef.run("de", task, population=6, generations=3, seed=0, checkpoint=sys.argv[1])
print(calls)
"""


@pytest.mark.skipif(os.name != "posix", reason="it needs signals")
@pytest.mark.parametrize("name", ["SIGTERM", "SIGKILL"])
def test_a_signal_ends_the_process_and_its_finished_work_is_saved(name, tmp_path):
    number = signal.Signals[name].value
    assert python("-c", SIGNALLED, tmp_path / "run", number, check=False).returncode == -number
    assert python("-c", SIGNALLED, tmp_path / "run", 0).stdout == "10\n"


@pytest.mark.parametrize("algorithm", ["auto", "de", "mfea"])
def test_a_search_goes_on_while_nothing_is_finite(algorithm):
    calls = []
    task = ef.Task(lambda x: calls.extend(x) or sphere(x) + (np.nan if len(calls) < 1500 else 0), [0] * 3, 1)
    with pytest.warns(ef.EvoframeWarning, match="NaN") as said:
        assert ef.run(algorithm, task, evaluations=2000, seed=0).best[0].cost < 3
    assert len(said) == 1


@pytest.mark.parametrize("budget", [{"evaluations": 300}, {"target": -1}])
def test_it_fails_once_the_budget_is_spent_and_keeps_the_other_tasks_results(budget):
    tasks = [*spheres(2, noisy=False), ef.Task(lambda x: x[:, 0] * np.nan, [0] * 2, 1, name="void")]
    with pytest.warns(ef.EvoframeWarning), pytest.raises(ef.EvoframeError, match="All costs of task 'void'") as caught:
        ef.run("de", tasks, seed=0, **budget)
    assert caught.value.result.evaluations == budget.get("evaluations", 30_000)
    assert caught.value.result.best[0].cost < 1


def noise_sources():
    generator, legacy, plain = np.random.default_rng(0), np.random.RandomState(0), random.Random(0)

    def reseeding_import():
        return np.random.random()  # noqa: NPY002

    return [generator.random, legacy.rand, plain.random, reseeding_import]


@pytest.fixture(scope="module", params=["processes", "dask"])
def executor(request):
    if request.param == "processes":
        with loky.ProcessPoolExecutor(2) as processes:
            yield processes
        return
    distributed = pytest.importorskip("distributed")
    options = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "threads_per_worker": 1, "silence_logs": 50}
    with distributed.LocalCluster(n_workers=2, **options) as cluster, cluster.get_client() as client:
        yield client.get_executor()


def test_no_two_solutions_or_runs_replay_one_stream_of_noise(executor, tmp_path):
    def logging(draw, number):
        def objective(x):
            value = draw()
            with (tmp_path / f"{number}-{os.getpid()}.log").open("a") as log:
                print(value, file=log)
            return value

        return ef.Task(objective, [0], [0], batch=False, noisy=False, version="1")  # Its solutions are all equal, too.

    tasks = [logging(draw, number) for number, draw in enumerate(noise_sources())]
    for seed in 0, 1:
        ef.run("de", tasks, population=4, generations=1, seed=seed, executor=executor)
    plan = {"problems": [tasks], "algorithms": ["de", "ea"], "seeds": 2, "population": 4, "generations": 1}
    ef.study(**plan, output=tmp_path / "study", executor=executor, progress=False)
    draws = [line for log in tmp_path.glob("*.log") for line in log.read_text().split()]
    assert len(set(draws)) == len(draws) == 6 * 4 * 8


def test_a_worker_gets_a_tasks_data_once(executor):
    class Weighing:
        sent = 0

        def submit(self, function, *arguments):
            self.sent += sum(len(each) for each in arguments if isinstance(each, bytes))
            return executor.submit(function, *arguments)

    data, weighing = np.zeros(100_000), Weighing()
    task = ef.Task(lambda x: (x**2).sum(axis=1) + data[0], [-5] * 2, 5)
    assert_same_run(*(ef.run("de", task, generations=5, seed=0, executor=each) for each in (weighing, None)))
    assert weighing.sent < 20 * data.nbytes  # Of 180 solutions. An executor may give a delivery to the wrong worker.


def test_a_study_skips_failures_and_survives_crashes(tmp_path):
    problems = [{"label": way, "tasks": failing(way)} for way in ("raises", "dies")]
    plan = {"problems": problems, "algorithms": ["de"], "seeds": 1, "population": 6, "generations": 1}
    runs = ef.study(**plan, on_error="skip", output=tmp_path, jobs=1, progress=False).runs
    assert runs.cost[0] == runs.cost[1]
    assert runs.failures[0] == runs.failures[1] > 0


def test_on_dask_a_crash_takes_no_healthy_run_and_a_lost_scheduler_is_an_error(tmp_path, monkeypatch):
    distributed = pytest.importorskip("distributed")
    slow = ef.Task(lambda x: time.sleep(0.3) or (x**2).sum(axis=1), [0], [1], name="healthy", version="1")
    plan = {"algorithms": ["de"], "seeds": 1, "generations": 2, "progress": False}
    options = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "silence_logs": 50}
    with distributed.LocalCluster(
        n_workers=1, threads_per_worker=2, scheduler_kwargs={"allowed_failures": 0}, **options
    ) as cluster:
        crashing = ef.Task(lambda x: time.sleep(0.1) or os._exit(1), [0], [1], name="crashing")
        with pytest.warns(ef.EvoframeWarning, match="1 runs failed.*'crashing'.*KilledWorker"):
            study = ef.study(problems=[slow, crashing], **plan, output=tmp_path, scheduler=cluster.scheduler_address)
        assert study.runs.problem.tolist() == ["healthy"]

        def hang(x):
            (tmp_path / "started").touch()
            while (tmp_path / "started").exists():
                time.sleep(0.1)

        hanging = ef.Task(hang, [0], [2])
        # By default a client tries to reconnect for 30 s.
        monkeypatch.setitem(pytest.importorskip("dask").config.get("distributed.comm.timeouts"), "connect", "5s")
        with ThreadPoolExecutor(1) as thread:
            waiting = thread.submit(
                ef.study, problems=[hanging], **plan, output=tmp_path, scheduler=cluster.scheduler_address
            )
            while not (tmp_path / "started").exists() and not waiting.done():
                time.sleep(0.05)
            cluster.sync(cluster.scheduler.close)
            (tmp_path / "started").unlink()
            with pytest.raises(ef.EvoframeError, match="scheduler"):
                waiting.result(200)


def test_the_command_line_can_show_where_a_plugin_failed(evoframe):
    class Plugin:
        @ef.hookimpl
        def register_rmp_strategies(self):
            return {"broken": lambda population, rng: 1 / 0}

    ef.register(Plugin())
    command = "run", "parity2", "--set", "rmp=broken"
    assert "--traceback" in evoframe(*command)[2]
    status, _, err = evoframe(*command, "--traceback")
    assert (status, "test_failures.py" in err, "1 / 0" in err) == (2, True, True)


def test_large_records_stay_compact_and_a_save_writes_only_what_is_new(tmp_path):
    search = ef.Search("mfea", spheres(*[2] * 70), rmp="success-history", population=2, checkpoint=tmp_path / "run")
    growth = []
    for _ in range(40):
        search.step()
        before = (tmp_path / "run").stat().st_size
        search.save()
        growth.append((tmp_path / "run").stat().st_size - before)
    assert search.history[-1]["rmp"].nbytes == 70 * 70 * 2
    assert np.median(growth[-10:]) < 1.1 * np.median(growth[:10])
    reopened = ef.Search("mfea", spheres(*[2] * 70), rmp="success-history", population=2, checkpoint=tmp_path / "run")
    np.testing.assert_equal(list(reopened.history), list(search.history))
