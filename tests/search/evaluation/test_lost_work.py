"""A simulator that changes directory, a second writer or a killed run costs no work, and leaves no process behind."""

import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import numpy as np
import psutil
import pytest

import evoframe as ef
from helpers import assert_same_run, python, sphere, spheres


@pytest.mark.parametrize("threads", [False, True])
@pytest.mark.parametrize("name", ["run", "new folder/run"])
def test_a_checkpoint_stays_where_it_was_named_if_the_objective_changes_directory(name, threads, tmp_path, monkeypatch):
    def wandering(x):
        os.chdir(tmp_path / "elsewhere")
        return sphere(x)

    (tmp_path / "elsewhere").mkdir()
    task = ef.Task(wandering, [-5] * 2, 5)
    with ThreadPoolExecutor(1) as pool:
        for generations in 1, 3:
            monkeypatch.chdir(tmp_path)
            ef.run("de", task, generations=generations, seed=0, checkpoint=name, executor=pool if threads else None)
    assert not list((tmp_path / "elsewhere").iterdir())
    kept = ef.Search("de", task, generations=3, checkpoint=tmp_path / name)
    assert_same_run(kept.result(), ef.run("de", spheres(2), generations=3, seed=0))


def opened(path):
    return ef.Search("de", spheres(2, noisy=False), generations=9, seed=0, checkpoint=path)


def advance(search, generations):
    for _ in range(generations):
        search.tell([sphere(search.ask()[0])])
    return search


@pytest.mark.parametrize("way", ["tell", "finish", "save"])
@pytest.mark.parametrize("before", [0, 2])
def test_a_second_writer_gets_an_error_and_each_ones_work_is_in_a_file(way, before, tmp_path):
    path = tmp_path / "lab.ckpt"
    stale = advance(opened(path), before)
    costs = [sphere(stale.ask()[0])]
    other = advance(opened(path), 5)
    with pytest.raises(ef.EvoframeError, match="Another run has written") as caught:
        getattr(stale, way)(*[costs] * (way == "tell"))
    [beside] = set(tmp_path.iterdir()) - {path}
    assert str(beside) in str(caught.value)
    assert len(stale.history) >= before + (way != "save")
    assert (opened(path).history, opened(beside).history) == (other.history, stale.history)
    for search in other, opened(beside):
        assert_same_run(search.finish(), opened(None).finish())


def test_a_process_that_only_reads_a_checkpoint_does_not_take_it_from_the_one_that_writes(tmp_path):
    writer = opened(tmp_path / "run")
    for generation in range(1, 4):
        advance(writer, 1).ask()
        reader = opened(tmp_path / "run")
        np.testing.assert_array_equal(reader.ask(), writer.ask())
        reader.stop()
        assert len(reader.result().history) == generation
    assert_same_run(writer.finish(), opened(None).finish())
    assert list(tmp_path.iterdir()) == [tmp_path / "run"]


KILLED = """
import subprocess, sys, evoframe as ef
def simulate(x):
    subprocess.run([sys.executable, "-c", "import time; print('working', flush=True); time.sleep(1000)"])
ef.run("de", ef.Task(simulate, [-5] * 3, 5, batch=False), jobs=1)
"""


@pytest.mark.skipif(os.name != "posix", reason="only there does a dead process linger until it is reaped")
def test_workers_and_their_simulators_end_when_their_run_is_killed():
    with subprocess.Popen([sys.executable, "-c", KILLED], stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as run:
        assert run.stdout.readline() == b"working\n"
        descendants = psutil.Process(run.pid).children(recursive=True)
        run.kill()
        try:
            assert run.communicate(timeout=300)[0] == b""  # It returns once no process holds the pipe.
        except BaseException:
            for each in descendants:
                with suppress(psutil.NoSuchProcess):
                    each.kill()
            raise


def test_a_worker_keeps_a_large_model_that_it_has_loaded(tmp_path):
    parent = os.getpid()

    def objective(x):
        import builtins

        import loky.process_executor

        if os.getpid() != parent:
            loky.process_executor._MEMORY_LEAK_CHECK_DELAY = -1  # It then weighs the worker after every call.
            if not hasattr(builtins, "model"):
                builtins.model = np.ones(45_000_000)  # loky's own limit is 300 MB.
                with (tmp_path / "loads").open("a") as log:
                    print(os.getpid(), file=log)
        return (x**2).sum()

    ef.run("ea", ef.Task(objective, [-1] * 2, 1, batch=False), population=4, generations=1, seed=0, jobs=1)
    assert len((tmp_path / "loads").read_text().split()) == 1


LIMITED_AFTERWARDS = """
from concurrent.futures import ThreadPoolExecutor
import scipy.linalg, threadpoolctl
import evoframe as ef

def threads():
    return {each["num_threads"] for each in threadpoolctl.threadpool_info() if each["user_api"] == "blas"}

def limited():
    with threadpoolctl.threadpool_limits(1):
        return threads()

def broken(genomes, encoding, rng):
    raise OSError

before, task = threads(), ef.Task(lambda x: (x**2).sum(axis=1), [-1] * 5, 1)
ef.run("cma-es", task, generations=3, seed=0)
try:
    ef.run("ea", task, mutation=broken)
except ef.EvoframeError:
    print(threads() == before, ThreadPoolExecutor(1).submit(limited).result() <= {1})
"""


def test_after_a_run_blas_has_its_threads_and_any_thread_can_limit_them():
    assert python("-c", LIMITED_AFTERWARDS, OPENBLAS_NUM_THREADS="2").stdout == "True True\n"
