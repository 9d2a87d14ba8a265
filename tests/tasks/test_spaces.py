"""Named variables, bits and orders, with our operators and with DEAP's."""

import itertools
import pickle
import random
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np
import pytest
from deap import algorithms, tools
from hypothesis import given
from hypothesis import strategies as st
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import Matern

import evoframe as ef
from evoframe import testing
from evoframe_plugins.solvers.bayesian.gaussian_process import Designs, GaussianProcess
from helpers import assert_same_run, sphere, spheres

SPACE = {"rate": ef.Real(1e-5, 1, log=True), "layers": ef.Integer(1, 4), "metal": ef.Choice(["steel", "brass", None])}


def design(x):
    return (np.log10(x["rate"]) + 3) ** 2 + abs(x["layers"] - 3) + (x["metal"] != "brass")


def onemax(size):
    return ef.Task(lambda x: x.sum(axis=1), space=ef.Bits(size), maximise=True)


@pytest.mark.parametrize("algorithm", ["auto", "ea", "mfea", "de"])
def test_named_variables_are_searched(algorithm):
    solution = ef.run(algorithm, ef.Task(design, space=SPACE), evaluations=1500, seed=0).best[0].solution
    assert solution == {"rate": pytest.approx(1e-3, rel=0.1), "layers": 3, "metal": "brass"}
    assert [type(value) for value in solution.values()] == [float, int, str]


def test_samples_are_uniform_on_each_scale_and_tasks_share_by_name():
    other = {"metal": ef.Choice(["tin", "brass", "steel"]), "width": ef.Real(0, 1), "rate": ef.Real(10, 1e6, log=True)}
    encoding = ef.Search("ea", [ef.Task(None, space=SPACE), ef.Task(None, space=other)]).context.encoding
    genomes = encoding.sample(6000, np.random.default_rng(0))
    first, second = (encoding.decode(genomes, task) for task in (0, 1))
    for counts in [
        Counter(int(np.log10(x["rate"]) + 5) for x in first),
        *(Counter(x[name] for x in first) for name in ("layers", "metal")),
    ]:
        np.testing.assert_allclose(list(counts.values()), 6000 / len(counts), rtol=0.1)
    np.testing.assert_allclose([x["rate"] * 1e6 for x in first], [x["rate"] for x in second])
    assert all(
        x["metal"] == y["metal"] for x, y in zip(first, second, strict=True) if x["metal"] and y["metal"] != "tin"
    )


@pytest.mark.parametrize("algorithm", ["ea", "de"])
def test_no_option_is_nearer_to_one_than_to_another(algorithm):
    """From a population at the first of five options, the second comes up no more often than the last."""
    space, met = {"x": ef.Real(0, 1), "kind": ef.Choice(range(5))}, Counter()
    task = ef.Task(lambda x: met.update([x["kind"]]) or float(x["kind"] != 0), space=space)
    for seed in range(40):
        ef.run(algorithm, task, generations=10, seed=seed)
    assert max(met[kind] for kind in range(1, 5)) < 1.3 * min(met[kind] for kind in range(1, 5))


VARIABLES = st.one_of(
    st.builds(lambda low, width: ef.Real(low, low + width), st.floats(-1e6, 1e6), st.sampled_from([0, 1e-3, 7, 1e9])),
    st.builds(lambda low, ratio: ef.Real(low, low * ratio, log=True), st.floats(1e-30, 1e6), st.floats(1, 1e20)),
    st.builds(
        lambda low, width, log: ef.Integer(low, low + width, log and low > 0),
        st.integers(-99, 99),
        st.integers(0, 10**6),
        st.booleans(),
    ),
    st.builds(ef.Choice, st.lists(st.sampled_from([0, 1, True, "1", None, (1, 2)]), min_size=1, unique_by=repr)),
)


@given(st.lists(st.dictionaries(st.sampled_from("abcd"), VARIABLES, min_size=1), min_size=1, max_size=3), st.data())
def test_every_genome_decodes_into_the_space_and_back(spaces, data):
    encoding = ef.Search("ea", [ef.Task(None, space=space) for space in spaces], population=2).context.encoding
    genomes = data.draw(testing.genomes(encoding))
    for task, space in enumerate(spaces):
        solutions = encoding.decode(genomes, task)
        again = encoding.decode(encoding.encode(solutions, genomes[::-1], task), task)
        for solution, copy in zip(solutions, again, strict=True):
            for name, variable in space.items():
                assert variable.allows(solution[name])
                if type(variable) is ef.Real:
                    assert copy[name] == pytest.approx(solution[name], rel=1e-9, abs=1e-6 * (not variable.log))
                else:
                    assert repr(copy[name]) == repr(solution[name])


