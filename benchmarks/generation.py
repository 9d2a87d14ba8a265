"""A generation of `ef.run("ea")` beside evosax and DEAP.

Compilation, setting up and the first population are left out for all.
"""

from functools import partial

from timing import best_of, fastest, race

# isort: split
import jax
import numpy as np
from deap import algorithms, base, creator, tools
from evosax.algorithms import SimpleGA

import evoframe as ef
import peers

creator.create("Cost", base.Fitness, weights=(-1.0,))
creator.create("Individual", np.ndarray, fitness=creator.Cost)


def evosax_run(loss, weights, generations):
    """The whole loop under jit."""
    ga = SimpleGA(len(weights), weights[0])
    settings = ga.default_params.replace(crossover_rate=0.5)
    first = ga.init(jax.random.key(0), weights, loss(weights), settings)

    @jax.jit
    def loop(state, loss):
        def step(state, key):
            children, state = ga.ask(key, state, settings)
            return ga.tell(key, children, loss(children), state, settings)[0], None

        return jax.lax.scan(step, state, jax.random.split(jax.random.key(1), generations))[0].best_fitness

    return lambda: loop(first, loss).block_until_ready()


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


def bridged_run(task, size, generations):
    toolbox = ef.deap_toolbox(task, seed=0)
    return lambda: algorithms.eaSimple(toolbox.population(size), toolbox, 1, 1, generations, verbose=False)


def measure(case, with_deap=False):
    """Print and return how many times faster evoframe is than evosax."""
    task, weights = case.task(), case.weights()
    many, for_jax = int(np.clip(4e10 / case.flops, 15, 1000 if case.population < 1000 else 50)), jax.device_put(weights)
    ours = partial(ef.run, "ea", task, population=case.population, seed=0)
    runs = {"evoframe": (partial(ours, generations=many), many), "set-up": (partial(ours, generations=0), 1)}
    losses = peers.jax_formulations(case, task)
    calls = {name: lambda loss=loss: loss(for_jax).block_until_ready() for name, loss in losses.items()}
    for _ in range(2):  # Inside the loop, XLA may rank the two fastest formulations the other way.
        (name,) = best_of(calls)
        runs[f"evosax with {name}"] = evosax_run(losses[name], for_jax, many), many
        del calls[name]
    if with_deap:
        losses = peers.numpy_formulations(case, task)
        (name,) = best_of({name: partial(loss, weights) for name, loss in losses.items()})
        runs[f"deap with {name}"] = deap_run(losses[name], weights, 2), 2
        runs["bridge: eaSimple on ef.deap_toolbox"] = bridged_run(task, case.population, many // 4), many // 4 + 1

    totals = race({name: function for name, (function, _) in runs.items()})
    totals["evoframe"] -= totals["set-up"]
    times = {name: totals[name] / generations for name, (_, generations) in runs.items()}
    rivals = {library: fastest(times, library)[0] for library in ["evosax", "deap", "bridge"][: 3 if with_deap else 1]}
    report = ", ".join(
        f"{name} {seconds * 1e6:,.0f} µs, {seconds / times['evoframe']:.1f}×" for name, seconds in rivals.items()
    )
    print(f"{case!s:52}{times['evoframe'] * 1e6:10,.1f} µs  {report}", flush=True)
    return rivals["evosax"] / times["evoframe"]
