"""Whole runs: what the loop adds to the fitness, what a second thread or worker gains, and what checkpoints cost."""

import json
import os
import resource
import subprocess
import sys
import time
from functools import partial
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from timing import race

# isort: split
import numpy as np

import evoframe as ef


def headline():
    tasks = ef.load_problem("parity8")
    populations = [np.random.default_rng(0).uniform(-5, 5, (30, task.dimension)).astype(np.float32) for task in tasks]

    def evaluations():
        for _ in range(1000):
            for task, population in zip(tasks, populations, strict=True):
                task.evaluate(population)

    run, alone = race({"run": partial(ef.run, "mfea-uda", tasks, seed=0), "evaluate": evaluations}, 5, 0.5).values()
    print(f"mfea-uda on parity8: {run:.3f} s, {run / alone:.2f}× its 3,000 evaluate calls of {alone:.3f} s")


def table(rows):
    rng = np.random.default_rng(0)
    X = rng.standard_normal((rows, 12))
    return X, np.sin(2 * X[:, 0]) + X[:, 1] * X[:, 2] + 0.3 * rng.standard_normal(rows) > 0


def paths():
    run = partial(ef.run, seed=0)
    found = {"mfea-uda, parity8": partial(run, "mfea-uda", ef.load_problem("parity8"))}
    for rows in 500, 5000, 50_000:
        tasks = ef.network_tasks(*table(rows), [(6,), (7,), (8,), (9,)])
        for name, generations in ("mfea-uda", 50), ("memetic", 20), ("gradient", 20):
            found[f"{name}, 4 tasks on {rows:,} rows"] = partial(run, name, tasks, generations=generations)
    return found | {
        "EvoClassifier.fit, 5,000 rows": partial(ef.EvoClassifier(random_state=0).fit, *table(5000)),
        "auto, pendulum": partial(run, "auto", ef.load_problem("pendulum"), evaluations=3000),
        "auto, welded-beam": partial(run, "auto", ef.load_problem("welded-beam"), evaluations=2000),
        "nsga2, zdt1": partial(run, "nsga2", ef.load_problem("zdt1"), population=100),
    }


def time_paths():
    print(json.dumps({name: race({name: path})[name] for name, path in paths().items()}))


def in_a_new_process(function, **variables):
    command = [sys.executable, __file__, function.__name__]
    return json.loads(subprocess.run(command, env=os.environ | variables, check=True, stdout=subprocess.PIPE).stdout)


def threads():
    """The serial share follows from Amdahl's law, so it includes whatever the threads lose to each other."""
    timings = [in_a_new_process(time_paths, NUMBA_NUM_THREADS=count) for count in "1212"]
    for name in timings[0]:
        one, two = (min(each[name] for each in timings[start::2]) for start in (0, 1))
        serial = np.clip(2 * two / one - 1, 0, 1)
        print(f"{name:40}{two * 1e3:9,.1f} ms on two threads, {one / two:.2f}× one, serial share {serial:.0%}")


def slow_sphere(x):
    until = time.process_time() + 0.05
    while time.process_time() < until:
        pass
    return float(x @ x)


def workers():
    task = ef.Task(slow_sphere, [-5] * 10, 5, batch=False)
    for name in "de", "auto":
        runs = {jobs: partial(ef.run, name, task, evaluations=600, jobs=jobs, seed=0) for jobs in (None, 2)}
        alone, two = race(runs, rounds=1, warm=False).values()
        print(f"{name}, 600 evaluations of 50 ms: jobs=2 is {alone / two:.2f}× this process, their start included")


def time_200_tasks():
    tasks = ef.load_problem("parity4", hidden=[(2 + task % 7,) for task in range(200)])
    ef.run("mfea-uda", tasks, generations=2)
    seconds = ef.run("mfea-uda", tasks, seed=0, checkpoint=os.environ.get("CHECKPOINT")).seconds
    print(json.dumps([seconds, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e3]))


def checkpoints():
    with TemporaryDirectory() as folder:
        plain, memory = in_a_new_process(time_200_tasks)
        saving, more_memory = in_a_new_process(time_200_tasks, CHECKPOINT=f"{folder}/many")
        print(f"200 tasks: {plain:.1f} s and {memory:.0f} MB; saving, {saving:.1f} s and {more_memory:.0f} MB")

        task = ef.Task(lambda x: (x * x).sum(axis=1), [-5] * 10, 5)
        search = ef.Search("de", task, generations=20_000, seed=0, checkpoint=Path(folder, "told"))
        for generation in 10, 10_000:
            while search.spent.generations < generation:
                search.step()
            print(f"a saved tell at generation {generation:,}: {median(time_tell(search) for _ in range(21)):.2f} ms")


def time_tell(search):
    costs = [search.tasks[0].evaluate(search.ask()[0])]
    start = time.perf_counter()
    search.tell(costs)
    return 1e3 * (time.perf_counter() - start)


PARTS = headline, threads, workers, checkpoints

if __name__ == "__main__":
    for name in sys.argv[1:] or [part.__name__ for part in PARTS]:
        globals()[name]()
