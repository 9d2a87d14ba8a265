import importlib
import os
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import matplotlib
import matplotlib.pyplot as plt
import pytest
from hypothesis import settings
from threadpoolctl import threadpool_limits

import evoframe as ef
from evoframe.cli import main
from evoframe.parts import registry

if "PYTEST_XDIST_WORKER" in os.environ:  # Each core has a worker already, and idle BLAS threads would spin beside them.
    threadpool_limits(1)
    os.environ.setdefault("OMP_NUM_THREADS", "1")
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # Else each of over a hundred subprocesses compiles all the source.
matplotlib.use("agg")
settings.register_profile("quick", derandomize=True, deadline=None, max_examples=60, database=None)
settings.register_profile("long", deadline=None, max_examples=5000, database=None)  # --hypothesis-profile long
settings.load_profile("quick")


@pytest.hookimpl(optionalhook=True)
def pytest_xdist_make_scheduler(config, log):
    """The slow tests stand together, so by default one worker ends long after the others."""
    from xdist.scheduler import WorkStealingScheduling

    return WorkStealingScheduling(config, log) if config.getoption("dist") == "load" else None


@pytest.fixture(autouse=True)
def _isolated(monkeypatch, tmp_path):
    """No test reaches the network or the user's cache, or leaves a plugin or a figure behind."""
    monkeypatch.setattr("evoframe_plugins.problems.tables.REPOSITORY", "http://127.0.0.1:1")
    monkeypatch.setattr("evoframe_plugins.problems.cec17.REPOSITORY", "http://127.0.0.1:1")
    monkeypatch.setattr("evoframe_plugins.problems.files.RETRIES", 0)
    monkeypatch.setenv("EVOFRAME_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    before = set(registry.registry().plugins)
    yield
    for name in set(registry.registry().plugins) - before:
        ef.unregister(name)
    plt.close("all")


@pytest.fixture
def data_file():
    def find(name):
        folder = os.environ.get("EVOFRAME_DATA")
        return (folder and next(Path(folder).rglob(name), None)) or pytest.skip(f"{name} is not under EVOFRAME_DATA")

    return find


@pytest.fixture
def parity():
    return ef.load_problem("parity4", hidden=[(2,), (3,), (3, 2)])


@pytest.fixture
def evoframe(monkeypatch, capsys):
    def run(*arguments):
        monkeypatch.setattr("sys.argv", ["evoframe", *map(str, arguments)])
        with pytest.raises(SystemExit) as stop:
            main()
        return stop.value.code, *capsys.readouterr()

    return run


@pytest.fixture
def resume(tmp_path):
    def run(objective, algorithm="de", generations=6, **settings):
        task = objective if isinstance(objective, ef.BaseTask | list) else ef.Task(objective, [-5] * 3, 5)
        return ef.run(algorithm, task, generations=generations, seed=0, checkpoint=tmp_path / "run", **settings)

    return run


@pytest.fixture
def study_runs(tmp_path):
    """Run a small study, always in the same folder, and return its runs."""

    def run(problems, algorithms=("de",), **keys):
        keys = {"seeds": 2, "generations": 4, "output": tmp_path / "study", "progress": False} | keys
        with ThreadPoolExecutor(1) as executor:
            workers = {} if "jobs" in keys else {"executor": executor}
            return ef.study(problems=problems, algorithms=list(algorithms), **workers, **keys).runs

    return run


@pytest.fixture
def module(tmp_path, monkeypatch):
    def write(text):
        (tmp_path / "users_model.py").write_text(text)
        sys.modules.pop("users_model", None)
        importlib.invalidate_caches()
        return importlib.import_module("users_model")

    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr("sys.dont_write_bytecode", True)
    yield write
    sys.modules.pop("users_model", None)


@pytest.fixture
def without_drawing(monkeypatch):
    """Drawing its figures takes most of a small study's time."""
    monkeypatch.setattr("evoframe.plots.paper.render", lambda planned: (b"", b""))