@pytest.mark.parametrize("algorithm", ["auto", "ea", "mfea"])
def test_bits_and_orders_get_suitable_operators(algorithm):
    result = ef.run(algorithm, [onemax(60), onemax(30)], evaluations=3000, seed=0)
    assert [best.value for best in result.best] == [60, 30]
    tours = ef.load_problem("salesman", sizes=[8, 6])
    shortest = [task.evaluate(list(itertools.permutations(range(task.dimension)))).min() for task in tours]
    assert [best.cost for best in ef.run(algorithm, tours, evaluations=3000, seed=0).best] == pytest.approx(shortest)


def test_the_knapsack_is_packed_as_well_as_by_brute_force():
    (task,) = ef.load_problem("knapsack", sizes=[12])
    every = np.array(list(itertools.product([0, 1], repeat=12)))
    best = ef.run("ea", task, evaluations=2000, seed=0).best[0]
    assert (best.feasible, best.value) == (True, task.evaluate(every)[task.violations(every) == 0].max())


@given(st.integers(1, 12), st.integers(0, 2**32))
def test_order_crossover_keeps_a_stretch_and_the_other_parents_order(size, seed):
    context, rng = ef.Search("ea", ef.Task(None, space=ef.Permutation(size))).context, np.random.default_rng(seed)
    first, second = parents = context.encoding.sample(2, rng)

    def ox(start, end):
        rest = [number for number in np.roll(second, -end) if number not in first[start:end]]
        return np.roll([*first[start:end], *rest], start).tolist()

    child = context.crossover("order").cross(parents[:, None], rng)[0].tolist()
    assert child in [ox(start, end) for start, end in itertools.combinations(range(size + 1), 2)]
    (inverted,) = context.mutation({"name": "inversion", "rate": 1})(parents[:1], rng)
    changed = np.flatnonzero(inverted != first)
    assert size == 1 or (inverted[changed[0] : changed[-1] + 1][::-1] == first[changed[0] : changed[-1] + 1]).all()


def test_bit_operators_work_at_their_rates():
    context, rng = ef.Search("ea", onemax(50)).context, np.random.default_rng(0)
    zeros = np.zeros((2000, 50), np.int8)
    for rate in 0, 0.1, 1:
        np.testing.assert_allclose(
            context.mutation({"name": "bit-flip", "rate": rate})(zeros, rng).mean(axis=0), rate, atol=0.03
        )
    first, second = np.split(context.crossover("uniform").cross(np.array([zeros, 1 - zeros]), rng), 2)
    assert (first + second == 1).all()
    np.testing.assert_allclose(first.mean(axis=0), 0.5, atol=0.05)


DISCRETE = {
    "bits": ({"space": ef.Bits(6)}, 64),
    "orders": ({"space": ef.Permutation(4)}, 24),
    "integers": ({"lower": [0, 0], "upper": 4, "integers": True}, 25),
    "named": ({"space": {"n": ef.Integer(1, 5), "kind": ef.Choice("abc".split() + [[1], None])}}, 15),  # noqa: RUF005, SIM905
}


@pytest.mark.parametrize("kind", DISCRETE)
def test_no_solution_is_evaluated_twice_and_a_spent_space_ends_the_run(kind, tmp_path):
    calls, (space, count) = [], DISCRETE[kind]
    task = ef.Task(lambda x: calls.append(repr(x)) or 1, **space, batch=False, noisy=False, version="1")
    while not (search := ef.Search("ea", task, population=6, seed=0, checkpoint=tmp_path / "run")).done:
        search.step()
        search.save()
    assert (search.stopped, search.result().evaluations, len(set(calls)), len(calls)) == ("exhausted", *[count] * 3)
    assert_same_run(search.result(), ef.run("ea", task, population=6, seed=0))


def test_a_noisy_discrete_task_repeats_its_solutions():
    noisy = ef.Task(lambda x, rng: x.sum(axis=1) + rng.normal(size=len(x)), space=ef.Bits(3), noisy=True)
    result = ef.run("ea", noisy, evaluations=1500, seed=0)
    assert (result.evaluations > 1400, result.best[0].solution.tolist()) == (True, [0, 0, 0])


