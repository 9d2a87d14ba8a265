"""Design problems beside their peers: `python design.py discrete`, or `python design.py mixed [FIRST_PROBLEM]`.

The mixed problems from 1000 on served to choose settings, and the first ten are reported.
"""

import array
import random
import sys
import time
from itertools import pairwise

import numpy as np
from deap import algorithms, base, creator, tools
from scipy.stats import rankdata

import evoframe as ef

POPULATION, GENERATIONS, MIXED_BUDGET = 300, 100, 500

LANDSCAPES = [
    lambda z: (z**2).sum(),
    lambda z: (z**2 * 100 ** np.linspace(0, 1, len(z))).sum() / 10,
    lambda z: (z**2 + 2 - 2 * np.cos(2 * np.pi * z)).sum(),
    lambda z: (10 * (z[1:] + 1 - (z[:-1] + 1) ** 2) ** 2 + z[:-1] ** 2).sum() ** 0.7,
    lambda z: 20 - 20 * np.exp(-0.2 * np.sqrt((z**2).mean())) + np.e - np.exp(np.cos(2 * np.pi * z).mean()),
]


def mixed_problem(number):
    """Each option has a price, pairs of choices interact, and in every second problem options move the optimum."""
    rng = np.random.default_rng(number)
    reals, integers, sizes = rng.integers(2, 7), rng.integers(1, 4), rng.integers(2, 9, rng.integers(1, 6))
    space = {f"x{i}": ef.Real(1e-5, 1, log=True) if i % 3 == 2 else ef.Real(-5, 5) for i in range(reals)}
    space |= {f"n{i}": ef.Integer(-10, 10) for i in range(integers)}
    space |= {f"c{i}": ef.Choice([f"option {j}" for j in range(size)]) for i, size in enumerate(sizes)}
    dimension = reals + integers
    centre, rotation = rng.uniform(-3, 3, dimension), np.linalg.qr(rng.normal(size=(dimension, dimension)))[0]
    moves = [rng.normal(0, 0.7 * (number % 2), (size, dimension)) for size in sizes]
    prices = [rng.uniform(0, 4, size) for size in sizes]
    pairs = [rng.uniform(0, 1.5, pair) for pair in pairwise(sizes)]

    def cost(design):
        x = [2 * np.log10(design[f"x{i}"]) + 5 if i % 3 == 2 else design[f"x{i}"] for i in range(reals)]
        x += [design[f"n{i}"] / 2 for i in range(integers)]
        chosen = [int(design[f"c{i}"].split()[1]) for i in range(len(sizes))]
        z = rotation @ (x - centre - sum(move[at] for move, at in zip(moves, chosen, strict=True)))
        price = sum(each[at] for each, at in zip(prices, chosen, strict=True))
        return float(
            LANDSCAPES[number % 5](z) + price + sum(each[chosen[i], chosen[i + 1]] for i, each in enumerate(pairs))
        )

    return cost, space


def by_evoframe(algorithm):
    return lambda cost, space, seed: (
        ef.run(algorithm, ef.Task(cost, space=space), evaluations=MIXED_BUDGET, seed=seed).best[0].cost
    )


def by_optuna(cost, space, seed):
    import optuna

    def suggest(trial, name, variable):
        if isinstance(variable, ef.Choice):
            return trial.suggest_categorical(name, variable.options)
        method = trial.suggest_int if isinstance(variable, ef.Integer) else trial.suggest_float
        return method(name, variable.lower, variable.upper, log=variable.log)

    optuna.logging.set_verbosity(optuna.logging.ERROR)
    study = optuna.create_study(sampler=optuna.samplers.TPESampler(seed=seed))
    study.optimize(lambda trial: cost({name: suggest(trial, name, space[name]) for name in space}), MIXED_BUDGET)
    return study.best_value


