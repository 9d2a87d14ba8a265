"""The multitask algorithms against DDMTOLab and the CEC17 organisers' runs. Name the parts to run, or none for all.

DDMTOLab evaluates our compiled functions, which are quicker than its own. It draws from NumPy's global generator.
"""

import os
import sys
import time
from functools import cache
from importlib import import_module
from pathlib import Path

import timing  # noqa: F401

# isort: split
import numpy as np
import pandas as pd
from loky import get_reusable_executor
from scipy.stats import mannwhitneyu

import evoframe as ef
from evoframe.studies.report.statistics import holm
from evoframe_plugins.problems.cec17 import PROBLEMS

SEEDS, BUDGET = range(20), {"population": 50, "evaluations": 50_000}
PEERS = {"mfea": "MFEA", "mfea2": "MFEA_II", "mtde-adkt": "MTDE_ADKT", "mtes-kg": "MTES_KG"}
RIVALS = ["DDMTOLab mtde-adkt", "DDMTOLab mtes-kg"]
CEC17 = tuple((f"cec17/{name}", ()) for name in PROBLEMS)
SOLVED = 1e-8


def generated(first_seed, count, relatedness=(0, 0.9, 0.999, 1)):
    """`auto` was designed on seeds below 1,000."""
    problems = []
    for seed in range(first_seed, first_seed + count):
        rng = np.random.default_rng([seed, 1])
        choices = {"dimension": (10, 30, 50), "rotated": (True, True, False), "condition": (1, 1, 100)}
        settings = {key: options[rng.integers(3)] for key, options in choices.items()}
        settings |= {"relatedness": relatedness[seed % len(relatedness)], "seed": seed}
        problems.append(("generated", tuple(settings.items())))
    return tuple(problems)


def solve(algorithm, problem, seed, budget=BUDGET):
    tasks = ef.load_problem(problem[0], **dict(problem[1]))
    if algorithm == "auto alone":
        return [best.cost for best in ef.run("auto", tasks, transfer=False, seed=seed, **budget).best]
    if not algorithm.startswith("DDMTOLab"):
        return [best.cost if best.feasible else np.inf for best in ef.run(algorithm, tasks, seed=seed, **budget).best]
    from ddmtolab.Methods.mtop import MTOP

    name, theirs = PEERS[algorithm.split()[1]], MTOP()
    for task in tasks:
        limits = constraint_functions(task) if task.is_constrained else None
        theirs.add_task(task.objective, task.dimension, limits, task.lower, task.upper)
    optimiser = getattr(import_module(f"ddmtolab.Algorithms.MTSO.{name}"), name)
    np.random.seed(seed)  # noqa: NPY002
    result = optimiser(theirs, n=budget["population"], max_nfes=budget["evaluations"], save_data=False).optimize()
    if not tasks[0].is_constrained:
        return [min(map(np.min, generations)) for generations in result.all_objs]
    # Its own best ignores feasibility.
    tables = zip(map(np.concatenate, result.all_objs), map(np.concatenate, result.all_cons), strict=True)
    return [values[(limits <= 0).all(axis=1)].min(initial=np.inf) for values, limits in tables]


def constraint_functions(task):
    """DDMTOLab wants a function for each column."""

    def columns(x):
        found = {role: function(x) for role, function in task.constraints.functions.items()}
        return np.column_stack(task.constraints.columns(found, len(x), task.name))

    return [lambda x, at=at: columns(x)[:, [at]] for at in range(columns(task.lower[None]).shape[1])]


@cache
def costs(algorithm, problems, seeds=SEEDS):
    """Shaped (tasks of all problems, seeds)."""
    jobs = [(algorithm, problem, seed) for problem in problems for seed in seeds]
    pool = get_reusable_executor(env={"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"})
    found = np.array(list(pool.map(solve, *zip(*jobs, strict=True)))).reshape(len(problems), len(seeds), 2)
    return np.maximum(found.transpose(0, 2, 1).reshape(-1, len(seeds)), SOLVED)


def differences(ours, theirs):
    """How many tasks are significantly better, and worse: rank-sum tests, Holm's correction, 0.05."""
    tests = [mannwhitneyu(one, other) for one, other in zip(ours, theirs, strict=True)]
    significant = holm(np.nan_to_num([test.pvalue for test in tests], nan=1)) < 0.05
    is_lower = np.array([test.statistic for test in tests]) < ours.shape[1] * theirs.shape[1] / 2
    return f"better on {sum(significant & is_lower)}, worse on {sum(significant & ~is_lower)}, of {len(ours)} tasks"


def organisers():
    runs = pd.read_csv(next(Path(os.environ["EVOFRAME_DATA"]).rglob("da2017_baseline_runs.csv")))
    runs = runs[runs.algorithm == "MFEA"].groupby(["problem", "task"]).final_best
    theirs = np.array([runs.get_group((name, task)) for name in PROBLEMS for task in (1, 2)])
    print("mfea against the organisers' runs:", differences(costs("mfea", CEC17), theirs))