def test_named_solutions_go_through_starts_workers_and_studies(tmp_path):
    task, known = ef.Task(design, space=SPACE), {"metal": "brass", "layers": 3.0, "rate": 1e-3}
    with ThreadPoolExecutor(2) as executor:
        best = ef.run("ea", task, start=known, generations=1, executor=executor).best[0]
        study = ef.study(
            problems=[task],
            algorithms=["ea"],
            seeds=1,
            generations=2,
            output=tmp_path,
            executor=executor,
            progress=False,
        )
    assert (best.cost, best.solution, type(best.solution["layers"])) == (0, known, int)
    assert study.solutions("design", "ea", 0) == [ef.run("ea", task, generations=2, seed=0).best[0].solution]
    with pytest.raises(ef.EvoframeError, match="its metal is 'gold'"):
        ef.run("ea", task, start=known | {"metal": "gold"})


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: ef.Real(0, 1, log=True), "above 0"),
        (lambda: ef.Real(2, 1), "upper bound"),
        (lambda: ef.Integer(0.5, 3), "whole number"),
        (lambda: ef.Choice("steel"), "list of options"),
        (lambda: ef.Choice(["a", "a"]), "stands twice"),
        (lambda: ef.Task(sphere, space={"x": (0, 1)}), "ef.Real"),
        (lambda: ef.Task(sphere, [0], [1], space=ef.Bits(1)), "either lower and upper"),
        (lambda: ef.run("ea", [onemax(2), *spheres(2)]), "different kinds"),
        (lambda: ef.run("de", onemax(4)), "has bits.*Choose from: ea"),
        (lambda: ef.run("ea", onemax(4), crossover="de"), "real genes"),
    ],
)
def test_mistakes_are_named(make, message):
    with pytest.raises(ef.EvoframeError, match=message):
        make()


FLIP, REDRAW = partial(tools.mutFlipBit, indpb=0.05), partial(tools.mutUniformInt, low=2, up=9, indpb=0.2)
WHOLE = ef.Task(lambda x: np.abs(x - 4).sum(axis=1), [2] * 6, 9, integers=True)
TOUR = ef.Task(lambda x: np.abs(x - np.arange(7)).sum(axis=1), space=ef.Permutation(7))


@pytest.mark.parametrize(
    ("task", "crossover", "mutation", "best"),
    [
        (onemax(30), tools.cxTwoPoint, FLIP, -30),
        (WHOLE, tools.cxOnePoint, REDRAW, 0),
        (TOUR, tools.cxPartialyMatched, partial(tools.mutShuffleIndexes, indpb=0.1), 0),
    ],
)
def test_deaps_operators_are_right_on_their_spaces(task, crossover, mutation, best):
    assert ef.run("ea", task, crossover=crossover, mutation=mutation, generations=60, seed=0).best[0].cost == best
    toolbox, fame = ef.deap_toolbox(task, seed=0), tools.HallOfFame(1)
    toolbox.register("mate", crossover)
    toolbox.register("mutate", mutation.func, **mutation.keywords)
    state = random.getstate()
    random.seed(0)
    algorithms.eaSimple(toolbox.population(n=60), toolbox, 0.6, 0.5, 60, halloffame=fame, verbose=False)
    random.setstate(state)
    assert fame[0].fitness.values == (best,)
    assert task is WHOLE or list(fame[0]) == toolbox.decode(fame[0]).tolist()


@pytest.mark.parametrize(
    ("task", "kind", "operator", "remedy"),
    [
        (WHOLE, "mutation", FLIP, "ef.Bits"),
        (spheres(3)[0], "mutation", REDRAW, "integers=True"),
        (WHOLE, "mutation", partial(tools.mutUniformInt, low=0, up=1, indpb=0.1), "Leave out low and up"),
        (WHOLE, "crossover", tools.cxOrdered, "ef.Permutation"),
        (TOUR, "crossover", tools.cxTwoPoint, "cxOrdered"),
        (TOUR, "selection", tools.selRoulette, "roulette"),
        (onemax(4), "mutation", partial(tools.mutGaussian, mu=0, sigma=1, indpb=1), "mutFlipBit"),
    ],
)
def test_they_are_refused_with_the_remedy_where_they_would_be_wrong(task, kind, operator, remedy):
    with pytest.raises(ef.EvoframeError, match=f"would be wrong.*{remedy}"):
        ef.Search("ea", task, **{kind: operator})
    with pytest.raises(ef.EvoframeError, match=f"would be wrong.*{remedy}"):
        ef.deap_toolbox(task).register("step", operator)


