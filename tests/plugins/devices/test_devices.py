"""The GPU back end on numba's simulator, compiled to PTX and, where there is one, on a card."""

import re
from concurrent.futures import ThreadPoolExecutor
from importlib.util import find_spec
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

import evoframe as ef
from evoframe import testing
from helpers import python, reference_loss, spheres

CHECKS = Path(__file__).parents[1] / "on_cuda.py"
X, Y = np.eye(4), [0, 1, 0, 1]

needs_extra = pytest.mark.skipif(find_spec("numba_cuda") is None, reason="the cuda extra is not installed")


def has_gpu():
    from numba import cuda

    return cuda.is_available()


@needs_extra
def test_on_the_simulator(tmp_path):
    assert python(CHECKS, tmp_path, 4, 18, NUMBA_ENABLE_CUDASIM="1").stdout == "passed\n"


@needs_extra
def test_on_a_gpu(tmp_path):
    if not has_gpu():
        pytest.skip("there is no GPU")
    assert python(CHECKS, tmp_path, 300, 20_000).stdout == "passed\n"


@needs_extra
@pytest.mark.parametrize(
    "kind", [((20, 31, 31, 1), "sigmoid", "sigmoid", "mse"), ((3, 5, 4), "tanh", "softmax", "cross-entropy")]
)
def test_the_kernel_compiles_to_float32_arithmetic_within_its_shared_memory(kind, monkeypatch):
    from numba import cuda, types

    from evoframe_plugins.devices.cuda_kernel import _FAST, build_kernel

    # Device functions ask for the card even when the kernel is compiled for a given one.
    monkeypatch.setattr("numba.cuda.dispatcher.get_current_device", lambda: SimpleNamespace(compute_capability=(8, 0)))
    table = types.Array(types.float32, 2, "C")
    ptx, _ = cuda.compile_ptx(build_kernel(*kind).py_func, (table, table, table), cc=(8, 0), fastmath=_FAST)
    assert "fma.rn.ftz.f32" in ptx
    assert re.search(r"setp\.geu\.ftz\.f32.*0f7F800000", ptx)  # Fast math has kept the test for NaN and infinity.
    assert not re.search(r"(mul|fma|div|sub)(\.\w+)*\.f64", ptx)  # Only the sum over tiles is in float64.
    assert int(re.search(r"\.shared .*\[(\d+)\]", ptx)[1]) <= 48 * 1024


def test_without_a_gpu_or_the_extra_it_is_a_clear_error(evoframe, monkeypatch):
    if find_spec("numba_cuda"):
        monkeypatch.setattr("numba.cuda.is_available", lambda: False)
        status, _, err = evoframe("run", "parity2", "--device", "cuda")
        assert (status, "no NVIDIA GPU" in err) == (2, True)
    monkeypatch.setattr("evoframe_plugins.devices.cuda.find_spec", lambda name: None)
    with pytest.raises(ef.EvoframeError, match="needs the cuda extra"):
        ef.network_tasks(X, Y, [(2,)], device="cuda")


@pytest.mark.parametrize(
    ("attempt", "message"),
    [
        (lambda: ef.network_tasks(X, Y, [(2,)], loss="f1", device="cuda"), "only mse and cross-entropy"),
        (lambda: ef.network_tasks(X, Y, None, device="cuda"), "Only networks of a given architecture"),
        (lambda: ef.run("ea", spheres(2), device="cuda"), "Only networks of a given architecture"),
        (lambda: ef.network_tasks(X, Y, [(2,)], device="cude"), "Did you mean 'cuda'"),
    ],
)
def test_what_it_does_not_cover_is_refused(attempt, message):
    with pytest.raises(ef.EvoframeError, match=message):
        attempt()


@pytest.fixture
def _devices():
    def device(error):
        class Plain:
            def check(self, architecture, loss): ...

            def scorer(self, architecture, loss, rows):
                job = architecture, loss, rows.X, rows.targets, rows.weights
                return lambda weights: np.array([reference_loss(row, *job) for row in weights]) * (1 + error)

        return Plain

    class Plugin:
        @ef.hookimpl
        def register_devices(self):
            return {"right": device(0), "wrong": device(1e-3)}

    ef.register(Plugin())


@pytest.mark.usefixtures("_devices")
def test_a_device_is_used_only_if_it_agrees_with_the_cpu():
    tasks, run = ef.network_tasks(X, Y, [(2,), (3,)]), {"generations": 3, "seed": 0}
    costs = [ef.run("mfea", tasks, device=name, **run).history[-1]["best"] for name in ("cpu", "right")]
    assert costs[0] == pytest.approx(costs[1], rel=1e-5)
    with pytest.raises(ef.EvoframeError, match="wrong device and the CPU disagree on 4-2-1"):
        ef.run("mfea", tasks, device="wrong", **run)
    with pytest.raises(testing.ConformanceError, match="disagree"):
        testing.check("device", "wrong")


@pytest.mark.usefixtures("_devices")
def test_a_study_runs_on_its_device_and_keeps_those_runs_apart(evoframe, monkeypatch, tmp_path):
    monkeypatch.setattr("evoframe.plots.paper.render", lambda planned: (b"", b""))

    def study(**keys):
        plan = {"problems": ["parity2"], "algorithms": ["ea"], "seeds": 1, "generations": 2, "progress": False}
        with ThreadPoolExecutor(1) as executor:
            return ef.study(**plan, **keys, output=tmp_path, executor=executor)

    on_the_cpu = study().runs
    assert study(device="cpu").runs.equals(on_the_cpu)
    elsewhere = study(device="right")
    alone = ef.run("ea", ef.load_problem("parity2"), device="right", generations=2, seed=0)
    assert elsewhere.runs["cost"].tolist() == [best.cost for best in alone.best] != on_the_cpu["cost"].tolist()
    assert ["device", "right"] in elsewhere.tables[1].rows
    with pytest.warns(ef.EvoframeWarning, match="disagree"):
        study(device="wrong")
    status, _, err = evoframe("study", "thesis", "--device", "cude", "--output", tmp_path)
    assert (status, "Did you mean 'cuda'" in err) == (2, True)
