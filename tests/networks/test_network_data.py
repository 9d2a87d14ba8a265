import json

import numpy as np
import pandas as pd

import evoframe as ef


def test_a_network_comes_back_whole_from_json():
    shape = ef.Architecture((2, 3, 1), "tanh")
    weights = np.random.default_rng(0).normal(size=shape.weight_count)
    network = ef.Network(shape, weights, ["no", "yes"], ["a", "b"], {"dropout": np.float32(0.25)})
    copy = ef.Network.from_dict(json.loads(json.dumps(network.to_dict())))
    assert (copy.architecture, copy.features, copy.training) == (shape, ["a", "b"], {"dropout": 0.25})
    np.testing.assert_array_equal(copy.weights, network.weights)
    rows = pd.DataFrame({"b": [1.0, -2.0, 0.5], "a": [0.0, 3.0, -4.0]})
    np.testing.assert_array_equal(copy.predict(rows), network.predict(rows[["a", "b"]].to_numpy()))


def test_a_tie_goes_to_the_class_that_the_probabilities_name():
    network = ef.Network(ef.Architecture((1, 1)), [0, 0], ["first", "second"])
    assert network.predict_proba([[1.0]]).tolist() == [[0.5, 0.5]]
    assert network.predict([[1.0]]).tolist() == ["first"]
