import io
import json
import zipfile

import numpy as np
import pytest
from deap import tools

import evoframe as ef
from evoframe.parts.registry import registry
from evoframe.storage.identity import fingerprint
from helpers import assert_same_run, python, sphere, spheres


@pytest.fixture
def path(tmp_path):
    return tmp_path / "run.ckpt"


@pytest.mark.parametrize("algorithm", ["ea", "de", "mfea", "mfea-uda", {"name": "mfea", "crossover": tools.cxTwoPoint}])
def test_a_finished_run_extends_to_equal_an_unbroken_one(algorithm, parity, path):
    for evaluations in 30, 200, 200, 900:
        resumed = ef.run(algorithm, parity, evaluations=evaluations, seed=5, checkpoint=path)
    assert_same_run(resumed, ef.run(algorithm, parity, evaluations=900, seed=5))
    assert_same_run(resumed, ef.run(algorithm, parity, evaluations=900, checkpoint=path))


@pytest.mark.parametrize("algorithm", registry().entries("algorithm"))
def test_every_algorithm_resumes_exactly(algorithm, path):
    factory = registry().find("algorithm", algorithm).factory
    tasks = ef.load_problem("parity4", **getattr(factory, "problem_settings", {"hidden": [(2,), (3,), (3, 2)]}))
    if algorithm == "folds":
        algorithm = {"name": "folds", "trainer": {"name": "early-stopping", "epochs": 2}}
        tasks[0].validation = tasks[0].train
    run = {"algorithm": algorithm, "tasks": tasks, "population": 5, "generations": 120, "seed": 5}
    for generations in 1, 40, 70:
        search = ef.Search(**run, checkpoint=path)
        for _ in range(generations):
            search.step()
        search.save()
    assert_same_run(ef.run(**run, checkpoint=path), ef.run(**run))


def test_each_tell_is_saved(path):
    for generation in range(3):
        search = ef.Search("de", ef.Task(None, [0], [1]), checkpoint=path)
        assert len(search.history) == generation
        search.tell([sphere(search.ask()[0])])


def test_plain_attributes_beside_state_resume_too(path):
    class Careless:
        rate = 1.0

        def __call__(self, population, rng):
            self.rate *= 0.9
            return self.rate

    for generations in 4, 9:
        resumed = ef.run("mfea", spheres(2, 2), rmp=Careless(), generations=generations, seed=0, checkpoint=path)
    assert_same_run(resumed, ef.run("mfea", spheres(2, 2), rmp=Careless(), generations=9, seed=0))


def test_a_version_lets_a_mended_objective_go_on(path):
    ef.run("ea", ef.Task(lambda x: sphere(x) + 1, [0], [1], name="sphere"), generations=2, checkpoint=path)
    with pytest.raises(ef.EvoframeError, match="version='1'"):
        ef.run("ea", ef.Task(sphere, [0], [1]), checkpoint=path)
    assert len(ef.Search("ea", ef.Task(sphere, [0], [1], version="1"), checkpoint=path).history) == 3
    with pytest.raises(ef.EvoframeError, match="version was '1' and is '2'"):
        ef.run("ea", ef.Task(sphere, [0], [1], version="2"), checkpoint=path)


KILLED = """
import os, sys, evoframe as ef, evoframe.search.resume.checkpoint
evoframe.search.resume.checkpoint.Checkpoint.is_due = lambda self: True
syncs, sync = [], os.fsync
def die_while_saving(file):
    syncs.append(file)
    os._exit(9) if len(syncs) == 22 else sync(file)
os.fsync = die_while_saving
ef.run("mfea-uda", ef.load_problem("parity4"), generations=40, seed=5, checkpoint=sys.argv[1])
"""


def test_a_run_killed_while_saving_resumes_bit_for_bit(path):
    assert python("-c", KILLED, path, check=False).returncode == 9
    run = {"algorithm": "mfea-uda", "tasks": ef.load_problem("parity4"), "generations": 40, "seed": 5}
    assert len(ef.Search(**run, checkpoint=path).history) == 10
    assert_same_run(ef.run(**run, checkpoint=path), ef.run(**run))