def quality():
    for name in "mtde-adkt", "mtes-kg":
        print(f"{name} against DDMTOLab's:", differences(costs(name, CEC17), costs(f"DDMTOLab {name}", CEC17)))
    tasks = [f"{name} {task}" for name in PROBLEMS for task in (1, 2)]
    medians = pd.DataFrame({name: np.median(costs(name, CEC17), axis=1) for name in ["auto", *RIVALS]}, tasks)
    print(medians.to_string(float_format="{:.4g}".format))
    print("auto is as good as the better on", sum(medians.auto <= medians[RIVALS].min(axis=1) + SOLVED), "of 18 tasks")


def untuned():
    problems = generated(1000, 24)
    medians = pd.DataFrame({name: np.median(costs(name, problems, range(5)), axis=1) for name in ["auto", *RIVALS]})
    print("mean rank on 48 generated tasks:", medians.round(8).rank(axis=1).mean().round(2).to_dict())


def unrelated():
    problems = generated(2000, 9, relatedness=[0])
    print(
        "unrelated tasks, auto against no transfer:", differences(*(costs(a, problems) for a in ("auto", "auto alone")))
    )


def related():
    """Each task's error with transfer, at 100 evaluations a variable, against that without it at 100 and at 200."""
    for relatedness in 0.9, 0.99, 0.999, 1:
        settings = ("count", 10), ("dimension", 10), ("relatedness", relatedness)
        problems = [("generated", (*settings, ("seed", seed))) for seed in range(3000, 3003)]
        runs = ("auto", 1000), ("auto alone", 1000), ("auto alone", 2000)
        errors = [[solve(name, each, 0, {"evaluations": budget}) for each in problems] for name, budget in runs]
        means = 10 ** np.log10(np.maximum(errors, SOLVED)).mean(axis=(1, 2))
        print(f"relatedness {relatedness}: geometric mean {means[0]:.2g}; alone {means[1]:.2g}, doubled {means[2]:.2g}")


def constrained():
    problems = tuple((f"cmt/{number}", ()) for number in range(1, 10))
    found = {name: costs(name, problems, range(1)) for name in ["auto", *RIVALS]}
    medians = pd.DataFrame({name: np.median(table, axis=1) for name, table in found.items()})
    print(medians.to_string(float_format="{:.6g}".format))
    print("infeasible runs:", {name: int(np.isinf(table).sum()) for name, table in found.items()})
    print("auto is as good as the better on", sum(medians.auto <= medians[RIVALS].min(axis=1) + SOLVED), "of 18 tasks")


def designs():
    for name, best_known in ("welded-beam", 1.724852), ("pressure-vessel", 6059.714):
        task, target = ef.load_problem(name)[0], 1.001 * best_known
        runs = [ef.run("auto", task, evaluations=5000, target=target, seed=seed) for seed in range(30)]
        spent = [run.evaluations for run in runs if run.stopped == "target"]
        print(f"{name}: {len(spent)} of 30 runs are within 0.1%, after a median of {np.median(spent):.0f} evaluations")


def speed(names=PEERS):
    for name in names:
        seconds = {name: [], f"DDMTOLab {name}": []}
        for problem in CEC17[:1] if name == "mfea2" else CEC17:  # DDMTOLab's takes minutes a run.
            for algorithm, times in seconds.items():
                solve(algorithm, problem, 0, BUDGET | {"evaluations": 200})
                start = time.perf_counter()
                solve(algorithm, problem, 0)
                times.append(time.perf_counter() - start)
        ours, theirs = (np.mean(times) for times in seconds.values())
        print(f"{name}: {ours:.3f} s a run, DDMTOLab {theirs:.2f} s, {theirs / ours:.1f}×", flush=True)


def scale():
    for name in "mfea", "mfea2", "mfde", "shade", "mtde-adkt", "cma-es", "mtes-kg", "auto":
        problems = [
            ef.load_problem("generated", count=count, functions=["rastrigin", "ackley"]) for count in (2, 2, 50)
        ]
        runs = [ef.run(name, tasks, population=50, evaluations=20_000, seed=0) for tasks in problems]
        _, few, many = (1e6 * run.seconds / run.evaluations / len(run.best) for run in runs)
        print(f"{name}: {few:.2f} µs an evaluation with 2 tasks, {many:.2f} with 50, {many / few:.2f}×")


if __name__ == "__main__":
    parts = {
        part.__name__: part
        for part in (speed, scale, organisers, quality, untuned, unrelated, related, constrained, designs)
    }
    for name in sys.argv[1:] or parts:
        parts[name]()
