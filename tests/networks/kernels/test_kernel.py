import os
import pickle
import platform
import tracemalloc
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numba.core.codegen import get_host_cpu_features

import evoframe as ef
from helpers import ACTIVATIONS, OUTPUTS, assert_same_run, logits, python, reference_loss

JOBS = [
    ("binary", "mse"),
    ("binary", "cross-entropy"),
    ("classes", "mse"),
    ("classes", "cross-entropy"),
    ("values", "mse"),
]


@pytest.mark.parametrize("activation", ACTIVATIONS)
@pytest.mark.parametrize(("job", "loss"), JOBS)
@given(
    inputs=st.integers(1, 20),
    hidden=st.lists(st.integers(1, 20), max_size=4),
    outputs=st.integers(3, 11),
    rows=st.integers(11, 700),
    weighted=st.booleans(),
    seed=st.integers(0, 2**32),
)
def test_agrees_with_numpy(activation, job, loss, inputs, hidden, outputs, rows, weighted, seed):
    rng = np.random.default_rng(seed)
    # On a coarse grid, float32 sums are exact, so that no rounding flips a step.
    X = rng.integers(-16, 17, (rows, inputs)) / 16
    labels = np.arange(rows) % (2 if job == "binary" else outputs)
    y = rng.normal(size=(rows, outputs - 2)) if job == "values" else labels
    targets = {"values": y, "binary": labels[:, None], "classes": np.eye(outputs)[labels]}[job]
    row_weights = rng.integers(3, size=rows) + (labels == 0) if weighted else None
    (task,) = ef.network_tasks(
        X, y, [hidden], activation=activation, loss=loss, weights=row_weights, regression=job == "values"
    )
    population, shape = rng.integers(-64, 65, (3, task.dimension)) / 128, task.architecture

    expected = [reference_loss(weights, shape, loss, X, targets, row_weights) for weights in population]
    np.testing.assert_allclose(task.evaluate(population), expected, rtol=1e-5, atol=1e-5)
    expected = OUTPUTS[shape.output](logits(population[0], shape, X))
    np.testing.assert_allclose(task.network(population[0]).outputs(X), expected, rtol=1e-5, atol=1e-5)


@pytest.mark.parametrize(("target", "features", "tile"), [("haswell", "+avx2,+fma", 16), ("generic", "", 8)])
def test_other_cpu_targets(target, features, tile):
    if features and (platform.machine() not in ("x86_64", "AMD64") or "+avx2" not in get_host_cpu_features()):
        pytest.skip("this CPU cannot run AVX2")
    cpu = {"NUMBA_CPU_NAME": target, "NUMBA_CPU_FEATURES": features}
    assert python("-c", "from evoframe.networks.kernels import TILE; print(TILE)", **cpu).stdout.strip() == str(tile)
    files = [Path(__file__).parents[2] / name for name in ("networks", "plugins/operators")]
    python("-m", "pytest", "-q", *files, "-k", "agrees_with_numpy or distribution", **cpu)


@pytest.mark.parametrize("activation", ["sigmoid", "tanh"])
def test_activations_hold_over_the_whole_range(activation):
    z = np.concatenate([np.linspace(-50, 50, 20_001), [-3e38, -1e10, 1e-30, 1e10, 3e38]]).astype(np.float32)
    network = ef.Network(ef.Architecture((1, 1), output=activation), [1, 0])
    np.testing.assert_allclose(network.outputs(z[:, None])[:, 0], ACTIVATIONS[activation](z.astype(float)), atol=1e-6)


def test_a_confident_mistake_costs_its_logit():
    (task,) = ef.network_tasks([[1], [-1]], [0, 1], [()], loss="cross-entropy")
    assert task.evaluate([[1000, 0]]) == pytest.approx([1000])


def test_a_million_rows_lose_no_precision():
    (task,) = ef.network_tasks(np.zeros((10**6, 1)), np.full(10**6, 0.3), [()], regression=True)
    assert task.evaluate([[0, 0]]) == pytest.approx([0.09], rel=1e-6)


@pytest.fixture
def large():
    rng = np.random.default_rng(0)
    (task,) = ef.network_tasks(rng.random((3000, 9)), rng.integers(2, size=3000), [(17,)])
    return task, rng.standard_normal((200, task.dimension), np.float32)


def test_any_array_layout_gives_the_same_costs(large):
    task, population = large
    costs = task.evaluate(population)
    for same in np.asfortranarray(population), population.repeat(2, axis=1)[:, ::2], population.tolist():
        np.testing.assert_array_equal(task.evaluate(same), costs)
    np.testing.assert_array_equal(task.evaluate(population[::-3]), costs[::-3])
    assert task.evaluate(population[:0]).shape == (0,)
    with pytest.raises(ef.EvoframeError, match=r"'9-17-1' takes solutions shaped \(n, 188\)"):
        task.evaluate(population[:, 1:])


