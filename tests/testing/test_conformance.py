"""Every built-in part passes the public suite, and the suite catches each way of breaking a contract."""

import collections
import itertools
import random
from types import SimpleNamespace

import numpy as np
import pytest
from deap import tools
from hypothesis import given

import evoframe as ef
from evoframe import testing
from evoframe.parts.registry import KINDS, registry
from evoframe_plugins.encodings.box import Box
from evoframe_plugins.operators.mutations import PolynomialMutation
from helpers import OUTPUTS, logits, spheres

BUILT_IN = [(kind, name.replace("<bits>", "4")) for kind in KINDS for name in registry().entries(kind)]


@pytest.mark.parametrize(("kind", "name"), BUILT_IN)
def test_built_in_parts_conform(kind, name):
    try:
        assert "repeats for a seed" in testing.check(kind, name, examples=6)
    except ef.EvoframeError as error:
        if not any(lack in str(error) for lack in ("Could not download", "no NVIDIA GPU", "needs the cuda extra")):
            raise
        pytest.skip("its file is not under EVOFRAME_DATA, or its hardware is not here")


def writes_to_its_input(genomes, encoding, rng):
    genomes *= 0.5
    return genomes


def unlocks_its_input(genomes, encoding, rng):
    owner = genomes if genomes.base is None else genomes.base
    owner.setflags(write=True)
    owner *= 0.5
    return genomes


def overshoots_at_a_bound(genomes, encoding, rng):
    return genomes + 1e-7


def divides_by_the_gap(parents, encoding, rng):
    with np.errstate(all="ignore"):
        return parents * ((parents[0] - parents[1]) / (parents[0] - parents[1]))


def assumes_positive_costs(candidates, count, rng):
    with np.errstate(all="ignore"):
        return rng.choice(len(candidates), count, p=(1 / candidates.costs) / (1 / candidates.costs).sum())


class KeepsADeque:
    def __init__(self):
        self.recent = collections.deque()

    def __call__(self, population, rng):
        self.recent.append(0)
        return 1 / len(self.recent)


class CountsOnItsClass:
    calls = itertools.count(1)

    def __call__(self, population, rng):
        return 1 / next(self.calls)


class HasASetInItsState:
    def start(self, context):
        self.state = {"seen": set()}

    def __call__(self, population, rng):
        return 0.5


class ForgetsToEncode(Box):
    def encode(self, solutions, genomes, task):
        return genomes


class IgnoresTheDimension(Box):
    def decode(self, genomes, task):
        return genomes.copy()


class CountsItsGenes(Box):
    def start(self, context):
        super().start(context)
        self.genes = 10


class WipesOtherGenes(Box):
    def encode(self, solutions, genomes, task):
        return super().encode(solutions, np.zeros_like(genomes), task)


class Trainer:
    charge = 1

    def start(self, context):
        context.tasks_of(ef.Task, "it")

    def allowance(self, task):
        return 1

    def __call__(self, task, solutions, memories, rng):
        return solutions / 2, np.full(len(solutions), self.charge)


class Overspends(Trainer):
    charge = 2


class TrainsInPlace(Trainer):
    def __call__(self, task, solutions, memories, rng):
        solutions /= 2
        return super().__call__(task, solutions, memories, rng)


class HasNoTell:
    def start(self, context):
        self.context = context

    def ask(self, rng):
        return ef.Proposal(self.context.encoding.sample(2, rng), np.zeros(2, int))


class IgnoresOtherTasks(HasNoTell):
    def tell(self, evaluated, rng):
        pass


