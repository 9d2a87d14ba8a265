"""The compiled path from cells to a committee's outputs, against plain NumPy."""

import pickle
from dataclasses import replace

import numpy as np
import pytest

import evoframe as ef
from evoframe.networks.committee import Committee
from evoframe.tables.columns import Column
from evoframe.tables.features import Features

RNG = np.random.default_rng(0)
TRAINING = np.column_stack([RNG.normal(size=300), RNG.exponential(size=300), RNG.integers(6, size=300)])
FEATURES = Features.fit([Column(name, "number") for name in "abc"], TRAINING)
NEW = np.vstack([[1e30, -1e30, np.nan], TRAINING, RNG.normal(0, 9, (300, 3))])


def reference_inputs(raw):
    scores = np.nan_to_num((raw - FEATURES.centres) / FEATURES.scales).clip(-1e6, 1e6)
    z = scores / np.sqrt(1 + (scores / 4) ** 2)
    slopes, offsets, floors = FEATURES.ramps
    ramps = (z[:, FEATURES.ramped] * slopes + offsets).clip(floors, floors + 1)
    return np.hstack([z, np.cos(2 * z) / 2, np.sin(2 * z) / 2, ramps])


def test_the_inputs_follow_their_formulas():
    assert [len(floors) for floors in FEATURES.ramp_floors] == [16, 16, 5]
    inputs, expected = FEATURES.transform(NEW), reference_inputs(NEW)
    np.testing.assert_allclose(inputs[:, :9], expected[:, :9], atol=1e-6)
    np.testing.assert_allclose(inputs[:, 9:], expected[:, 9:], atol=2e-5)


@pytest.mark.parametrize("rows", [1, 4, 5, 130, len(NEW)])
def test_a_table_of_ramps_gives_what_the_networks_give(rows):
    shapes = [(3, 5), (9, 7, 4), (FEATURES.count,), (FEATURES.count, 70, 9), (FEATURES.count, 32)]
    architectures = [ef.Architecture((*sizes, 3), "tanh", "softmax") for sizes in shapes]
    rng = np.random.default_rng(0)
    networks = [ef.Network(each, rng.normal(0, 0.3, each.weight_count)) for each in architectures]
    raw = NEW[:rows]
    each = [network.outputs(reference_inputs(raw)[:, : network.architecture.sizes[0]]) for network in networks]
    committee = pickle.loads(pickle.dumps(Committee(networks, FEATURES.ramp_floors)))
    outputs = committee.outputs(FEATURES.transform_compactly(raw, FEATURES.standard_scores(raw)))
    np.testing.assert_allclose(outputs, np.mean(each, axis=0), atol=1e-5)


@pytest.mark.parametrize(
    "damage", [{"wave_count": 4}, {"scaled": np.array([0, 1, 3])}, {"ramped": FEATURES.ramped[::-1]}]
)
def test_features_that_would_lead_a_kernel_astray_are_refused(damage):
    with pytest.raises(ef.EvoframeError, match="do not fit their columns"):
        replace(FEATURES, **damage)
