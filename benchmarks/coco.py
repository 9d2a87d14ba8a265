"""`auto` beside cma and SciPy on COCO's suites. Name the suites to run, or none for all.

A score is the share of COCO's 51 targets, from 100 down to 1e-8 above the optimum, that were reached, by COCO's own
log. The peers do not plan by the budget, so one run gives both scores. `auto` does, so it runs once for each.
The peers' runs are kept in COCO_CACHE, by default in the folder for temporary files.
"""

import os
import sys
import tempfile
import time
import warnings
from contextlib import chdir, suppress
from pathlib import Path

import timing  # noqa: F401

# isort: split
import cma
import cocoex
import numpy as np
from matplotlib.figure import Figure
from scipy import optimize

import evoframe as ef

TARGETS = np.logspace(2, -8, 51)
BUDGETS = 100, 1000  # Evaluations a variable.
MARKS = np.logspace(0, 3, 31)
CACHE = Path(os.environ.get("COCO_CACHE", tempfile.gettempdir()), "coco-peers")
PICTURE = Path(__file__).parents[1] / "docs" / "coco.png"
SUITES = {  # COCO's name, the dimensions and the instances.
    "bbob": ("bbob", "3,10", "1-3"),
    "bbob-40": ("bbob", "40", "1"),
    "bbob-boxed": ("bbob-boxed", "3,10", "1"),
    "bbob-mixint": ("bbob-mixint", "5,10", "1"),
    "bbob-constrained": ("bbob-constrained", "3,10", "1"),
    "bbob-noisy": ("bbob-noisy", "3,10", "1"),
}


class Finished(Exception):
    """The budget is spent, or the last target is reached."""


