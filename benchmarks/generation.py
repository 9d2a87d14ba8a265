"""A generation of 100 networks: `ef.run("ea")` beside evosax and DEAP. Pass --untuned for other shapes.

evoframe's time includes setting the run up. The peers' compilation and first population are left out.
"""

import sys
from functools import partial

from timing import SHAPES, UNTUNED_SHAPES, fastest, label, race

# isort: split
import jax
import numpy as np
from deap import algorithms, base, creator, tools
from evosax.algorithms import SimpleGA

import evoframe as ef
import peers

POPULATION = 100
creator.create("Cost", base.Fitness, weights=(-1.0,))
creator.create("Individual", np.ndarray, fitness=creator.Cost)


def evosax_run(loss, weights, generations):
    """The whole loop under jit."""
    ga = SimpleGA(POPULATION, weights[0])
    settings = ga.default_params.replace(crossover_rate=0.5)
    first = ga.init(jax.random.key(0), weights, loss(weights), settings)

    def step(state, key):
        children, state = ga.ask(key, state, settings)
        return ga.tell(key, children, loss(children), state, settings)[0], None

    loop = jax.jit(lambda state, key: jax.lax.scan(step, state, jax.random.split(key, generations))[0].best_fitness)
    return lambda: loop(first, jax.random.key(1)).block_until_ready()


def deap_run(loss, weights, generations):
    """eaSimple with the same operators, NumPy individuals, and a NumPy fitness mapped in one batch."""
    toolbox = base.Toolbox()
    toolbox.register("evaluate", loss)
    toolbox.register("map", lambda function, batch: [(cost,) for cost in function(np.array(batch))] if batch else [])
    toolbox.register("mate", tools.cxSimulatedBinary, eta=2)
    toolbox.register("mutate", tools.mutPolynomialBounded, eta=5, low=-1e3, up=1e3, indpb=1 / weights.shape[1])
    toolbox.register("select", tools.selTournament, tournsize=2)
    first = [creator.Individual(row) for row in weights]
    algorithms.eaSimple(first, toolbox, 1, 1, 0, verbose=False)
    return lambda: algorithms.eaSimple(first.copy(), toolbox, 1, 1, generations, verbose=False)


def bridged_run(task, generations):
    toolbox = ef.deap_toolbox(task, seed=0)
    return lambda: algorithms.eaSimple(toolbox.population(POPULATION), toolbox, 1, 1, generations, verbose=False)


for sizes, rows in UNTUNED_SHAPES if "--untuned" in sys.argv else SHAPES:
    X, y = peers.random_table(sizes, rows)
    (task,) = ef.network_tasks(X, y, [sizes[1:-1]])
    weights = np.random.default_rng(1).uniform(-5, 5, (POPULATION, task.dimension)).astype(np.float32)
    many = int(np.clip(2e8 / (rows * task.dimension), 20, 1000))

    runs = {"evoframe": (partial(ef.run, "ea", task, population=POPULATION, generations=many, seed=0), many)}
    runs["bridge: eaSimple on ef.deap_toolbox"] = bridged_run(task, many // 2), many // 2
    for name, loss in peers.jax_formulations(sizes, X, y).items():
        runs[f"evosax with {name}"] = evosax_run(loss, jax.device_put(weights), many), many
    for name, loss in peers.numpy_formulations(sizes, X, y).items():
        runs[f"deap with {name}"] = deap_run(loss, weights, 2), 2

    totals = race({name: function for name, (function, _) in runs.items()}, rounds=3)
    times = {name: totals[name] / generations for name, (_, generations) in runs.items()}
    print(f"{label(sizes, rows)}: evoframe {times['evoframe'] * 1e6:,.0f} µs")
    for seconds, name in sorted(fastest(times, library) for library in ("evosax", "deap", "bridge")):
        print(f"  {seconds / times['evoframe']:5.1f}×  {seconds * 1e6:9,.0f} µs  {name}", flush=True)