def test_statistics_and_a_hall_of_fame_see_solutions_and_their_own_values():
    stats, fame, batches = tools.Statistics(lambda each: each.fitness.values), tools.HallOfFame(3), []
    stats.register("avg", np.mean)
    task = ef.Task(lambda x: batches.append(-sphere(x)) or batches[-1], [-5] * 2, 5, maximise=True, noisy=False)
    result = ef.run("ea", task, stats=stats, halloffame=fame, generations=5, seed=0)
    assert result.history.select("avg") == pytest.approx(np.mean(batches, axis=1))
    assert [each.fitness.values[0] for each in fame] == np.unique(batches)[:-4:-1].tolist()
    assert fame[0] == result.best[0].solution.tolist()


def test_cxpb_and_mutpb_leave_that_share_of_children_unchanged():
    for settings, share in ({"cxpb": 0.7, "mutpb": 0}, 0.3), ({"cxpb": 0, "mutpb": 0.4}, 0.6):
        search = ef.Search(
            "ea", spheres(3), population=2000, mutation={"name": "polynomial", "rate": 1}, seed=0, **settings
        )
        parents = set(map(tuple, search.ask()[0]))
        search.step()
        assert np.mean([tuple(child) in parents for child in search.ask()[0]]) == pytest.approx(share, abs=0.04)


def test_the_gaussian_process_agrees_with_scikit_learns():
    rng = np.random.default_rng(0)
    known, asked = (Designs(rng.random((count, 2)), rng.integers(3, size=(count, 1))) for count in (25, 6))
    model = GaussianProcess(known, np.sin(5 * known.numbers[:, 0]) + known.options[:, 0] % 2, np.zeros(3))
    model.learn_scales()
    assert model.log_scales[0] > model.log_scales[1]  # The second number has no effect.

    def inputs(designs):
        return np.column_stack((designs.numbers, np.eye(3)[designs.options[:, 0]] / np.sqrt(2)))

    kernel = Matern(np.exp(-model.log_scales[[0, 1, 2, 2, 2]] / 2), nu=2.5)
    reference = GaussianProcessRegressor(kernel, alpha=1e-4, optimizer=None).fit(inputs(known), model.values)
    (mean, deviation), (their_mean, their_deviation) = model.predict(asked), reference.predict(inputs(asked), True)
    np.testing.assert_allclose(mean - mean[0], their_mean - their_mean[0], atol=1e-6)
    np.testing.assert_allclose(deviation / deviation[0], their_deviation / their_deviation[0], rtol=1e-4)


def test_auto_resumes_exactly_on_choices_with_constraints(tmp_path):
    task = ef.Task(lambda x: (design(x) / (x["layers"] != 2), 2.5 - x["layers"]), space=SPACE, constraints=True)
    run = {"algorithm": "auto", "tasks": [task, ef.Task(design, space={**SPACE, "x": ef.Real(0, 1)})]}
    run |= {"evaluations": 120, "seed": 0}
    with np.errstate(divide="ignore"):
        while not (search := ef.Search(**run, checkpoint=tmp_path / "run")).done:
            for _ in range(5):
                search.done or search.step()
            search.save()
        assert_same_run(search.result(), ef.run(**run))


def test_tied_options_decode_alike_alone_and_in_a_batch():
    encoding = ef.Search(
        "ea", ef.Task(None, space={"x": ef.Real(0, 1), "part": ef.Choice(range(5000))})
    ).context.encoding
    genomes = np.random.default_rng(0).normal(0.5, 0.4, (30, 5001)).clip(0, 1)
    assert encoding.decode(genomes, 0) == [encoding.decode(genome[None], 0)[0] for genome in genomes]


@pytest.mark.filterwarnings("ignore:The objective")
def test_a_solution_that_fails_gets_three_attempts():
    attempts = Counter()

    def flaky(bits):
        attempts[number := int(bits @ [1, 2, 4, 8])] += 1
        return number / (attempts[number] > number % 4)  # Those that leave 3 fail three times.

    task = ef.Task(flaky, space=ef.Bits(4), batch=False, maximise=True, noisy=False)
    result = ef.run("ea", task, population=8, on_error="skip", seed=0)
    assert (result.best[0].value, result.stopped) == (14, "exhausted")
    assert attempts == {number: min(number % 4 + 1, 3) for number in range(16)}


def test_a_hall_of_fame_keeps_designs_apart_and_can_be_pickled():
    fame, options = tools.HallOfFame(3), [object(), object()]
    ef.run("ea", ef.Task(lambda x: 1, space={"kind": ef.Choice(options)}), halloffame=fame, seed=0)
    assert sorted(options.index(each["kind"]) for each in fame) == [0, 1]
    assert pickle.loads(pickle.dumps(fame))[0].fitness.values == (1,)
