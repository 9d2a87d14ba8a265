import numpy as np
import pytest

import evoframe as ef
from evoframe_plugins.algorithms.network_editor import NetworkEditor

X = np.random.default_rng(0).normal(2, 3, (80, 3))


def test_solves_parity_where_restarts_fall_short():
    tasks = ef.load_problem("parity10")

    def solved(algorithm):
        bests = [
            best for seed in range(6) for best in ef.run({"name": algorithm, "trainer": "auto"}, tasks, seed=seed).best
        ]
        return np.mean([best.scores["train_accuracy"] == 1 for best in bests])

    assert solved("memetic") > max(solved("gradient"), 0.5)


@pytest.mark.parametrize("activation", ["sigmoid", "tanh", "relu"])
@pytest.mark.parametrize("y", [X[:, 0] > 2, np.digitize(X[:, 1], [0, 3]), np.sin(X[:, :2])])
def test_any_mix_of_depths_widths_and_data(activation, y):
    tasks = ef.network_tasks(X, y, [(), (1,), (30, 4), (2, 1, 2)], activation=activation, weights=np.arange(80) % 4)
    tasks += ef.load_problem("parity3", hidden=[(2,)])
    result = ef.run("memetic", tasks, rmp=1, evaluations=4000, seed=0)
    assert result.evaluations <= 4000
    assert [best.cost for best in result.best] == [best.task.evaluate([best.solution])[0] for best in result.best]
    constant_guess = tasks[2].train.targets.var(axis=0).sum()
    assert result.best[2].cost < 0.1 * constant_guess  # How far below depends on the last bits of each step.


def test_pruning_a_twin_unit_keeps_the_function():
    wide, narrow = ef.network_tasks(X, X[:, 0], [(3,), (2,)], activation="tanh")
    rng = np.random.default_rng(0)
    network = wide.network(wide.start_from(1, rng)[0])
    W, b = network.layers[0]
    W[:, 2], b[2] = -W[:, 0], -b[0]
    editor = NetworkEditor(narrow, network, rng)
    editor.fit_to_task()
    weights = narrow.unstandardised(narrow.architecture, np.concatenate([layer.ravel() for layer in editor.layers]))
    np.testing.assert_allclose(narrow.network(weights).predict(X), network.predict(X), atol=1e-4)


def test_with_rmp_zero_no_unit_comes_from_another_task(parity, monkeypatch):
    moves = []
    original = NetworkEditor.__init__
    monkeypatch.setattr(
        NetworkEditor,
        "__init__",
        lambda self, task, network, rng: (
            moves.append(network.architecture != task.architecture) or original(self, task, network, rng)
        ),
    )
    shares = []
    for rmp in 0, 1:
        moves.clear()
        ef.run("memetic", parity, rmp=rmp, evaluations=6000, seed=0)
        shares.append(np.mean(moves))
    assert shares[0] == 0
    assert shares[1] > 0.8
