from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import evoframe as ef

widths = st.integers(1, 5)
families = st.lists(st.lists(widths, min_size=2, max_size=6), min_size=1, max_size=4)
seeds = st.integers(0, 2**32)


def uda(family, **settings):
    """An encoding for networks with these sizes, which may differ in inputs and outputs too."""
    tasks = [
        ef.network_tasks(np.ones((1, sizes[0])), np.ones((1, sizes[-1])), [sizes[1:-1]], regression=True)[0]
        for sizes in family
    ]
    return ef.Search("ea", tasks, encoding={"name": "uda", **settings}).context.encoding.part, tasks


def genes_read(encoding, task):
    """Found by decoding, not by asking the encoding."""
    probes = np.eye(len(encoding.lower), dtype=np.float32)
    return encoding.decode(probes, task).argmax(axis=0)


def test_the_25_gene_vector():
    encoding, _ = uda([(2, 2, 2, 1), (2, 3, 2, 1), (2, 3, 1)])
    assert len(encoding.lower) == 25
    assert [(genes_read(encoding, task) + 1).tolist() for task in range(3)] == [
        [1, 2, 4, 5, 7, 8, 10, 11, 13, 14, 19, 20, 22, 23, 25],
        [1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 13, 14, 16, 17, 19, 20, 22, 23, 25],
        [1, 2, 3, 4, 5, 6, 7, 8, 9, 22, 23, 24, 25],
    ]


@pytest.mark.parametrize(("settings", "weight"), [({}, -2.5), ({"limit": 2}, -1)])
def test_a_gene_is_a_weight_within_the_limit(settings, weight):
    encoding, _ = uda([(1, 1)], **settings)
    assert encoding.decode(np.full((1, 2), 0.25), 0).tolist() == [[weight, weight]]
    with pytest.raises(ef.EvoframeError, match="Raise its limit"):
        encoding.encode([[0, 6]], np.zeros((1, 2)), 0)


@given(families, seeds)
def test_decoding_an_encoded_network_gives_it_back(family, seed):
    (encoding, tasks), rng = uda(family), np.random.default_rng(seed)
    for index, task in enumerate(tasks):
        weights = rng.uniform(-5, 5, (3, task.dimension))
        genomes = encoding.encode(weights, encoding.sample(3, rng), index)
        np.testing.assert_allclose(encoding.decode(genomes, index), weights, atol=1e-6)


@given(families, seeds)
def test_encoding_changes_only_the_genes_that_the_task_reads(family, seed):
    (encoding, tasks), rng = uda(family), np.random.default_rng(seed)
    for index, task in enumerate(tasks):
        before = ef.frozen(encoding.sample(1, rng))
        after = encoding.encode(np.full((1, task.dimension), 5), before, index)
        assert np.flatnonzero(before != after).tolist() == sorted(genes_read(encoding, index))


@given(families, seeds)
def test_decoding_ignores_all_other_genes(family, seed):
    (encoding, tasks), rng = uda(family), np.random.default_rng(seed)
    for index in range(len(tasks)):
        genomes, read = encoding.sample(2, rng), genes_read(encoding, index)
        genomes[1, read] = genomes[0, read]
        np.testing.assert_array_equal(*encoding.decode(genomes, index))


@given(families, seeds)
def test_shared_genes_mean_the_same_weights(family, seed):
    encoding, tasks = uda(family)
    genome = encoding.sample(1, np.random.default_rng(seed))
    networks = [task.network(encoding.decode(genome, index)[0]).layers for index, task in enumerate(tasks)]
    for one, other in pairwise(networks):
        for (W1, b1), (W2, b2) in [*zip(one[:-1], other[:-1], strict=False), (one[-1], other[-1])]:
            rows, units = np.minimum(W1.shape, W2.shape)
            np.testing.assert_array_equal(W1[:rows, :units], W2[:rows, :units])
            np.testing.assert_array_equal(b1[:units], b2[:units])


def test_the_box_encoding_scales_the_first_genes():
    tasks = [ef.Task(None, [-5, 0, 2], [5, 1, 2]), ef.Task(None, [10], [20])]
    box = ef.Search("ea", tasks).context.encoding
    genomes = np.array([[0.25, 1, 0.5]])
    assert box.decode(genomes, 0).tolist() == [[-2.5, 1, 2]]
    assert box.decode(genomes, 1).tolist() == [[12.5]]
    assert box.encode([[20]], genomes, 1).tolist() == [[1, 1, 0.5]]
    assert box.encode([[0, 0, 2]], genomes, 0).tolist() == [[0.5, 0, 0.5]]
