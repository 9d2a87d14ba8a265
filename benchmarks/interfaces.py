"""Every algorithm and trainer through each interface, and how time and memory grow."""

import subprocess
import sys
import tempfile
import tracemalloc
from dataclasses import replace
from functools import partial

from timing import race

# isort: split
import numpy as np
from deap import algorithms as deap_algorithms
from sklearn.neural_network import MLPClassifier

import evoframe as ef
from cases import Case
from evoframe.parts.registry import registry

TABLE = Case((13, 9, 1), 700)


def seconds(function):
    return race({"it": function}, seconds=0.02)["it"]


def ask_and_tell(algorithm, tasks, **budget):
    search = ef.Search(algorithm, tasks, **budget)
    while not search.done:
        search.tell([task.evaluate(batch) for task, batch in zip(tasks, search.ask(), strict=True)])


def tasks_for(entry, count):
    rows = TABLE.task().train
    if entry.problem_settings:
        return ef.network_tasks(rows.X, rows.y, None, validation=(rows.X[:100], rows.y[:100])) * count
    return ef.network_tasks(rows.X, rows.y, [(3 + task % 7,) for task in range(count)])


def algorithms():
    print(f"µs an evaluation{'2 tasks':>15}{'ask/tell':>10}{'50 tasks':>10}")
    for name, entry in registry().entries("algorithm").items():
        trains, times = bool(ef.Search(name, tasks_for(entry, 2), generations=1).context.trainer), []
        for count, drive in (2, ef.run), (2, ask_and_tell), (50, ef.run):
            tasks = tasks_for(entry, count)
            budget = {"population": 4, "generations": 4} if trains else {"generations": 200 // count + 20}
            spent = ef.run(name, tasks, seed=0, **budget).evaluations * count
            is_refused = trains and drive is ask_and_tell
            times.append(np.nan if is_refused else seconds(partial(drive, name, tasks, seed=0, **budget)) / spent * 1e6)
        print(f"{name:21}" + "".join(f"{each:10.2f}" for each in times), flush=True)


def trainers():
    print("ms for 1,000 charged evaluations of each of 4 tasks, and that over as many plain evaluations")
    for case in Case((13, 9, 1), 700), Case((4, 2, 1), 4), Case((20, 8, 10), 900, loss="cross-entropy"):
        task = case.task()
        tasks = [replace(task, validation=task.train)] * 4
        plain = 40 * seconds(partial(tasks[0].evaluate, case.weights()))
        for name in registry().entries("trainer"):
            run = partial(ef.run, "gradient", tasks, trainer=name, generations=3, seed=0)
            taken = seconds(run) * 1000 / run().evaluations
            print(f"{case!s:48}{name:22}{taken * 1e3:9.1f} ms {taken / plain:7.1f}", flush=True)


def interfaces():
    task, command = TABLE.task(), [sys.executable, "-m", "evoframe"]
    X, y, toolbox = task.train.X, task.train.X[:, 0] + task.train.X[:, 1] > 1, ef.deap_toolbox(task, seed=0)
    ours, theirs = ef.EvoClassifier(random_state=0).fit(X, y), MLPClassifier(max_iter=2000, random_state=0).fit(X, y)
    with tempfile.TemporaryDirectory() as folder:
        np.savetxt(table := f"{folder}/table.csv", np.column_stack([X, y]), "%g", ",")

        def shell(*arguments):
            return partial(subprocess.run, [*command, *arguments], check=True, capture_output=True)

        def study():
            ef.study(
                problems=["parity6"],
                algorithms=["ea", "mfea"],
                seeds=10,
                output=tempfile.mkdtemp(dir=folder),
                progress=False,
            )

        jobs = {
            "eaSimple on the DEAP toolbox, 100 generations": lambda: deap_algorithms.eaSimple(
                toolbox.population(100), toolbox, 1, 1, 100, verbose=False
            ),
            "EvoClassifier.fit": partial(ours.fit, X, y),
            "  one MLPClassifier.fit": partial(theirs.fit, X, y),
            "EvoClassifier.predict": partial(ours.predict, X),
            "  MLPClassifier.predict": partial(theirs.predict, X),
            "ef.study, 20 runs": study,
            "evoframe --help": shell("--help"),
            "evoframe run parity8": shell("run", "parity8"),
            "evoframe fit": shell("fit", table, "--output", f"{folder}/model"),
            "evoframe predict": shell("predict", f"{folder}/model", table),
        }
        for name, job in jobs.items():
            print(f"{name:48}{seconds(job) * 1e3:10,.2f} ms", flush=True)


def growth():
    def time_and_memory(rows=20_000, population=100, generations=100):
        task = Case((12, 10, 1), rows).task()
        run = partial(ef.run, "ea", task, population=population, generations=generations, seed=0)
        taken = seconds(run)
        tracemalloc.start()
        run()
        memory = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return np.array([taken, memory])

    base = time_and_memory()
    for change in {"rows": 200_000}, {"population": 1000}, {"generations": 1000}:
        longer, larger = time_and_memory(**change) / base
        print(f"ten times the {next(iter(change))}: {longer:.1f}× the time, {larger:.1f}× the {base[1] / 1e3:.0f} kB")