def test_work_is_saved_when_the_objective_raises_and_it_may_log_its_calls(path):
    calls = []

    def flaky(x):
        calls.append(len(x))
        return sphere(x) if len(calls) != 6 else 1 / 0

    task = ef.Task(flaky, [-5] * 2, 5, version="1")
    with pytest.raises(ef.EvoframeError, match="ZeroDivisionError"):
        ef.run("ea", task, generations=9, seed=0, checkpoint=path)
    assert_same_run(ef.run("ea", task, generations=9, checkpoint=path), ef.run("ea", spheres(2), generations=9, seed=0))
    assert len(calls) == 10 + 2  # One failed, and one looked for noise.


def shifted(shift):
    return ef.Task(lambda x: sphere(x - shift), [-5] * 2, 5)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"seed": 1}, "the seed was 0 and is 1"),
        ({"population": 20}, "the population was 30 and is 20"),
        ({"algorithm": "ea"}, "the algorithm's name was 'mfea' and is 'ea'"),
        ({"rmp": 0.5}, "rmp was 0.3 and is 0.5"),
        ({"crossover": {"name": "sbx", "eta": 3}}, "the crossover's eta was 2 and is 3"),
        ({"tasks": [shifted(2)]}, "task 1's objective changed"),
        ({"tasks": [shifted(1)] * 2}, "number of tasks"),
    ],
)
def test_a_checkpoint_of_another_run_is_refused_and_kept(changes, message, path):
    run = {"algorithm": "mfea", "tasks": [shifted(1)], "generations": 2, "seed": 0, "checkpoint": path}
    ef.run(**run)
    before = path.read_bytes()
    with pytest.raises(ef.EvoframeError, match=f"belongs to another run.*{message}"):
        ef.run(**run | changes)
    assert path.read_bytes() == before


def test_other_data_is_another_run(path):
    ef.run("ea", ef.network_tasks([[0], [1]], [0, 1], [()]), generations=1, checkpoint=path)
    with pytest.raises(ef.EvoframeError, match="training rows changed"):
        ef.run("ea", ef.network_tasks([[0], [1]], [1, 0], [()]), generations=1, checkpoint=path)


def rewritten(contents, **changes):
    """The first record of a journal, changed, as a file of its own."""
    arrays = dict(np.load(io.BytesIO(contents[40 : 40 + int.from_bytes(contents[32:40], "little")])))
    manifest = json.loads(arrays["manifest"].tobytes()) | changes.pop("manifest", {})
    np.savez(
        buffer := io.BytesIO(),
        **arrays | changes | {"manifest": np.frombuffer(json.dumps(manifest).encode(), np.uint8)},
    )
    return buffer.getvalue()


def with_huge_array(contents):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w") as archive, archive.open("manifest.npy", "w") as member:
        np.lib.format.write_array_header_1_0(member, {"descr": "<f8", "fortran_order": False, "shape": (10**14,)})
    return buffer.getvalue()


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda contents: b"", "damaged"),
        (lambda contents: b"my thesis", "not an evoframe checkpoint"),
        (lambda contents: contents[: len(contents) // 2], "damaged"),
        (lambda contents: contents[:300] + b"?" + contents[301:], "damaged"),
        (lambda contents: rewritten(contents, array0=np.array([print])), "allow_pickle"),
        (lambda contents: rewritten(contents, manifest={"version": 99}), "version 99. Upgrade evoframe"),
        (with_huge_array, "damaged"),
    ],
)
def test_a_bad_file_is_refused_and_kept(damage, message, path):
    ef.run("ea", spheres(2), generations=1, checkpoint=path)
    path.write_bytes(damaged := damage(path.read_bytes()))
    with pytest.raises(ef.EvoframeError, match=message):
        ef.run("ea", spheres(2), checkpoint=path)
    assert path.read_bytes() == damaged


