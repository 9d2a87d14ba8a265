"""What differs on Windows, in containers and under other tools, as far as it can be simulated anywhere."""

import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import numpy as np
import pytest

import evoframe as ef
from evoframe import machine
from evoframe.search.evaluation import payload
from evoframe_plugins.problems.files import read_data_file
from helpers import python, spheres


def test_output_survives_a_code_page():
    assert "Nguyễn" in python("-m", "evoframe", "plugins", PYTHONIOENCODING="cp1252", COLUMNS="400").stdout


def test_a_folder_beside_the_environment_is_no_library(monkeypatch):
    monkeypatch.setattr(payload, "_LIBRARY_FOLDERS", [str(Path("/projects/env"))])
    assert payload.is_library(str(Path("/projects/env/numpy/core.py")))
    assert not payload.is_library(str(Path("/projects/environment-model/cost.py")))


def test_slurm_limits_the_cores_and_the_memory(monkeypatch):
    monkeypatch.setenv("SLURM_CPUS_PER_TASK", "1")
    monkeypatch.setenv("SLURM_MEM_PER_NODE", "4000")
    assert machine.cores.__wrapped__() == 1
    with pytest.raises(ef.EvoframeError, match="GB of memory"):
        ef.Search("ea", spheres(1000), population=70_000)


@pytest.mark.parametrize(
    ("line", "file"), [("0::/job/step", "job/memory.max"), ("4:memory:/docker/1", "memory/memory.limit_in_bytes")]
)
def test_a_control_group_limits_the_memory(line, file, tmp_path, monkeypatch):
    (tmp_path / file).parent.mkdir()
    (tmp_path / file).write_text("3000000000\n")
    (tmp_path / "memory.max").write_text("max\n")
    (tmp_path / "own").write_text(f"2:cpu:/\n{line}\n")
    monkeypatch.setattr(machine, "_CGROUPS", tmp_path)
    monkeypatch.setattr(machine, "_OWN_GROUPS", tmp_path / "own")
    assert machine._group_limits().count(3e9) == 1
    assert machine.free_memory() < 3e9


DOUBLING = "import evoframe as ef\n@ef.kernel\ndef double(x):\n    return 2 * x\n"


def test_an_editors_lock_and_a_full_disk_leave_a_kernel_working(tmp_path):
    (tmp_path / "doubling.py").write_text(DOUBLING)
    (tmp_path / ".#doubling.py").symlink_to("someone@somewhere.1234")
    script = """
from numba.core.caching import IndexDataCacheFile
def full(*_): raise OSError(28, "No space left on device")
IndexDataCacheFile._save_data = full
from doubling import double
print(double(2))
"""
    assert python("-c", script, PYTHONPATH=str(tmp_path)).stdout == "4\n"


def test_two_writers_of_a_cold_cache_keep_their_signatures_apart(tmp_path):
    """The second has read the index before the first wrote it, and the first one's index is written last."""
    (tmp_path / "doubling.py").write_text(DOUBLING)

    def run(script):
        return python(
            "-c", f"from doubling import double\n{script}", PYTHONPATH=str(tmp_path), NUMBA_CACHE_DIR=str(tmp_path)
        ).stdout

    run("double(2)")
    (index,) = tmp_path.rglob("*.nbi")
    first = index.read_bytes()
    index.unlink()
    run("double(2.5)")
    index.write_bytes(first)
    assert run("print(double(3), sum(double.stats.cache_hits.values()), *double.signatures[0])") == "6 1 int64\n"


def test_a_run_works_with_jit_disabled():
    script = (
        "import evoframe as ef; print(ef.run('ea', ef.load_problem('parity3'), generations=3, seed=0).best[0].cost)"
    )
    expected = ef.run("ea", ef.load_problem("parity3"), generations=3, seed=0).best[0].cost
    assert float(python("-c", script, NUMBA_DISABLE_JIT="1").stdout) == pytest.approx(expected)


@contextmanager
def serving(*statuses):
    left = list(statuses)

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(left.pop(0))
            self.end_headers()
            self.wfile.write(b"1 2")

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


def test_a_download_is_tried_again(monkeypatch):
    monkeypatch.delenv("EVOFRAME_DATA", raising=False)
    monkeypatch.setattr("evoframe_plugins.problems.files.RETRIES", 1)
    with serving(503, 200) as host:
        assert read_data_file(f"{host}/numbers.txt", np.loadtxt).tolist() == [1, 2]


# It stands in for a later numba, by renaming the names in MOVED throughout numba's source as that is imported.
MOVING = """
import os, re
from importlib.machinery import SourceFileLoader
moved, get_code = re.compile(rf"\\b({os.environ['MOVED']})\\b"), SourceFileLoader.get_code
def renaming(self, name):
    if name.partition(".")[0] == "numba" and moved.search(source := self.get_source(name)):
        return compile(moved.sub(r"\\1_moved", source), self.path, "exec")
    return get_code(self, name)
SourceFileLoader.get_code = renaming
"""


@pytest.mark.parametrize(
    ("moved", "is_cached"),
    [
        ("_nrt|no_cfunc_wrapper|no_cpython_wrapper", True),
        ("CPUTargetOptions|rtsys", True),
        ("_load_overload|_guard_against_spurious_io_errors", True),
        ("FunctionCache", False),
        ("IndexDataCacheFile", False),
        ("_cache", False),
        ("_cache_file", False),
        ("_source_stamp", False),
        ("_save_index", False),
    ],
)
def test_a_numba_that_moves_private_names_costs_at_most_the_cache(moved, is_cached, tmp_path):
    (tmp_path / "outer.py").write_text(
        "import evoframe as ef\nfrom inner import value\n"
        "f = ef.kernel(lambda: value())\nprint(f(), sum(f.stats.cache_hits.values()))"
    )
    # Our own package's kernels take a quicker way out of the cache.
    script = MOVING + "from evoframe import kernel_cache; kernel_cache._OUR_PACKAGES = ('outer',); import outer"
    seen = []
    for value in 1, 1, 22:
        (tmp_path / "inner.py").write_text(f"import evoframe as ef\n@ef.inlined\ndef value(): return {value}")
        done = python("-c", script, MOVED=moved, PYTHONPATH=str(tmp_path))
        seen.append(done.stdout.strip())
        assert done.stderr.count("compiles its kernels anew") == (not is_cached)
    assert seen == ["1 0", f"1 {int(is_cached)}", "22 0"]


def test_networks_and_policies_work_without_numbas_private_names():
    script = """
import numpy as np, evoframe as ef
rng = np.random.default_rng(0)
(task,) = ef.network_tasks(rng.random((3000, 9)), rng.integers(2, size=3000), [(17,)])
population = rng.standard_normal((200, task.dimension), np.float32)
print(*{task.evaluate(population).sum() for _ in range(200)})
(task,) = ef.policy_tasks("pendulum", steps=20)
print(task.evaluate(task.start_from(5, rng)).sum())
"""
    moved = "_nrt|no_cfunc_wrapper|no_cpython_wrapper|cpu_target|global_compiler_lock|FunctionCache"
    ours = python("-c", MOVING + script, MOVED=moved, NUMBA_NUM_THREADS="2").stdout.split()
    assert np.array(ours, float) == pytest.approx(np.array(python("-c", script).stdout.split(), float), rel=1e-4)
