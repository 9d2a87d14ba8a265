"""What release 0.2.0 made the files beside this one from. They stand for released formats, so never remake one.

`expected.json` has what each checkpoint and the study held, and `expected.npz` what each model and policy answered.
"""

import enum
from pathlib import Path

import numpy as np

import evoframe as ef
from stored import runs

FOLDER = Path(__file__).parent
Metal = enum.Enum("Metal", "steel brass tin")


def bowl(x):
    return ((x - 1) ** 2).sum(axis=1)


def ripples(x):
    return bowl(x) + np.cos(3 * x.sum(axis=1))


def fence(x):
    return np.column_stack((x.sum(axis=1) - 1, x[:, 0] - 4))


def two_bowls(x):
    return np.column_stack((bowl(x), bowl(x + 2)))


def zdt(x):
    g = 1 + x[:, 1:].sum(axis=1)
    return np.column_stack((x[:, 0], g - np.sqrt(g * x[:, 0])))


def measured(x, rng):
    return bowl(x) + rng.normal(size=len(x))


def rod(design):
    return design["radius"] * design["metal"].value + design["strands"], 1 - design["radius"] * design["strands"]


def brittle(x):
    return bowl(x[None])[0] if x[0] < 3 else 1 / 0


def weighted(x):
    return x @ np.cos(np.arange(x.shape[1]))


def functions(objective=ripples, **options):
    return [ef.Task(objective, [-5] * size, 5, name=f"{size} variables", **options) for size in (3, 4)]


def rods():
    space = {"radius": ef.Real(0.1, 9, log=True), "strands": ef.Integer(1, 5), "metal": ef.Choice(list(Metal))}
    return ef.Task(rod, space=space, constraints=True)


def checkpoints():
    """By name: the arguments of a run, and after how many steps it was saved."""
    cases = {name: (run, 1 if name == "folds" else 5) for name, run in runs.checkpoints().items()}

    def add(name, algorithm, tasks, steps=5, **options):
        budget = {} if "evaluations" in options else {"generations": steps + 7}
        cases[name] = {"algorithm": algorithm, "tasks": tasks, "population": 6, "seed": 0, **budget, **options}, steps

    for name in "nsga2", "mo-mfea", "mo-mfea2", "mtde-mkta":
        add(name, name, functions(two_bowls, objectives=2))
    add("front-constrained", "nsga2", functions(two_bowls, objectives=2, constraints=fence))
    add("front-infeasible", "nsga2", functions(two_bowls, objectives=2, constraints=lambda x: fence(x) + 20))
    add("front-thinned", "nsga2", ef.Task(zdt, [0], 1, objectives=2, front_size=5), 9, population=100)
    add("mo-auto", "auto", [ef.Task(zdt, [0] * size, 1, objectives=2) for size in (3, 4)], 25, evaluations=600)
    add("auto-late", "auto", functions(), 90, evaluations=400)
    add("auto-constrained", "auto", functions(constraints=fence), 30, evaluations=300)
    add("auto-named", "auto", rods(), 12, evaluations=150)
    add("auto-wide", "auto", ef.Task(ripples, [-5] * 101, 5), 3, evaluations=300, solvers=["cma-es"])
    add("auto-gradient", "auto", ef.Task(bowl, [-5] * 101, 5, gradient=lambda x: 3 * (x - 1)), 3, evaluations=300)
    add("epsilon", "mfea", functions(constraints=fence), constraint_rule="epsilon")
    add("pso-constrained", "pso", functions(constraints=fence))
    add("noise-choosing", "de", functions(measured, noisy=True), 1, evaluations=300)
    add("noise-scoring", "auto", functions(measured, noisy=True, constraints=fence), 2, evaluations=300)
    add("noise-scored", "de", functions(measured, noisy=True), 6, evaluations=300)
    add("starts", "de", functions(), 0, start=[[[0.1, 0.2, 0.3]], None])
    add("bits", "auto", [ef.Task(weighted, space=ef.Bits(size)) for size in (12, 9)])
    add("orders", "mfea", ef.Task(weighted, space=ef.Permutation(7)))
    add("skipped", "de", functions(brittle, batch=False), on_error="skip")
    add("unfinished", "de", functions(brittle, batch=False), 1)
    add("asked", "de", ef.Task(None, [-5] * 3, 5), 3)
    add("policy", "auto", ef.policy_tasks("pendulum", hidden=[(2,)], steps=20), 4, evaluations=200)
    return cases


def study():
    problems = {
        "plain": functions(),
        "fenced": functions(constraints=fence),
        "noisy": functions(measured, noisy=True),
        "front": functions(two_bowls, objectives=2),
        "named": rods(),
    }
    return {
        "problems": [*({"label": label, "tasks": tasks} for label, tasks in problems.items()), "parity3"],
        "algorithms": ["de", "auto", {"name": "mfea", "rmp": runs.Fading()}],
        "seeds": 2,
        "population": 6,
        "evaluations": 72,
        "progress": False,
    }
