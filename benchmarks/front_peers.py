"""The peers of benchmarks/fronts.py, each run on evoframe's own tasks."""

import random
import time
from functools import partial

import moocore
import numpy as np
from scipy.spatial.distance import cdist


def ddmtolab(name, tasks, seed, evaluations=100_000, as_shipped=False):
    """Each task's final costs, and the CPU seconds.

    Unless `as_shipped`, its two slowest helpers are replaced by NumPy that chooses the same survivors.
    """
    from ddmtolab.Algorithms.MTMO import MTDE_MKTA, MTEA_DCK
    from ddmtolab.Methods.mtop import MTOP

    problem = MTOP()
    for task in tasks:
        problem.add_task(task.evaluate, dim=task.dimension, lower_bound=task.lower, upper_bound=task.upper)
    kind = {"MTDE-MKTA": MTDE_MKTA.MTDE_MKTA, "MTEA-DCK": MTEA_DCK.MTEA_DCK}[name]
    algorithm = kind(problem, n=100, max_nfes=evaluations, save_data=False)
    if not as_shipped:
        algorithm._cal_spea2_fitness = partial(_spea2_fitness, further=1)
        MTEA_DCK.spea2_fitness = _spea2_fitness
        algorithm._truncation = lambda costs, count: np.setdiff1d(range(len(costs)), _kept(costs, len(costs) - count))
        MTEA_DCK.spea2_truncation = _kept
    np.random.seed(seed)  # noqa: NPY002
    start = time.process_time()
    return algorithm.optimize().best_objs, time.process_time() - start


def _spea2_fitness(costs, violations, further=0):
    """Its MTDE-MKTA measures density one neighbour further than its MTEA-DCK does."""
    no_worse = np.logical_and.reduce([column[:, None] <= column for column in costs.T])
    dominates = no_worse & ~no_worse.T
    distances = np.sort(cdist(costs, costs), axis=1)
    return dominates.sum(axis=1, dtype=float) @ dominates + 1 / (distances[:, int(len(costs) ** 0.5) + further] + 2)


def _kept(costs, count):
    distances = cdist(costs, costs)
    np.fill_diagonal(distances, np.inf)
    is_kept = np.ones(len(costs), bool)
    for _ in range(len(costs) - count):
        nearest = distances.min(axis=1)
        dropped = min(np.flatnonzero(nearest == nearest.min()), key=lambda row: np.sort(distances[row]).tolist())
        distances[dropped] = distances[:, dropped] = np.inf
        is_kept[dropped] = False
    return np.flatnonzero(is_kept)


def pymoo(name, problem, seed, evaluations, population=100):
    """The feasible costs that it ends with, on one of pymoo's problems, and the CPU seconds."""
    from pymoo.algorithms.moo.nsga2 import NSGA2
    from pymoo.algorithms.moo.sms import SMSEMOA
    from pymoo.optimize import minimize

    algorithm = {
        "NSGA-II": lambda: NSGA2(population),
        "NSGA-II, duplicates kept": lambda: NSGA2(population, eliminate_duplicates=False),
        "SMS-EMOA": lambda: SMSEMOA(population),
    }[name]()
    start = time.process_time()
    result = minimize(problem, algorithm, ("n_eval", evaluations), seed=seed, copy_algorithm=False)
    seconds = time.process_time() - start
    return [np.empty((0, problem.n_obj)) if result.F is None else result.F], seconds


def deap(task, seed, generations, population, sorting):
    """NSGA-II from DEAP's parts, with one batch of evaluations a generation, and a quick clone."""
    from deap import base, tools

    class Fitness(base.Fitness):
        weights = (-1.0,) * task.objectives

    class Individual(list):
        def __init__(self, genes):
            super().__init__(genes)
            self.fitness = Fitness()

    def evaluated(individuals):
        for individual, costs in zip(individuals, task.evaluate(np.array(individuals)).tolist(), strict=True):
            individual.fitness.values = costs
        return individuals

    random.seed(seed)
    start = time.process_time()
    parents = evaluated([Individual(random.random() for _ in range(task.dimension)) for _ in range(population)])
    parents = tools.selNSGA2(parents, population, sorting)
    for _ in range(generations):
        children = list(map(Individual, tools.selTournamentDCD(parents, population)))
        for first, second in zip(children[::2], children[1::2], strict=True):
            if random.random() < 0.9:
                tools.cxSimulatedBinaryBounded(first, second, 20, 0, 1)
        for child in children:
            tools.mutPolynomialBounded(child, 20, 0, 1, 1 / task.dimension)
        parents = tools.selNSGA2(parents + evaluated(children), population, sorting)
    seconds = time.process_time() - start
    return moocore.filter_dominated(np.array([each.fitness.values for each in parents])), seconds
