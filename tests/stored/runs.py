"""The runs behind `runs/`: a checkpoint of every released algorithm after five generations, and a study."""

from functools import partial

import numpy as np
from deap import tools

import evoframe as ef
from stored import FOLDER

CALLS = []


def bowl(x):
    CALLS.append(len(x))
    return ((x - 1) ** 2).sum(axis=1)


def hill(x):
    CALLS.append(1)
    return 3 - np.abs(x).sum()


class Fading:
    def __init__(self, decay=0.9):
        self.decay = decay
        self.state = {"rate": 1.0}

    def __call__(self, population, rng):
        self.state["rate"] *= self.decay
        return self.state["rate"]


def functions():
    return [ef.Task(bowl, [-5] * 3, 5), ef.Task(hill, [-5] * 4, 5, batch=False, maximise=True, integers=[0])]


def networks():
    return ef.load_problem("parity3", hidden=[(2,), (3,)])


def open_networks():
    X = np.arange(48).reshape(24, 2) % 7 / 8
    return ef.network_tasks(X, X[:, 0] > 0.3, None, validation=(X[::2], X[::2, 0] > 0.3))


def checkpoints():
    on_functions = "ea de mfea mfea2 mfde shade mtde-adkt cma-es mtes-kg auto pso woa aco".split()  # noqa: SIM905
    runs = {name: (name, functions()) for name in on_functions}
    runs |= {name: (name, networks()) for name in ("mfea-uda", "memetic", "gradient", "ga-overstep")}
    small = {"name": "hybrid", "depth_bits": 2, "width_bits": 2}
    runs |= {name: ({"name": name, "encoding": small}, open_networks()) for name in ("mgadnn", "gadnn")}
    runs["folds"] = {"name": "folds", "trainer": {"name": "early-stopping", "epochs": 2}}, open_networks()
    mutation = partial(tools.mutGaussian, mu=0, sigma=0.1, indpb=0.5)
    runs["own-parts"] = {"name": "mfea", "rmp": Fading(), "mutation": mutation}, functions()
    runs["no-mutation"] = {"name": "ea", "mutation": None}, functions()
    runs["table"] = "ea", ef.table_tasks(FOLDER / "runs/table.csv", target="label", hidden=[(2,)])
    runs["monk1"] = "ea", ef.load_problem("monk1", hidden=[(2,)])
    budget = {"generations": 12, "seed": 0}
    return {
        name: {"algorithm": algorithm, "tasks": tasks, "population": 2 if name == "folds" else 6, **budget}
        for name, (algorithm, tasks) in runs.items()
    }


def study():
    return {
        "problems": [{"label": "mine", "tasks": functions()}, {"name": "monk1", "hidden": [[2]]}],
        "algorithms": ["de", "auto", {"name": "mfea", "rmp": Fading()}],
        "seeds": 2,
        "population": 6,
        "generations": 5,
        "progress": False,
    }