@pytest.mark.parametrize("bad", [np.inf, -np.inf, np.nan])
def test_a_weight_that_is_not_finite_gives_nan(large, bad):
    task, population = large
    population[1, 5] = bad
    assert np.isnan(task.evaluate(population[:3])).tolist() == [False, True, False]


def test_a_run_gives_each_task_the_costs_that_it_gives_alone():
    """A run evaluates all of them in one call, whatever their rows, depths and losses."""
    rng = np.random.default_rng(0)
    kinds = [(3, (40,), "mse"), (9000, (20, 9), "cross-entropy"), (70, (), "mae"), (700, (2, 3, 4), "mse")]
    tasks = [
        ef.network_tasks(rng.random((rows, 5)), np.arange(rows) % 2, [hidden], loss=loss)[0]
        for rows, hidden, loss in kinds
    ]
    told = ef.Search("mfea", tasks, population=9, generations=5, seed=0)
    while not told.done:
        told.tell([task.evaluate(batch) for task, batch in zip(tasks, told.ask(), strict=True)])
    assert_same_run(ef.run("mfea", tasks, population=9, generations=5, seed=0), told.result())


def test_a_run_calls_an_evaluate_that_was_replaced(large):
    task, _ = large
    task.evaluate = lambda population: np.full(len(population), 7.0)
    assert ef.run("ea", task, generations=1).best[0].cost == 7


def test_evaluation_needs_no_array_of_population_by_rows(large):
    task, population = large
    task.evaluate(population)
    tracemalloc.start()
    task.evaluate(population)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < len(population) * len(task.train) + 40_000 * os.cpu_count()


def test_a_pickled_task_carries_no_tiles(large):
    task, population = large
    costs, copy = task.evaluate(population), pickle.loads(pickle.dumps(task))
    assert "tiled" not in vars(copy.train)
    np.testing.assert_array_equal(copy.evaluate(population), costs)


def test_python_threads_can_evaluate_at_once(large):
    task, population = large
    with ThreadPoolExecutor(4) as pool:
        np.testing.assert_array_equal(
            list(pool.map(task.evaluate, [population] * 12)), [task.evaluate(population)] * 12
        )


RUN = """
import os, numpy as np, evoframe as ef
rng = np.random.default_rng(0)
tasks = ef.network_tasks(rng.random((3000, 9)), rng.integers(2, size=3000), [(30,), (20, 9)])
def show():
    runs = ef.run("mfea-uda", tasks, generations=5, seed=1),
    runs += ef.run("ea", tasks, trainer="adam", population=4, generations=1, seed=1),
    print([best.cost.hex() for result in runs for best in result.best], flush=True)
show()
if hasattr(os, "fork"):
    os.wait() if os.fork() else show()
"""


def test_one_result_for_any_thread_count_and_after_a_fork():
    lines = [line for threads in "125" for line in python("-c", RUN, NUMBA_NUM_THREADS=threads).stdout.splitlines()]
    assert len(lines) == (6 if hasattr(os, "fork") else 3)
    assert len(set(lines)) == 1


def test_the_cache_notices_an_edit_in_another_file(tmp_path):
    (tmp_path / "outer.py").write_text(
        "import evoframe as ef\nfrom inner import value\n@ef.kernel\ndef f(): return value()"
    )
    script = "from outer import f; print(f(), sum(f.stats.cache_hits.values()))"
    seen = []
    for value in 1, 1, 22:
        (tmp_path / "inner.py").write_text(f"import evoframe as ef\n@ef.inlined\ndef value(): return {value}")
        seen.append(python("-c", script, PYTHONPATH=str(tmp_path)).stdout.strip())
    assert seen == ["1 0", "1 1", "22 0"]


def test_cached_kernels_load_without_the_compiler():
    script = "import sys, evoframe as ef; ef.run('mfea-uda', ef.load_problem('parity4')); print(*sys.modules)"
    python("-c", script)
    assert {"numba.np.arraymath", "scipy.linalg", "pandas"}.isdisjoint(python("-c", script).stdout.split())


def test_a_kernel_compiles_where_nothing_can_be_cached(monkeypatch):
    def refuse(self):
        raise PermissionError

    monkeypatch.setattr("numba.core.caching._CacheLocator.ensure_cache_path", refuse)
    assert ef.kernel(lambda x: x + 1)(1) == 2
