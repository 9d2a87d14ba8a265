"""A run is "exhausted" only when it has evaluated every solution, and a search that repeats itself gets new ones."""

import itertools

import numpy as np
import pytest

import evoframe as ef
from helpers import assert_same_run

OPTIONS = [None, "steel", 2.5, (1, 2)]
SPACES = {
    "bits": ({"space": ef.Bits(7)}, itertools.product((0, 1), repeat=7)),
    "orders": ({"space": ef.Permutation(5)}, itertools.permutations(range(5))),
    "integers": (
        {"lower": [-3, 2, 0.5], "upper": [4, 2, 12.5], "integers": True},
        itertools.product(range(-3, 5), [2], range(1, 13)),
    ),
    "log integers": ({"space": {"a": ef.Integer(1, 300, log=True)}}, zip(range(1, 301))),
    "choices": (
        {"space": {"a": ef.Choice(OPTIONS), "b": ef.Integer(-2, 3), "c": ef.Choice(list("xyz"))}},
        itertools.product(OPTIONS, range(-2, 4), "xyz"),
    ),
    "one solution": ({"space": ef.Permutation(1)}, [(0,)]),
}
SPACES = {name: (space, sorted(solutions, key=str)) for name, (space, solutions) in SPACES.items()}


def as_tuple(solution):
    return tuple(solution.values()) if isinstance(solution, dict) else tuple(map(int, solution))


def cost(solution):
    """Smooth in the numbers, so that a population soon gathers on one solution."""
    return sum(at * (each if isinstance(each, int) else len(str(each))) for at, each in enumerate(solution, 1))


def listing(calls, space, **options):
    def objective(solution):
        calls.append(as_tuple(solution))
        return cost(calls[-1])

    return ef.Task(objective, **space, batch=False, **{"noisy": False} | options)


@pytest.mark.parametrize("kind", SPACES)
def test_a_space_lists_each_of_its_solutions_once(kind):
    options, solutions = SPACES[kind]
    space = ef.Task(None, **options).space
    assert sorted((as_tuple(space.solution_at(at)) for at in range(int(space.count))), key=str) == solutions


@pytest.mark.parametrize(
    ("kind", "algorithm"),
    [
        *itertools.product(SPACES, ["ea", "auto"]),
        *itertools.product(["integers", "log integers", "choices"], ["cma-es"]),
    ],
)
def test_a_budget_of_as_many_evaluations_as_solutions_sees_each_once(kind, algorithm):
    calls, (space, solutions) = [], SPACES[kind]
    result = ef.run(algorithm, listing(calls, space), population=10, evaluations=len(solutions), seed=0)
    assert sorted(calls, key=str) == solutions
    assert (result.stopped, result.evaluations) == ("exhausted", len(solutions))
    assert result.best[0].cost == cost(as_tuple(result.best[0].solution)) == min(map(cost, solutions))
    assert result.generations < 10 * len(solutions)  # It does not spin on repeats.


def test_a_budget_one_short_is_not_called_exhausted():
    calls = []
    result = ef.run("ea", listing(calls, {"space": ef.Bits(6)}), population=10, evaluations=63, seed=0)
    assert (result.stopped, len(set(calls)), len(calls) <= 63) == ("evaluations", len(calls), True)


def test_the_check_for_noise_is_the_only_repeat():
    calls = []
    result = ef.run("auto", listing(calls, {"space": ef.Bits(6)}, noisy=None), seed=0)
    assert (result.stopped, result.evaluations, len(calls), len(set(calls))) == ("exhausted", 65, 65, 64)


@pytest.mark.parametrize("algorithm", ["mfea", "auto"])
@pytest.mark.parametrize(
    ("spaces", "counts"),
    [
        ([{"space": ef.Bits(3)}, {"space": ef.Bits(7)}], [8, 128]),
        ([{"space": ef.Permutation(5)}, {"space": ef.Permutation(3)}], [120, 6]),
        ([{"space": {"a": ef.Integer(1, 40)}}, {"space": {"b": ef.Choice(OPTIONS), "a": ef.Integer(0, 2)}}], [40, 12]),
    ],
)
def test_two_tasks_are_exhausted_only_when_both_are(spaces, counts, algorithm):
    calls = [], []
    result = ef.run(algorithm, list(map(listing, calls, spaces)), population=10, seed=0)
    assert result.stopped == "exhausted"
    assert list(map(len, calls)) == [len(set(each)) for each in calls] == counts


def test_the_only_feasible_solution_is_found_where_nothing_leads_to_it():
    needle = [1, 0, 1, 1, 0, 1, 1]
    task = ef.Task(lambda x: x.sum(axis=1), space=ef.Bits(7), constraints=lambda x: 1.0 * (x != needle).any(axis=1))
    result = ef.run("auto", task, seed=0)
    assert (result.stopped, result.feasible, result.best[0].solution.tolist()) == ("exhausted", True, needle)


class Evens:
    """It decodes to the even numbers only."""

    def start(self, context):
        self.lower, self.upper = np.zeros(2), np.ones(2)

    def sample(self, count, rng):
        return rng.random((count, 2))

    def decode(self, genomes, task):
        return 2 * np.minimum(np.floor(5 * genomes), 4)


class EvensWithAnInverse(Evens):
    def encode(self, solutions, genomes, task):
        return (np.asarray(solutions) + 0.5) / 10


@pytest.mark.parametrize("encoding", [Evens, EvensWithAnInverse])
def test_an_encoding_that_cannot_reach_every_solution_stalls(encoding, tmp_path):
    calls = []
    task = listing(calls, {"lower": [0, 0], "upper": 9, "integers": True}, version="1")
    for _ in range(2):
        result = ef.run("ea", task, encoding=encoding, population=10, seed=0, checkpoint=tmp_path / "run")
        assert sorted(calls) == list(itertools.product(range(0, 10, 2), repeat=2))
        assert (result.stopped, "reaches no new solution" in result.summary) == ("stalled", True)


@pytest.mark.parametrize(("kind", "algorithm"), [("orders", "auto"), ("log integers", "ea"), ("integers", "cma-es")])
def test_a_run_resumes_exactly_while_it_is_given_unseen_solutions(kind, algorithm, tmp_path):
    calls, unbroken, (space, _) = [], [], SPACES[kind]
    run = {"algorithm": algorithm, "population": 20, "seed": 0}
    expected = ef.run(**run, tasks=listing(unbroken, space))
    task = listing(calls, space, version="1")
    while not (search := ef.Search(**run, tasks=task, checkpoint=tmp_path / "run")).done:
        for _ in range(expected.generations // 12 + 1):
            if not search.done:
                search.step()
        search.save()
    assert_same_run(search.result(), expected)
    assert (search.stopped, calls) == ("exhausted", unbroken)