class Problem:
    """One evaluation gives a point's value and its constraints, as one call of a simulator would."""

    def __init__(self, coco, budget):
        self.coco, self.budget, self.known = coco, budget, {}
        self.lower, self.upper = coco.lower_bounds, coco.upper_bounds
        self.integers = np.arange(coco.dimension) < coco.number_of_integer_variables
        self.is_constrained, self.is_noisy = coco.number_of_constraints > 0, "noisy" in coco.id

    def evaluate(self, x):
        if self.coco.evaluations >= self.budget or self.coco.final_target_hit:
            raise Finished
        constraints = self.coco.constraint(x) if self.is_constrained else None
        return self.coco(x), constraints

    def both(self, x):
        """The peers ask for a point's value and its constraints in two calls, and pay for one."""
        x = np.clip(np.where(self.integers, np.round(x), x), self.lower, self.upper)
        if not self.is_constrained:
            return self.evaluate(x)
        if x.tobytes() not in self.known:
            self.known[x.tobytes()] = self.evaluate(x)
        return self.known[x.tobytes()]

    def value(self, x):
        return self.both(x)[0]

    def constraints(self, x):
        return self.both(x)[1]

    def starts(self, rng):
        """The middle of the box, and then random points. A stuck peer runs out of them."""
        yield (self.lower + self.upper) / 2
        yield from rng.uniform(self.lower, self.upper, (self.budget // len(self.lower), len(self.lower)))


def auto(problem, rng, **settings):
    def objective(batch):
        values, constraints = zip(*map(problem.evaluate, batch), strict=True)
        return (np.array(values), np.array(constraints)) if problem.is_constrained else np.array(values)

    kind = {"constraints": True} if problem.is_constrained else {"noisy": True} if problem.is_noisy else {}
    task = ef.Task(objective, problem.lower, problem.upper, integers=problem.integers, **kind)
    try:
        ef.run("auto", task, evaluations=problem.budget, seed=int(rng.integers(2**31)), progress=False, **settings)
    except ef.EvoframeError:
        if not problem.coco.final_target_hit:
            raise


def cma_options(problem, rng, restart):
    """Each restart doubles the population."""
    margin = 0.499 * problem.integers
    return {
        "bounds": [problem.lower - margin, problem.upper + margin],
        "CMA_stds": problem.upper - problem.lower,
        "integer_variables": np.flatnonzero(problem.integers).tolist(),
        "popsize_factor": 2 ** min(restart, 9),
        "seed": int(rng.integers(1, 2**31)),
        "verbose": -9,
    }


def cma_es(problem, rng):
    for restart, start in enumerate(problem.starts(rng)):
        options = cma_options(problem, rng, restart)
        if problem.is_constrained:
            cma.fmin_con2(problem.value, start, 0.2, problem.constraints, options=options)
        else:
            cma.fmin2(problem.value, start, 0.2, options)


def cma_surrogate(problem, rng):
    for restart, start in enumerate(problem.starts(rng)):
        cma.fmin_lq_surr2(problem.value, start, 0.2, cma_options(problem, rng, restart))


def slsqp(problem, rng):
    constraints = [{"type": "ineq", "fun": lambda x: -problem.constraints(x)}] if problem.is_constrained else []
    bounds, options = optimize.Bounds(problem.lower, problem.upper), {"ftol": 1e-13, "maxiter": 10_000}
    for start in problem.starts(rng):
        optimize.minimize(problem.value, start, method="SLSQP", bounds=bounds, constraints=constraints, options=options)


def differential_evolution(problem, rng):
    constraints = [optimize.NonlinearConstraint(problem.constraints, -np.inf, 0)] if problem.is_constrained else []
    bounds = optimize.Bounds(problem.lower, problem.upper)
    for start in problem.starts(rng):
        optimize.differential_evolution(
            problem.value, bounds, x0=start, constraints=constraints, integrality=problem.integers, seed=rng
        )


PEERS = {"cma": cma_es, "SciPy's SLSQP": slsqp, "SciPy's DE": differential_evolution, "cma's surrogate": cma_surrogate}


def measure(optimiser, budget, name, dimensions, instances, options=""):
    """For each problem: its function, its dimension, the CPU seconds an evaluation, and the score at each mark."""
    rows = []
    cocoex.log_level("error")
    for coco in cocoex.Suite(name, f"instances: {instances}", f"dimensions: {dimensions} {options}"):
        function, dimension, instance = coco.id_function, coco.dimension, coco.id_instance
        with tempfile.TemporaryDirectory() as folder, chdir(folder), warnings.catch_warnings(action="ignore"):
            coco.observe_with(cocoex.Observer("bbob", "result_folder: log"))
            started = time.process_time()
            with suppress(Finished):
                optimiser(Problem(coco, budget * dimension), np.random.default_rng([function, dimension, instance]))
            seconds = (time.process_time() - started) / coco.evaluations
            coco.free()
            spent, errors = np.loadtxt(next(Path().rglob("*.dat")), comments="%", usecols=(0, 2), ndmin=2).T
        lowest = np.array([errors[spent <= round(mark * dimension)].min(initial=np.inf) for mark in MARKS])
        rows.append([function, dimension, seconds, *(lowest[:, None] <= TARGETS).mean(axis=1)])
    return np.array(rows)


def peer(name, suite):
    """The surrogate mode takes milliseconds an evaluation, so it gets only the small budget."""
    path = CACHE / f"{suite} {name}.npy"
    if not path.exists():
        CACHE.mkdir(parents=True, exist_ok=True)
        np.save(path, measure(PEERS[name], budgets(name)[-1], *SUITES[suite]))
    return np.load(path)


def budgets(name):
    return BUDGETS[:1] if PEERS[name] is cma_surrogate else BUDGETS


def peers(suite):
    return {name: peer(name, suite) for name in PEERS if suite == "bbob" or PEERS[name] is not cma_surrogate}


def curve(rows, budget):
    return rows[:, 3:].mean(axis=0)[budget * 1.001 >= MARKS]


def draw(runs):
    figure = Figure((9, 3.8), layout="constrained")
    for axes, budget in zip(figure.subplots(1, 2, sharey=True), BUDGETS, strict=True):
        for name, by_budget in runs.items():
            scores = curve(by_budget[min(budget, max(by_budget))], min(budget, max(by_budget)))
            axes.semilogx(MARKS[: len(scores)], scores, label=name, linewidth=2.5 if name == "auto" else 1.2)
        axes.set(title=f"A budget of {budget:,} a variable", xlabel="evaluations a variable", xlim=(1, budget))
        axes.grid(alpha=0.3)
    figure.axes[0].set(ylabel="share of targets reached", ylim=(0, 0.9))
    figure.axes[0].legend(frameon=False)
    figure.savefig(PICTURE, dpi=110)


def compare(suite):
    runs = {"auto": {budget: measure(auto, budget, *SUITES[suite]) for budget in BUDGETS}}
    runs |= {name: dict.fromkeys(budgets(name), rows) for name, rows in peers(suite).items()}
    for name, by_budget in runs.items():
        scores = ", ".join(f"{curve(rows, budget)[-1]:.3f} at {budget}" for budget, rows in by_budget.items())
        small = by_budget[BUDGETS[0]]
        largest = small[small[:, 1] == small[:, 1].max()]
        print(f"{suite}, {name}: {scores}; {1e6 * largest[:, 2].mean():.0f} µs in {largest[0, 1]:.0f} variables")
    if suite == "bbob":
        draw(runs)


if __name__ == "__main__":
    for suite in sys.argv[1:] or SUITES:
        compare(suite)
