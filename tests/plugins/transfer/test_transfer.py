"""Sources and mappings, and the directed transfer that uses them."""

import numpy as np
import pytest
from scipy.linalg import fractional_matrix_power

import evoframe as ef
from evoframe import testing
from helpers import sphere, spheres


def started(kind, spec, tasks=4, population=10):
    search = ef.Search("mfea", spheres(*[5] * tasks), population=population)
    return getattr(search.context, kind)(spec)


def members(rng, tasks=4, size=10):
    genomes = rng.uniform(0.3, 0.6, (tasks, 1, 5)) + rng.normal(
        0, rng.uniform(0.01, 0.1, (tasks, 1, 5)), (tasks, size, 5)
    )
    return ef.Population(genomes.reshape(-1, 5).clip(0, 1), np.zeros(tasks * size), np.arange(tasks).repeat(size))


def clusters(count):
    """Tasks with even numbers share one optimum, and those with odd numbers another."""
    return [ef.Task(lambda x, at=3 - 6 * (number % 2): sphere(x - at), [-5] * 10, 5) for number in range(count)]


@pytest.mark.parametrize("name", ["uniform", "success-driven"])
def test_before_any_outcome_every_other_task_is_as_likely(name):
    rng, targets = np.random.default_rng(0), np.arange(4).repeat(3000)
    counts = np.zeros((4, 4))
    np.add.at(counts, (targets, started("source", name)(targets, members(rng), rng)), 1)
    np.testing.assert_allclose(counts, 1000 * (1 - np.eye(4)), rtol=0.1)


def test_success_driven_finds_the_related_tasks():
    related = np.add.outer(range(6), range(6)) % 2 == 0
    shares = {}
    for source in "uniform", "success-driven":
        tried = ef.run("mfea", clusters(6), source=source, generations=60, seed=0).transfers.tried
        assert tried.sum() == pytest.approx(0.3 * 6 * 30 * 60, rel=0.05)
        shares[source] = tried[related].sum() / tried.sum()
    assert shares["uniform"] == pytest.approx(2 / 5, abs=0.03)
    assert shares["success-driven"] > 0.6


def test_the_mappings_agree_with_plain_numpy():
    rng = np.random.default_rng(0)
    parents, donors, targets = members(rng), rng.integers(40, size=60), rng.integers(4, size=60)
    groups = parents.genomes.reshape(4, 10, 5)
    means, spreads = groups.mean(axis=1), [np.cov(group.T) + np.eye(5) for group in groups]
    steps = parents.genomes[donors] - means[parents.skills[donors]]
    aligned = [
        step @ fractional_matrix_power(spreads[source], -0.5) @ fractional_matrix_power(spreads[target], 0.5)
        for step, source, target in zip(steps, parents.skills[donors], targets, strict=True)
    ]
    for name, expected in [
        ("identity", parents.genomes[donors]),
        ("mean-shift", means[targets] + steps),
        ("covariance-alignment", means[targets] + aligned),
    ]:
        mapped = started("mapping", name)(donors, targets, parents, rng)
        np.testing.assert_allclose(mapped, expected.clip(0, 1), atol=3e-5)


@pytest.mark.parametrize("name", ["mfea", "mfea2", "mfea-uda"])
def test_a_transferred_child_is_made_of_its_sources_mapped_genes(name, parity):
    heard = []

    class Next:
        def __call__(self, targets, parents, rng):
            return np.where(targets == 2, 2, targets + 1)

        def learn(self, transfers):
            heard.extend(zip(transfers.task, transfers.mate_task, strict=True))

    def stamp(donors, targets, parents, encoding, rng):
        return np.full((len(donors), len(encoding.lower)), 0.1) * (1 + parents.skills[donors, None])

    crossover = {"across" if name == "mfea2" else "crossover": lambda parents, encoding, rng: parents[[1, 1]]}
    search = ef.Search(
        name, parity, source=Next, mapping=stamp, rmp=1, mutation=None, population=5, seed=0, **crossover
    )
    search.step()
    children = search.ask()
    for task, value in (0, 0.2), (1, 0.3):
        expected = search.context.encoding.decode(np.full((5, len(search.context.encoding.lower)), value, "f"), task)
        np.testing.assert_allclose(children[task], expected, atol=1e-5)
    search.step()
    assert sorted(heard) == [(0, 1)] * 5 + [(1, 2)] * 5


def test_a_crossover_of_many_parents_gets_only_the_foreign_ones_mapped():
    seen = []

    class Spy:
        parents = 4

        def __call__(self, parents, encoding, rng):
            seen.append((parents == 0).all(axis=(1, 2)).tolist())
            return parents[:1]

    def erase(donors, targets, parents, encoding, rng):
        return 0 * parents.genomes[donors]

    ef.run("mfea", spheres(3, 3), crossover=Spy, mapping=erase, generations=1, seed=0)
    assert seen[-1] == [False, False, True, True]


def test_one_task_needs_no_source_and_bits_cannot_be_shifted():
    assert not ef.run("mfea", spheres(3), source="uniform", generations=2).transfers.tried.any()
    bits = [ef.Task(lambda x: x.sum(axis=1), space=ef.Bits(size)) for size in (5, 6)]
    assert ef.run("mfea2", bits, source="success-driven", rmp=0.3, generations=20, seed=0).best[1].cost == 0
    with pytest.raises(ef.EvoframeError, match="Only real genes"):
        ef.run("mfea", bits, mapping="mean-shift")


def off_the_end(targets, parents, rng):
    return targets + 1


def unclipped(donors, targets, parents, encoding, rng):
    return parents.genomes[donors] + 0.01


def ignores_the_generator(targets, parents, rng):
    return np.random.default_rng().permutation(targets)


@pytest.mark.parametrize(
    ("kind", "part", "message"),
    [
        ("source", off_the_end, "source tasks from 1 to 3, outside 0 to 2"),
        ("source", ignores_the_generator, "two results for one seed"),
        ("mapping", unclipped, "whose bounds are"),
        ("constraint rule", lambda violations, task, progress: violations - 1, "negative"),
    ],
)
def test_the_conformance_suite_catches_a_faulty_part(kind, part, message):
    with pytest.raises(testing.ConformanceError, match=message):
        testing.check(kind, part, examples=3)