@pytest.mark.parametrize(
    ("kind", "part", "message"),
    [
        ("mutation", writes_to_its_input, "read-only: change a copy"),
        ("mutation", unlocks_its_input, "changed its input"),
        ("mutation", overshoots_at_a_bound, "whose bounds are 0.0 and 1.0"),
        ("mutation", lambda genomes, encoding, rng: genomes[1:], "shaped"),
        (
            "mutation",
            lambda genomes, encoding, rng: rng.uniform(encoding.lower, encoding.upper, genomes.shape),
            "unbounded",
        ),
        ("crossover", divides_by_the_gap, "returned nan"),
        ("crossover", PolynomialMutation(), "is a mutation, not a crossover"),
        ("selection", assumes_positive_costs, "raised ValueError"),
        ("rmp", lambda population, rng: np.random.random(), "Use the rng argument"),  # noqa: NPY002
        ("rmp", lambda population, rng: random.random(), "Use the rng argument"),
        ("rmp", lambda population, rng: np.random.default_rng().random(), "two results for one seed"),
        ("rmp", CountsOnItsClass, "not on its class"),
        ("rmp", KeepsADeque, r"self\.state.*cannot hold: recent"),
        ("rmp", HasASetInItsState, r"cannot hold set\(\)"),
        ("encoding", ForgetsToEncode, "must give them back"),
        ("encoding", IgnoresTheDimension, r"could not be broadcast.*smallest example found has the genomes"),
        ("encoding", CountsItsGenes, "must list for each task"),
        ("encoding", WipesOtherGenes, "does not read"),
        ("trainer", Overspends, "outside its allowance"),
        ("trainer", TrainsInPlace, "changed its input"),
        ("algorithm", HasNoTell, r"needs tell\(evaluated, rng\)"),
        ("algorithm", IgnoresOtherTasks, "proposed nothing for task"),
        ("problem", lambda: spheres(random.SystemRandom().randint(1, 10**6)), "Take a seed"),
        ("problem", lambda: [ef.Task(lambda x: x[:, 0] - x.mean(), [0], [1])], "on its batch"),
    ],
)
def test_a_broken_part_is_caught_and_told_what_to_fix(kind, part, message):
    with pytest.raises(testing.ConformanceError, match=message):
        testing.check(kind, part)


def test_an_operator_must_keep_genomes_valid_and_deaps_may_be_registered():
    class Orders(Box):
        def start(self, context):
            super().start(context)
            self.lower, self.upper = np.zeros(5, int), np.full(5, 4)

        def sample(self, count, rng):
            return rng.random((count, 5)).argsort(axis=1)

        def is_valid(self, genomes):
            return (np.sort(genomes) == np.arange(5)).all(axis=1)

    ef.register(SimpleNamespace(register_crossovers=ef.hookimpl(lambda: {"ordered": tools.cxOrdered})))
    assert testing.check("crossover", "ordered", spheres(5), encoding=Orders)
    with pytest.raises(
        testing.ConformanceError, match="'one-point' returned a genome that the encoding does not allow"
    ):
        testing.check("crossover", "one-point", spheres(5), encoding=Orders)


def test_a_part_that_refuses_everything_does_not_pass():
    def refuses(genomes, encoding, rng):
        raise ef.EvoframeError("Only for permutations.")

    with pytest.raises(ef.EvoframeError, match=r"could not be tried.*Only for permutations"):
        testing.check("mutation", refuses)


@given(
    testing.networks(testing.architectures().filter(lambda shape: "step" not in (shape.activation, shape.output)), 1)
)
def test_drawn_networks_compute_what_numpy_does(network):
    X, shape = np.linspace(-1, 1, 3 * network.architecture.sizes[0]).reshape(3, -1), network.architecture
    expected = OUTPUTS[shape.output](logits(network.weights, shape, X))
    np.testing.assert_allclose(network.outputs(X), expected, rtol=1e-4, atol=1e-3)


@pytest.mark.parametrize("accepted", [ef.Task, ef.NetworkTask])
def test_a_part_that_could_not_be_tried_shows_why_it_refused_the_tasks_that_it_accepts(accepted):
    class Choosy:
        def start(self, context):
            context.tasks_of(accepted, "it")

        def __call__(self, population, rng):
            raise ef.EvoframeError("It needs a population of a million.")

    with pytest.raises(ef.EvoframeError, match=r"could not be tried.*population of a million"):
        testing.check("rmp", Choosy, examples=2)


def test_a_fault_comes_with_a_shrunk_example():
    def overshoots_the_upper_bound(genomes, encoding, rng):
        return genomes + (genomes == 1)

    one_genome = r"smallest example found has the genomes \[\[[^\[\]]*1\.[^\[\]]*\]\]\."
    with pytest.raises(testing.ConformanceError, match=one_genome):
        testing.check("mutation", overshoots_the_upper_bound, spheres(2))
