import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import evoframe as ef
from evoframe_plugins.operators import HybridMutation, OnePoint

X = np.random.default_rng(0).normal(size=(60, 40))
(TASK,) = ef.network_tasks(X, X[:, :2], None)
HYBRID = ef.Search("mgadnn", TASK).context.encoding.part
bit_strings = st.lists(st.booleans(), min_size=38, max_size=38)
seeds = st.integers(0, 2**32)


def genome_of(bits, seed=0):
    genomes = HYBRID.sample(1, np.random.default_rng(seed))
    genomes[0, :38] = bits
    return genomes


def assert_valid(genomes):
    assert set(genomes[:, :38].ravel()) <= {0, 1}
    networks = HYBRID.decode(genomes, 0)
    for network in networks:
        inputs, *hidden, outputs = network.architecture.sizes
        assert (inputs, outputs) == (40, 2)
        assert len(hidden) <= 6
        assert all(1 <= width <= 31 for width in hidden)
        assert 0.01 <= network.training["learning_rate"] <= 3
    assert np.isfinite(TASK.evaluate(networks)).all()


@pytest.mark.parametrize(
    ("bits", "sizes"),
    [
        ("010 00011 00010", (40, 3, 2)),
        ("000 11111", (40, 2)),
        ("011 00000 11111 00111", (40, 1, 31, 2)),
        ("1" * 38, (40, *[31] * 6, 2)),
    ],
)
def test_the_papers_example_and_our_edge_rules(bits, sizes):
    genomes = genome_of([int(bit) for bit in bits.replace(" ", "").ljust(38, "0")])
    assert HYBRID.decode(genomes, 0)[0].architecture.sizes == sizes


@given(bit_strings, seeds)
def test_any_bit_string_is_a_valid_network(bits, seed):
    assert_valid(genome_of(bits, seed))


@given(st.lists(st.integers(1, 31), max_size=6), st.floats(0.01, 3), bit_strings, seeds)
def test_decoding_an_encoded_network_gives_it_back(hidden, rate, bits, seed):
    shape = TASK.architecture(hidden)
    network = ef.Network(
        shape, np.random.default_rng(seed).normal(0, 9, shape.weight_count), training={"learning_rate": rate}
    )
    (decoded,) = HYBRID.decode(HYBRID.encode([network], ef.frozen(genome_of(bits)), 0), 0)
    assert (decoded.architecture, decoded.training) == (shape, {"learning_rate": pytest.approx(rate, rel=1e-5)})
    np.testing.assert_array_equal(decoded.weights, network.weights)


@given(bit_strings, bit_strings, seeds)
def test_any_child_of_any_two_genomes_is_valid(first, second, seed):
    rng = np.random.default_rng(seed)
    children = OnePoint()(ef.frozen([genome_of(first, seed), genome_of(second, seed + 1)]), HYBRID, rng)
    assert_valid(HybridMutation(rate=0.5, flip_rate=0.3)(ef.frozen(children[:, 0]), HYBRID, rng))


def test_one_point_cuts_each_half_once():
    parents = np.stack([np.zeros((500, len(HYBRID.lower))), np.ones((500, len(HYBRID.lower)))])
    first, second = OnePoint()(parents, HYBRID, np.random.default_rng(0))
    np.testing.assert_array_equal(first + second, 1)
    for half in np.split(first, [38], axis=1):
        np.testing.assert_array_equal(np.abs(np.diff(half)).sum(axis=1), 1)
    assert set(first[:, :38].sum(axis=1)) == set(range(1, 38))


def test_mutation_changes_both_halves_at_their_rates_and_steps_within_the_span():
    rng = np.random.default_rng(0)
    genomes = HYBRID.sample(600, rng)
    steps = HybridMutation()(genomes, HYBRID, rng) - genomes
    assert [(half != 0).mean() for half in np.split(steps, [38], axis=1)] == pytest.approx([1 / 38, 0.01], rel=0.1)
    assert 0.5 < np.abs(steps / HYBRID.span)[:, 39:].max() <= 1


@pytest.mark.parametrize("algorithm", ["mgadnn", "gadnn"])
def test_a_recorded_cost_is_the_cost_of_the_stored_genome_with_dropout_off(algorithm):
    result = ef.run(
        algorithm,
        TASK,
        population=7,
        dropout=0.5,
        trainer={"name": "adam", "learning_rate": 0.01},
        generations=5,
        seed=0,
    )
    parents, (best,) = result.parts["algorithm"].parents, result.best
    np.testing.assert_array_equal(TASK.evaluate(HYBRID.decode(parents.genomes, 0)), parents.costs)
    assert best.cost == pytest.approx(((best.network.predict(X) - X[:, :2]) ** 2).sum(axis=1).mean(), rel=1e-5)
    assert result.history[-1]["depth"] == np.mean([len(hidden) for hidden in HYBRID.hidden(parents.genomes)])
    assert result.parts["trainer"].dropout == 0.5


def test_the_evolved_learning_rate_is_used_unless_the_trainer_has_its_own():
    def step(rate, **settings):
        network = ef.Network(TASK.architecture([]), np.zeros(82), training={"learning_rate": rate})
        trainer = ef.Search("mgadnn", TASK, trainer={"name": "gd", "epochs": 1, **settings}).context.trainer.part
        return trainer(TASK, [network], [{}], np.random.default_rng(0))[0][0].weights

    np.testing.assert_allclose(step(0.2), 2 * step(0.1), rtol=1e-6)
    np.testing.assert_array_equal(step(0.2, learning_rate=0.1), step(0.1))


def test_mgadnn_solves_monk2_and_picks_on_validation_rows():
    (task,) = ef.load_problem("monk2", hidden=None)
    result = ef.run("mgadnn", task, seed=0)
    assert result.best[0].scores["test_accuracy"] > 0.95
    assert task.validate([result.best[0].network]) == result.history[-1]["validation"]
    assert len(result.best[0].network.plot().axes[0].get_xticks()) == len(result.best[0].network.architecture.sizes)


def test_the_wrong_kind_of_task_is_named(parity):
    with pytest.raises(
        ef.EvoframeError, match=r"hybrid encoding is for a network of open architecture \(hidden=None\)"
    ):
        ef.run("mgadnn", parity)
    with pytest.raises(ef.EvoframeError, match="UDA encoding is for a network of a given architecture"):
        ef.run("mfea-uda", TASK)