def test_a_full_disk_keeps_the_last_checkpoint(path, monkeypatch):
    def full(file):
        raise OSError(28, "No space left on device")

    ef.run("ea", spheres(2), generations=1, checkpoint=path)
    before = path.read_bytes()
    monkeypatch.setattr("os.fsync", full)
    with pytest.raises(ef.EvoframeError, match="No space left"):
        ef.run("ea", spheres(2), generations=5, checkpoint=path)
    assert (list(path.parent.iterdir()), path.read_bytes()) == ([path], before)


class Keeper:
    def __init__(self, value):
        self.state = {"value": value}

    def __call__(self, population, rng):
        return 0.5


def test_state_comes_back_with_its_types(path):
    value = [np.float32(0.1), (1, None), {"a": np.arange(2, dtype=np.int8)}, np.inf, 2**70, True]
    ef.run("mfea", spheres(2), rmp=Keeper(value), generations=1, checkpoint=path)
    search = ef.Search("mfea", spheres(2), rmp=Keeper(value), checkpoint=path)
    assert repr(search.context._roles["rmp"].part.state["value"]) == repr(value)


@pytest.mark.parametrize("value", [{1: 2}, {3}, np.array([None])])
def test_state_that_would_not_come_back_is_refused_at_once(value, path):
    with pytest.raises(ef.EvoframeError, match=r"cannot hold.*rmp.*value"):
        ef.Search("mfea", spheres(2), rmp=Keeper(value), checkpoint=path)


def test_fingerprints_tell_near_things_apart():
    things = [np.zeros(2), np.zeros((1, 2)), np.zeros(2, int), [1, [2]], [[1], 2], 1, "1", {"a": 1}, {"a": 2}, np.sin]
    assert len(set(map(fingerprint, things))) == len(things)


@pytest.mark.parametrize("chance", [0.05, 0.5, 0.98])
def test_an_unchanged_game_that_is_won_or_lost_always_resumes(chance, tmp_path):
    def game(x, rng):
        return (rng.random(len(x)) < chance * np.exp(-sphere(x) / 40)).astype(float)

    task = ef.Task(game, [-3] * 3, 3, noisy=True, maximise=True)
    for seed in range(10):
        for generations in 0, 3, 3:
            result = ef.run("de", task, generations=generations, seed=seed, checkpoint=tmp_path / str(seed))
        assert result.generations == 3


SCRIPT = """
import datetime, json, os, sys, tempfile, time, uuid
import numpy as np
import evoframe as ef

STARTED, PID, JOB, NOW = time.time(), os.getpid(), uuid.uuid4().hex, datetime.datetime.now()
SCRATCH = tempfile.mkdtemp()
METALS, LOG, calls, rng = {"steel", "brass", "titanium"}, [], 0, np.random.default_rng()

class Wing:
    def __init__(self):
        self.spars = {object(): 1}

    def drag(self, x):
        global calls
        calls += len(x)
        LOG.append((time.time() - STARTED, PID, JOB, NOW, SCRATCH, "steel" in METALS, "a" in {"a", "b", "c"}))
        return (x**2).sum(axis=1) + rng.normal(size=len(x))

task = ef.Task(Wing().drag, [-5] * 3, 5, noisy=True)
search = ef.Search("de", task, generations=int(sys.argv[2]), checkpoint=sys.argv[1])
print(json.dumps([len(search.history), search.finish().generations]))
os.rmdir(SCRATCH)
"""


def test_an_unchanged_script_resumes_in_a_new_process(tmp_path):
    (tmp_path / "wing.py").write_text(SCRIPT)
    runs = [python(tmp_path / "wing.py", tmp_path / "run", last, PYTHONHASHSEED=str(last)).stdout for last in (2, 4)]
    assert list(map(json.loads, runs)) == [[0, 2], [3, 4]]