def by_pymoo(cost, space, seed):
    from pymoo.core import variable
    from pymoo.core.mixed import MixedVariableGA
    from pymoo.core.problem import ElementwiseProblem
    from pymoo.optimize import minimize

    logs = [name for name, each in space.items() if not isinstance(each, ef.Choice) and each.log]

    def converted(each):
        if isinstance(each, ef.Choice):
            return variable.Choice(options=each.options)
        bounds = tuple(np.log10([each.lower, each.upper])) if each.log else (each.lower, each.upper)
        return (variable.Integer if isinstance(each, ef.Integer) else variable.Real)(bounds=bounds)

    class Problem(ElementwiseProblem):
        def _evaluate(self, x, out, *_, **__):
            out["F"] = cost(x | {name: 10 ** x[name] for name in logs})

    problem = Problem(vars={name: converted(each) for name, each in space.items()}, n_obj=1)
    # A population of 20 suits this budget better than its default of 50.
    return minimize(problem, MixedVariableGA(pop_size=20), ("n_evals", MIXED_BUDGET), seed=seed).F.item()


def mixed(first=0, seeds=3):
    contenders = {"auto": by_evoframe("auto"), "pymoo": by_pymoo, "optuna": by_optuna}
    table = []
    for number in range(int(first), int(first) + 10):
        problem = mixed_problem(number)
        table.append([np.median([run(*problem, seed) for seed in range(seeds)]) for run in contenders.values()])
        print(number, dict(zip(contenders, np.round(table[-1], 3).tolist(), strict=True)), flush=True)
    print("mean rank", dict(zip(contenders, rankdata(table, axis=1).mean(axis=0).tolist(), strict=True)))


def by_deap(objective, sample, mate, mutate, seed):
    """eaSimple as its examples set it, with a generation's fitness in one NumPy call."""
    random.seed(seed)
    toolbox, fame = base.Toolbox(), tools.HallOfFame(1)
    toolbox.register("mate", mate)
    toolbox.register("mutate", mutate)
    toolbox.register("select", tools.selTournament, tournsize=3)
    toolbox.register("evaluate", objective)
    toolbox.register("map", lambda _, individuals: [(cost,) for cost in objective(np.array(individuals)).tolist()])
    population = [creator.Individual(sample()) for _ in range(POPULATION)]
    _, log = algorithms.eaSimple(population, toolbox, 0.7, 0.2, GENERATIONS, halloffame=fame, verbose=False)
    return fame[0].fitness.values[0], sum(log.select("nevals"))


def discrete(seeds=3):
    creator.create("Cost", base.Fitness, weights=(-1.0,))
    (tour,) = ef.load_problem("salesman", sizes=[100])
    zeros = ef.Task(lambda bits: 100 - bits.sum(axis=1), space=ef.Bits(100), name="OneMax")
    cases = [
        (zeros, lambda: random.choices((0, 1), k=100), tools.cxTwoPoint, lambda x: tools.mutFlipBit(x, 0.01)),
        (tour, lambda: random.sample(range(100), 100), tools.cxOrdered, tools.mutInversion),
    ]
    for task, *operators in cases:
        ef.run("ea", task, population=POPULATION, generations=2)
        rows = []
        # Individuals are lists or arrays, whichever is quicker.
        for seed in range(seeds):
            runs = []
            for kind, settings in (list, {}), (array.array, {"typecode": "i"}):
                vars(creator).pop("Individual", None)
                creator.create("Individual", kind, fitness=creator.Cost, **settings)
                started = time.process_time()
                cost, evaluations = by_deap(task.objective, *operators, seed)
                runs.append(time.process_time() - started)
            started = time.process_time()
            spent = ef.run("ea", task, population=POPULATION, generations=GENERATIONS, seed=seed).generations
            seconds = (time.process_time() - started) * GENERATIONS / spent
            results = [
                ef.run("ea", task, population=size, evaluations=evaluations, seed=seed) for size in (30, POPULATION)
            ]
            rows.append((min(runs), seconds, cost, *(result.best[0].cost for result in results)))
        theirs, ours, their_cost, usual, equal = np.median(rows, axis=0)
        print(f"{task.name}: a generation is {theirs / ours:.0f}× as fast, {1e6 * ours / GENERATIONS:.0f} µs.")
        print(f"  Cost for equal evaluations: {their_cost:.3g}; ours {usual:.3g}, or {equal:.3g} with its population.")


if __name__ == "__main__":
    {"mixed": mixed, "discrete": discrete}[sys.argv[1]](*sys.argv[2:])
