import random
from functools import partial

import numpy as np
import pytest
from deap import algorithms, tools

import evoframe as ef
from helpers import assert_same_run, bounds, sphere, spheres

PARTS = [
    {"crossover": tools.cxOnePoint},
    {"crossover": tools.cxTwoPoint},
    {"crossover": {"name": tools.cxUniform, "indpb": 0.5}},
    {"crossover": partial(tools.cxBlend, alpha=0.5)},
    {"crossover": partial(tools.cxSimulatedBinaryBounded, eta=2)},
    {"mutation": partial(tools.mutGaussian, mu=0, sigma=0.5, indpb=0.1)},
    {"mutation": partial(tools.mutPolynomialBounded, eta=5, indpb=0.1)},
    {"mutation": partial(tools.mutShuffleIndexes, indpb=0.1)},
    {"selection": tools.selBest},
    {"selection": partial(tools.selTournament, tournsize=3)},
]


@pytest.mark.parametrize("part", PARTS)
def test_deaps_operators_obey_the_runs_seed_and_leave_global_state_alone(part, parity):
    results = []
    for global_seed in 1, 2:
        random.seed(global_seed)
        np.random.seed(global_seed)
        results.append(ef.run("mfea", parity, generations=25, seed=0, **part))
        assert random.random() == random.Random(global_seed).random()
        assert np.random.random() == np.random.RandomState(global_seed).random()
    assert_same_run(*results)
    assert sum(results[0].history[-1]["best"]) < sum(results[0].history[0]["best"])


def test_a_slice_crossover_changes_both_children():
    parents = np.stack([np.zeros((20, 6)), np.ones((20, 6))])
    first, second = ef.from_deap("crossover", tools.cxOnePoint)(parents, bounds([0] * 6, 1), np.random.default_rng(0))
    np.testing.assert_array_equal(first + second, 1)
    assert (first[:, 0] == 0).all()
    assert (first[:, -1] == 1).all()


def test_a_users_own_deap_style_operator():
    def halve(individual, towards):
        individual[0] = (individual[0] + towards) / 2
        return (individual,)

    result = ef.run("ea", spheres(1), mutation=ef.from_deap("mutation", halve, towards=0.5), generations=30, seed=0)
    assert result.best[0].cost < 1e-15


@pytest.mark.parametrize(
    ("part", "message"),
    [
        ({"selection": tools.selRoulette}, "evoframe minimises"),
        ({"mutation": partial(tools.mutESLogNormal, c=1, indpb=1)}, "strategy vector"),
        ({"crossover": tools.cxMessyOnePoint}, "length"),
        ({"crossover": tools.mutFlipBit}, "mutFlipBit is not a crossover"),
        ({"mutation": partial(tools.mutPolynomialBounded, eta=5, low=-5, up=5, indpb=1)}, "Leave out low and up"),
        ({"crossover": tools.cxUniform}, "crossover 'cxUniform' raised.*indpb"),
    ],
)
def test_operators_that_would_be_wrong_are_refused(part, message):
    with pytest.raises(ef.EvoframeError, match=message):
        ef.run("ea", spheres(3), **part)


def ea_simple(toolbox):
    random.seed(0)
    fame = tools.HallOfFame(1)
    _, log = algorithms.eaSimple(toolbox.population(n=40), toolbox, 0.9, 0.3, 30, halloffame=fame, verbose=False)
    return fame[0], log


def test_ea_simple_runs_unchanged_and_evaluates_in_batches():
    batches = []
    task = ef.Task(lambda x: batches.append(len(x)) or np.where(x[:, 0] > 2, np.nan, sphere(x)), [-5] * 3, 5)
    best, log = ea_simple(toolbox := ef.deap_toolbox(task, seed=0))
    assert batches == log.select("nevals")
    assert best.fitness.values[0] == sphere(toolbox.decode(best)[None])[0] < 0.01
    assert best == ea_simple(ef.deap_toolbox(task, seed=0))[0]


def test_the_toolbox_takes_deaps_operators_on_a_network(parity):
    toolbox = ef.deap_toolbox(parity[0], seed=0)
    toolbox.register("mate", tools.cxTwoPoint)
    toolbox.register("mutate", tools.mutGaussian, mu=0, sigma=0.5, indpb=0.2)
    best, _ = ea_simple(toolbox)
    assert best.fitness.values == toolbox.evaluate(best) == tuple(parity[0].evaluate([toolbox.decode(best)]))
    assert best.fitness.values[0] < 0.25


def test_a_decorated_evaluate_is_not_bypassed():
    toolbox = ef.deap_toolbox(spheres(2)[0], seed=0)
    toolbox.decorate("evaluate", tools.DeltaPenalty(lambda individual: False, 99))
    assert toolbox.map(toolbox.evaluate, toolbox.population(n=2)) == [(99,), (99,)]


def test_the_toolbox_varies_ordinary_list_individuals():
    class Individual(list):
        pass

    toolbox = ef.deap_toolbox(spheres(3)[0], seed=0, mutation={"name": "polynomial", "rate": 1})
    parent = Individual([0.2] * 3)
    assert toolbox.mate(toolbox.clone(parent), Individual([0.7] * 3))[0] != parent
    assert toolbox.mutate(toolbox.clone(parent))[0] != parent == [0.2] * 3
